import csv
import io

import altair as alt
import polars as pl

from docxfer.report import export
from docxfer.report.controls import Explorer, every
from docxfer.report.page import Chart, Page, Section, Table

TABLE = Table(
    pl.DataFrame({"System": ["=1+1", "R&D_5% <b>|"], "En→Xx": ["−1.5†", None], "n": [1200, 3]}),
    "Scores",
)


def test_csv_has_plain_numbers_and_no_formula():
    assert list(csv.reader(io.StringIO(export.csv(TABLE).lstrip("\ufeff")))) == [
        ["System", "En→Xx", "En→Xx mark", "n"],
        ["'=1+1", "-1.5", "†", "1200"],
        ["R&D_5% <b>|", "", "", "3"],
    ]


def test_latex_escapes_text_and_sets_signs():
    lines = export.latex(TABLE).splitlines()
    assert r"\begin{tabular}{lrr}" in lines
    assert r"System & En$\rightarrow$Xx & n \\" in lines
    assert r"=1+1 & $-$1.5$^\dagger$ & 1,200 \\" in lines
    assert r"R\&D\_5\% \textless{}b\textgreater{}\textbar{} & -- & 3 \\" in lines


def test_markdown_keeps_its_columns():
    assert export.markdown(TABLE).splitlines()[2:] == [
        "| System | En→Xx | n |",
        "| :-- | --: | --: |",
        "| =1+1 | −1.5† | 1,200 |",
        r"| R\&D\_5% \<b\>\| | – | 3 |",
    ]


def test_export_writes_the_opening_view_in_every_format(tmp_path):
    def view(title):
        chart = alt.Chart(pl.DataFrame({"a": [1]})).mark_point().encode(x=alt.X("a:Q", title=title))
        return Section("", [TABLE, Chart(chart)])

    section = Section("Main results", [Explorer(view, every(title=["First axis", "Second axis"]))])
    export.export(Page("", [section]), tmp_path / "page.html")
    files = {file.name: file.read_bytes() for file in (tmp_path / "page").iterdir()}
    assert set(files) == {f"main-results.{end}" for end in ("tex", "md", "csv", "svg", "pdf")}
    assert b"First axis" in files["main-results.svg"]
    assert files["main-results.pdf"].startswith(b"%PDF")
