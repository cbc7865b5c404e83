"""Samples as tensors, with no padding where it would cost.

Tokens stay flat, (tokens, width), through every linear layer. Only attention needs to know the
sequences, and for it they are spread out into a few padded groups of similar length.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from docxfer.data.ragged import Array, Ragged, offsets_of, ranges
from docxfer.data.samples import Samples

NO_LABEL = -1

# oneDNN compiles a kernel for each shape that it meets, so the CPU gets few distinct ones.
CPU_ROW_MULTIPLE = 64
# A sample shorter than this share of its group's first starts a new group.
_GROUP_RATIO = 0.6


@dataclass(frozen=True)
class Packed:
    """Sequences as flat rows. Where sequences begin alike, they may share rows."""

    tokens: Tensor  # (rows,)
    positions: Tensor  # (rows,)
    owners: Tensor  # (rows,): the sample that each row comes from
    slots: Tensor  # (rows,): each row's place in the padded groups, laid end to end
    rows: Tensor  # (slots,): the row in each of those places
    real: Tensor  # (slots,): false for padding
    offsets: Tensor  # (samples + 1,)
    shapes: tuple[tuple[int, int], ...]  # each group's samples and length
    contiguous: bool  # whether `offsets` describes the rows: none is shared, and none is filler

    @property
    def longest(self) -> int:
        return max(length for _, length in self.shapes)

    @cached_property
    def masks(self) -> list[Tensor]:
        """For each group, (samples, length): true for real tokens."""
        return self._groups(self.real)

    def padded(self, flat: Tensor) -> list[Tensor]:
        """(rows, ...) as one (samples, length, ...) for each group. Padding holds other rows."""
        return self._groups(flat.index_select(0, self.rows))

    def flat(self, groups: Sequence[Tensor]) -> Tensor:
        """The inverse of `padded`."""
        return torch.cat([group.flatten(0, 1) for group in groups]).index_select(0, self.slots)

    def _groups(self, slots: Tensor) -> list[Tensor]:
        parts = slots.split([samples * length for samples, length in self.shapes])
        return [part.unflatten(0, shape) for part, shape in zip(parts, self.shapes, strict=True)]


@dataclass(frozen=True)
class Batch:
    """All sides hold the same samples in the same groups."""

    languages: Tensor  # (samples,)
    source: Packed
    context: Packed | None
    target: Packed | None = None  # the decoder's input: the start symbol, then all but the last
    labels: Tensor | None = None  # (target rows,): what follows each row, or NO_LABEL


def pack_sources(samples: Samples, device: torch.device) -> Batch:
    """The source side as one group, for the search."""
    return _pack_sources(samples, np.array([0, len(samples)]), None, device)


def pack(samples: Samples, start: int, device: torch.device) -> Batch:
    """Samples, ordered from the longest down, for training."""
    return pack_candidates(samples, None, start, device)[0]


def pack_candidates(
    samples: Samples, leads: Array | None, start: int, device: torch.device
) -> tuple[Batch, Array]:
    """Samples of which several have one source, and the target row that predicts each token.

    `leads` names, for each sample, the first one with its source. Their source is stored once, and
    so is the part of their targets that is the same.
    """
    target = samples.target
    assert target is not None
    bounds = _group_bounds(samples.tokens if leads is None else samples.tokens[leads])
    inputs = np.roll(target.values, 1)
    inputs[target.offsets[:-1]] = start
    packed, rows = _pack(Ragged(inputs, target.offsets), bounds, leads, device)
    labels = np.full(len(packed.tokens), NO_LABEL)
    labels[rows] = target.values
    sources = _pack_sources(samples, bounds, leads, device)
    return replace(sources, target=packed, labels=to_device(labels, device)), rows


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


def _pack_sources(
    samples: Samples, bounds: Array, leads: Array | None, device: torch.device
) -> Batch:
    return Batch(
        to_device(samples.languages, device),
        _pack(samples.source, bounds, leads, device)[0],
        None if samples.context is None else _pack(samples.context, bounds, leads, device)[0],
    )


def _group_bounds(lengths: Array) -> Array:
    bounds = [0]
    while bounds[-1] < len(lengths):
        shorter = np.flatnonzero(lengths[bounds[-1] :] < _GROUP_RATIO * lengths[bounds[-1]])
        bounds.append(bounds[-1] + shorter[0] if len(shorter) else len(lengths))
    return np.array(bounds)


def _pack(
    sequences: Ragged, bounds: Array, leads: Array | None, device: torch.device
) -> tuple[Packed, Array]:
    """The packed sequences, and the row of each of their tokens."""
    lengths = sequences.lengths
    owners, positions = np.repeat(np.arange(len(lengths)), lengths), ranges(0, lengths)
    stored = np.ones(len(owners), bool)
    if leads is not None:
        stored = (leads[owners] == owners) | (
            positions >= common_prefixes(sequences, leads)[owners]
        )
    token_rows = np.cumsum(stored) - 1
    if leads is not None:
        token_rows[~stored] = token_rows[(sequences.offsets[leads[owners]] + positions)[~stored]]

    shapes = tuple(
        (int(end - first), int(lengths[first:end].max())) for first, end in pairwise(bounds)
    )
    first_slots = offsets_of(np.repeat([length for _, length in shapes], np.diff(bounds)))
    slots = first_slots[owners] + positions
    rows, real = np.zeros(first_slots[-1], np.int64), np.zeros(first_slots[-1], bool)
    rows[slots], real[slots] = token_rows, True

    filler = -stored.sum() % CPU_ROW_MULTIPLE if device.type == "cpu" else 0

    def by_row(values: Array) -> Tensor:
        return to_device(np.append(values[stored], np.zeros(filler, np.int64)), device)

    packed = Packed(
        tokens=by_row(sequences.values),
        positions=by_row(positions),
        owners=by_row(owners),
        slots=by_row(slots),
        rows=to_device(rows, device),
        real=to_device(real, device),
        offsets=to_device(sequences.offsets.astype(np.int32), device),
        shapes=shapes,
        contiguous=bool(stored.all() and not filler),
    )
    return packed, token_rows


def to_device(array: Array, device: torch.device) -> Tensor:
    """From pinned memory on a GPU, so that the host does not wait for the copy."""
    tensor = torch.from_numpy(array)
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)
