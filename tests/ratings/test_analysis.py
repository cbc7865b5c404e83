"""Except in the test on real data, the scores are made up."""

import json

import numpy as np
import polars as pl
import pytest
import sacrebleu
from scipy import stats

import docxfer
from docxfer import analysis
from docxfer.notebooks.human_eval import metric_verdict, rating_verdict
from docxfer.ratings.schema import gather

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


def said(texts):
    return " ".join(text.text for text in texts)


def scored(scale="0-6", **systems):
    """Each system's scores for documents of one segment, with None where it was not rated."""
    rows = [
        {"system": system, "document": f"d{number}", "segment": 0, "score": score, "scale": scale}
        for system, scores in systems.items()
        for number, score in enumerate(scores)
        if score is not None
    ]
    return gather([pl.DataFrame(rows)])


def test_each_level_matches_sacrebleu_and_scipy(ratings):
    result = analysis.metrics_against_people(ratings, metrics=["bleu"])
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
        points = result.points.filter(level=level).sort(keys)
        assert points["value"].to_list() == pytest.approx(bleu)


def test_each_system_that_leaves_the_correlations_is_named_with_the_reason(ratings):
    others = pl.when(pl.col("system") != "s4")
    ratings = ratings.with_columns(hypothesis=others.then("hypothesis"), mine=others.then("score"))
    result = analysis.metrics_against_people(ratings, metrics=["mine", "bleu", "chrf"])
    assert [text.text for text in metric_verdict(result.correlations) if text.kind == "note"] == [
        "For mine: s4 is left out of the correlations, because the metric gives it no score.",
        "For BLEU and chrF: s0 is left out of the correlations, because its output equals the "
        "reference throughout. s4 is left out of the correlations, because the ratings lack its "
        "translations or their references.",
    ]


def test_ter_is_turned_round_and_the_odd_document_is_found(ratings):
    result = analysis.metrics_against_people(ratings, metrics="TER")
    assert coefficient(result, level="segment", coefficient="spearman")["value"] > 0.5
    worst = result.points.filter(level="document").sort(pl.col("gap").abs()).row(-1, named=True)
    assert (worst["system"], worst["document"], worst["gap"] > 0) == ("s1", "d2", True)


def test_a_function_a_file_of_scores_and_a_column_are_metrics_too(ratings, tmp_path):
    others = ratings.filter(pl.col("system") != "s0")
    others = others.with_columns(right=8 - pl.col("hypothesis").str.count_matches(r"\bx\b"))
    lines = others.select("hypothesis", score="right").reverse().to_dicts()
    (tmp_path / "scores.jsonl").write_text("\n".join(map(json.dumps, lines)))

    def errors(hypotheses, references, sources):
        return [text.split().count("x") for text in hypotheses]

    metrics = [
        docxfer.Metric("errors", errors, higher_is_better=False),
        docxfer.read_metric("file", tmp_path / "scores.jsonl"),
        "right",
    ]
    result = analysis.metrics_against_people(others, metrics=metrics)
    expected = pytest.approx(stats.pearsonr(others["right"], others["score"]).statistic)
    for name in ("errors", "file", "right"):
        row = coefficient(result, metric=name, level="segment", coefficient="pearson")
        assert row["value"] == expected


def test_a_regional_source_language_is_not_taken_for_the_target(ratings):
    brazilian = ratings.filter(segment=0).with_columns(pair=pl.lit("pt-BR-en"))
    chosen = analysis.choose_ratings(brazilian, pair="pt_br-EN")
    assert "pronoun_f1" in analysis.metrics_against_people(chosen).correlations["metric"]


def test_a_segment_counts_once_however_many_rated_it(ratings):
    again = ratings.filter(system="s0", document="d0").with_columns(rater=pl.lit("q"), score=4.0)
    both = pl.concat([ratings, again])
    best = analysis.system_ratings(both).row(0, named=True)
    assert (best["system"], best["value"], best["n"], best["raters"]) == ("s0", 7.5, 8, 2)
    assert analysis.rater_agreement(both)["n"].to_list() == [2, 2]
    assert analysis.rater_agreement(ratings)["value"].to_list() == [None, None]


