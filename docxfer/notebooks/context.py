"""What the first release's context.ipynb calls."""

from functools import partial
from typing import Any

from docxfer.analysis import list_runs
from docxfer.files import from_root
from docxfer.notebooks import pages
from docxfer.notebooks import parameters as _parameters
from docxfer.notebooks.pages import Opened
from docxfer.report import run_report as views
from docxfer.report.page import Block, Text, show
from docxfer.validation import Settings

__all__ = ["browser", "check", "details", "export", "given", "read"]

given = partial(_parameters.given, known=["workdir", "run"])


class _Parameters(Settings):
    workdir: str = "."
    run: str | None = None


def read(**parameters: Any) -> Opened:
    """Open the run named `run`, or else the first with diagnostics, or else the example."""
    chosen = _Parameters.parse(parameters)
    run, *others = list_runs(chosen.workdir, first=chosen.run)
    text = f"This is {run}. The parameter run opens others: {', '.join(map(str, others[:10]))}"
    example = Text(run.label, "warning") if run.example else None
    title = show(
        Text(run.title, "lead"), run.subtitle, example, Text(text, "note") if others else None
    )
    sections = {"The run": title} | views.context_sections(run)
    file = from_root(chosen.workdir) / "reports" / "context.html"
    return Opened(file, views.CONTEXT_TITLE, sections, run.label)


def check(run: Opened) -> Block:
    return run.sections["The check"]


def details(run: Opened) -> Block:
    return run.sections["Where context helps"]


def browser(run: Opened) -> Block:
    return run.sections["Translations"]


def export(run: Opened) -> None:
    pages.export(run)
