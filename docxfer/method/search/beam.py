"""Batched beam search. An item's result does not depend on what else is in its batch."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from docxfer.method.batches.batch import to_device
from docxfer.method.batches.ragged import Array
from docxfer.method.model.states import EncoderState
from docxfer.method.search.constraint import SentenceCount
from docxfer.method.search.output import OutputLayer
from docxfer.method.settings import Search
from docxfer.method.speed.top_k import top_k

_RECENT = 24  # A hypothesis is in a loop if half of its last so many tokens are repetitions.


@dataclass(frozen=True)
class Hypothesis:
    tokens: list[int]  # They include the end symbol, if there is one.
    score: float  # log-probability divided by the length penalty
    finished: bool  # false if the search reached its limit before any hypothesis of the beam ended


def length_penalty(length: Tensor | int, alpha: float) -> Tensor | float:
    penalty: Tensor | float = ((5 + length) / 6) ** alpha
    return penalty


@torch.inference_mode()
def beam_search(
    encoder_state: EncoderState,
    output: OutputLayer,
    settings: Search,
    limits: Array,
    bounds: Array | None,
    last_limits: Array | None = None,
) -> list[Hypothesis]:
    """The best way to finish each translation that the state holds, in `limits` tokens at most.

    An item that is still undecided at its limit goes on to its `last_limits`, unless it is in a
    loop. With `bounds`, the count constraint holds, as `SentenceCount` describes.
    """
    device, beam = output.blank.device, settings.beam
    lengths = np.stack([limits, limits if last_limits is None else last_limits])
    steps = int(lengths.max())
    decoder_state = encoder_state.begin(beam, steps)
    beams = _Beams(to_device(lengths, device), beam, steps, settings.length_penalty)
    constraint = None
    if bounds is not None:
        constraint = SentenceCount(to_device(bounds, device), beam, output.symbols, output.blank)
    scores = output.log_probabilities(decoder_state.first)[:, None].repeat(1, beam, 1)
    while True:  # `scores` is (items, beam, vocabulary).
        if constraint:
            constraint.forbid(scores)
        parents, tokens = beams.extend(scores, output.symbols.end)
        decoder_state.cache.reorder(parents)
        if constraint:
            constraint.advance(parents, tokens)
        staying = beams.drop_decided(constraint.overrun() if constraint else False)
        if staying is not None:
            if not len(staying):
                return beams.results()
            tokens = tokens[staying]
            decoder_state.cache.keep(staying)
            if constraint:
                constraint.keep(staying)
        states = decoder_state.step(tokens)
        scores = scores[: len(tokens)]  # A new tensor of this size would cost page faults.
        output.log_probabilities(states, out=scores.flatten(0, 1))


def _is_looping(tokens: Tensor) -> Tensor:
    recent = tokens[:, -_RECENT:].sort(dim=1).values
    return 2 * (recent.diff(dim=1) == 0).sum(1) >= recent.shape[1]


class _Beams:
    """The live hypotheses of the undecided items, and every item's best result so far."""

    def __init__(self, lengths: Tensor, beam: int, steps: int, alpha: float) -> None:
        """`lengths` is (2, items): each item's limit, and its last limit."""
        items, device = lengths.shape[1], lengths.device
        self._alpha, self._lengths = alpha, lengths.clone()
        self._shortest_limit = int(lengths[0].min())
        self._items = torch.arange(items, device=device)  # the indices of the undecided items
        self._tokens = lengths.new_empty(items, beam, 0)
        self._scores = torch.full((items, beam), -torch.inf, device=device)
        self._scores[:, 0] = 0  # The hypotheses start alike, so only the first one counts.
        self._best_tokens = lengths.new_full((items, steps), -1)
        self._best_scores = torch.full((items,), -torch.inf, device=device)
        self._finished = torch.zeros(items, dtype=torch.bool, device=device)

    def extend(self, scores: Tensor, end: int) -> tuple[Tensor, Tensor]:
        """Choose the best next tokens. Return their parents and themselves, each (items, beam)."""
        beam, length = self._scores.shape[1], self._tokens.shape[2] + 1
        endings = self._scores + scores[..., end]
        scores[..., end] = -torch.inf
        top, tokens = top_k(scores, min(beam, scores.shape[2]))  # (items, beam, beam)
        self._scores, chosen = (self._scores[..., None] + top).flatten(1).topk(beam)
        parents, tokens = chosen // top.shape[2], tokens.flatten(1).gather(1, chosen)

        # An ending that is too poor to have stayed in the beam is only a last resort.
        ending, parent = endings.max(1)
        finished = (ending >= self._scores[:, -1]) & ending.isfinite()
        ended = self._tokens.take_along_dim(parent[:, None, None], dim=1)[:, 0]
        ended = torch.nn.functional.pad(ended, (0, 1), value=end)
        self._offer(ended, ending / length_penalty(length, self._alpha), finished)

        earlier = self._tokens.take_along_dim(parents[..., None], dim=1)
        self._tokens = torch.cat([earlier, tokens[..., None]], dim=2)
        return parents, tokens

    def drop_decided(self, overrun: Tensor | bool) -> Tensor | None:
        """Drop the items whose result is settled, and return those that stay, or None if all do.

        This is the only point in a step at which the host waits for the device.
        """
        (limits, last_limits), length = self._lengths, self._tokens.shape[2]
        best, finished = self._best_scores[self._items], self._finished[self._items]
        # Scores only fall, so at best a live hypothesis keeps its score to the longest length.
        best_possible = self._scores[:, 0] / length_penalty(limits, self._alpha)
        settled = finished & (best >= best_possible)
        if length >= self._shortest_limit:
            needs_room = (limits <= length) & ~settled & ~_is_looping(self._tokens[:, 0])
            limits.copy_(torch.where(needs_room, last_limits, limits))
        decided = settled | (limits <= length) | overrun
        leaving = decided.cpu().numpy()
        if not leaving.any():
            return None
        never_ended = decided & best.isneginf()
        unfinished = best_possible.masked_fill(~never_ended, -torch.inf)
        self._offer(self._tokens[:, 0], unfinished, torch.zeros_like(finished))
        # The last items fill the holes, so that the others' caches need not move.
        order = np.arange((~leaving).sum())
        order[leaving[: len(order)]] = len(order) + np.flatnonzero(~leaving[len(order) :])
        staying = to_device(order, decided.device)
        self._items, self._lengths = self._items[staying], self._lengths[:, staying]
        self._tokens, self._scores = self._tokens[staying], self._scores[staying]
        return staying

    def results(self) -> list[Hypothesis]:
        written = [row[row >= 0].tolist() for row in self._best_tokens.cpu().numpy()]
        return list(map(Hypothesis, written, self._best_scores.tolist(), self._finished.tolist()))

    def _offer(self, tokens: Tensor, scores: Tensor, finished: Tensor) -> None:
        """Make a hypothesis its item's result, if it is better. A finished one beats any other."""
        items, length = self._items, tokens.shape[1]
        best, was_finished = self._best_scores[items], self._finished[items]
        better = torch.where(finished == was_finished, scores > best, finished)
        self._best_scores[items] = torch.where(better, scores, best)
        self._finished[items] = was_finished | finished
        kept = self._best_tokens[items, :length]
        self._best_tokens[items, :length] = torch.where(better[:, None], tokens, kept)
