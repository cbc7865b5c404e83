import numpy as np
import pytest
from scipy import stats

from docxfer.metrics.measurement import accuracy, ratio


def mean_of(values, document_ids=None):
    return ratio("cxmi", values, np.ones(len(values)), document_ids, scale=1, signature="s")


@pytest.mark.parametrize("right", [0, 13, 40])
def test_accuracy_has_wilsons_interval(right):
    score = accuracy("contrastive_accuracy", np.arange(40) < right, "s").score()
    theirs = stats.binomtest(right, 40).proportion_ci(method="wilson")
    expected = [2.5 * right, 100 * theirs.low, 100 * theirs.high]
    assert [score.value, score.low, score.high] == pytest.approx(expected)


def test_the_interval_of_a_mean_is_students():
    values = np.random.default_rng(0).normal(-1, 1, 12)
    score = mean_of(values).score()
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    assert (score.low + score.high) / 2 == pytest.approx(values.mean())
    assert score.high - score.low == pytest.approx(high - low, rel=0.06)


def test_repeating_a_documents_sentences_adds_no_certainty():
    values = np.arange(10.0)
    once = mean_of(values).score()
    repeated = mean_of(np.repeat(values, 20), np.repeat(np.arange(10), 20)).score()
    assert (repeated.low, repeated.high) == pytest.approx((once.low, once.high))


def test_one_document_has_a_score_and_no_interval():
    score = mean_of([1, 2, 6], ["d"] * 3).score()
    assert (score.value, score.low, score.high, score.n) == (3, None, None, 3)


def test_a_selection_scores_its_own_segments():
    rate = ratio(
        "fallback_rate", [1, 0, 0, 1], [1, 1, 3, 1], list("aabc"), scale=100, signature="s"
    )
    score = rate.select([True, False, True, False]).score()
    assert (score.value, score.n, score.low, score.high) == (25, 2, 0, 100)
    assert rate.select([False] * 4).score().value is None
