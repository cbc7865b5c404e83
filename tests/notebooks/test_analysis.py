"""The notebooks that read stored results: under papermill, exported, and in JupyterLab."""

import shutil
from pathlib import Path

import pytest

from docxfer.errors import ParameterError, StoreError
from docxfer.notebooks import context, proportion, resources, results
from tests.report.stores import ACCURACY, store, sweep

EXAMPLES = Path(__file__).parents[2] / "reports" / "examples"
HOSTILE = "</script><img src=x onerror='throw 1'>"
# By notebook, words that it shows for the runs below, and a file that it exports.
EXPECTED = {
    "context": ("The student en→fr uses its context.", "the-check.svg"),
    "proportion": ("It is clearly better than 0.3", "zero-shot-transfer.pdf"),
    "resources": ("High-resource, from 8,000 training", "high-and-low-resource-languages-1.tex"),
    "results": ("Europarl-7 (published)", "the-main-results.csv"),
}


@pytest.fixture
def swept(study):
    def gain(metric, p, setting, **_):
        return 40 * p + 10 * (setting == "N21") if metric == ACCURACY else -3.0

    sweep(study, (0.3, 0.5), gain)
    return store(study, diagnostics=True, source=HOSTILE)


@pytest.mark.slow
@pytest.mark.parametrize("name", EXPECTED)
def test_papermill_gives_a_static_view_and_the_exports(execute, study, swept, name):
    done = execute(name)
    words, file = EXPECTED[name]
    assert words in done.text
    assert done.charts
    assert f"Report: {study / 'reports' / name}.html" in done.text
    assert (study / "reports" / name / file).stat().st_size > 0


@pytest.mark.parametrize("notebook", [context, proportion, resources, results])
def test_a_misspelt_parameter_is_refused(notebook):
    with pytest.raises(ParameterError, match="Did you mean 'workdir'"):
        notebook.read(workdr=".")


def test_context_names_the_command_or_the_nearest_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(StoreError, match=r"papermill notebooks/transfer\.ipynb"):
        context.read()
    store(tmp_path, diagnostics=True)
    with pytest.raises(ParameterError, match="Did you mean 'run-000'"):
        context.read(run="run-00")


@pytest.mark.slow
def test_exported_pages_draw_and_stay_interactive_with_no_network(study, swept, browser_page):
    for notebook in (context, resources, results, proportion):
        notebook.export(notebook.read(workdir=study))
    for name in EXPECTED:
        page = browser_page.open(study / "reports" / f"{name}.html")
        assert page.locator(".chart svg.marks .mark-symbol path").count() > 0

    page = browser_page.open(study / "reports" / "proportion.html")
    page.get_by_label("Metric").select_option("Document BLEU")
    page.locator("svg.marks", has_text="Document BLEU (0–100)").wait_for()
    assert page.locator("svg.marks", has_text="Contrastive accuracy").count() == 0

    page = browser_page.open(study / "reports" / "context.html")
    page.locator("select").last.select_option("7")
    assert page.locator("table.document td").nth(1).inner_text() == f"{HOSTILE} 7"
    assert (browser_page.requests, browser_page.errors) == ([], [])


@pytest.mark.slow
def test_a_control_in_jupyterlab_changes_the_chart(swept, lab, browser_page):
    page = lab.open("proportion")
    lab.run_all()
    charts = page.locator(".jp-OutputArea .vega-embed canvas")
    before = charts.first.evaluate("canvas => canvas.toDataURL()")
    page.get_by_label("Metric").select_option(label="Document BLEU")
    changed = page.locator(".widget-output .vega-embed canvas")
    assert changed.evaluate("canvas => canvas.toDataURL()") != before
    page.get_by_text("The evidence cannot separate it from 0.5").first.wait_for()
    assert charts.count() == 1  # the first view has made way
    assert browser_page.requests == []


@pytest.mark.slow
@pytest.mark.skipif(not (EXAMPLES / "results").is_dir(), reason="run `make examples`")
@pytest.mark.parametrize("name", EXPECTED)
def test_a_fresh_clone_opens_on_the_examples(execute, study, browser_page, name):
    shutil.copytree(EXAMPLES / "results", study / "reports" / "examples" / "results")
    done = execute(name)
    assert "docxfer's example" in done.text
    assert done.charts
    assert browser_page.open(EXAMPLES / f"{name}.html").locator("svg.marks").count() > 0
    assert (browser_page.requests, browser_page.errors) == ([], [])
