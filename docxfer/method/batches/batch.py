"""Samples as tensors, with no padding where it would cost.

Tokens stay flat, (rows, width), through every linear layer. Only attention needs to know the
sequences, and for it they are spread out into a few padded groups of similar length.

A *sentence* here is what an end symbol closes. So an anchored chunk holds several, and any other
sample one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from docxfer.method.batches.ragged import Array, Ragged, offsets_of, ranges
from docxfer.method.batches.samples import Samples
from docxfer.method.batches.vocabulary import Symbols

NO_LABEL = -1

# oneDNN compiles a kernel for each shape that it meets, so the CPU gets few distinct ones.
_CPU_ROW_MULTIPLE = 64
# A sequence shorter than this share of its group's first starts a new group.
_GROUP_RATIO = 0.6


@dataclass(frozen=True)
class Layout:
    """Where flat rows stand in padded groups of sequences."""

    slots: Tensor  # (rows,): each row's place in the groups, laid end to end
    rows: Tensor  # (slots,): the row in each of those places
    real: Tensor  # (slots,): false for padding
    offsets: Tensor  # (sequences + 1,)
    shapes: tuple[tuple[int, int], ...]  # each group's sequences and length
    contiguous: bool  # whether `offsets` describes the rows: none is shared, and none is filler

    @property
    def longest(self) -> int:
        return max(length for _, length in self.shapes)

    @cached_property
    def masks(self) -> list[Tensor]:
        """For each group, (sequences, length): true for real tokens."""
        return self._groups(self.real)

    def padded(self, flat: Tensor) -> list[Tensor]:
        """(rows, ...) as one (sequences, length, ...) for each group. Padding holds other rows."""
        return self._groups(flat.index_select(0, self.rows))

    def flat(self, groups: Sequence[Tensor]) -> Tensor:
        """The inverse of `padded`."""
        return torch.cat([group.flatten(0, 1) for group in groups]).index_select(0, self.slots)

    def _groups(self, slots: Tensor) -> list[Tensor]:
        parts = slots.split([sequences * length for sequences, length in self.shapes])
        return [part.unflatten(0, shape) for part, shape in zip(parts, self.shapes, strict=True)]


@dataclass(frozen=True)
class Packed:
    """One side of some samples as flat rows. Samples that begin alike may share rows."""

    tokens: Tensor  # (rows,)
    positions: Tensor  # (rows,): in its sentence
    places: Tensor  # (rows,): of its sentence in its sample
    owners: Tensor  # (rows,): its sample
    depth: int  # the most sentences in a sample
    by_sample: Layout
    by_sentence: Layout

    def apart(self) -> "Packed":
        return replace(self, depth=1, places=self.places * 0, by_sample=self.by_sentence)


@dataclass(frozen=True)
class Batch:
    """All sides hold the same samples and sentences, in the same groups."""

    languages: Tensor  # (samples,)
    source: Packed
    context: Packed | None = None  # for a multi-encoder
    has_context: Tensor | None = None  # (samples,)
    target: Packed | None = None  # the decoder's input: the start symbol, then all but the last
    labels: Tensor | None = None  # (target rows,): what follows each row, or NO_LABEL
    weights: Tensor | None = None  # (target rows,): in the loss

    def apart(self) -> "Batch":
        """The same rows, with no sentence of an anchored chunk seeing another."""
        return replace(self, source=self.source.apart(), target=self.target and self.target.apart())


@dataclass(frozen=True)
class Packer:
    """Makes one model's batches. Its tags, by language, open each sentence."""

    symbols: Symbols
    device: torch.device
    source_tags: Sequence[Sequence[int]] = ()
    target_tags: Sequence[Sequence[int]] = ()

    def pack(self, samples: Samples) -> Batch:
        """For training, from samples that are ordered from the longest down."""
        return self._pack(samples, _groups(samples.tokens), None)[0]

    def pack_in_order(self, samples: Samples) -> Batch:
        """For the search: one group, in the order given."""
        return self._pack(samples, [np.arange(len(samples))], None)[0]

    def pack_candidates(self, samples: Samples, leads: Array) -> tuple[Batch, Array]:
        """Samples of which several have one source, and the target row that predicts each token.

        `leads` names, for each sample, the first one with its source. Their source is stored once,
        and so is the part of their targets that is the same.
        """
        return self._pack(samples, _groups(samples.tokens[leads]), leads)

    def _pack(
        self, samples: Samples, groups: list[Array], leads: Array | None
    ) -> tuple[Batch, Array]:
        sources = self._sentences(samples.source)
        firsts = np.searchsorted(sources.offsets, samples.source.offsets)  # sentence of each sample
        languages = np.repeat(samples.languages, np.diff(firsts))
        targets = samples.target and self._sentences(samples.target)
        sentence_groups = None
        if len(sources) > len(samples):
            lengths = sources.lengths + (targets.lengths if targets else 0)
            order = np.argsort(-lengths, kind="stable")
            sentence_groups = [order[group] for group in _groups(lengths[order])]

        def packed(sentences: Ragged) -> tuple[Packed, Array]:
            return _flatten(sentences, firsts, groups, sentence_groups, leads, self.device)

        source_tags = _tags(self.source_tags, languages)
        batch = Batch(self._tensor(samples.languages), packed(sources.after(source_tags))[0])
        if samples.context:
            context = packed(samples.context.after(source_tags))[0]
            has_context = self._tensor(samples.context.lengths > 1)  # more than its end symbol
            batch = replace(batch, context=context, has_context=has_context)
        if not targets:
            return batch, np.empty(0, np.int64)

        tags = _tags(self.target_tags, languages)
        tagged = targets.after(tags)
        inputs = np.roll(tagged.values, 1)
        inputs[tagged.offsets[:-1]] = self.symbols.start
        target, rows = packed(Ragged(inputs, tagged.offsets))
        rows = rows[ranges(tagged.offsets[:-1] + tags.lengths, targets.lengths)]  # tags are given

        def by_row(values: Array, blank: Array) -> Tensor:
            column = np.full(len(target.tokens), blank)
            column[rows] = values
            return self._tensor(column)

        labels = by_row(targets.values, np.array(NO_LABEL))
        if samples.weights:
            batch = replace(batch, weights=by_row(samples.weights.values, np.zeros((), np.float32)))
        return replace(batch, target=target, labels=labels), rows

    def _sentences(self, side: Ragged) -> Ragged:
        ends = np.flatnonzero(side.values == self.symbols.end) + 1
        return Ragged(side.values, np.union1d(side.offsets, ends))

    def _tensor(self, array: Array) -> Tensor:
        return to_device(array, self.device)


