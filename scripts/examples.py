"""Writes the examples, on which the notebooks open until a study has runs of its own.

`FOLDER/runs/` holds ordinary runs, without their models and most of their text. `FOLDER/*.html`
are one run's report, and the pages that the analysis notebooks export for those runs.
"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import papermill
import polars as pl
import typer

from docxfer.analysis.one_run import LINE
from docxfer.analysis.results import demo_first, has_diagnostics
from docxfer.report.run_report import write_report
from docxfer.runs.store.finding import finished_runs
from docxfer.runs.store.folder import RunFolder
from docxfer.runs.store.tables import TABLES
from docxfer.support.errors import DocxferError, StoreError
from docxfer.support.files import from_root, writing
from docxfer.support.starter import shipped_folder

NOTEBOOKS = ("context", "proportion", "resources", "results")

_TEACHER_SENTENCES = 150  # The examples keep this many translations of each teacher and system.


def copy_runs(workdir: Path, folder: Path, *, add: bool = False) -> None:
    """Put a workdir's finished runs in place of `folder`'s, or with `add` beside them."""
    runs = finished_runs(workdir)
    shown = min(filter(has_diagnostics, runs), key=demo_first, default=None)
    if not (runs if add else shown):
        raise StoreError(f"The examples need a finished run with diagnostics: {workdir} has none.")
    excerpts = {
        run.path.name: (run.info | {"parameters": run.portable_parameters}, _excerpt(run, shown))
        for run in runs
    }
    for earlier in finished_runs(folder):
        if not add or earlier.path.name in excerpts:
            with writing(earlier.path):
                shutil.rmtree(earlier.path)
    for name, (info, tables) in excerpts.items():
        RunFolder(folder / "runs" / name).write(info, tables)


def _excerpt(run: RunFolder, shown: RunFolder | None) -> dict[str, pl.DataFrame]:
    """The tables that the analyses read. Only the run that is `shown` keeps any text."""
    items = run.outcomes.filter(system="transfer", inference="document", condition="standard")
    if run != shown:
        tables = {name: run.table(name) for name in ("scores", "comparisons", "data")}
        return tables | {"outcomes": items["language", "split", "test_set", "candidates"]}
    is_student = pl.col("language").is_in(run.parameters["students"])
    tested = run.table("translations").filter(split="test")
    kept = tested.filter(is_student | (LINE < _TEACHER_SENTENCES))
    context = run.table("context").join(kept, ["language", "document", "position"], "semi")
    tables = {name: run.table(name) for name in TABLES}
    return tables | {"translations": kept, "context": context, "outcomes": items}


def write_pages(folder: Path) -> None:
    """Run the analysis notebooks on `folder`'s runs, in an empty study, and keep their pages."""
    shown = min(filter(has_diagnostics, finished_runs(folder)), key=demo_first, default=None)
    if shown is None:
        raise StoreError(f"The examples need a finished run with diagnostics: {folder} has none.")
    write_report(shown, folder / "transfer.html")
    with TemporaryDirectory() as temporary:
        study = Path(temporary)
        shutil.copytree(folder / "runs", study / "runs")
        for part in ("notebooks", "params"):
            shutil.copytree(shipped_folder() / part, study / part)
        for name in NOTEBOOKS:
            notebook = study / "notebooks" / f"{name}.ipynb"
            parameters = {"run": shown.path.name} if name == "context" else {}
            papermill.execute_notebook(notebook, None, parameters, cwd=study, progress_bar=False)
            shutil.copyfile(study / "reports" / f"{name}.html", folder / f"{name}.html")


def main(
    paths: Annotated[list[Path], typer.Argument(metavar="[WORKDIR] FOLDER")],
    add: Annotated[bool, typer.Option(help="Keep the runs that FOLDER has.")] = False,
    pages: Annotated[bool, typer.Option(help="Write FOLDER's pages anew.")] = True,
) -> None:
    """Make WORKDIR's runs the examples in FOLDER. Without WORKDIR, only write the pages anew."""
    *workdirs, folder = map(from_root, paths)
    try:
        for number, workdir in enumerate(workdirs):
            copy_runs(workdir, folder, add=add or number > 0)
        if pages:
            write_pages(folder)
    except DocxferError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    typer.run(main)
