"""A metric as additive statistics per segment: scores, intervals and tests are sums of them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import inf, isnan, sqrt

import numpy as np
from numpy.typing import ArrayLike

from docxfer.metrics.resampling import (
    NORMAL_QUANTILE,
    Array,
    Formula,
    bootstrap,
    divide,
    number_documents,
    sum_by_document,
)


@dataclass(frozen=True)
class Score:
    """A score over `n` segments or items, with its 95% interval.

    `value` is None where the metric is undefined. `low` and `high` are None then too, and where
    the documents are too few for an interval.
    """

    value: float | None
    low: float | None
    high: float | None
    n: int
    signature: str


@dataclass(frozen=True, eq=False)
class Measurement:
    """One system's statistics for one metric."""

    metric: str
    statistics: Array  # (segments, statistics)
    documents: Array  # (segments,) a number for each document
    formula: Formula
    signature: str
    bounds: tuple[float, float] = (0.0, 100.0)
    is_accuracy: bool = False  # True if the rows are items, each of which is right or wrong.

    def __len__(self) -> int:
        return len(self.statistics)

    @property
    def value(self) -> float | None:
        """The corpus score alone, without the cost of its interval."""
        value = float(self.formula(self.statistics.sum(axis=0)))
        return None if isnan(value) or not len(self) else value

    @property
    def counted(self) -> Array:
        """Whether the metric applies to each segment."""
        return np.ones(len(self), bool)

    @property
    def independent(self) -> bool:
        """Whether these are independent items: each has its own document, or all share one."""
        return self.is_accuracy and len(np.unique(self.documents)) in (1, len(self))

    def score(self) -> Score:
        value = self.value
        low, high = (None, None) if value is None else self._interval(value)
        return Score(value, low, high, len(self), self.signature)

    def select(self, mask: ArrayLike) -> "Measurement":
        """The segments where `mask` is true. For `doc_bleu`, select whole documents."""
        keep = np.asarray(mask, dtype=bool)
        return replace(self, statistics=self.statistics[keep], documents=self.documents[keep])

    def _interval(self, value: float) -> tuple[float | None, float | None]:
        # Items that share documents get the wider of Wilson's interval and the bootstrap's, because
        # the bootstrap's has no width at an accuracy of 0 or 100.
        ends = [*_wilson(value / 100, len(self))] if self.is_accuracy else []
        sums = sum_by_document(self.statistics, self.documents)
        spread = None if self.independent else bootstrap(sums, self.formula)
        if spread and (margin := spread.margin) is not None:
            ends += [value - margin, value + margin]
        if not ends:
            return None, None
        low, high = min(ends), max(ends)
        return min(value, max(low, self.bounds[0])), max(value, min(high, self.bounds[1]))


def ratio(
    metric: str,
    numerators: ArrayLike,
    denominators: ArrayLike,
    document_ids: Iterable[object] | None,
    *,
    scale: float,
    signature: str,
) -> Measurement:
    """The sum of `numerators` over that of `denominators`, times `scale` (100 for a percentage)."""
    statistics = np.column_stack([numerators, denominators]).astype(np.float64)
    return Measurement(
        metric,
        statistics,
        number_documents(document_ids, len(statistics)),
        lambda sums: scale * divide(sums[..., 0], sums[..., 1]),
        signature,
        bounds=(0.0, 100.0) if scale == 100 else (-inf, inf),
    )


def accuracy(
    metric: str, correct: ArrayLike, signature: str, document_ids: Iterable[object] | None = None
) -> Measurement:
    """The percentage of items that are `correct`."""
    right = np.asarray(correct, dtype=bool)
    share = ratio(metric, right, np.ones(len(right)), document_ids, scale=100, signature=signature)
    return replace(share, is_accuracy=True)


def _wilson(share: float, items: int) -> tuple[float, float]:
    weight = NORMAL_QUANTILE**2 / items
    centre = share + weight / 2
    margin = sqrt(weight * share * (1 - share) + weight**2 / 4)
    return 100 * (centre - margin) / (1 + weight), 100 * (centre + margin) / (1 + weight)
