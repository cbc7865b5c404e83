"""Sentences with the ones that precede them, as samples for forced scoring."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from docxfer.method.batches.chunks import context_sizes
from docxfer.method.batches.ragged import Array, Ragged, offsets_of, ranges
from docxfer.method.batches.samples import Samples, join
from docxfer.method.batches.vocabulary import Symbols
from docxfer.method.settings import Context, ReadingKind


@dataclass(frozen=True)
class Passages:
    """A passage is one of the `rows` of a text, with consecutive other rows as its context."""

    source: Ragged
    target: Ragged
    rows: Array
    context_ends: Array  # for each passage, the row just after its context
    context_sizes: Array

    @classmethod
    def within(cls, source: Ragged, target: Ragged, follows: Array, context: Context) -> Self:
        """Every sentence of a text, with as much of its document as the model can be shown."""
        lengths = np.stack([source.lengths, target.lengths], axis=1)
        sizes = context_sizes(follows, lengths, context.preceding, context.max_tokens)
        rows = np.arange(len(source))
        return cls(source, target, rows, rows, sizes)

    def take(self, chosen: Array) -> "Passages":
        return replace(self.with_context_of(chosen), rows=self.rows[chosen])

    def with_context_of(self, donors: Array) -> "Passages":
        """Give each passage the context of the passage whose index is in `donors`."""
        ends, sizes = self.context_ends[donors], self.context_sizes[donors]
        return replace(self, context_ends=ends, context_sizes=sizes)

    def without_context(self) -> "Passages":
        return replace(self, context_ends=self.rows, context_sizes=np.zeros_like(self.rows))

    def window_rows(self) -> Array:
        """The rows of each passage's context followed by its own row, all in one array."""
        sizes = self.context_sizes + 1
        rows = ranges(self.context_ends - self.context_sizes, sizes)
        rows[offsets_of(sizes)[1:] - 1] = self.rows
        return rows

    def samples(self, language: int, symbols: Symbols, kind: ReadingKind) -> tuple[Samples, Array]:
        """The samples, and the number of target tokens in each that belong to its context."""
        sizes, context, multi_encoder = self.context_sizes, None, kind == "multi-encoder"
        if multi_encoder:
            context = join(
                self.source.take(ranges(self.context_ends - sizes, sizes)), sizes, symbols
            )
        shown = self.without_context() if multi_encoder else self
        source, target = (
            join(side.take(shown.window_rows()), shown.context_sizes + 1, symbols, kind)
            for side in (self.source, self.target)
        )
        skip = target.lengths - self.target.lengths[self.rows] - 1
        return Samples(np.full(len(sizes), language), source, target, context), skip

    def shared_samples(
        self, language: int, symbols: Symbols, kind: ReadingKind
    ) -> tuple[Samples, Array]:
        """Fewer `samples`, whose tokens after the skipped ones are the same, in the same order.

        No anchored sentence sees a later one. So a passage that is the whole context of the next
        passage is read as a part of that one.
        """
        starts = self.context_ends - self.context_sizes
        is_context = (self.rows == self.context_ends) & (
            self.rows + 1 == np.roll(self.context_ends, -1)
        )
        is_part = is_context & (starts == np.roll(starts, -1)) & (kind == "anchored")
        is_part[-1] = False
        last = np.flatnonzero(~is_part)
        samples, _ = self.take(last).samples(language, symbols, kind)
        assert samples.target is not None
        wanted = np.diff(np.cumsum(self.target.lengths[self.rows] + 1)[last], prepend=0)
        return samples, samples.target.lengths - wanted


def other_documents(documents: Array, seed: int) -> Array | None:
    """Draw a passage of another document for each passage, or None if there is no other."""
    order = np.argsort(documents, kind="stable")
    ordered = documents[order]
    first, after = (np.searchsorted(ordered, documents, side) for side in ("left", "right"))
    others = len(documents) - (after - first)
    if not len(others) or not others.all():
        return None
    donors: Array = order[(after + np.random.default_rng(seed).integers(others)) % len(documents)]
    return donors
