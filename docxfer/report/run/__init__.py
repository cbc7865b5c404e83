"""The report of one run, and the page on its use of context."""

from pathlib import Path

from docxfer.experiment.store import StoredRun
from docxfer.report.page import Page, Section
from docxfer.report.run import answer, context, documents, scores, training
from docxfer.report.run.results import RunResults


def write_report(run: StoredRun, path: Path) -> None:
    """Write a finished run's self-contained HTML report."""
    results = RunResults(run)
    diagnosed = results.parameters["diagnostics"]
    sections = [
        answer.answer(results),
        scores.scores(results),
        context.checks(results),
        *([context.details(results), scores.collapse(results)] if diagnosed else []),
        documents.browser(results, documents.PAGE_SENTENCES),
        training.mix(results),
        training.curves(results),
        training.setup(results),
    ]
    page = Page(results.title(), sections, results.subtitle())
    page.write(path, cache=run.path.parent.parent / "cache")


def context_page(run: RunResults) -> Page:
    checks = context.checks(run)
    sections = [
        Section("The check", [*checks.blocks, *run.cautions()]),
        context.details(run),
        documents.browser(run, 3 * documents.PAGE_SENTENCES),
    ]
    return Page(checks.title, sections, f"{run.title()} · {run.subtitle()}")
