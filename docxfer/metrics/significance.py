"""Paired tests of one system against another, and Holm's correction for many of them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import isnan, sqrt

import numpy as np

from docxfer.metrics.measurement import Measurement
from docxfer.metrics.resampling import (
    NORMAL_QUANTILE,
    ROUNDING,
    SEED,
    Array,
    Formula,
    Spread,
    block_sizes,
    bootstrap,
    sum_by_document,
)
from docxfer.support.errors import one_of

TESTS = ("bootstrap", "permutation", "sign")
_PERMUTATIONS = 9999


@dataclass(frozen=True)
class Comparison:
    """System minus baseline over `n` segments or items: a 95% interval and a two-sided p-value.

    All figures are None if a score is undefined. With too few documents the interval is None, and
    with a single one the bootstrap's p-value is None too.
    """

    difference: float | None
    low: float | None
    high: float | None
    p_value: float | None
    test: str
    n: int


def paired(baseline: Measurement, system: Measurement, test: str = "bootstrap") -> Comparison:
    """Compare two measurements of the same segments.

    Independent items get McNemar's exact test. Other intervals are the paired bootstrap's.
    """
    test = "exact" if baseline.independent else one_of("test", test, TESTS)
    if baseline.metric != system.metric or len(baseline) != len(system):
        raise ValueError("A paired test needs one metric, measured on the same segments.")
    counted = baseline.counted | system.counted
    baseline, system = baseline.select(counted), system.select(counted)
    before, after = baseline.value, system.value
    if before is None or after is None:
        return Comparison(None, None, None, None, test, len(baseline))
    if baseline.independent:
        return _compare_accuracies(baseline.statistics[:, 0], system.statistics[:, 0])

    def gain(sums: Array) -> Array:
        old, new = np.split(sums, 2, axis=-1)
        return np.asarray(baseline.formula(new) - baseline.formula(old))

    difference = after - before
    sums = sum_by_document(np.hstack([baseline.statistics, system.statistics]), baseline.documents)
    spread = bootstrap(sums, gain)
    if test == "sign":
        p_value: float | None = _sign_test(baseline, system)
    elif test == "permutation":
        p_value = _permutation_test(sums, gain)
    else:
        p_value = _bootstrap_test(difference, spread)
    if spread is None or (margin := spread.margin) is None:
        return Comparison(difference, None, None, p_value, test, len(baseline))
    widest = baseline.bounds[1] - baseline.bounds[0]
    low, high = np.clip([difference - margin, difference + margin], -widest, widest)
    return Comparison(difference, float(low), float(high), p_value, test, len(baseline))


def holm(p_values: Iterable[float | None]) -> list[float | None]:
    """Holm's adjusted p-values. An undefined p-value is not counted, and comes back as None."""
    adjusted = np.array(list(p_values), dtype=np.float64)
    order = np.argsort(adjusted)[: np.count_nonzero(~np.isnan(adjusted))]  # NaN sorts last
    scaled = adjusted[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return [None if isnan(p_value) else p_value for p_value in adjusted.tolist()]


def _bootstrap_test(difference: float, spread: Spread | None) -> float | None:
    if abs(difference) < ROUNDING:
        return 1.0
    return spread.p_value(difference) if spread else None


def _permutation_test(sums: Array, gain: Formula) -> float:
    """How often swapping the two systems' documents at random gives as large a difference."""
    old, new = np.split(sums, 2, axis=1)
    moves = np.hstack([new - old, old - new])[(old != new).any(axis=1)]
    total = sums.sum(axis=0)
    observed = abs(gain(total)) - ROUNDING
    gains = np.concatenate([gain(total + swaps @ moves) for swaps in _swaps(len(moves))])
    return float(np.mean(np.abs(gains[np.isfinite(gains)]) >= observed))


def _swaps(documents: int) -> Iterator[Array]:
    """Blocks of (draws, documents): every way to swap, or no swap and a sample of the others."""
    if documents <= np.log2(_PERMUTATIONS):
        yield (np.arange(2**documents)[:, None] >> np.arange(documents)) & 1
        return
    yield np.zeros((1, documents))
    generator = np.random.default_rng(SEED)
    for size in block_sizes(_PERMUTATIONS, documents):
        yield generator.integers(2, size=(size, documents), dtype=bool).astype(np.float64)


def _sign_test(baseline: Measurement, system: Measurement) -> float:
    """Collins et al. (2005): swap one segment at a time into the baseline, and count the rises."""
    total = baseline.statistics.sum(axis=0)
    swapped = baseline.formula(total + system.statistics - baseline.statistics)
    changes = swapped - baseline.formula(total)
    return _binomial_test(int((changes > ROUNDING).sum()), int((changes < -ROUNDING).sum()))


def _compare_accuracies(before: Array, after: Array) -> Comparison:
    """McNemar's exact test, with Bonett and Price's (2012) interval."""
    items, wins, losses = len(before), int((after > before).sum()), int((after < before).sum())
    won, lost = (wins + 1) / (items + 2), (losses + 1) / (items + 2)
    margin = NORMAL_QUANTILE * sqrt((won + lost - (won - lost) ** 2) / (items + 2))
    low, high = 100 * max(won - lost - margin, -1.0), 100 * min(won - lost + margin, 1.0)
    difference = 100 * (wins - losses) / items
    return Comparison(difference, low, high, _binomial_test(wins, losses), "exact", items)


def _binomial_test(wins: int, losses: int) -> float:
    from scipy.special import bdtr  # slow to import, and a stored run never needs it

    tail = float(bdtr(min(wins, losses), wins + losses, 0.5))
    return 1.0 if wins == losses else min(1.0, 2 * tail)
