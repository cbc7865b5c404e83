"""Whose results an analysis shows, and the command that produces the runs that it lacks."""

import shlex

import polars as pl

from docxfer.analysis import Results
from docxfer.analysis.labels import HEADLINE_METRICS, corpus_notices
from docxfer.analysis.studies import departures
from docxfer.metrics.reference_based import ACCURACIES
from docxfer.report.page import Block, Table, Text, show
from docxfer.report.wording import SYNTHETIC
from docxfer.support.files import study_root

_MOST_OPEN_ROWS = 12


def overview(results: Results) -> Block:
    """Whose results these are, and the studies that they fall into."""
    if results.runs.is_empty():
        return Text(f"There are no finished runs in {results.workdir}.", "warning")
    example = "These are docxfer's example results. Your own replace them once a run finishes."
    texts = [example] if results.example else []
    texts += corpus_notices(results.infos.values(), SYNTHETIC)
    note = "Each row is an entry of the Study menu. Runs of different rows are never averaged."
    table = Table(results.summary(), note=note if len(results.studies) > 1 else "")
    return show(*(Text(text, "warning") for text in texts), table, _added(results))


def _added(results: Results) -> Table | None:
    """The gains on added test sets, which enter no other view's means."""
    gains = results.added_gains.filter(pl.col("metric").is_in([*HEADLINE_METRICS, *ACCURACIES]))
    columns = ["test_set", "run", "language", "metric", "inference", "against", "difference"]
    rows = gains.select(*columns, "low", "high").sort("test_set", maintain_order=True)
    caption = "Gains on test sets that were added later"
    return Table(rows, caption, folded=len(rows) > _MOST_OPEN_ROWS) if len(rows) else None


def missing(results: Results, grid: str, study: str | None = None) -> Block:
    """The command that runs `params/sweeps/GRID.yaml` for a study, by default the first."""
    options = {"grid": f"params/sweeps/{grid}.yaml", "corpus": "stories"}
    for name in [study] if study else results.studies[:1]:
        options["corpus"] = results.info(name)["parameters"]["corpus"]
        if grid != "multi-encoder":  # That grid makes studies of its own.
            options |= departures(results.info(name))
    workdir, root = results.workdir, study_root()
    if workdir != root:
        is_inside = workdir.is_relative_to(root)
        options["workdir"] = str(workdir.relative_to(root) if is_inside else workdir)
    words = ["papermill", "notebooks/sweep.ipynb", "out.ipynb"]
    words += [word for name, value in options.items() for word in ("-p", name, value)]
    return show(
        "Runs are missing for this. The command that produces them:",
        Text(shlex.join(words), "command"),
    )
