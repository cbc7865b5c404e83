import json

import nbformat
import pytest

import docxfer

SMALL = """
languages, pretrain_steps, finetune_steps = "de,fr", 20, 5
dev_documents, test_documents, contrastive_items = 1, 2, 6
layers, width, beam = 1, 32, 1
metrics = ["chrf"]
"""


@pytest.mark.slow
def test_ideas_are_tried_in_jupyterlab_and_each_training_is_drawn_live(study, lab, browser_page):
    file = study / "notebooks" / "extend.ipynb"
    notebook = nbformat.read(file, as_version=4)
    notebook.cells[1].source += SMALL
    nbformat.write(notebook, file)
    page = lab.open("extend")
    lab.run_all()
    page.locator(".jp-Cell").last.get_by_text("points of contrastive accuracy").first.wait_for()

    cells = page.evaluate("jupyterapp.shell.currentWidget.model.toJSON()")["cells"]
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    assert not [output for output in outputs if output["output_type"] == "error"]
    charts = [x for one in outputs for kind, x in one.get("data", {}).items() if "vegalite" in kind]
    # One chart for each training, which has grown to its last checkpoint.
    titles = [f"Training {name}" for name in ("baseline", *("transfer", "control") * 2)]
    assert [chart.get("title") for chart in charts] == [*titles, None, None]
    [losses] = charts[0]["datasets"].values()
    assert [row["step"] for row in losses if row["measure"] == "dev sentences"] == [5, 10, 15, 20]
    assert "rising p" in json.dumps(charts[-2])

    assert docxfer.read_runs(study).select("p", "recipe").sort("recipe").rows() == [
        (0.5, None),
        (0.5, "rising"),
    ]
    assert {"exact_match", "chrf"} <= {*docxfer.read_scores(study)["metric"]}
    assert browser_page.requests == []
