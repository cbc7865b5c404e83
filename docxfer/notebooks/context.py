"""What notebooks/context.ipynb shows."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from docxfer.errors import ParameterError, StoreError, suggest
from docxfer.experiment.store import finished_runs
from docxfer.files import from_root
from docxfer.notebooks.parameters import given
from docxfer.report import examples
from docxfer.report import export as exporting
from docxfer.report.page import Block, Section, Text
from docxfer.report.run import context, context_page, documents
from docxfer.report.run.results import RunResults
from docxfer.validation import Settings

__all__ = ["browser", "check", "details", "export", "given", "read"]


class _Parameters(Settings):
    workdir: str = "."
    run: str | None = None


@dataclass(frozen=True)
class _Opened:
    results: RunResults
    workdir: Path
    others: list[str]
    example: bool

    def _ipython_display_(self) -> None:
        blocks: list[Block] = [Text(self.results.title(), "lead"), Text(self.results.subtitle())]
        if self.example:
            text = (
                "This is docxfer's example run: the workdir has no finished run with diagnostics."
            )
            blocks.append(Text(text, "warning"))
        blocks += self.results.cautions()
        if self.others:
            text = f"This is {self.results.run.path.name}. The parameter run opens others: "
            blocks.append(Text(text + ", ".join(self.others), "note"))
        Section("", blocks)._ipython_display_()


def read(**parameters: Any) -> _Opened:
    """Open the run named `run`, or else the newest with diagnostics, or else the example."""
    chosen = _Parameters.parse(parameters)
    runs = finished_runs(chosen.workdir)
    own = examples.with_diagnostics(runs)
    candidates = own or examples.example_runs()
    if not candidates:
        raise StoreError(
            f"{from_root(chosen.workdir)} has no finished run with diagnostics. This produces one: "
            "papermill notebooks/transfer.ipynb out.ipynb"
        )
    named = {run.path.name: run for run in [*candidates, *runs]}
    name = Path(chosen.run).name if chosen.run else candidates[0].path.name
    if name not in named:
        raise ParameterError(f"There is no finished run {name!r}. {suggest(name, named)}")
    others = [run.path.name for run in own if run.path.name != name]
    run = named[name]
    return _Opened(RunResults(run), from_root(chosen.workdir), others[:10], run not in runs)


def check(run: _Opened) -> Section:
    """Accuracy and CXMI with the model's own context and with another document's."""
    return context.checks(run.results)


def details(run: _Opened) -> Section:
    """Results by pronoun, distance and place in the chunk, and in free translation."""
    return context.details(run.results)


def browser(run: _Opened) -> Section:
    """Source, reference and systems side by side, shaded by how much context helped."""
    return documents.browser(run.results)


def export(run: _Opened) -> None:
    """Write WORKDIR/reports/context.html, and its tables and charts."""
    exporting.export(context_page(run.results), run.workdir / "reports" / "context.html")
