"""The run report, on stored runs whose numbers are known: see stores.py."""

import subprocess
import sys

import polars as pl
import pytest

from docxfer.experiment.store import write_table
from docxfer.report.page import Shared
from docxfer.report.run import answer, context, documents, scores, training, write_report
from docxfer.report.run.results import RunResults
from tests.report.stores import store
from tests.report.views import chart_rows, choose, tables, words


@pytest.fixture
def run(tmp_path):
    return lambda **given: RunResults(store(tmp_path, **given))


def test_the_answer_gives_the_gain_over_the_control_and_its_cost(run):
    section = answer.answer(run())
    assert section.blocks[0].text == (
        "Yes. The student en→fr gained 30.0 points of contrastive accuracy over the control "
        "(95% interval +28.0 to +32.0). The cost was 5.0 points of document BLEU "
        "(95% interval −7.0 to −3.0)."
    )
    assert "control 51.0 → transfer 81.0 · chance 50.0" in words(section)
    assert "synthetic" in words(section)


def by_language(**gains):
    return lambda metric, language, split: gains.get(language, 1.0)


@pytest.mark.parametrize(
    ("given", "opening", "also"),
    [
        ({"gain": by_language(fr=2.5)}, "No gain is shown. The student", "chance alone could"),
        ({"gain": by_language(fr=-9)}, "No. The student en→fr lost 10.0 points", "is behind"),
        ({"gain": by_language(fr=9)}, "Yes.", "no cost in document BLEU, which rose by 8.0"),
        ({"noise": None}, "No gain is shown.", "too few documents for an interval"),
        ({"control": False}, "Yes. The student en→fr gained 31.0", "No control was trained"),
        ({"contrastive": False}, "No. The student en→fr lost 5.0 points of doc", "rests on BLEU"),
        ({"direction": "xx-en"}, "Yes. The student fr→en gained 30.0 points of pronoun F1", "cost"),
        ({"setting": "supervised"}, "Yes. The document model gained", "nothing here is zero-shot"),
        (
            {"setting": "12N", "teachers": ["de"], "gain": by_language(es=20, it=-20)},
            "In part. The document model gained over the control in 1 of 3 students: en→es. "
            "It lost in en→it.",
            "The student en→fr differs from the control by +0.0",
        ),
    ],
)
def test_the_answer_is_honest(run, given, opening, also):
    section = answer.answer(run(**given))
    assert section.blocks[0].text.startswith(opening)
    assert also in words(section)


def test_only_test_scores_decide_the_answer(run):
    results = run(gain=lambda metric, language, split: 40.0 if split == "dev" else 1.0)
    assert answer.answer(results).blocks[0].text.startswith("No gain is shown.")


def test_an_untrained_model_and_frequent_fallback_are_pointed_out(tmp_path):
    stored = store(tmp_path)
    assert "barely" not in words(answer.answer(RunResults(stored)))
    rows = stored.table("scores").with_columns(
        metric=pl.col("metric").replace("bleu_uncased", "fallback_rate"),
        value=pl.when(metric="bleu").then(0.4).otherwise("value"),
    )
    write_table(rows, stored.path / "scores.parquet")
    text = words(answer.answer(RunResults(stored)))
    assert "barely learned to translate: its BLEU is 0.4 in en→fr." in text
    assert "without context: 35.0% in en→fr." in text


def test_the_answer_says_when_the_control_does_as_well_with_context(tmp_path):
    stored, doubt = store(tmp_path), "seeing the context may explain the gain"
    assert doubt not in words(answer.answer(RunResults(stored)))
    low = pl.when(comparison="same_context").then(-1.0).otherwise("low")
    write_table(
        stored.table("comparisons").with_columns(low=low), stored.path / "comparisons.parquet"
    )
    assert doubt in words(answer.answer(RunResults(stored)))


def test_a_real_corpus_is_not_called_synthetic(run):
    assert "synthetic" not in words(answer.answer(run(corpus="europarl")))


def test_the_table_holds_the_baseline_and_differences_from_it(run):
    rows = tables(scores.scores(run()))[0]
    assert [(row["System"], row["Inference"], row["Contrastive accuracy"]) for row in rows] == [
        ("baseline", "sentence", "50.0"),
        ("baseline", "document", "+0.0"),
        ("control", "sentence", "+1.0"),
        ("control", "document", "+1.0"),
        ("transfer", "sentence", "+0.0"),
        ("transfer", "document", "+31.0†"),
    ]


def test_a_mean_is_marked_only_if_every_language_is_significant(run):
    section = scores.scores(run(setting="12N", teachers=["de"], gain=by_language(es=20, it=9)))
    assert tables(section)[0][-1]["BLEU"] == "+10.0"  # (20 + 9 + 1) / 3
    assert tables(choose(section, language="en→es, student"))[0][-1]["BLEU"] == "+20.0†"


