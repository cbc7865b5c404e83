"""The example results, on which the notebooks open until a workdir has runs of its own.

    FOLDER/*.html                     the reports
    FOLDER/results/examples.json      format_version, and each run's run.json by name
    FOLDER/results/*.parquet          scores, comparisons, data and chance, with the column `run`
    FOLDER/results/<run>/             one run with diagnostics, cut to its first translations

`python -m docxfer.report.examples WORKDIR FOLDER` writes them.
"""

import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from docxfer.errors import DocxferError, StoreError
from docxfer.experiment.store import (
    TABLES,
    StoredRun,
    finished_runs,
    read_table,
    write_run,
    write_table,
)
from docxfer.files import from_root, read_versioned, write_versioned, writing
from docxfer.report.analysis import findings, proportion, resources
from docxfer.report.analysis.collection import SCHEMAS, Collection
from docxfer.report.run import context_page, documents, write_report
from docxfer.report.run.results import RunResults

FORMAT_VERSION = 1

_RESULTS = "reports/examples/results"
_SENTENCES = 150  # kept for each language and system


def open_results(workdir: str) -> Collection:
    """The workdir's finished runs, or with none the examples, if the study has them."""
    runs, folder = finished_runs(workdir), from_root(_RESULTS)
    if runs or not folder.is_dir():
        return Collection.of(runs, workdir)
    infos = read_versioned(folder / "examples.json", FORMAT_VERSION)["runs"]
    tables = {name: read_table(folder / f"{name}.parquet") for name in SCHEMAS}
    return Collection(infos, tables, workdir, example=True)


def example_runs() -> list[StoredRun]:
    return [StoredRun(file.parent) for file in sorted(from_root(_RESULTS).glob("*/run.json"))]


def with_diagnostics(runs: list[StoredRun]) -> list[StoredRun]:
    """The runs that hold the checks on context: zero-shot ones first, and the newest first."""
    chosen = [run for run in runs if run.parameters["diagnostics"]]
    return sorted(chosen, key=lambda run: (not run.parameters["students"], -run.finished_at))


def write_examples(workdir: str | os.PathLike[str], folder: Path) -> None:
    """Replace the tables and reports in `folder` with those of the workdir's finished runs."""
    runs = finished_runs(workdir)
    candidates = with_diagnostics(runs)
    if not candidates:
        raise StoreError(
            f"The examples need a finished run with diagnostics, and {workdir} has none."
        )
    collection = Collection.of(runs)
    collection = replace(collection, runs={run.path.name: _portable(run) for run in runs})
    results = folder / "results"
    with writing(results):
        for old in results.glob("*/run.json"):
            shutil.rmtree(old.parent)
    for name, table in collection.tables.items():
        write_table(table, results / f"{name}.parquet")
    write_versioned(results / "examples.json", FORMAT_VERSION, {"runs": collection.runs})
    shown = min(candidates, key=_departures)
    write_report(shown, folder / "transfer.html")
    context_page(RunResults(_write_excerpt(shown, results))).write(folder / "context.html")
    for name, module in {
        "proportion": proportion,
        "resources": resources,
        "results": findings,
    }.items():
        module.page(collection).write(folder / f"{name}.html")


def _departures(run: StoredRun) -> tuple[int, str]:
    """Orders runs by how far they are from the one that `make demo` trains."""
    given = run.parameters
    usual: dict[str, Any] = {
        "setting": "N21",
        "direction": "en-xx",
        "documents": "genuine",
        "context": "concat",
    }
    usual |= {"p": 0.3, "control": True, "students": given["languages"][-1:], "seed": 1}
    return sum(given[name] != value for name, value in usual.items()), run.path.name


def _portable(run: StoredRun) -> dict[str, Any]:
    return run.info | {"parameters": run.portable_parameters}


def _write_excerpt(run: StoredRun, results: Path) -> StoredRun:
    tables = {name: run.table(name) for name in TABLES}
    kept = tables["translations"].filter(split="test").filter(documents.LINE < _SENTENCES)
    tables["translations"] = kept
    tables["context"] = tables["context"].join(kept, ["language", "document", "position"], "semi")
    tables["outcomes"] = tables["outcomes"].filter(
        system="transfer", inference="document", condition="standard"
    )
    write_run(results / run.path.name, _portable(run), tables)
    return StoredRun(results / run.path.name)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit("Usage: python -m docxfer.report.examples WORKDIR FOLDER")
    try:
        write_examples(sys.argv[1], from_root(sys.argv[2]))
    except DocxferError as error:
        sys.exit(str(error))
