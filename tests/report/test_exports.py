import csv
import io
import re

import altair as alt
import polars as pl

from docxfer.report import Table, export
from docxfer.report.controls import Explorer

COLUMNS = {"system": ["=1+1", "R&D_5% <b>|"], "En→Xx": [-1.54321, None], "n": [1200, 3]}
TABLE = Table(pl.DataFrame(COLUMNS | {"En→Xx p_below": [0.01, None]}), "Scores", digits=1)


def test_csv_has_unrounded_numbers_and_no_formula():
    assert list(csv.reader(io.StringIO(TABLE.csv().lstrip("\ufeff")))) == [
        ["system", "En→Xx", "n", "En→Xx p_below"],
        ["'=1+1", "-1.54321", "1200", "0.01"],
        ["R&D_5% <b>|", "", "3", ""],
    ]


def test_latex_escapes_text_and_sets_signs():
    lines = TABLE.latex().splitlines()
    assert r"\begin{tabular}{lrr}" in lines
    assert r"System & En$\rightarrow$Xx & n \\" in lines
    assert r"=1+1 & $-$1.5\rlap{$^\dagger$} & 1,200 \\" in lines
    assert r"R\&D\_5\% \textless{}b\textgreater{}\textbar{} & -- & 3 \\" in lines


def test_markdown_keeps_its_columns():
    assert TABLE.markdown().splitlines()[2:] == [
        "| System | En→Xx | n |",
        "| :-- | --: | --: |",
        "| =1+1 | −1.5† | 1,200 |",
        r"| R\&D\_5% \<b\>\| | – | 3 |",
    ]


def view(title):
    chart = alt.Chart(pl.DataFrame({"a": [1]})).mark_point().encode(x=alt.X("a:Q", title=title))
    return [TABLE, chart, chart] if title == "First axis" else [TABLE, chart]


def test_an_export_holds_what_is_on_screen_and_nothing_stale(tmp_path):
    explorer, folder = Explorer(view, title=["First axis", "Second axis"]), tmp_path / "page"
    export(tmp_path / "page.html", "", {"Main results": explorer})
    assert b"First axis" in (folder / "main-results-2.svg").read_bytes()
    (folder / "main-results-3.pdf").write_text("mine")

    explorer.choose({"title": "Second axis"})
    export(tmp_path / "page.html", "", {"Main results": explorer}, label="Example results")
    files = {file.name: file.read_bytes() for file in folder.glob("[!.]*")}
    assert files.pop("main-results-3.pdf") == b"mine"
    assert set(files) == {f"main-results.{end}" for end in ("tex", "md", "csv", "svg", "pdf")}
    assert b"Second axis" in files["main-results.svg"]
    assert files.pop("main-results.pdf").startswith(b"%PDF")
    for content in [*files.values(), (tmp_path / "page.html").read_bytes()]:
        assert b"Example results" in content


def test_each_exported_file_names_the_choices_of_its_own_menus(tmp_path):
    menus = Explorer(lambda metric, seed: view("Axis"), metric=["bleu", "chrf"], seed=[1, 2])
    menus.choose({"metric": "chrf", "seed": 2})
    export(tmp_path / "page.html", "", {"Main": [menus, TABLE]})
    for name in ("main-1.tex", "main-1.md", "main-1.csv", "main.svg"):
        assert re.search("Metric: chrF .* Seed: 2", (tmp_path / "page" / name).read_text("utf-8"))
    assert "Seed" not in (tmp_path / "page" / "main-2.md").read_text("utf-8")


def test_a_first_export_removes_no_file(tmp_path, save):
    for name in ("scores-1.svg", "scores-1.pdf", "scores-2.pdf", "notes.svg", "notes.pdf"):
        save(f"page/{name}", "old")
    export(tmp_path / "page.html", "", {"Scores": TABLE})
    old = {file.name for file in (tmp_path / "page").iterdir() if file.read_bytes() == b"old"}
    assert old == {"scores-1.svg", "scores-1.pdf", "scores-2.pdf", "notes.svg", "notes.pdf"}


def test_an_export_says_what_it_does_before_it_begins(tmp_path, capsys):
    export(tmp_path / "page.html", "", {"Main": TABLE, "More": TABLE})
    assert capsys.readouterr().err.startswith("Exporting 2 sections")