def test_the_collapse_on_documents(run):
    [rows] = tables(scores.collapse(run(diagnostics=True)))
    assert [list(row.values()) for row in rows] == [
        ["1", "40.0", "+0.0", "1.00"],
        ["2", "30.0", "−10.0", "0.80"],
        ["5", "10.0", "−30.0", "0.40"],
    ]


@pytest.mark.parametrize(
    ("given", "verdict", "reason"),
    [
        ({}, "uses its context", "53.0 with another document's, which is within 10 points of"),
        ({"other_context": 75.0}, "passes only part", "more than 10 points from chance (50.0)"),
        ({"gain": by_language()}, "passes only part", "not clearly above chance"),
        ({"contrastive": False}, "uses its context", "above zero, at +0.050 nats a token"),
    ],
)
def test_the_check_on_context(run, given, verdict, reason):
    text = context.checks(run(diagnostics=True, **given)).blocks[0].text
    assert text.startswith(f"The student en→fr {verdict}")
    assert reason in text


def test_without_diagnostics_the_check_says_how_to_get_them(run):
    assert "diagnostics set to true" in words(context.checks(run()))


def test_the_mix_is_the_one_drawn(run):
    # 300 chunks of 70 tokens, and 700 sentences of 10.
    assert "30.0% were chunks (p = 0.5), and they held 75%" in words(training.mix(run(p=0.5)))


def test_stage_two_is_drawn_after_stage_one_and_long_curves_are_thinned(tmp_path):
    stored = store(tmp_path)
    steps = pl.DataFrame({"step": range(1, 6001)}).with_columns(measure=pl.lit("train"), loss=1.0)
    curves = [steps.with_columns(system=pl.lit(system)) for system in ("baseline", "transfer")]
    write_table(pl.concat(curves), stored.path / "curves.parquet")
    [rows] = chart_rows(training.curves(RunResults(stored)))
    assert len(rows) <= 600
    assert {row["system"]: row["step"] for row in rows} == {"baseline": 6000, "transfer": 12000}


def test_the_browser_marks_pronouns_and_shades_tokens(run):
    section = documents.browser(run(diagnostics=True, source="<b>It</b> & </script>"))
    html = choose(section, document="7").html(Shared())
    assert "&lt;b&gt;<b>It</b>&lt;/b&gt; &amp; &lt;/script&gt; 7<" in html
    assert "<b><u>Il</u></b> est rouge." in html
    assert 'rgba(0,158,115,0.30)" title="+1.00 nats"><b>El</b></span><b>le</b> est ' in html
    assert 'rgba(213,94,0,0.60)" title="-4.00 nats">rouge</span>' in html


def test_sentences_outside_documents_keep_their_own_translations(tmp_path):
    stored = store(tmp_path)
    rows = stored.table("translations").with_columns(
        document=pl.lit(None, pl.String),
        position=0,
        hypothesis=pl.format("{}/{}", "document", "position"),
    )
    write_table(rows, stored.path / "translations.parquet")
    text = words(documents.browser(RunResults(stored)))
    assert [text.count(f"007/{position}") for position in (0, 1)] == [3, 3]  # once a system


def test_a_page_holds_only_the_first_sentences_and_says_so(run):
    section = documents.browser(run(), sentences=8)
    assert {choice["document"] for choice in section.blocks[0].choices} == {"007"}
    assert "first 2 test sentences" in words(section)


@pytest.mark.parametrize(
    "given",
    [
        {"diagnostics": True},
        {"control": False, "contrastive": False, "noise": None},
        {"setting": "supervised", "languages": ["de"], "direction": "xx-en"},
    ],
)
def test_the_report_is_written_and_names_no_local_folder(tmp_path, given):
    write_report(store(tmp_path, **given), tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text("utf-8")
    assert html.index('id="answer"') < html.index('id="scores"') < html.index("Resolved parameters")
    assert str(tmp_path) not in html


def test_the_chance_level_counts_each_items_candidates(tmp_path):
    stored = store(tmp_path, languages=["de", "fr"])
    outcomes = stored.table("outcomes").with_columns(candidates=pl.Series([2, 2, 2, 4]))
    write_table(outcomes, stored.path / "outcomes.parquet")
    assert RunResults(stored).chance == {("de", "pronouns"): 50, ("fr", "pronouns"): 37.5}


def test_the_notebooks_import_no_torch():
    names = ", ".join(
        f"docxfer.notebooks.{name}" for name in ("context", "proportion", "resources", "results")
    )
    code = f"import sys, {names}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
