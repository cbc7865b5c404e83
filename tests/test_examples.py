import shutil
from pathlib import Path

import nbformat
import polars as pl
import pytest

import docxfer
from docxfer import analysis, charts
from docxfer.report import overview
from docxfer.support.errors import ParameterError, StoreError
from scripts import examples
from tests.notebooks.cells import NOTEBOOKS
from tests.report.stores import store
from tests.report.views import words

TWO = {"languages": ["de", "fr"]}
SHIPPED = Path(__file__).parents[1] / "reports" / "examples"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The examples of a study with no runs, made from two runs elsewhere."""
    monkeypatch.chdir(tmp_path)
    source, folder = tmp_path / "elsewhere", tmp_path / "reports" / "examples"
    store(source, p=0.5, **TWO)
    with pytest.raises(StoreError, match="diagnostics"):
        examples.copy_runs(source, folder)
    store(source, diagnostics=True, **TWO)
    examples.copy_runs(source, folder)
    return folder


def test_examples_stand_in_until_the_study_has_a_run(folder, tmp_path):
    results, [run] = analysis.read_results(), analysis.list_runs()
    assert "example results" in words(overview(results))
    assert "example results" in results.label
    assert "example results" in run.label
    assert sorted(results.runs["p"]) == [0.3, 0.5]
    assert set(run.scores["chance"]) == {50, None}

    store(tmp_path, antecedent="latest")
    assert analysis.read_results().label == "The corpus stories is synthetic."


def test_examples_are_ordinary_runs_with_every_figure(folder):
    assert analysis.read_results(folder).scores.equals(analysis.read_results("elsewhere").scores)
    assert docxfer.read_scores(folder)["value"].equals(docxfer.read_scores("elsewhere")["value"])
    assert not any(b"elsewhere" in file.read_bytes() for file in folder.rglob("*.*"))


@pytest.mark.parametrize("read", [analysis.read_results, analysis.list_runs])
def test_a_mistyped_workdir_is_an_error_and_not_the_examples(folder, read):
    with pytest.raises(ParameterError, match=r"no runs in .*elswhere\. Did you mean 'elsewhere'"):
        read("elswhere")
    with pytest.raises(ParameterError, match="no runs in"):
        read("reports")


def test_a_study_with_the_examples_of_an_earlier_release_opens_on_the_shipped_ones(
    tmp_path, monkeypatch, save
):
    monkeypatch.chdir(tmp_path)
    save("reports/examples/results/examples.json", '{"format_version": 1, "runs": {}}')
    results, runs = analysis.read_results(), analysis.list_runs()
    assert (results.example, results.runs.height) == (True, len(list(SHIPPED.glob("runs/*"))))
    assert (runs[0].example, runs[0].parameters["context"]) == (True, "concat")


def test_runs_are_added_once(folder, tmp_path):
    later = tmp_path / "elsewhere-too"
    run = store(later, context="anchored", diagnostics=True, **TWO)
    run.path.rename(run.path.with_name("anchored"))
    for _ in range(2):
        examples.copy_runs(later, folder, add=True)
    results = analysis.read_results()
    assert results.summary().select("context", "runs").rows() == [("concat", 2), ("anchored", 1)]
    assert [str(run) for run in analysis.list_runs()] == ["run-001", "anchored"]
    examples.copy_runs(later, folder)
    assert analysis.read_results().runs["run"].to_list() == ["anchored"]


@pytest.mark.slow
def test_the_pages_are_those_that_the_notebooks_export(folder, tmp_path, monkeypatch):
    shutil.rmtree(tmp_path / "elsewhere")
    monkeypatch.setattr(examples, "NOTEBOOKS", ["context"])  # Other tests run the other three.
    examples.write_pages(folder)
    assert {file.name for file in folder.iterdir()} == {"runs", "transfer.html", "context.html"}
    assert 'id="answer"' in (folder / "transfer.html").read_text("utf-8")
    assert 'id="the-documents"' in (folder / "context.html").read_text("utf-8")


@pytest.fixture(scope="module")
def shipped():
    return analysis.read_results(SHIPPED)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("proportion", "doc_bleu", "bleu"),
        ("proportion", "doc_bleu", "contrastive_accuracy"),
        ("proportion", "genuine", "backtranslated"),
    ],
)
def test_what_a_notebook_suggests_works_on_the_examples(shipped, name, old, new):
    suggestion, cell = (x.source for x in nbformat.read(NOTEBOOKS / f"{name}.ipynb", 4).cells[-2:])
    assert f'`"{new}"`' in suggestion
    namespace = {"results": shipped, "pl": pl, "analysis": analysis, "charts": charts}
    exec(cell.replace(f'"{old}"', f'"{new}"'), namespace)
    assert set(namespace["curves"]["language"]) == {"fr", "es"}


def test_the_main_table_and_its_chart_give_one_figure_and_one_test(shipped):
    table = analysis.main_table(shipped, published=False).unique("model", keep="first")
    gains = analysis.main_gains(shipped).filter(direction="en-xx", metric="doc_bleu")
    rows = gains.drop_nulls("low").join(table, "model")
    assert len(rows) > 4
    assert rows["difference"].to_list() == pytest.approx(rows["En→Xx BLEU"].to_list())
    marked = rows.drop_nulls("En→Xx BLEU p_below")
    assert (marked["low"] * marked["high"] > 0).all()


def test_the_clearest_uses_of_context_come_first():
    run = analysis.list_runs(SHIPPED)[0]
    rows = analysis.clearest_first(run.sentences).filter(language="fr")
    totals = rows.group_by("document", maintain_order=True).agg(pl.sum("nats"))["nats"]
    assert totals.is_sorted(descending=True)
    assert totals[0] > 0
    words = analysis.helped_words(rows)["word"]
    assert {*words[:2]} == {"il", "le"}
