"""The notebooks that read stored results: under papermill, exported, and in JupyterLab."""

import shutil
from pathlib import Path

import nbformat
import polars as pl
import pytest

from docxfer.support.errors import ParameterError, StoreError
from tests.notebooks.cells import run_cells
from tests.report.stores import ACCURACY, store, sweep

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "reports" / "examples"
[RELEASED_RUN] = (ROOT / "tests" / "fixtures" / "version_1" / "runs").iterdir()
HOSTILE = "</script><img src=x onerror='throw 1'>"
# By notebook, words that it shows for the runs of `swept`, and a file that it exports.
EXPECTED = {
    "context": ("The student en→fr uses its context.", "the-check.svg"),
    "proportion": ("Clearly better than the others", "zero-shot-transfer.pdf"),
    "resources": ("High-resource, from 8,000 training", "high-and-low-resource-languages-1.tex"),
    "results": ("Europarl-7 (published)", "the-main-results.csv"),
}


@pytest.fixture
def swept(study):
    """A sweep in which every p costs BLEU, and then one short trial."""

    def gain(metric, p, setting, **_):
        return 40 * p + 10 * (setting == "N21") if metric == ACCURACY else -3.0

    sweep(study, (0.3, 0.5), gain)
    store(study, diagnostics=True, source=HOSTILE)
    store(study, finetune_steps=5, diagnostics=True, other_context=80.0)


def edit(study, name, change):
    """Change a notebook's list of cells, as its user might."""
    file = study / "notebooks" / f"{name}.ipynb"
    notebook = nbformat.read(file, as_version=4)
    change(notebook.cells)
    nbformat.write(notebook, file)


def offline_and_sound(browser_page):
    return (browser_page.requests, browser_page.errors) == ([], [])


def test_context_names_the_command_or_the_nearest_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(StoreError, match=r"papermill notebooks/transfer\.ipynb"):
        run_cells("context", "which")
    store(tmp_path, diagnostics=True)
    with pytest.raises(ParameterError, match="Did you mean 'run-000'"):
        run_cells("context", "which", run="run-00")


@pytest.mark.slow
@pytest.mark.parametrize("name", EXPECTED)
def test_papermill_shows_the_results_and_exports_a_page_that_needs_no_network(
    execute, study, swept, browser_page, name
):
    done = execute(name)
    words, file = EXPECTED[name]
    assert words in done.text
    assert done.charts
    assert f"Report: {study / 'reports' / name}.html" in done.text
    assert (study / "reports" / name / file).stat().st_size > 0

    page = browser_page.open(study / "reports" / f"{name}.html")
    assert words in page.inner_text("main")
    assert page.locator(".chart svg.marks .mark-symbol path").count() > 0
    if name == "proportion":
        section = page.locator(".explorer").first
        section.get_by_label("Metric").select_option("Document BLEU")
        section.locator("svg.marks", has_text="Document BLEU (0–100)").wait_for()
        assert "accuracy" not in section.locator("svg.marks").text_content()
    if name == "context":
        page.locator("select").last.select_option("7")
        assert page.locator("table.document td").nth(1).inner_text() == f"{HOSTILE} 7"
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 400
    assert page.evaluate(
        "[...document.querySelectorAll('.chart')].every(x => x.scrollWidth <= x.clientWidth)"
    )
    page.wait_for_function(  # The charts are drawn anew, so that little shrinking makes them fit.
        "[...document.querySelectorAll('.chart svg.marks')]"
        ".every(x => x.getBoundingClientRect().width > 0.7 * x.getAttribute('width'))",
        timeout=20_000,
    )
    assert offline_and_sound(browser_page)


@pytest.mark.slow
@pytest.mark.parametrize("name", EXPECTED)
def test_a_run_of_the_first_release_shows_up(execute, study, name):
    shutil.copytree(RELEASED_RUN, study / "runs" / RELEASED_RUN.name)
    scores = pl.read_parquet(RELEASED_RUN / "scores.parquet")
    scores = scores.filter(language="it", split="test", condition="standard", metric=ACCURACY)
    value = {(row["system"], row["inference"]): row["value"] for row in scores.to_dicts()}
    own, baseline = value["transfer", "document"], value["baseline", "sentence"]
    done = execute(name)
    rows = [row for spec in done.charts for data in spec["datasets"].values() for row in data]
    drawn = [row.get("value", row.get("difference")) for row in rows]
    assert pytest.approx(own if name in ("context", "proportion") else own - baseline) in drawn
    assert "example results" not in done.text


@pytest.mark.slow
@pytest.mark.parametrize("name", EXPECTED)
def test_a_study_without_runs_opens_on_the_examples_and_every_export_says_so(
    execute, study, browser_page, name
):
    shutil.copytree(EXAMPLES / "runs", study / "reports" / "examples" / "runs")
    done = execute(name)
    assert "docxfer's example" in done.text
    assert done.charts
    exports = [study / "reports" / f"{name}.html", *(study / "reports" / name).glob("[!.]*")]
    texts = {file.name: file.read_text("utf-8") for file in exports if file.suffix != ".pdf"}
    assert len(texts) > 3
    assert [file for file, text in texts.items() if "example results, not your" not in text] == []
    assert browser_page.open(EXAMPLES / f"{name}.html").locator("svg.marks").count() > 0
    assert offline_and_sound(browser_page)


