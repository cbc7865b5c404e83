import numpy as np
import pytest
from scipy import stats

from docxfer.metrics.correlation import (
    across_items,
    across_systems,
    alpha,
    coefficients,
    pair_counts,
)

N = np.nan


def test_coefficients_are_scipys_over_the_scores_that_exist():
    metric = np.array([[1, 2, 2], [5, N, 3], [0, 9, 4]])
    human = np.array([[2, 1, 4], [4, 6, N], [1, 7, 7]])
    x, y = [1, 2, 2, 5, 0, 9, 4], [2, 1, 4, 4, 1, 7, 7]
    expected = [
        test(x, y).statistic for test in (stats.pearsonr, stats.spearmanr, stats.kendalltau)
    ]
    assert coefficients(metric, human)[:3] == pytest.approx(expected)
    # First row: one wrong, one right and the metric's tie. Last row: two right, and people's tie.
    assert pair_counts(metric, human) == (3.5, 5)


@pytest.mark.parametrize("metric", [[1.0, 1.0, 1.0], [1.0, 2.0, N]])
def test_constant_scores_and_two_points_have_no_correlation(metric):
    metric, human = np.array([metric, [1.0, 2.0, 3.0]])
    result = across_systems(metric, human, (metric[None], human[None]))
    assert np.isnan([*result.values[:3], *result.low[:3]]).all()


def test_the_interval_over_independent_items_is_near_fishers():
    x, noise = np.random.default_rng(0).normal(size=(2, 300, 1))
    result = across_items(x, x + 2 * noise, np.arange(300))
    fisher = stats.pearsonr(x.ravel(), (x + 2 * noise).ravel()).confidence_interval()
    assert (result.low[0], result.high[0]) == pytest.approx(fisher, abs=0.02)


def test_copies_within_a_document_do_not_narrow_the_interval():
    x, noise = np.random.default_rng(0).normal(size=(2, 30, 1))
    once = across_items(x, x + noise, np.arange(30))
    copied = across_items(*(np.repeat(one, 5, axis=0) for one in (x, x + noise, np.arange(30))))
    assert copied.low[0] == pytest.approx(once.low[0])


def test_alpha_on_krippendorffs_worked_example():
    # "Computing Krippendorff's Alpha-Reliability" (2011): four observers, with missing values.
    units = [[1, 1, 1], [2, 2, 3, 2], [3] * 4, [3] * 4, [2] * 4, [1, 2, 3, 4], [4] * 4]
    units += [[1, 1, 2, 1], [2] * 4, [5, 5, 5], [1, 1]]
    rows = np.array([(len(unit), np.mean(unit), np.var(unit, ddof=1)) for unit in units])
    assert alpha(*rows.T, None).value == pytest.approx(0.849, abs=5e-4)
