"""Batched beam search. An item's result does not depend on what else is in its batch."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from docxfer.method.batches.batch import to_device
from docxfer.method.batches.ragged import Array
from docxfer.method.model.transformer import EncoderState
from docxfer.method.search.constraint import SentenceCount
from docxfer.method.search.output import OutputLayer
from docxfer.method.settings import Search

_BLOCK = 64  # `_top` searches the vocabulary in blocks of this many columns.


@dataclass(frozen=True)
class Hypothesis:
    tokens: list[int]  # They include the end symbol if the hypothesis is finished.
    score: float  # log-probability divided by the length penalty
    finished: bool  # false if no hypothesis ended within the limit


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
    prefix: Sequence[int] = (),
) -> list[Hypothesis]:
    """The best translation of each encoded source, in at most `limits` tokens.

    With `bounds`, the count constraint holds, as `SentenceCount` describes. Every translation
    continues from the tokens of `prefix`, which are not returned.
    """
    device, beam, steps = output.tokens.device, settings.beam, int(limits.max())
    decoder_state = encoder_state.begin(beam, len(prefix) + steps)
    beams = _Beams(to_device(limits, device), beam, steps, settings.length_penalty)
    constraint = None
    if bounds is not None:
        constraint = SentenceCount(to_device(bounds, device), beam, output.symbols, output.blank)
    latest = torch.full((len(limits), beam), output.symbols.start, device=device)
    for token in prefix:
        decoder_state.step(latest)
        latest = torch.full_like(latest, token)
    while True:
        scores = output.log_probabilities(decoder_state.step(latest)).unflatten(0, (-1, beam))
        if constraint:
            constraint.forbid(scores)
        parents, columns = beams.extend(scores, output.symbols.end)
        decoder_state.cache.reorder(parents)
        if constraint:
            constraint.advance(parents, columns)
        latest = output.tokens[columns]
        staying = beams.drop_decided(constraint.overrun() if constraint else False)
        if staying is None:
            continue
        if not len(staying):
            return beams.results(output)
        latest = latest[staying]
        decoder_state.cache.keep(staying)
        if constraint:
            constraint.keep(staying)


def _top(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`scores.topk(count)`. On a CPU it is ten times as fast to find the best blocks first."""
    blocks = scores.shape[-1] // _BLOCK
    if not scores.is_cpu or blocks < 4 * count:
        return scores.topk(count)
    columns = torch.arange(scores.shape[-1], device=scores.device)
    best = scores[..., : blocks * _BLOCK].unflatten(-1, (blocks, _BLOCK)).amax(-1).topk(count)[1]
    rest = columns[blocks * _BLOCK :].expand(*scores.shape[:-1], -1)
    columns = torch.cat([(best[..., None] * _BLOCK + columns[:_BLOCK]).flatten(-2), rest], dim=-1)
    top, chosen = scores.gather(-1, columns).topk(count)
    return top, columns.gather(-1, chosen)


class _Beams:
    """The live hypotheses of the undecided items, and every item's best result so far."""

    def __init__(self, limits: Tensor, beam: int, steps: int, alpha: float) -> None:
        items, device = len(limits), limits.device
        self._alpha, self._limits = alpha, limits
        self._items = torch.arange(items, device=device)  # the indices of the undecided items
        self._columns = limits.new_empty(items, beam, 0)
        self._scores = torch.full((items, beam), -torch.inf, device=device)
        self._scores[:, 0] = 0  # The hypotheses start alike, so only the first one counts.
        self._best_columns = limits.new_full((items, steps), -1)
        self._best_scores = torch.full((items,), -torch.inf, device=device)

    def extend(self, scores: Tensor, end: int) -> tuple[Tensor, Tensor]:
        """Choose the best next tokens. Return their parents and columns, each (items, beam)."""
        beam, length = self._scores.shape[1], self._columns.shape[2] + 1
        endings = self._scores + scores[..., end]
        scores[..., end] = -torch.inf
        top, columns = _top(scores, min(beam, scores.shape[2]))  # (items, beam, beam)
        self._scores, chosen = (self._scores[..., None] + top).flatten(1).topk(beam)
        parents, columns = chosen // top.shape[2], columns.flatten(1).gather(1, chosen)

        # A finished hypothesis counts only if it scores well enough to have stayed in the beam.
        ending, parent = endings.max(1)
        ending = ending.masked_fill(ending < self._scores[:, -1], -torch.inf)
        ended = self._columns.take_along_dim(parent[:, None, None], dim=1)[:, 0]
        ended = torch.nn.functional.pad(ended, (0, 1), value=end)
        self._offer(ended, ending / length_penalty(length, self._alpha))

        earlier = self._columns.take_along_dim(parents[..., None], dim=1)
        self._columns = torch.cat([earlier, columns[..., None]], dim=2)
        return parents, columns

    def drop_decided(self, overrun: Tensor | bool) -> Tensor | None:
        """Drop the items whose result is settled, and return those that stay, or None if all do.

        This is the only point in a step at which the host waits for the device.
        """
        best = self._best_scores[self._items]
        # Scores only fall, so at best a live hypothesis keeps its score to the longest length.
        best_possible = self._scores[:, 0] / length_penalty(self._limits, self._alpha)
        decided = (best >= best_possible) | (self._limits <= self._columns.shape[2]) | overrun
        leaving = decided.cpu().numpy()
        if not leaving.any():
            return None
        cut_off = decided & best.isneginf()  # These items have no finished hypothesis.
        self._offer(self._columns[:, 0], best_possible.masked_fill(~cut_off, -torch.inf))
        # The last items fill the holes, so that the others' caches need not move.
        order = np.arange((~leaving).sum())
        order[leaving[: len(order)]] = len(order) + np.flatnonzero(~leaving[len(order) :])
        staying = to_device(order, decided.device)
        self._items, self._limits = self._items[staying], self._limits[staying]
        self._columns, self._scores = self._columns[staying], self._scores[staying]
        return staying

    def results(self, output: OutputLayer) -> list[Hypothesis]:
        tokens = output.tokens.cpu().numpy()
        rows = (row[row >= 0] for row in self._best_columns.cpu().numpy())
        return [
            Hypothesis(tokens[row].tolist(), score, bool(output.symbols.end in row))
            for row, score in zip(rows, self._best_scores.tolist(), strict=True)
        ]

    def _offer(self, columns: Tensor, scores: Tensor) -> None:
        """Make a hypothesis its item's result, if it beats the best one so far."""
        items, length = self._items, columns.shape[1]
        better = scores > self._best_scores[items]
        self._best_scores[items] = torch.where(better, scores, self._best_scores[items])
        kept = self._best_columns[items, :length]
        self._best_columns[items, :length] = torch.where(better[:, None], columns, kept)
