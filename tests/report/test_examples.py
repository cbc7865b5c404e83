import pytest

from docxfer import analysis
from docxfer.errors import ParameterError, StoreError
from docxfer.report import examples, overview
from tests.report.stores import store
from tests.report.views import words

TWO = {"languages": ["de", "fr"]}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The examples of a study with no runs, made from two runs elsewhere."""
    monkeypatch.chdir(tmp_path)
    source, folder = tmp_path / "elsewhere", tmp_path / "reports" / "examples"
    store(source, p=0.5, **TWO)
    with pytest.raises(StoreError, match="diagnostics"):
        examples.store_examples(source, folder)
    store(source, diagnostics=True, **TWO)
    examples.store_examples(source, folder)
    return folder


def test_examples_stand_in_until_the_study_has_a_run(folder, tmp_path):
    results, [run] = analysis.read_results(), analysis.list_runs()
    assert "example results" in words(overview(results))
    assert "example results" in results.label
    assert "example results" in run.label
    assert sorted(results.runs["p"]) == [0.3, 0.5]
    assert set(run.scores["chance"]) == {50, None}

    store(tmp_path)
    assert analysis.read_results().label == "The corpus stories is synthetic."


@pytest.mark.parametrize("read", [analysis.read_results, analysis.list_runs])
def test_a_mistyped_workdir_is_an_error_and_not_the_examples(folder, read):
    with pytest.raises(ParameterError, match=r"no runs in .*elswhere\. Did you mean 'elsewhere'"):
        read("elswhere")
    with pytest.raises(ParameterError, match="no runs in"):
        read("reports")


def test_runs_are_added_once_and_pages_are_written_from_what_is_stored(folder, tmp_path):
    later = tmp_path / "elsewhere-too"
    run = store(later, context="anchored", diagnostics=True, **TWO)
    run.path.rename(run.path.with_name("anchored"))
    for _ in range(2):
        examples.store_examples(later, folder, add=True)
    results = analysis.read_results()
    assert results.summary().select("context", "runs").rows() == [("concat", 2), ("anchored", 1)]
    assert [str(run) for run in analysis.list_runs()] == ["anchored", "run-001"]

    examples.write_pages(folder)
    pages = {"transfer", "context", "proportion", "resources", "results"}
    assert {file.stem for file in folder.glob("*.html")} == pages
    assert "· anchored ·" in (folder / "transfer.html").read_text("utf-8")
    assert not any(b"elsewhere" in file.read_bytes() for file in folder.rglob("*.*"))
