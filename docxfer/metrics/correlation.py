"""How well a metric agrees with people, and people with each other.

Scores come as (items, systems) arrays with NaN where one is missing. An item is a segment or a
document, or the whole test set as the only row.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import inf

import numpy as np
from scipy.stats import kendalltau, rankdata

from docxfer.metrics.measurement import Measurement
from docxfer.metrics.reference_based import segment_scores
from docxfer.metrics.resampling import SEED, Array, divide, draw_counts, number_documents, spread

COEFFICIENTS = ("pearson", "spearman", "kendall", "pairwise_accuracy")
_FLOOR, _CEILING = np.array([-1, -1, -1, 0]), np.array([1, 1, 1, 100])
# With fewer systems, the interval is the whole range. Resampling would be overconfident: a metric
# ranks four systems as people do by chance once in 24 times, and then every resample agrees.
_FEWEST_SYSTEMS = 5
_ITEM_RESAMPLES = 200  # Each resample ranks all items again. 200 suffice for a standard error.


@dataclass(frozen=True, eq=False)
class Correlation:
    """The `COEFFICIENTS` over `points` scores, with 95% intervals. NaN marks what is undefined."""

    values: Array
    low: Array
    high: Array
    points: int


@dataclass(frozen=True, eq=False)
class Level:
    """The scores and their correlation at the level of systems, documents or segments."""

    name: str
    places: list[tuple[object, object]]  # each item's document and segment, or None for either
    systems: list[str]
    metric: Array  # (items, systems)
    human: Array  # (items, systems)
    correlation: Correlation


class RatedGrid:
    """Arranges rated translations by item and system. Only `shared` ones enter system scores."""

    def __init__(
        self,
        systems: Iterable[str],
        documents: Iterable[object],
        segments: Iterable[object],
        shared: Iterable[bool],
    ) -> None:
        systems, places = list(systems), list(zip(documents, segments, strict=True))
        self.systems, self.places = list(dict.fromkeys(systems)), list(dict.fromkeys(places))
        self.shared = np.array(list(shared), dtype=bool)
        self.columns, self.items = (number_documents(ids, len(ids)) for ids in (systems, places))
        self.documents = number_documents([name for name, _ in self.places], len(self.places))

    def correlate(self, metric: Measurement, human: Measurement, direction: int) -> Iterator[Level]:
        """Yield each level that the ratings allow. `direction` is -1 if a lower score is better."""
        (ours, our_draws), (theirs, their_draws) = map(self._by_system, (metric, human))
        resampled = direction * our_draws, their_draws
        correlation = across_systems(direction * ours[0], theirs[0], resampled)
        yield Level("system", [(None, None)], self.systems, ours, theirs, correlation)
        names = [self.places[item][0] for item in np.unique(self.documents, return_index=True)[1]]
        if any(name is not None for name in names):
            ours, theirs = (_scores(scores, self._sums(scores)) for scores in (metric, human))
            correlation = across_items(direction * ours, theirs, np.arange(len(names)))
            places: list[tuple[object, object]] = [(name, None) for name in names]
            yield Level("document", places, self.systems, ours, theirs, correlation)
        if len(self.places) > 1 and metric.metric != "doc_bleu":
            ours, theirs = np.full((2, len(self.places), len(self.systems)), np.nan)
            ours[self.items, self.columns] = segment_scores(metric)
            theirs[self.items, self.columns] = segment_scores(human)
            correlation = across_items(direction * ours, theirs, self.documents)
            yield Level("segment", self.places, self.systems, ours, theirs, correlation)

    def _sums(self, measurement: Measurement, weights: Array | int = 1) -> Array:
        """Sum to (documents, systems, statistics). The last statistic counts the segments."""
        counted = np.column_stack([measurement.statistics, np.ones(len(measurement))]) * weights
        sums = np.zeros((self.documents.max() + 1, len(self.systems), counted.shape[1]))
        np.add.at(sums, (self.documents[self.items], self.columns), counted)
        return sums

    def _by_system(self, measurement: Measurement) -> tuple[Array, Array]:
        """The scores as (1, systems), and as (RESAMPLES, systems) on resamples of the documents."""
        sums = self._sums(measurement, self.shared[:, None])
        sums = sums[sums[..., -1].any(axis=1)] if self.shared.any() else sums
        draws = [np.tensordot(counts, sums, 1) for counts in draw_counts(len(sums))]
        return _scores(measurement, sums.sum(axis=0)[None]), _scores(measurement, np.vstack(draws))


def _scores(measurement: Measurement, sums: Array) -> Array:
    return np.where(sums[..., -1] > 0, measurement.formula(sums[..., :-1]), np.nan)


def pair_counts(metric: Array, human: Array) -> tuple[float, int]:
    """Count the pairs of systems on one item that the metric orders as people do, and all pairs.

    Pairs that people tie are left out. A pair that only the metric ties counts half, like a guess.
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
    margins = np.array([found and found.margin for found in spreads], dtype=float)  # None is NaN
    values = coefficients(metric, human)
    low, high = np.clip([values - margins, values + margins], _FLOOR, _CEILING)
    return Correlation(values, low, high, int(points.sum()))


def across_systems(metric: Array, human: Array, resampled: tuple[Array, Array]) -> Correlation:
    """The correlation of (systems,) scores, with percentiles from resampling the systems.

    `resampled` holds both scores on resamples of the documents, (RESAMPLES, systems), so that
    the intervals count the choice of documents too.
    """
    ours, theirs = resampled
    values = coefficients(metric[None], human[None])
    points = int((np.isfinite(metric) & np.isfinite(human)).sum())
    low, high = np.full((2, len(COEFFICIENTS)), np.nan)
    known = np.isfinite(values)
    if points < _FEWEST_SYSTEMS:
        low[known], high[known] = _FLOOR[known], _CEILING[known]
    else:
        picks = np.random.default_rng(SEED + 1).integers(len(metric), size=ours.shape)
        rows = zip(ours, theirs, picks, strict=True)
        draws = np.array([coefficients(x[None, pick], y[None, pick]) for x, y, pick in rows])
        low[known], high[known] = np.nanpercentile(draws[:, known], [2.5, 97.5], axis=0)
    return Correlation(values, low, high, points)


def alpha(
    counts: Array, means: Array, variances: Array, document_ids: Iterable[object] | None
) -> Measurement:
    """Krippendorff's alpha for interval data, over units that each have two ratings or more."""

    def formula(sums: Array) -> Array:
        ratings, total, squares, within = np.moveaxis(sums, -1, 0)
        overall = divide(squares - divide(total**2, ratings), ratings - 1)
        return 1 - divide(divide(within, ratings), overall.round(12))

    squares = counts * means**2 + (counts - 1) * variances
    statistics = np.column_stack([counts, counts * means, squares, counts * variances])
    documents = number_documents(document_ids, len(counts))
    return Measurement("alpha", statistics, documents, formula, "level:interval", (-inf, 1.0))