def common_prefixes(sequences: Ragged, leads: Array) -> Array:
    """How many tokens each sequence has in common with its lead, from the start."""
    lengths: Array = np.minimum(sequences.lengths, sequences.lengths[leads])
    own, lead = (
        sequences.values[ranges(sequences.offsets[rows], lengths)]
        for rows in (np.arange(len(leads)), leads)
    )
    differs = own != lead
    np.minimum.at(
        lengths, np.repeat(np.arange(len(leads)), lengths)[differs], ranges(0, lengths)[differs]
    )
    return lengths


def to_device(array: Array, device: torch.device) -> Tensor:
    """From pinned memory on a GPU, so that the host does not wait for the copy."""
    tensor = torch.from_numpy(array)
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def _tags(by_language: Sequence[Sequence[int]], languages: Array) -> Ragged:
    return (
        Ragged.of(by_language).take(languages) if by_language else Ragged.of([()] * len(languages))
    )


def _groups(lengths: Array) -> list[Array]:
    """Runs of sequences, which are ordered from the longest down, that are of similar length."""
    bounds = [0]
    while bounds[-1] < len(lengths):
        shorter = np.flatnonzero(lengths[bounds[-1] :] < _GROUP_RATIO * lengths[bounds[-1]])
        bounds.append(bounds[-1] + shorter[0] if len(shorter) else len(lengths))
    return [np.arange(first, end) for first, end in pairwise(bounds)]


def _flatten(
    sentences: Ragged,
    firsts: Array,
    groups: list[Array],
    sentence_groups: list[Array] | None,
    leads: Array | None,
    device: torch.device,
) -> tuple[Packed, Array]:
    """The packed side, and the row of each of its tokens."""
    samples, counts = Ragged(sentences.values, sentences.offsets[firsts]), np.diff(firsts)
    owners, depths = np.repeat(np.arange(len(samples)), samples.lengths), ranges(0, samples.lengths)
    stored = np.ones(len(owners), bool)
    if leads is not None:
        stored = (leads[owners] == owners) | (depths >= common_prefixes(samples, leads)[owners])
    token_rows = np.cumsum(stored) - 1
    if leads is not None:
        token_rows[~stored] = token_rows[(samples.offsets[leads[owners]] + depths)[~stored]]
    filler = -stored.sum() % _CPU_ROW_MULTIPLE if device.type == "cpu" else 0

    def by_row(values: Array) -> Tensor:
        return to_device(np.append(values[stored], np.zeros(filler, np.int64)), device)

    def layout(sequences: Ragged, groups: list[Array]) -> Layout:
        lengths = sequences.lengths
        shapes = tuple((len(group), int(lengths[group].max())) for group in groups)
        edges = offsets_of(np.repeat([length for _, length in shapes], list(map(len, groups))))
        slots = ranges(edges[np.argsort(np.concatenate(groups))], lengths)
        rows, real = np.zeros(edges[-1], np.int64), np.zeros(edges[-1], bool)
        rows[slots], real[slots] = token_rows, True
        return Layout(
            by_row(slots),
            to_device(rows, device),
            to_device(real, device),
            to_device(sequences.offsets.astype(np.int32), device),
            shapes,
            contiguous=bool(stored.all() and not filler),
        )

    by_sample = layout(samples, groups)
    packed = Packed(
        tokens=by_row(sentences.values),
        positions=by_row(ranges(0, sentences.lengths)),
        places=by_row(np.repeat(ranges(0, counts), sentences.lengths)),
        owners=by_row(owners),
        depth=int(counts.max()),
        by_sample=by_sample,
        by_sentence=layout(sentences, sentence_groups) if sentence_groups else by_sample,
    )
    return packed, token_rows
