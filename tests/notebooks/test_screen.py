"""What JupyterLab shows of a view. It is one test, because a session is slow to start."""

import nbformat
import pytest

PRICE = r"$5 or $10, \(x\) and $$y$$"
CELL = f"""
import polars as pl
from docxfer import charts, report

charts.enable()
rows = pl.DataFrame({{"panel": list("abc"), "system": "transfer", "value": [1.0, 2.0, 3.0]}})


@report.interact(price=[{PRICE!r}, "second", "third"])
def view(price):
    table = pl.DataFrame({{"text": [price]}})
    return [f"Chosen: {{price}}", table, charts.intervals(rows, y="system", panel="panel")]
"""
# The colour of a screenshot's corner, as the browser decodes it.
CORNER = """async bytes => {
    const picture = await createImageBitmap(new Blob([new Uint8Array(bytes)]));
    const canvas = new OffscreenCanvas(8, 8).getContext("2d");
    canvas.drawImage(picture, 0, 0);
    return [...canvas.getImageData(2, 2, 1, 1).data.slice(0, 3)];
}"""


@pytest.mark.slow
def test_a_view_keeps_its_text_survives_a_reload_and_suits_the_window(study, lab):
    notebook = nbformat.read(study / "notebooks" / "sweep.ipynb", as_version=4)
    notebook.cells = [nbformat.v4.new_markdown_cell("$x^2$"), nbformat.v4.new_code_cell(CELL)]
    nbformat.write(notebook, study / "notebooks" / "view.ipynb")
    page = lab.open("view")
    page.set_default_timeout(60_000)
    lab.run_all()
    output = page.locator(".jp-Cell-outputArea").first
    chosen = output.get_by_text("Chosen:").filter(visible=True)
    chart = output.locator("svg.marks").filter(visible=True)

    # MathJax is at work on the page, and leaves the user's text alone.
    page.locator(".jp-MarkdownCell mjx-container").wait_for()
    chart.wait_for()
    assert chosen.inner_text() == f"Chosen: {PRICE}"
    assert output.locator("td").last.inner_text() == PRICE
    assert output.locator("mjx-container").count() == 0

    # After a reload the view is that of the menu, though an earlier one was saved.
    lab.command("docmanager:save")
    output.get_by_label("Price").select_option("second")
    chosen.filter(has_text="second").wait_for()
    page.on("dialog", lambda dialog: dialog.accept())
    lab.open("view")
    chosen.filter(has_text="second").wait_for()
    output.get_by_label("Price").select_option("third")
    chosen.filter(has_text="third").wait_for()
    assert chosen.count() == 1

    assert page.evaluate(CORNER, list(chart.screenshot())) == [255, 255, 255]
    lab.command("apputils:change-theme", theme="JupyterLab Dark")
    page.locator("body[data-jp-theme-light=false]").wait_for(state="attached")
    page.locator("#jupyterlab-splash").wait_for(state="detached")
    assert max(page.evaluate(CORNER, list(chart.screenshot()))) < 32

    assert chart.bounding_box()["width"] > 700
    page.set_viewport_size({"width": 700, "height": 900})
    page.wait_for_function(
        "chart => chart.getBoundingClientRect().right <= innerWidth", arg=chart.element_handle()
    )

    lab.restart_kernel()
    page.locator(".docxfer-controls.jupyter-widgets-disconnected").wait_for()
