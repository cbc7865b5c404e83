"""Runs hold `revised` beside `document`. Each view takes the right one, and none pools the two.

In these runs document inference loses 4 BLEU against the baseline, and revising gains 6.
"""

import polars as pl
import pytest

from docxfer import analysis
from docxfer.analysis import RunResults
from docxfer.report import answer, run_report
from docxfer.report.page import Shared
from tests.notebooks.cells import run_cells, view
from tests.report.stores import ACCURACY, store
from tests.report.views import chart_rows, choose, first_text, tables, words


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    workdir = tmp_path_factory.mktemp("revised")
    store(workdir, revised=6, diagnostics=True)
    store(workdir, revised=6, setting="12N", teachers=["de"])
    store(workdir, setting="12N", teachers=["es"])  # a run from before revising
    store(workdir, revised=6, context="multi-encoder")
    return analysis.read_results(workdir)


@pytest.fixture(scope="module")
def run(results):
    return RunResults(results.workdir / "runs" / "run-000")


def test_the_cost_is_that_of_revising_and_the_ranking_that_of_document_inference(run):
    found = analysis.verdicts(run).select("verdict", "metric", "gain", "bleu_gain")
    assert found.rows() == [("yes", ACCURACY, 30, 5)]
    assert "in context, the change from the control is +5.0 points" in words(answer(run))
    assert "does not decide the verdict, it is −5.0 points" in words(answer(run))


def test_pronouns_that_are_written_are_judged_under_revising(tmp_path):
    run = RunResults(store(tmp_path, revised=6, direction="xx-en"))
    assert "scores +5.0 points of pronoun F1" in words(answer(run))


def test_the_scores_have_a_row_for_each_inference_and_rates_as_they_are(run):
    rows = tables(run_report.scores(run))[0][-2:]
    assert [(row["Inference"], row["Document BLEU"], row["Revision rate"]) for row in rows] == [
        ("document", "−4.0†", "–"),
        ("revised", "+6.0†", "50.0"),
    ]


def test_each_revision_stands_under_its_sentence(run):
    section = run_report.browser(run)
    assert "50.0% in en→fr" in first_text(section)
    first, second = choose(section, document="7").html(Shared()).split("</tr>")[1:3]
    assert "est revue." in first
    assert "<del>" not in first
    assert "<del>&lt;Il&gt;</del> → <ins>Elle</ins> <small>3.2&nbsp;nats" in second


def test_a_revision_rate_on_a_contrastive_set_is_neither_averaged_in_nor_called_added(results):
    assert set(results.scores.filter(metric="revision_rate")["value"]) == {50}
    assert results.added_scores.is_empty()


def test_the_papers_tables_keep_document_inference_and_show_revising_beside_it(results):
    assert set(results.gains["inference"]) == {"document"}
    main = analysis.main_table(results).filter(
        pl.col("dataset") == "stories (synthetic, and built to have an effect)"
    )
    assert main.select("model", "En→Xx BLEU", "ACC En-Fr").rows()[1:3] == [
        ("N21 Transfer w/ DocInfer", -4, 31),
        ("N21 Transfer w/ revising", 6, None),
    ]
    encoder = analysis.multi_encoder_table(results).select("Base", "DNMT", "revised")
    assert encoder.row(0) == (39, 35, 45)
    second = tables(view("resources", "high_and_low", results.workdir))[0]
    assert [(row["Inference"], row["High→"]) for row in second[1:]] == [
        ("document", "−4.0†"),
        ("revised", "+6.0†"),
    ]


@pytest.mark.parametrize(
    ("notebook", "names"),
    [("proportion", ["students"]), ("resources", ["teachers", "numbers"])],
)
def test_the_menus_offer_each_inference(results, notebook, names):
    cells = run_cells(notebook, names[-1], workdir=results.workdir)
    for name in names:
        for inference, gain in {"document": -4, "revised": 6}.items():
            shown = choose(cells[name], metric="doc_bleu", inference=inference, against="baseline")
            assert {row["difference"] for row in chart_rows(shown)[0]} == {gain}
