import ast

import papermill
import pytest

import docxfer
from docxfer.runs.parameters.definitions import Parameters
from tests.notebooks.cells import run_cells

SMALL = {
    "languages": "de,fr",
    "pretrain_steps": 20,
    "finetune_steps": 10,
    "layers": 1,
    "width": 32,
    "dev_documents": 2,
    "test_documents": 3,
    "contrastive_items": 12,
    "beam": 1,
}


def test_the_parameters_cell_lists_every_parameter_with_its_default(study):
    found = papermill.inspect_notebook(str(study / "notebooks" / "transfer.ipynb"))
    literals = {name: ast.literal_eval(entry["default"]) for name, entry in found.items()}
    assert literals == Parameters().model_dump(mode="json")


def test_a_small_run_with_no_output_path_started_in_the_notebooks_folder(execute, study):
    done = execute("transfer", output_path=False, cwd=study / "notebooks", p=0.5, **SMALL)
    [report] = (study / "reports").glob("*.html")
    assert f"Report: {report}" in done.text
    assert f"Report: {report}" in done.stderr
    assert "Did the documents teach it?" in done.stderr
    gain = docxfer.read_comparisons(study).filter(
        comparison="gain", inference="document", language="fr", metric="contrastive_accuracy"
    )
    assert gain["p"].to_list() == [0.5]
    for text in (done.text, report.read_text("utf-8")):
        assert f"{abs(gain['difference'][0]):.1f} points of contrastive accuracy" in text
        assert "The corpus stories is synthetic: a program wrote it" in text
    assert len(done.charts) == 4  # the scores, the check on context, the mix and the curves
    steps = ["Sentences", "chunk", "Hypothesis", "Training control", "Training transfer", "Run: "]
    assert [done.text.index(x) for x in steps] == sorted(done.text.index(x) for x in steps)

    again = run_cells("transfer", "result", workdir=study, p=0.5, **SMALL)
    assert (again["show_steps"], again["run"].report) == (False, report)


def test_a_misspelt_parameter_stops_the_notebook_before_any_work(execute, study):
    done = execute("transfer", check=False, studnet="fr")
    assert done.returncode != 0
    assert "Did you mean 'students'?" in done.stderr
    assert not (study / "cache").exists()


@pytest.mark.slow
def test_a_real_runs_report_draws_with_no_network(execute, study, browser_page):
    execute("transfer", **SMALL)
    [report] = (study / "reports").glob("*.html")
    page = browser_page.open(report)
    assert page.locator(".chart svg.marks").count() == 6
    assert (browser_page.requests, browser_page.errors) == ([], [])
