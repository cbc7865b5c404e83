"""Many sequences of different lengths in two flat arrays, in memory or mapped from disk."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, takewhile
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def offsets_of(lengths: Array) -> Array:
    """Where each sequence starts, and then where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def ranges(starts: Array | int, lengths: Array) -> Array:
    """The concatenation of `range(start, start + length)` for every start and length."""
    offsets = offsets_of(lengths)
    indices: Array = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)
    return indices


@dataclass(frozen=True)
class Ragged:
    values: Array
    offsets: Array  # sequence i is values[offsets[i] : offsets[i + 1]]

    @classmethod
    def of(cls, sequences: Sequence[Sequence[int] | Array]) -> Self:
        lengths = np.fromiter(map(len, sequences), np.int64, len(sequences))
        return cls(np.fromiter(chain.from_iterable(sequences), np.int32), offsets_of(lengths))

    @classmethod
    def blank(cls, count: int) -> Self:
        """`count` sequences that have no tokens."""
        return cls.of([()] * count)

    @classmethod
    def concatenate(cls, parts: Sequence["Ragged"]) -> Self:
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(np.concatenate([part.values for part in parts]), offsets_of(lengths))

    @classmethod
    def open(cls, stem: Path) -> Self:
        """Memory-map the files that `write` wrote."""
        offsets = np.asarray(np.load(f"{stem}.offsets.npy", mmap_mode="r"))
        if not offsets[-1]:
            return cls(np.empty(0, np.int32), offsets)
        return cls(np.asarray(np.memmap(f"{stem}.tokens", "<i4", "r")), offsets)

    @staticmethod
    def write(stem: Path, parts: Iterable["Ragged"]) -> None:
        """Write sequences of tokens, holding one part in memory at a time."""
        lengths = [np.empty(0, np.int64)]
        with Path(f"{stem}.tokens").open("wb") as file:
            for part in parts:
                file.write(part.values.astype("<i4").tobytes())
                lengths.append(part.lengths)
        np.save(f"{stem}.offsets.npy", offsets_of(np.concatenate(lengths)))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> Array:
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    @property
    def lengths(self) -> Array:
        return np.diff(self.offsets)

    def take(self, rows: Array) -> "Ragged":
        starts = self.offsets[rows]
        lengths = self.offsets[rows + 1] - starts
        return Ragged(self.values[ranges(starts, lengths)], offsets_of(lengths))

    def with_rows(self, rows: Array, sequences: "Ragged") -> "Ragged":
        """Put `sequences` in place of those at `rows`."""
        order = np.arange(len(self))
        order[rows] = len(self) + np.arange(len(rows))
        return Ragged.concatenate([self, sequences]).take(order)

    def prefixed(self, prefixes: "Ragged") -> "Ragged":
        """Put each sequence of `prefixes` in front of the sequence in the same row."""
        starts = np.repeat(self.offsets[:-1], prefixes.lengths)
        values = np.insert(self.values, starts, prefixes.values)
        return Ragged(values, self.offsets + prefixes.offsets)

    def sums(self) -> Array:
        """Each sequence's sum. Equal sequences give equal sums, wherever they stand."""
        rows = np.repeat(np.arange(len(self)), self.lengths)
        return np.bincount(rows, self.values, len(self))

    def tolist(self) -> list[list[Any]]:
        return [self[row].tolist() for row in range(len(self))]


def common_prefix(rows: Sequence[Sequence[int]]) -> list[int]:
    """The tokens with which all `rows` begin."""
    columns = takewhile(lambda column: len(set(column)) == 1, zip(*rows, strict=False))
    return [column[0] for column in columns]
