"""How well a metric agrees with people, and people with each other.

Scores come as (items, systems) arrays with NaN where one is missing. An item is a segment or a
document, or the whole test set as the only row.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf

import numpy as np
from scipy.stats import kendalltau, rankdata

from docxfer.metrics.measurement import Measurement
from docxfer.metrics.resampling import (
    RESAMPLES,
    SEED,
    Array,
    divide,
    draw_counts,
    number_documents,
    spread,
)

COEFFICIENTS = ("pearson", "spearman", "kendall", "pairwise_accuracy")
_FLOOR, _CEILING = np.array([-1, -1, -1, 0]), np.array([1, 1, 1, 100])
_ITEM_RESAMPLES = 200  # enough for a standard error, and each one ranks every item anew


@dataclass(frozen=True, eq=False)
class Correlation:
    """The `COEFFICIENTS` over `points` scores, with 95% intervals. NaN marks what is undefined."""

    values: Array
    low: Array
    high: Array
    points: int


def pair_counts(metric: Array, human: Array) -> tuple[float, int]:
    """How many pairs of systems on one item the metric orders as people do, and of how many.

    Pairs that people tie are left out. A tie of the metric's alone counts half, as a guess does.
    """
    first, second = np.triu_indices(human.shape[1], 1)
    ours, theirs = (np.sign(scores[:, first] - scores[:, second]) for scores in (metric, human))
    decided = np.isfinite(ours) & (np.abs(theirs) == 1)
    return float((1 + ours * theirs)[decided].sum() / 2), int(decided.sum())


def coefficients(metric: Array, human: Array) -> Array:
    """Pearson's r, Spearman's rho and Kendall's tau-b over all scores, and pairwise accuracy."""
    agreed, pairs = pair_counts(metric, human)
    accuracy = 100 * agreed / pairs if pairs else np.nan
    both = np.isfinite(metric) & np.isfinite(human)
    x, y = metric[both], human[both]
    if len(x) < 3 or np.ptp(x) == 0 or np.ptp(y) == 0:  # two points always lie on a line
        return np.array([np.nan, np.nan, np.nan, accuracy])
    pearson, spearman = np.corrcoef(x, y)[0, 1], np.corrcoef(rankdata(x), rankdata(y))[0, 1]
    return np.array([pearson, spearman, kendalltau(x, y, method="asymptotic").statistic, accuracy])


def across_items(metric: Array, human: Array, documents: Array) -> Correlation:
    """The correlation over segments or documents, with intervals from resampling `documents`."""
    _, numbers = np.unique(documents, return_inverse=True)
    points = (np.isfinite(metric) & np.isfinite(human)).sum(axis=1)
    sizes = np.bincount(numbers, weights=points)
    counts = np.concatenate(list(draw_counts(len(sizes), _ITEM_RESAMPLES))).astype(np.int64)
    picks = (np.repeat(np.arange(len(numbers)), drawn[numbers]) for drawn in counts)
    resampled = np.array([coefficients(metric[rows], human[rows]) for rows in picks])
    spreads = [spread(column, sizes) for column in resampled.T]
    margins = np.array([one.margin if one else np.nan for one in spreads])
    values = coefficients(metric, human)
    low, high = np.clip([values - margins, values + margins], _FLOOR, _CEILING)
    return Correlation(values, low, high, int(points.sum()))


def across_systems(
    metric: Array, human: Array, resampled: tuple[Array, Array] | None = None
) -> Correlation:
    """The correlation of (systems,) scores, with percentiles from resampling the systems.

    `resampled` holds both scores on resamples of the documents, (RESAMPLES, systems), so that
    the intervals count the choice of documents too.
    """
    ours, theirs = resampled or (np.tile(metric, (RESAMPLES, 1)), np.tile(human, (RESAMPLES, 1)))
    values = coefficients(metric[None], human[None])
    points = int((np.isfinite(metric) & np.isfinite(human)).sum())
    low, high = np.full((2, len(COEFFICIENTS)), np.nan)
    if points > 3:  # fewer leave too few distinct resamples
        picks = np.random.default_rng(SEED + 1).integers(len(metric), size=ours.shape)
        rows = zip(ours, theirs, picks, strict=True)
        draws = np.array([coefficients(x[None, pick], y[None, pick]) for x, y, pick in rows])
        known = np.isfinite(values)
        low[known], high[known] = np.nanpercentile(draws[:, known], [2.5, 97.5], axis=0)
    return Correlation(values, low, high, points)


def alpha(
    counts: Array, means: Array, variances: Array, document_ids: Iterable[object] | None
) -> Measurement:
    """Krippendorff's alpha for interval data, from each unit's ratings. A unit has two or more."""

    def formula(sums: Array) -> Array:
        ratings, total, squares, within = np.moveaxis(sums, -1, 0)
        overall = divide(squares - divide(total**2, ratings), ratings - 1)
        return 1 - divide(divide(within, ratings), overall.round(12))

    squares = counts * means**2 + (counts - 1) * variances
    statistics = np.column_stack([counts, counts * means, squares, counts * variances])
    documents = number_documents(document_ids, len(counts))
    return Measurement("alpha", statistics, documents, formula, "level:interval", (-inf, 1.0))
