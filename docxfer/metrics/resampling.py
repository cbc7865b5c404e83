"""Uncertainty from resampling whole documents, which keeps correlated sentences together."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Formula = Callable[[Array], Array]  # (..., statistics) summed -> (...) scores, NaN if undefined

RESAMPLES = 1000
SEED = 12345
NORMAL_QUANTILE = 1.959963984540054  # two-sided, 95%
ROUNDING = 1e-10  # scores closer than this are equal
# Fewer documents than this all fall on one side by chance more than once in 20 times.
_FEWEST_ALIKE = 6
_BLOCK = 1 << 20  # random numbers held at once


@dataclass(frozen=True)
class Spread:
    """A standard error, with the degrees of freedom that the documents give it."""

    error: float
    freedom: float
    documents: int  # those that have anything to count

    @property
    def margin(self) -> float | None:
        """Half the width of the 95% interval. A few documents that score alike give none."""
        from scipy.special import stdtrit  # slow to import, and a stored run never needs it

        if self.error < ROUNDING and self.documents < _FEWEST_ALIKE:
            return None
        return float(stdtrit(self.freedom, 0.975)) * self.error

    def p_value(self, estimate: float) -> float:
        """Two-sided, and below 0.05 exactly when the interval excludes zero."""
        from scipy.special import stdtr

        if self.error < ROUNDING:  # All documents differ alike, so this is a sign test.
            return 0.5 ** (self.documents - 1)
        return 2 * float(stdtr(self.freedom, -abs(estimate) / self.error))


def number_documents(document_ids: Iterable[object] | None, segments: int) -> Array:
    """Number the documents as they first appear. A segment without an id stands alone."""
    if document_ids is None:
        return np.arange(segments)
    numbers: dict[object, int] = {}
    keys = (object() if name is None else name for name in document_ids)
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.int64)


def sum_by_document(statistics: Array, documents: Array) -> Array:
    """(segments, statistics) -> (documents, statistics), in the order of their numbers."""
    present, rows = np.unique(documents, return_inverse=True)
    sums = np.zeros((len(present), statistics.shape[1]))
    np.add.at(sums, rows, statistics)
    return sums


def block_sizes(draws: int, documents: int) -> Iterator[int]:
    """Split `draws`, so that memory stays flat however many documents there are."""
    step = max(1, _BLOCK // documents)
    return (min(step, draws - start) for start in range(0, draws, step))


def draw_counts(documents: int, draws: int = RESAMPLES) -> Iterator[Array]:
    """Blocks of (draws, documents): how often each resample holds each document."""
    generator = np.random.default_rng(SEED)
    for size in block_sizes(draws, documents):
        picks = generator.integers(documents, size=(size, documents))
        picks += documents * np.arange(size)[:, None]
        counts = np.bincount(picks.ravel(), minlength=picks.size)
        yield counts.reshape(size, documents).astype(np.float64)


def spread(resampled: Array, sizes: Array) -> Spread | None:
    """The spread of bootstrap estimates over documents of `sizes`; None without two documents.

    Bootstrap percentiles are too narrow with few documents, and more so when some dominate. So
    the variance gets Bessel's correction and Student's t, at Kish's effective number of documents.
    """
    resampled = resampled[np.isfinite(resampled)]
    documents = int(np.count_nonzero(sizes))
    if documents < 2 or len(resampled) < 2:
        return None
    effective = max(2.0, float(sizes.sum() ** 2 / (sizes**2).sum()))
    variance = resampled.var(ddof=1) * effective / (effective - 1)
    return Spread(float(np.sqrt(variance)), effective - 1, documents)


def bootstrap(sums: Array, formula: Formula) -> Spread | None:
    """The spread of `formula` over resamples of `sums`, which is (documents, statistics)."""
    resampled = np.concatenate([formula(counts @ sums) for counts in draw_counts(len(sums))])
    return spread(resampled, np.abs(sums).sum(axis=1))


def divide(numerator: Array, denominator: Array, otherwise: float = np.nan) -> Array:
    """The quotient, and `otherwise` where the denominator is zero."""
    return np.where(denominator != 0, numerator / np.where(denominator, denominator, 1), otherwise)
