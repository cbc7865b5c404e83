import json
import re

import altair as alt
import polars as pl
from markupsafe import Markup

from docxfer.report.controls import Explorer
from docxfer.report.page import Chart, Html, Page, Section, Table, Text
from tests.report.views import cells

HOSTILE = "</script><!--<b>x</b>"


def shared_of(html):
    return json.loads(re.search(r'id="shared">(.*?)</script>', html, re.DOTALL)[1])


def test_text_stays_text_in_every_block(tmp_path):
    frame = pl.DataFrame({HOSTILE: [HOSTILE], "label": [HOSTILE]})
    blocks = [
        Text(HOSTILE),
        Html(HOSTILE),
        Html(Markup("<i>{}</i>").format(HOSTILE)),
        Table(frame, HOSTILE, HOSTILE),
        Chart(alt.Chart(frame).mark_text().encode(text="label:N"), HOSTILE),
        Explorer(lambda name: Section("", [Text(name)]), name=["plain", HOSTILE]),
    ]
    page = Page(HOSTILE, [Section(HOSTILE, blocks)], HOSTILE)
    html = page.write(tmp_path / "page.html").read_text("utf-8")
    assert "<b>x" not in html
    assert "<!--" not in html
    assert html.count("</script>") == 3  # the data, Vega, and the page's own
    assert [{HOSTILE: HOSTILE, "label": HOSTILE}] in list(shared_of(html)[1].values())


def test_a_page_holds_every_view_and_equal_ones_once(tmp_path):
    def view(number, ignored):
        return Section("", [Text(f"twice {number} is {2 * number}")])

    explorer = Explorer(view, number=[1, 2], ignored="ab")
    html = Page("", [Section("", [explorer])]).write(tmp_path / "page.html").read_text("utf-8")
    *views, content = shared_of(html)
    assert [Markup(view).striptags() for view in views] == ["twice 1 is 2", "twice 2 is 4"]
    assert content["choices"] == [["1", "a"], ["1", "b"], ["2", "a"], ["2", "b"]]
    assert content["views"] == [0, 0, 1, 1]


def test_a_page_loads_nothing_from_elsewhere(tmp_path):
    chart = Chart(alt.Chart(pl.DataFrame({"a": [1]})).mark_point().encode(x="a:Q"))
    page = Page("", [Section("", [chart, chart])])
    html = page.write(tmp_path / "plain.html").read_text("utf-8")
    assert html.count("window.vegaEmbed=") == 1
    assert not re.search(r"<script[^>]* src=|<link[^>]*http", html)


def test_cells_are_formatted_by_type():
    columns = {"text": ["12N", None], "count": [1234, 5], "score": [-0.001, 2.346]}
    columns |= {"change": [1.0, -2.0], "change p_below": [0.01, None], "p_value": [1e-4, 0.25]}
    table = Table(pl.DataFrame(columns), signed=["change"])
    assert cells(table) == [
        ["12N", "1,234", "0.00", "+1.00†", "< 0.001"],
        ["–", "5", "2.35", "−2.00", "0.250"],
    ]
    assert [column.numeric for column in table.columns()] == [False, True, True, True, True]


def test_a_rows_metric_sets_its_decimals_and_intervals_are_joined():
    columns = {"metric": ["bleu", "cxmi", "my_score"], "p": 0.3, "difference": 0.12345}
    table = Table(pl.DataFrame(columns | {"low": [-1.0, 0.1, None], "high": [2.0, 0.2, None]}))
    assert cells(table) == [
        ["BLEU", "0.3", "+0.1", "−1.0 to +2.0"],
        ["CXMI", "0.3", "+0.123", "+0.100 to +0.200"],
        ["my_score", "0.3", "+0.123", "–"],
    ]