@pytest.mark.slow
def test_a_mistyped_workdir_fails_and_exports_nothing(execute, study):
    shutil.copytree(EXAMPLES / "runs", study / "reports" / "examples" / "runs")
    store(study / "pilot")
    done = execute("results", check=False, workdir="pliot")
    assert done.returncode != 0
    assert "Did you mean 'pilot'?" in done.stderr
    assert not list(study.rglob("*.html"))


@pytest.mark.slow
def test_an_error_inside_a_widget_fails_the_run(execute, study):
    store(study)
    cell = nbformat.v4.new_code_cell("@report.interact(n=[0, 1])\ndef view(n):\n    return 1 / n")
    edit(study, "results", lambda cells: cells.insert(3, cell))
    done = execute("results", check=False)
    assert done.returncode != 0
    assert "ZeroDivisionError" in done.stderr


def cell_of(page, code):
    return page.locator(".jp-CodeCell", has=page.locator(".jp-InputArea", has_text=code))


@pytest.mark.slow
def test_values_are_used_from_a_retitled_cell_and_from_a_second_one(study, lab):
    store(study / "pilot", direction="xx-en")
    store(study / "pilot")

    def change(cells):
        cells[1].source = cells[1].source.replace("# Parameters", "# My settings")
        cells[1].source = cells[1].source.replace('workdir = "."', 'workdir = "pilot"')
        cells.insert(2, nbformat.v4.new_code_cell('direction = "xx-en"\nmetric = "bleu"'))

    edit(study, "proportion", change)
    view = cell_of(lab.open("proportion"), "def against_p")
    lab.run_all()
    menus = [view.get_by_label(name).input_value() for name in ("Direction", "Metric")]
    assert menus == ["xx-en", "BLEU"]
    assert "BLEU (0–100)" in (study / "pilot/reports/proportion/zero-shot-transfer.svg").read_text()


@pytest.mark.slow
def test_the_fullest_study_opens_no_p_is_forced_and_the_export_follows_the_menus(
    study, swept, lab, browser_page
):
    page = lab.open("proportion")
    menus, folder = cell_of(page, "def against_p"), study / "reports" / "proportion"
    lab.run_all()
    assert menus.get_by_label("Study").input_value() == "stories"
    assert "Clearly better" in (folder / "zero-shot-transfer.md").read_text("utf-8")
    view = menus.locator(".widget-output")

    menus.get_by_label("Metric").select_option("Document BLEU")
    view.get_by_text("No p helped").first.wait_for()
    view.locator("svg.marks", has_text="Document BLEU (0–100)").wait_for()

    menus.get_by_label("Study").select_option("stories · finetune_steps=5")
    view.get_by_text("Only p = 0.3 has this result").wait_for()
    (folder / "mine.svg").write_text("mine")
    cell_of(page, "report.export").locator(".jp-InputPrompt").click()
    lab.command("notebook:run-cell")
    assert "Only p = 0.3" in (folder / "zero-shot-transfer.md").read_text("utf-8")
    assert "Document BLEU (0–100)" in (folder / "zero-shot-transfer.svg").read_text("utf-8")
    assert (folder / "mine.svg").read_text() == "mine"
    assert browser_page.requests == []


@pytest.mark.slow
def test_a_saved_notebook_reopens_with_its_results_and_a_report_asks_for_trust(study, swept, lab):
    page = lab.open("resources")
    lab.run_all()
    view = cell_of(page, "def high_and_low")
    view.locator(".noUi-handle").press("ArrowRight")  # 1,200, 8,000 and 9,000 are in order
    view.get_by_text("High-resource, from 9,000").last.wait_for()
    view.get_by_text("Threshold: 9,000").wait_for(state="attached")  # in the copy that is saved
    lab.command("docmanager:save")
    lab.restart_kernel()

    page = lab.open("resources")
    view.get_by_text("High-resource, from 9,000").wait_for()
    view.get_by_text("Threshold: 9,000").wait_for()
    cell_of(page, "def teachers").locator("svg.marks").first.wait_for()
    page.get_by_text("Error displaying widget").first.wait_for(state="attached")
    assert page.get_by_text("Error displaying widget").filter(visible=True).count() == 0

    lab.command("docmanager:open", path="reports/resources.html")
    report = page.frame_locator(".jp-HTMLViewer iframe")
    report.get_by_text("Trust HTML").wait_for()
    page.locator(".jp-Toolbar").get_by_text("Trust HTML").click()
    report.locator("svg.marks").first.wait_for()
    assert report.get_by_text("Trust HTML").count() == 0
