"""Samples: sentences and chunks as the token sequences that a model reads and writes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from docxfer.method.batches.ragged import Array, Ragged, offsets_of
from docxfer.method.batches.vocabulary import Symbols
from docxfer.method.settings import ContextKind


def join(sentences: Ragged, sizes: Array, symbols: Symbols, kind: ContextKind = "concat") -> Ragged:
    """Join runs of `sizes` sentences with [SEN], and close each run with the end symbol.

    Anchored sentences each get an end symbol instead of [SEN], and plainly joined ones have nothing
    between them. A size of 0 gives only an end symbol.
    """
    if kind == "joined":
        ends = sentences.offsets[offsets_of(sizes)]
        tokens = np.insert(sentences.values, ends[1:], symbols.end)
        return Ragged(tokens, ends + np.arange(len(ends)))
    slots = np.maximum(sizes, 1)  # One symbol follows each sentence, and an empty run has one too.
    lengths = np.zeros(slots.sum(), np.int64)
    lengths[np.repeat(sizes > 0, slots)] = sentences.lengths
    marks = np.full(len(lengths), symbols.end if kind == "anchored" else symbols.separator)
    bounds = offsets_of(slots)
    marks[bounds[1:] - 1] = symbols.end
    tokens = np.insert(sentences.values, np.cumsum(lengths), marks)
    return Ragged(tokens, offsets_of(lengths + 1)[bounds])


def split(tokens: Sequence[int], symbols: Symbols) -> list[list[int]]:
    """Split one sample's tokens into its sentences, without [SEN] and the end symbol."""
    sentences: list[list[int]] = [[]]
    for token in tokens:
        if token == symbols.separator:
            sentences.append([])
        elif token != symbols.end:
            sentences[-1].append(token)
    return sentences


@dataclass(frozen=True)
class Samples:
    languages: Array  # the index of each sample's language, which is the one paired with the pivot
    source: Ragged
    target: Ragged | None = None
    context: Ragged | None = None  # the earlier source sentences, for a multi-encoder
    weights: Ragged | None = None  # the weight of each target token in the loss
    variants: Ragged | None = None  # a wrong version of the target's last sentence, or no tokens
    skip: Array | None = None  # the number of target tokens that are only context, and have no loss

    @classmethod
    def concatenate(cls, parts: Sequence["Samples"]) -> Self:
        sides = zip(*((*part._sides, part.weights, part.variants) for part in parts), strict=True)
        source, *others = ([ragged for ragged in side if ragged is not None] for side in sides)
        target, context, weights, variants = (Ragged.concatenate(x) if x else None for x in others)
        skips = [part.skip for part in parts if part.skip is not None]
        languages = np.concatenate([part.languages for part in parts])
        skip = np.concatenate(skips) if skips else None
        return cls(languages, Ragged.concatenate(source), target, context, weights, variants, skip)

    def __len__(self) -> int:
        return len(self.languages)

    @property
    def tokens(self) -> Array:
        """The number of tokens in each sample, on all its sides."""
        return np.asarray(sum(side.lengths for side in self._sides if side is not None))

    @property
    def labelled_tokens(self) -> int:
        """The number of target tokens that the loss counts."""
        skipped = 0 if self.skip is None else int(self.skip.sum())
        return len(self.target.values) - skipped if self.target else 0

    def take(self, rows: Array) -> "Samples":
        others = (self.target, self.context, self.weights, self.variants)
        target, context, weights, variants = (None if x is None else x.take(rows) for x in others)
        languages, skip = self.languages[rows], None if self.skip is None else self.skip[rows]
        return Samples(languages, self.source.take(rows), target, context, weights, variants, skip)

    def cut_into_sentences(self, symbols: Symbols) -> "Samples":
        """The same chunks, with the end symbol in place of each [SEN]."""

        def cut(side: Ragged) -> Ragged:
            tokens = np.where(side.values == symbols.separator, symbols.end, side.values)
            return replace(side, values=tokens)

        return replace(self, source=cut(self.source), target=self.target and cut(self.target))

    @property
    def _sides(self) -> tuple[Ragged | None, ...]:
        return self.source, self.target, self.context


def by_budget(costs: Array, budget: int) -> list[Array]:
    """Sort the rows by falling cost, and cut them into even parts of about `budget` each.

    A part exceeds the budget by less than the cost of its last row.
    """
    if not len(costs):
        return []
    order = np.argsort(-costs, kind="stable")
    spent = np.cumsum(costs[order])
    parts = -(-spent[-1] // budget)
    part = (spent - costs[order]) * parts // spent[-1]
    return np.split(order, np.flatnonzero(np.diff(part)) + 1)
