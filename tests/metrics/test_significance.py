import itertools

import numpy as np
import pytest
import sacrebleu
from scipy import stats

from docxfer.metrics import formulas
from docxfer.metrics.measurement import Measurement, accuracy
from docxfer.metrics.reference_based import METRICS, measure
from docxfer.metrics.significance import TESTS, holm, paired

REFERENCES = [f"he saw {n} cats on the old red mat" for n in range(12)]
BASELINE = [text.replace("old", "new") for text in REFERENCES]
SYSTEM = [*REFERENCES[:7], *BASELINE[7:9], *(text.replace("saw", "had") for text in BASELINE[9:])]
DOCUMENTS = [0, 0, 1, 1, 1, 2, 3, 3, 4, 4, 5, 5]


def measured(hypotheses, metric="bleu", documents=DOCUMENTS):
    return measure(metric, hypotheses, REFERENCES, language="en", document_ids=documents)


def bleu(hypotheses):
    return sacrebleu.corpus_bleu(hypotheses, [REFERENCES]).score


@pytest.mark.parametrize("test", TESTS)
@pytest.mark.parametrize("metric", [name for name in METRICS if name != "formality_f1"])
def test_a_system_does_not_differ_from_its_copy(metric, test):
    result = paired(measured(SYSTEM, metric), measured(list(SYSTEM), metric), test)
    assert (result.difference, result.low, result.high, result.p_value) == (0, 0, 0, 1)


def test_the_sign_test_counts_rises_and_falls_of_the_corpus_score():
    swapped = [bleu([*BASELINE[:n], SYSTEM[n], *BASELINE[n + 1 :]]) for n in range(12)]
    changes = np.sign(np.array(swapped) - bleu(BASELINE))
    assert ((changes > 0).sum(), (changes < 0).sum()) == (7, 3)
    result = paired(measured(BASELINE), measured(SYSTEM), "sign")
    assert result.p_value == pytest.approx(2 * (1 + 10 + 45 + 120) / 1024)


def test_the_permutation_test_is_exact_for_few_documents():
    def gain(swaps):
        rows = zip(BASELINE, SYSTEM, DOCUMENTS, strict=True)
        old, new = zip(*[(b, a) if swaps[d] else (a, b) for a, b, d in rows], strict=True)
        return bleu(new) - bleu(old)

    gains = np.array([gain(swaps) for swaps in itertools.product([0, 1], repeat=6)])
    result = paired(measured(BASELINE), measured(SYSTEM), "permutation")
    assert result.difference == pytest.approx(gains[0])
    assert result.p_value == np.mean(np.abs(gains) >= abs(gains[0]) - 1e-9)


def test_one_document_settles_nothing():
    one = ["d"] * 12
    before, after = measured(BASELINE, documents=one), measured(REFERENCES, documents=one)
    result = paired(before, after)
    assert result.difference == pytest.approx(100 - bleu(BASELINE))
    assert (result.low, result.high, result.p_value) == (None, None, None)
    assert paired(before, after, "permutation").p_value == 1


@pytest.mark.parametrize(("count", "p_value"), [(2, 0.5), (3, 0.25), (4, 0.125)])
def test_a_few_documents_that_agree_exactly_are_no_proof_and_give_no_interval(count, p_value):
    documents = [n % count for n in range(12)]
    before, after = (measured(texts, documents=documents) for texts in (BASELINE, REFERENCES))
    result = paired(before, after)
    assert (result.low, result.high, result.p_value) == (None, None, p_value)
    assert (before.score().low, after.score().high, paired(after, after).low) == (None,) * 3


def test_documents_with_nothing_to_count_give_no_certainty():
    references = ["He left."] * 2 + ["It rains."] * 18
    before, after = (
        measure("pronoun_f1", texts, references, language="en")
        for texts in (["They left."] * 20, references)
    )
    result = paired(before, after)
    assert (result.difference, result.low, result.p_value) == (100, None, 0.5)
    assert after.score().low is None


def test_accuracies_get_the_exact_paired_test():
    before = accuracy("a", [0] * 9 + [1] * 2 + [1] * 20 + [0] * 19, "s")
    after = accuracy("a", [1] * 9 + [0] * 2 + [1] * 20 + [0] * 19, "s")
    result = paired(before, after)
    assert (result.test, result.difference) == ("exact", 14)
    assert result.p_value == pytest.approx(stats.binomtest(9, 11).pvalue)
    margin = 1.959964 * ((13 / 52 - (7 / 52) ** 2) / 52) ** 0.5
    assert (result.low, result.high) == pytest.approx(
        (100 * (7 / 52 - margin), 100 * (7 / 52 + margin))
    )
    assert paired(before, before).p_value == 1


def test_holm_skips_undefined_values():
    adjusted = holm([0.04, None, 0.01, 0.03, float("nan"), 0.9])
    assert adjusted == pytest.approx([0.09, None, 0.04, 0.09, None, 0.9])
    assert holm([0.6, 0.7]) == [1, 1]


def simulated(generator, documents, advantage=0.0):
    """Two synthetic systems' BLEU statistics. Each has its own luck in each document."""
    ids = np.repeat(np.arange(documents), generator.integers(3, 30, documents))
    lengths = generator.integers(8, 30, len(ids))
    ngrams = lengths[:, None] - np.arange(4)
    difficulty = generator.normal(0, 0.5, documents)
    for skill in (0, advantage):
        quality = (skill + difficulty + generator.normal(0, 0.3, documents))[ids]
        matches = generator.binomial(
            ngrams, (1 + np.exp(-1 - quality[:, None])) ** -np.arange(1, 5)
        )
        statistics = np.column_stack([lengths, lengths, matches, ngrams]).astype(float)
        yield Measurement("bleu", statistics, ids, formulas.bleu, "synthetic")


def rejection_rate(test, documents, trials, advantage=0.0):
    generator = np.random.default_rng(documents)
    results = [paired(*simulated(generator, documents, advantage), test) for _ in range(trials)]
    if test == "bootstrap":
        assert all((one.p_value < 0.05) == (not one.low <= 0 <= one.high) for one in results)
    return np.mean([result.p_value < 0.05 for result in results])


@pytest.mark.parametrize(
    ("test", "documents"),
    [
        ("bootstrap", 10),
        pytest.param("bootstrap", 20, marks=pytest.mark.slow),
        ("permutation", 10),
        pytest.param("bootstrap", 100, marks=pytest.mark.slow),
        pytest.param("permutation", 20, marks=pytest.mark.slow),
        pytest.param("permutation", 100, marks=pytest.mark.slow),
    ],
)
def test_equal_systems_are_told_apart_one_time_in_twenty(test, documents):
    assert 0.03 < rejection_rate(test, documents, trials=4000) < 0.07


def test_the_simulation_fools_a_test_that_takes_sentences_as_independent():
    assert rejection_rate("sign", 20, trials=100) > 0.25


@pytest.mark.parametrize("test", ["bootstrap", "permutation"])
def test_a_real_gain_is_found(test):
    assert rejection_rate(test, 20, trials=20, advantage=0.5) >= 0.9
