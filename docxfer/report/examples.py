"""Writes the example results, on which the notebooks open until a study has runs of its own.

FOLDER/*.html                     the reports
FOLDER/results/examples.json      format_version, and each run's run.json by name
FOLDER/results/*.parquet          scores, comparisons, data and chance, with the column `run`
FOLDER/results/<run>/             a run with diagnostics, with only its teachers' first translations
"""

import argparse
import shutil
import sys
from pathlib import Path
from typing import Any

import polars as pl

from docxfer.analysis import RunResults
from docxfer.analysis import results as stored
from docxfer.analysis.one_run import LINE
from docxfer.errors import DocxferError, StoreError
from docxfer.files import from_root, write_versioned, writing
from docxfer.report import overviews
from docxfer.report.page import Page
from docxfer.report.run_report import CONTEXT_TITLE, context_sections, write_report
from docxfer.runs.run import Run, finished_runs
from docxfer.runs.store import TABLES, write_table

_SENTENCES = 150  # kept for each teacher and system


def store_examples(workdir: stored.Workdir, folder: Path, *, add: bool = False) -> None:
    """Put a workdir's finished runs in place of `folder`'s, or with `add` beside them."""
    runs, results = finished_runs(workdir), folder / "results"
    diagnosed = [run for run in runs if run.parameters["diagnostics"]]
    if not (runs if add else diagnosed):
        raise StoreError(f"The examples need a finished run with diagnostics: {workdir} has none.")
    infos, tables = {run.path.name: _portable(run) for run in runs}, stored.gathered(runs)[1]
    if add:
        earlier, kept = stored.read_examples(results)
        others = ~pl.col("run").is_in(list(infos))  # a run that is added again replaces itself
        tables = {
            name: pl.concat([kept[name].filter(others), table], how="diagonal_relaxed")
            for name, table in tables.items()
        }
        infos = {name: dict(info) for name, info in earlier.items()} | infos
    else:
        with writing(results):
            for old in stored.example_runs(results):
                shutil.rmtree(old.path)
    for name, table in tables.items():
        write_table(table, results / f"{name}.parquet")
    write_versioned(results / "examples.json", stored.EXAMPLES_VERSION, {"runs": infos})
    if diagnosed:
        _write_excerpt(min(diagnosed, key=stored.demo_distance), results)


def write_pages(folder: Path) -> None:
    """Write the reports in `folder` anew, from its results alone."""
    results = stored.assembled(*stored.read_examples(folder / "results"), from_root("."), False)
    shown = min(stored.example_runs(folder / "results"), key=stored.demo_distance)
    write_report(shown, folder / "transfer.html", cached=False)
    run = RunResults(shown)
    subtitle = f"{run.title} · {run.subtitle}"
    Page.of(CONTEXT_TITLE, context_sections(run), subtitle).write(folder / "context.html")
    for name, title in overviews.TITLES.items():
        Page.of(title, overviews.sections(name, results)).write(folder / f"{name}.html")


def _portable(run: Run) -> dict[str, Any]:
    return run.info | {"parameters": run.portable_parameters}


def _write_excerpt(run: Run, results: Path) -> None:
    tables = {name: run.table(name) for name in TABLES}
    student = pl.col("language").is_in(run.parameters["students"])
    tested = tables["translations"].filter(split="test")
    tables["translations"] = kept = tested.filter(student | (LINE < _SENTENCES))
    tables["context"] = tables["context"].join(kept, ["language", "document", "position"], "semi")
    tables["outcomes"] = tables["outcomes"].filter(
        system="transfer", inference="document", condition="standard"
    )
    Run(results / run.path.name).write(_portable(run), tables)


def main() -> None:
    parser = argparse.ArgumentParser("python -m docxfer.report.examples")
    parser.add_argument("workdir", nargs="?", help="without it, only the reports are written anew")
    parser.add_argument("folder")
    parser.add_argument("--add", action="store_true", help="keep the runs that FOLDER has")
    parser.add_argument("--no-pages", action="store_true", help="leave the reports as they are")
    given = parser.parse_intermixed_args()
    try:
        if given.workdir:
            store_examples(given.workdir, from_root(given.folder), add=given.add)
        if not given.no_pages:
            write_pages(from_root(given.folder))
    except DocxferError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
