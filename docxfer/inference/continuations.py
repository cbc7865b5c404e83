"""Scoring given tokens with a causal language model, without computing any prefix twice.

A batch goes through the model in three steps, each of which reuses the keys and values of the step
before: the beginning that all its prompts share, then each prompt with its target, and then the
rivals that branch off from the targets.
"""

from collections.abc import Sequence
from inspect import signature
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from docxfer.method.batches.ragged import Array, common_prefix
from docxfer.method.batches.samples import by_budget
from docxfer.method.speed.memory import in_batches
from docxfer.support.progress import progress

_RIVALS_AT_ONCE = 32  # Each needs a copy of its target's keys and values.


class Rival(NamedTuple):
    """Tokens that could take the place of a target's own, from `start` to `stop`."""

    start: int
    stop: int
    tokens: list[int]


class Sample(NamedTuple):
    prompt: list[int]
    target: list[int]
    rivals: Sequence[Rival] = ()


class Scored(NamedTuple):
    scores: Array  # the log-probability of each token of the target
    best: Array  # the likeliest token at each of its positions
    best_scores: Array
    margins: Array  # each rival's log-probability, less that of the tokens that it replaces


class _Read(NamedTuple):
    """The rows that the model has read. Their padding may lie anywhere, since it is masked."""

    module: Any
    uses_cache: bool
    rows: list[list[int]]
    cache: Any = None  # It is None if nothing has been read, or if no cache is used.
    mask: Tensor | None = None  # (rows, columns of the cache)

    def extend(
        self, starts: Sequence[tuple[int, int]], tokens: Sequence[list[int]], wanted: int
    ) -> tuple[Self, Tensor]:
        """Read each of `tokens` after a start, which is a row and a number of that row's tokens.

        The tensor holds the log-probabilities after each row's last `wanted` tokens.
        """
        rows = [self.rows[row][:kept] + x for (row, kept), x in zip(starts, tokens, strict=True)]
        module, device = self.module, self.module.device
        if not self.uses_cache:
            logits = [module(torch.tensor([row], device=device)).logits[0] for row in rows]
            padded = torch.nn.utils.rnn.pad_sequence(logits, True, padding_side="left")
            return self._replace(rows=rows), padded[:, -wanted:].float().log_softmax(-1)
        new, mask = left_padded(tokens, device)
        cache = self._cache_of([row for row, _ in starts])
        if self.mask is not None:
            earlier = self.mask[[row for row, _ in starts]]
            kept = torch.tensor([[kept] for _, kept in starts], device=device)
            mask = torch.cat([earlier & (earlier.cumsum(1) <= kept), mask], 1)
        logits = module(
            input_ids=new,
            attention_mask=mask.long(),
            position_ids=(mask.cumsum(1)[:, -new.shape[1] :] - 1).clamp(min=0),
            cache=cache,
            use_cache=True,
            logits_to_keep=wanted,
        ).logits
        read = self._replace(rows=rows, cache=cache, mask=mask)
        return read, logits[:, -wanted:].float().log_softmax(-1)

    def _cache_of(self, rows: list[int]) -> Any:
        from transformers import DynamicCache

        cache = DynamicCache()
        for index, layer in enumerate(self.cache.layers if self.cache else ()):
            cache.update(layer.keys[rows], layer.values[rows], index)
        return cache


def left_padded(rows: Sequence[list[int]], device: torch.device) -> tuple[Tensor, Tensor]:
    """The tokens, and the mask of those that are no padding."""
    width = max(map(len, rows))
    tokens = torch.tensor([[-1] * (width - len(row)) + row for row in rows], device=device)
    return tokens.clamp(min=0), tokens >= 0


@torch.inference_mode()
def score_samples(
    module: Any, samples: Sequence[Sample], batch_tokens: int, least_margin: float = -np.inf
) -> list[Scored]:
    """A rival that cannot win by `least_margin` is scored only as far as to show that."""
    sizes = np.array([len(sample.prompt) + len(sample.target) for sample in samples], np.int64)
    found: dict[int, Scored] = {}

    def score(rows: Array) -> None:
        batch = [samples[row] for row in rows]
        found.update(zip(rows.tolist(), _score_batch(module, batch, least_margin), strict=True))
        bar.update(len(rows))

    with progress("Scoring", len(samples), "sentences") as bar:
        in_batches(by_budget(sizes, batch_tokens), score, None, module.device)
    return [found[row] for row in range(len(samples))]


def _score_batch(module: Any, samples: list[Sample], least_margin: float) -> list[Scored]:
    longest_row = max(len(sample.prompt) + len(sample.target) for sample in samples)
    longest_rival = max((len(x.tokens) for sample in samples for x in sample.rivals), default=0)
    read = _Read(module, _can_use_cache(module, longest_row + longest_rival), [[]])
    shared = common_prefix([sample.prompt[:-1] for sample in samples]) if read.uses_cache else []
    if shared:
        read, _ = read.extend([(0, 0)], [shared], 1)
    rest = [[*sample.prompt[len(shared) :], *sample.target[:-1]] for sample in samples]
    longest = max(len(sample.target) for sample in samples)
    read, after = read.extend([(0, len(shared))] * len(samples), rest, longest)
    found, unfinished = [], []
    for row, (_, target, rivals) in enumerate(samples):
        own = after[row, -len(target) :]
        scores, (best_scores, best) = _scores_of(own, target), own.max(-1)
        # A rival is at most as likely as its first token, so most need no more than this.
        firsts = own[[x.start for x in rivals], [x.tokens[0] for x in rivals]].cpu().numpy()
        margins = firsts - np.array([scores[x.start : x.stop].sum() for x in rivals])
        unfinished += [
            (row, index, rival)
            for index, rival in enumerate(rivals)
            if rival.tokens[1:] and margins[index] > least_margin
        ]
        found.append(Scored(scores, best.cpu().numpy(), best_scores.cpu().numpy(), margins))
    unfinished.sort(key=lambda branch: len(branch[2].tokens))
    for first in range(0, len(unfinished), _RIVALS_AT_ONCE):
        branches = unfinished[first : first + _RIVALS_AT_ONCE]
        starts = [(row, len(samples[row].prompt) + rival.start) for row, _, rival in branches]
        tokens = [rival.tokens[:-1] for _, _, rival in branches]
        _, after = read.extend(starts, tokens, max(map(len, tokens)))
        for (row, index, rival), own in zip(branches, after, strict=True):
            found[row].margins[index] += _scores_of(own, rival.tokens[1:]).sum()
    return found


def _scores_of(log_probabilities: Tensor, tokens: list[int]) -> Array:
    """The scores of `tokens`, which stand at the last of the positions."""
    positions = range(-len(tokens), 0)
    return log_probabilities[list(positions), tokens].double().cpu().numpy()


def _can_use_cache(module: Any, columns: int) -> bool:
    """Whether the model scores rightly from a cache of that many columns, some of them masked.

    A recurrent state cannot be masked, and a sliding window counts masked columns as tokens.
    """
    from transformers import DynamicCache
    from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer

    if not {"position_ids", "cache"} <= signature(module.forward).parameters.keys():
        return False
    return all(
        type(layer) is DynamicLayer
        or (type(layer) is DynamicSlidingWindowLayer and columns <= layer.sliding_window)
        for layer in DynamicCache(config=module.config).layers
    )
