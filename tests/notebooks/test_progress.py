import nbformat
import pytest

WORK = """
import os, time
from docxfer.support.progress import progress

with progress("Brief", 1, "steps") as bar:
    bar.update()
with progress("Waiting", None, "steps") as bar:
    while not os.path.exists("seen"):
        time.sleep(0.1)
        bar.update()
print("fini" + "shed")
"""


@pytest.mark.slow
def test_a_bar_shows_while_work_runs_and_leaves_no_widget_to_save(study, lab):
    notebook = nbformat.read(study / "notebooks" / "sweep.ipynb", as_version=4)
    notebook.cells = [nbformat.v4.new_code_cell(WORK)]
    nbformat.write(notebook, study / "notebooks" / "work.ipynb")
    page = lab.open("work")
    page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
    page.locator(".widget-hbox", has_text="Waiting").wait_for()
    (study / "notebooks" / "seen").touch()
    page.get_by_text("finished").wait_for()
    [cell, *_] = page.evaluate("jupyterapp.shell.currentWidget.model.toJSON()")["cells"]
    shown = [output["data"] for output in cell["outputs"] if "data" in output]
    assert [sorted(data) for data in shown] == [["text/html", "text/plain"]]