def test_a_system_that_was_spared_the_hard_documents_does_not_win():
    ratings = scored(good=[5, 6, 1, 0], spared=[4, 5, None, None], control=[3, 2, 0, 0])
    means, gains = analysis.system_ratings(ratings), analysis.rating_gains(ratings)
    assert means["system", "value", "n", "own_value"].rows() == [
        ("good", 5.5, 2, 3),
        ("spared", 4.5, 2, 4.5),
        ("control", 2.5, 2, 1.25),
    ]
    assert gains["system", "difference", "n"].rows() == [("good", 3, 2), ("spared", 2, 2)]
    text = said(rating_verdict(means, gains))
    assert "rate good highest" in text
    assert "the 2 segments that all were rated on" in text
    points = analysis.metrics_against_people(ratings.with_columns(mine="score")).points
    assert dict(points.filter(level="system")["system", "human"].rows()) == dict(
        means["system", "value"].rows()
    )
    unshared = analysis.system_ratings(ratings, shared=False)
    assert "over a system's own segments" in said(rating_verdict(unshared, gains))


def test_without_a_segment_rated_for_all_no_system_is_named_the_best():
    ratings = scored(a=[6, None], b=[None, 1], control=[4, 2])
    gains = analysis.rating_gains(ratings)
    assert gains["system", "difference", "p_holm"].rows() == [("a", 2, None), ("b", -1, None)]
    assert "none can be named" in said(rating_verdict(analysis.system_ratings(ratings), gains))
    correlations = analysis.metrics_against_people(ratings.with_columns(mine="score")).correlations
    assert correlations.filter(level="system")["value"].count() == 0


@pytest.mark.parametrize("scale", ["0-6", "other"])
def test_intervals_stay_inside_the_scale(scale):
    ratings = scored(scale, high=[6, 6, 3], low=[0, 0, 4])
    assert analysis.system_ratings(ratings)["low", "high"].rows()[0][1] == 6
    assert analysis.system_ratings(ratings)["low", "high"].rows()[1][0] == 0
    assert analysis.rating_gains(ratings)["low", "high"].row(0) == (-6, 6)


def test_three_systems_get_an_interval_and_a_caution(ratings):
    three = ratings.filter(pl.col("system") != "s4")
    result = analysis.metrics_against_people(three, metrics="chrf")
    rows = result.correlations.filter(level="system")
    assert rows["low", "high", "n"].rows() == [(-1, 1, 3)] * 3 + [(0, 100, 3)]
    assert "only 3 points" in said(metric_verdict(result.correlations))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"pair": "fr-en"}, {}, "de-en, fr-en. Set pair"),
        ({"scale": "mqm"}, {}, "different scales"),
        ({}, {"reference": "s11"}, "Did you mean 's1'"),
        ({}, {"pair": "en-de"}, "pair cannot be"),
        ({}, {}, "baseline cannot be 's22'. Did you mean 's2'"),
    ],
)
def test_ratings_that_do_not_fit_the_choices_are_refused(ratings, change, options, message):
    more = ratings.with_columns(**{name: pl.lit(value) for name, value in change.items()})
    both = pl.concat([ratings, more])
    with pytest.raises(docxfer.DocxferError, match=message):
        analysis.rating_gains(analysis.choose_ratings(both, **options), baseline="s22")


def test_mqm_ted_values(real_data):
    ratings = docxfer.read_ratings(real_data / "mqm-ted")
    table = analysis.system_ratings(ratings)
    means = dict(table.select("system", "value").rows())
    penalties = [-means[name] for name in ("ref", "Facebook-AI", "Online-W", "Nemo")]
    np.testing.assert_allclose(penalties, [0.912, 1.056, 1.122, 2.141], atol=5e-4)
    assert (len(means), {*table["documents", "n"].rows()}) == (14, {(5, 529)})
    assert analysis.rater_agreement(ratings)["value"][0] is None
    result = analysis.metrics_against_people(ratings, metrics=["bleu"])
    pearson = coefficient(result, level="system", coefficient="pearson")
    assert (pearson["value"], pearson["n"]) == (pytest.approx(0.620, abs=5e-4), 13)
    assert pearson["low"] < 0.62 < pearson["high"] < 1
    pairwise = coefficient(result, level="system", coefficient="pairwise_accuracy")
    assert pairwise["value"] == pytest.approx(100 * 54 / 78)
