"""Exported tables under a real LaTeX, on a page of ACL's measurements."""

import re
import shutil
import subprocess
from pathlib import Path

import polars as pl
import pytest

from docxfer import analysis
from docxfer.report import Table
from docxfer.report import run_report as run
from docxfer.report.page import as_block
from docxfer.runs.store.tables import write_table
from scripts.examples import NOTEBOOKS
from tests.notebooks.cells import run_cells, view
from tests.report.stores import decide, store

pytestmark = [
    pytest.mark.latex,
    pytest.mark.skipif(not shutil.which("pdflatex"), reason="TeX Live is not installed"),
]

EXAMPLES = Path(__file__).parents[2] / "reports" / "examples"
PAPER = r"""\documentclass[11pt,a4paper,twocolumn]{article}
\usepackage[margin=2.5cm,columnsep=0.6cm]{geometry}
\usepackage[T1]{fontenc}
\usepackage{times,booktabs,graphicx}
\begin{document}
%s
\end{document}
"""


@pytest.fixture
def typeset(tmp_path):
    """Compile tables, a page each, and give LaTeX's log."""

    def log(*tables):
        (tmp_path / "paper.tex").write_text(PAPER % "\\clearpage\n".join(tables), "utf-8")
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
        assert done.returncode == 0, done.stdout[-2000:]
        return done.stdout

    return log


def overflows(log):
    return re.findall(r"Overfull.*|Float too large.*", log)


def unshrunk(table):
    return re.sub(r"\\resizebox.*", "{%", table)


def test_every_table_of_the_reports_fits(typeset):
    shown = [as_block([*view(name, "sections", EXAMPLES).values()]) for name in NOTEBOOKS]
    for one in analysis.list_runs(EXAMPLES):
        shown += [run.scores(one), run.details(one), run.collapse(one), run.setup(one)]
    tables = [part.latex() for part in as_block(shown).parts() if isinstance(part, Table)]
    assert len(tables) > 15
    assert overflows(typeset(*tables)) == []


def test_the_main_table_fits_without_shrinking(typeset):
    table = next(view("results", "main", EXAMPLES).parts()).latex()
    assert table.count("{table*}") == 2
    assert overflows(typeset(unshrunk(table))) == []


def test_three_seeds_and_an_outside_file_give_one_table_with_one_verdict(typeset, tmp_path, capsys):
    for seed in (1, 2, 3):
        stored = store(tmp_path, seed=seed, gain=lambda *_, seed=seed: 9.0 + seed, revised=3)
        decide(stored, lead=5)
    scores = stored.table("scores").with_columns(signature=pl.lit("nrefs:1|v:1"))
    write_table(scores, stored.path / "scores.parquet")
    (tmp_path / "outside.fr").write_text("Elle est rouge.\n" * 4)  # These are the references.
    stored.add_system("my_sys & 50%", tmp_path / "outside.fr", language="fr")

    cell = run_cells("results", "caption", workdir=tmp_path)["In"][-1]
    assert len(cell.splitlines()) < 10
    table = capsys.readouterr().out
    assert table.count(r"\begin{table*}") == table.count("Verdict") == 1
    assert "Verdict: Yes. The documents taught the model to use its context." in table
    assert "The intervals cover the test data and the seeds 1, 2 and 3." in table
    assert r"my\_sys \& 50\% (added) & -- & +60.0 & -- \\" in table  # BLEU 100, against 40
    assert r"N21 Transfer w/ DocInfer & 0.3 & +10.0\rlap{$^\dagger$}" in table  # over the control
    assert overflows(typeset(unshrunk(table))) == []


def test_any_text_compiles_and_a_wide_table_is_shrunk(typeset):
    texts = [r"R&D_5% #1 $x^2$ {a} ~\input <b>|", "[x] “é” → −1 · Δτ ρ α κ ≈ ✓ ✗ ○ † *", "a\nb"]
    frame = pl.DataFrame({f"[{number}] 5%": texts for number in range(8)})
    table = Table(frame, texts[0], texts[1]).latex()
    assert overflows(typeset(table)) == []
    assert overflows(typeset(unshrunk(table)))


def test_a_tall_table_is_shrunk(typeset):
    table = Table(pl.DataFrame({"row": range(90)}), "Ninety rows").latex()
    assert overflows(typeset(table)) == []
    assert overflows(typeset(unshrunk(table)))
