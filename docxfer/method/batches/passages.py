"""Sentences with the ones that precede them, as samples for forced scoring."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from docxfer.method.batches.chunks import context_sizes
from docxfer.method.batches.ragged import Array, Ragged, offsets_of, ranges
from docxfer.method.batches.samples import Samples, join
from docxfer.method.batches.vocabulary import Symbols
from docxfer.method.settings import Context, ContextKind


@dataclass(frozen=True)
class Passages:
    """Each is one row of `source` and `target`, after a run of other rows as its context."""

    source: Ragged
    target: Ragged
    rows: Array
    context_ends: Array  # the row after the last of the context
    context_sizes: Array

    @classmethod
    def within(cls, source: Ragged, target: Ragged, follows: Array, context: Context) -> Self:
        """Every sentence of a text, with as much of its document as the model can be shown."""
        lengths = np.stack([source.lengths, target.lengths], axis=1)
        sizes = context_sizes(follows, lengths, context.preceding, context.max_tokens)
        rows = np.arange(len(source))
        return cls(source, target, rows, rows, sizes)

    def take(self, chosen: Array) -> "Passages":
        return Passages(
            self.source,
            self.target,
            self.rows[chosen],
            self.context_ends[chosen],
            self.context_sizes[chosen],
        )

    def with_context_of(self, donors: Array) -> "Passages":
        return Passages(
            self.source,
            self.target,
            self.rows,
            self.context_ends[donors],
            self.context_sizes[donors],
        )

    def without_context(self) -> "Passages":
        return Passages(self.source, self.target, self.rows, self.rows, np.zeros_like(self.rows))

    def window_rows(self) -> Array:
        """Each passage's context and then its own row, end to end."""
        sizes = self.context_sizes + 1
        rows = ranges(self.context_ends - self.context_sizes, sizes)
        rows[offsets_of(sizes)[1:] - 1] = self.rows
        return rows

    def samples(self, language: int, symbols: Symbols, kind: ContextKind) -> tuple[Samples, Array]:
        """The samples, and how many of each one's target tokens are context."""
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


def other_documents(documents: Array, seed: int) -> Array | None:
    """For each passage, a random one from another document; None if there is only one document."""
    order = np.argsort(documents, kind="stable")
    ordered = documents[order]
    first, after = (np.searchsorted(ordered, documents, side) for side in ("left", "right"))
    others = len(documents) - (after - first)
    if not len(others) or not others.all():
        return None
    donors: Array = order[(after + np.random.default_rng(seed).integers(others)) % len(documents)]
    return donors
