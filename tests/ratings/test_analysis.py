"""Except in the test on real data, the scores are made up."""

import numpy as np
import polars as pl
import pytest
import sacrebleu
from scipy import stats

import docxfer
from docxfer.ratings import summary
from docxfer.ratings.analysis import analyse
from docxfer.ratings.table import gather

WORDS = ["one", "two", "three", "four", "five", "six", "seven", "eight"]


@pytest.fixture
def ratings():
    """A score is the number of words that the hypothesis has right, but for one document."""
    rows = [
        {
            "system": f"s{errors}",
            "document": f"d{document}",
            "segment": segment,
            "rater": "r",
            "score": 0 if (errors, document) == (1, 2) else 8 - wrong,
            "hypothesis": " ".join(WORDS[: 8 - wrong] + ["x"] * wrong),
            "reference": " ".join(WORDS),
        }
        for errors in range(5)
        for document in range(4)
        for segment in range(2)
        for wrong in [errors and errors + (document + segment) % 3]
    ]
    return gather([pl.DataFrame(rows).with_columns(pair=pl.lit("de-en"), scale=pl.lit("other"))])


def coefficient(result, **where):
    return result.correlations.filter(**where).row(0, named=True)


def test_each_level_matches_sacrebleu_and_scipy(ratings):
    result = analyse(ratings, metrics=["bleu"]).metaevaluation
    others = ratings.filter(pl.col("system") != "s0")  # s0 is the reference itself
    levels = {"system": ["system"], "document": ["system", "document"]}
    for level, keys in (levels | {"segment": ["system", "document", "segment"]}).items():
        groups = others.partition_by(keys)
        bleu = [
            sacrebleu.corpus_bleu([*g["hypothesis"]], [[*g["reference"]]]).score for g in groups
        ]
        expected = stats.pearsonr(bleu, [group["score"].mean() for group in groups]).statistic
        row = coefficient(result, level=level, coefficient="pearson")
        assert (row["value"], row["n"]) == (pytest.approx(expected), len(groups))
        assert row["low"] < expected < row["high"]


def test_ter_is_turned_round_and_the_odd_document_is_found(ratings):
    result = analyse(ratings, metrics=["ter"]).metaevaluation
    assert coefficient(result, level="segment", coefficient="spearman")["value"] > 0.5
    worst = result.disagreements("ter").row(0, named=True)
    assert (worst["system"], worst["document"], worst["gap"] > 0) == ("s1", "d2", True)


def test_a_segment_counts_once_however_many_rated_it(ratings):
    again = ratings.filter(system="s0", document="d0").with_columns(rater=pl.lit("q"), score=4.0)
    both = pl.concat([ratings, again])
    best = summary.systems(both, "score").row(0, named=True)
    assert (best["system"], best["value"], best["n"], best["raters"]) == ("s0", 7.5, 8, 2)
    assert (summary.agreement(both, "score").n, summary.agreement(ratings, "score").value) == (
        2,
        None,
    )


def test_differences_use_only_shared_segments(ratings):
    partial = ratings.filter((pl.col("system") != "s1") | (pl.col("document") == "d0"))
    row = summary.differences(partial, "score", "s0").filter(system="s1").row(0, named=True)
    assert (row["difference"], row["n"], row["p_holm"]) == (-1.5, 2, None)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"pair": "fr-en"}, {}, "de-en, fr-en. Set pair"),
        ({"scale": "mqm"}, {}, "different scales"),
        ({}, {"baseline": "s11"}, "Did you mean 's1'"),
        ({}, {"pair": "en-de"}, "pair cannot be"),
    ],
)
def test_ratings_that_do_not_fit_the_choices_are_refused(ratings, change, options, message):
    more = ratings.with_columns(**{name: pl.lit(value) for name, value in change.items()})
    with pytest.raises(docxfer.DocxferError, match=message):
        analyse(pl.concat([ratings, more]), **options)


def test_mqm_ted_values(real_data):
    analysis = analyse(docxfer.read_ratings(real_data / "mqm-ted"), metrics=["bleu"])
    means = dict(analysis.systems.select("system", "value").rows())
    penalties = [-means[name] for name in ("ref", "Facebook-AI", "Online-W", "Nemo")]
    np.testing.assert_allclose(penalties, [0.912, 1.056, 1.122, 2.141], atol=5e-4)
    assert (len(means), analysis.documents, set(analysis.systems["n"])) == (14, 5, {529})
    assert summary.agreement(analysis.ratings, "score").value is None
    pearson = coefficient(analysis.metaevaluation, level="system", coefficient="pearson")
    assert (pearson["value"], pearson["n"]) == (pytest.approx(0.620, abs=5e-4), 13)
    pairwise = coefficient(analysis.metaevaluation, level="system", coefficient="pairwise_accuracy")
    assert pairwise["value"] == pytest.approx(100 * 54 / 78)
