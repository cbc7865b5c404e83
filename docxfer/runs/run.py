"""`Run`: a finished run's folder, and the functions that find and read such folders."""

import os
import shutil
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl

from docxfer.corpus.options import PLACES
from docxfer.errors import ParameterError, StoreError, one_of, suggest
from docxfer.files import from_root, read_versioned, write_versioned, writing
from docxfer.io.streams import PathLike
from docxfer.metrics.reference_based import Metrics
from docxfer.runs import store, versions
from docxfer.runs.config import Resolved
from docxfer.runs.naming import completed

FORMAT_VERSION = 1
# The rows of each table that are given without `diagnostics`.
_HEADLINES = {
    "scores": pl.col("condition") == "standard",
    "comparisons": pl.col("comparison").is_in(
        ["gain", "same_context", "untaught", "outside_gain", "over_outside"]
    ),
}
_UPDATE = ".update"  # the folder of a complete change to a run, until its files are moved in


@dataclass(frozen=True)
class Run:
    """A finished run, or a model that was exported from one. It is read when it is asked for."""

    path: Path

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def report(self) -> Path:
        """The run's self-contained HTML report."""
        return self.workdir / "reports" / f"{self.path.name}.html"

    @property
    def parameters(self) -> dict[str, Any]:
        """Every parameter, so that `docxfer.run(**run.parameters)` repeats the run."""
        stored = self.info.get("parameters")
        if not isinstance(stored, dict) or not stored.get("languages"):
            raise StoreError(f"{self.path / 'run.json'} is damaged: it lacks the run's parameters.")
        return completed(stored)

    @property
    def scores(self) -> pl.DataFrame:
        """This run's rows of `read_scores`."""
        return _gather([self], "scores")

    @property
    def comparisons(self) -> pl.DataFrame:
        """This run's rows of `read_comparisons`."""
        return _gather([self], "comparisons")

    @property
    def translations(self) -> pl.DataFrame:
        """Each system's `hypothesis` for every dev and test sentence, by `test_set`."""
        own = self.table("translations").with_columns(test_set=pl.lit(store.DOCUMENTS))
        return pl.concat([own, self.table("set_translations")])

    @property
    def outcomes(self) -> pl.DataFrame:
        """Whether each system got each contrastive or generative item `correct`."""
        return self.table("outcomes")

    @property
    def curves(self) -> pl.DataFrame:
        """Each system's training and dev `loss` at each checkpoint."""
        return self.table("curves")

    def test(
        self,
        *paths: PathLike,
        language: str | None = None,
        document_ids: PathLike | Iterable[str | None] | None = None,
        name: str | None = None,
        metrics: Metrics | None = None,
        sample: int | None = None,
        diagnostics: bool = False,
        device: str = "auto",
    ) -> pl.DataFrame:
        """Score every system on one more set, add it to the run and its report, and give its rows.

        `paths` hold parallel documents, or contrastive or generative items. `document_ids` is as
        for `read_corpus`. `metrics` come on top of the run's. `sample` takes that many items or
        documents, drawn by `corpus_seed`.
        `diagnostics` returns the breakdowns too, which are stored in any case.
        """
        from docxfer.runs.added_tests import add_test, read_test  # It imports torch.

        added = read_test(self, paths, language, document_ids, name, sample)
        add_test(self, added, metrics or (), device)
        self.write_report()
        rows = _gather([self], "scores", diagnostics=diagnostics)
        return rows.filter(test_set=added.name, language=added.language)

    def add_system(
        self,
        name: str,
        hypotheses: Iterable[str] | PathLike,
        *,
        language: str,
        metrics: Metrics | None = None,
    ) -> pl.DataFrame:
        """Put a system from elsewhere into the run and its report, and give its scores.

        `hypotheses` is a list or a file, in the order of the run's test sentences in `language`.
        `metrics` come on top of the run's built-in ones. The same name again replaces the rows.
        """
        from docxfer.runs.rescoring import add_system  # It imports this module.

        language = add_system(self, name, hypotheses, language, metrics or ())
        self.write_report()
        return self.scores.filter(system=name, language=language)

    # The members below are internal to docxfer.

    @property
    def info(self) -> dict[str, Any]:
        """The content of `run.json`."""
        return read_versioned(self._file("run.json"), FORMAT_VERSION)

    @property
    def settings(self) -> Resolved:
        """`parameters`, checked and typed. A name that only another release knows is ignored."""
        known = {name: x for name, x in self.parameters.items() if name in Resolved.model_fields}
        return Resolved.parse(known, str(self.path / "run.json"))

    @property
    def portable_parameters(self) -> dict[str, Any]:
        """`parameters` without the folders of the machine that trained the run."""
        return {name: value for name, value in self.parameters.items() if name not in PLACES}

    @property
    def is_export(self) -> bool:
        """Whether it is an exported model, which holds no text."""
        return not (self.path / "translations.parquet").exists()

    @property
    def finished_at(self) -> float:
        """The time at which the run first finished, whatever was added to it since."""
        return float(self.info.get("finished") or (self.path / "run.json").stat().st_mtime)

    @property
    def outdated_stages(self) -> list[str]:
        """The kinds of stage whose method has changed since the run was made."""
        return versions.outdated_stages(self.info)

    @property
    def recipe(self) -> dict[str, Any]:
        """The `hash` of its recipe, and when that was last `used`, if the run recorded them."""
        file = self.path / "recipe.json"
        return read_versioned(file, FORMAT_VERSION) if file.exists() else {}

    def note_recipe(self, recipe_hash: str) -> None:
        content = {"hash": recipe_hash, "used": time.time()}
        write_versioned(self.path / "recipe.json", FORMAT_VERSION, content)

    @property
    def workdir(self) -> Path:
        """The folder for its report and cache. A run that was moved out of `runs/` uses its own."""
        return self.path.parent.parent if self.path.parent.name == "runs" else self.path

    def system_folder(self, system: str) -> Path:
        folders = {folder.name: folder for folder in sorted(self.path.glob("models/*/"))}
        if not folders:
            raise StoreError(
                f"{self.path} holds results but no model. Delete it and repeat the run."
            )
        try:
            return folders[one_of("system", system, folders)]
        except ParameterError as error:
            raise ParameterError(f"{error} {self.path} holds {', '.join(folders)}.") from None

    def table(self, name: str) -> pl.DataFrame:
        """A stored table. A column that a later release has added is null."""
        file = self._file(f"{name}.parquet")
        absent = name in store.OPTIONAL_TABLES and not file.exists()
        return store.typed(name, [] if absent else [store.read_table(file)])

    def write(self, info: Mapping[str, Any], tables: Mapping[str, pl.DataFrame]) -> None:
        """Write `tables` and `run.json`, all or nothing. One rename makes them count."""
        finished = self.finished_at if (self.path / "run.json").exists() else time.time()
        draft = self.path / f"{_UPDATE}.partial"
        with writing(self.path):
            self._move_update_in()
            shutil.rmtree(draft, ignore_errors=True)
            for name, table in tables.items():
                if name in store.TABLES or len(table):
                    store.write_table(store.typed(name, [table]), draft / f"{name}.parquet")
            write_versioned(draft / "run.json", FORMAT_VERSION, {"finished": finished} | dict(info))
            draft.rename(self.path / _UPDATE)
            self._move_update_in()

    def merged(
        self, tables: Mapping[str, pl.DataFrame], *stale: Mapping[str, str]
    ) -> dict[str, pl.DataFrame]:
        """The stored rows, with those of `tables` in place of the same measurements.

        With `stale`, they replace the rows that have all the values of one of these instead.
        """
        merged = {}
        for name, new in tables.items():
            old = self.table(name)
            for values in stale:
                old = old.remove(**values) if values.keys() <= {*old.columns} else old
            if not stale:
                labels = [column for column in store.LABELS if column in new.columns]
                old = old.join(new, labels, "anti", nulls_equal=True, maintain_order="left")
            merged[name] = store.typed(name, [old, new])
        return merged

    def _file(self, name: str) -> Path:
        """A file of the run. A process that was killed may have left it in the update's folder."""
        newer = self.path / _UPDATE / name
        return newer if newer.exists() else self.path / name

    def _move_update_in(self) -> None:
        if (update := self.path / _UPDATE).exists():
            # `run.json` comes last, since it marks a new run as finished.
            for file in sorted(update.iterdir(), key=lambda file: file.name == "run.json"):
                file.replace(self.path / file.name)
            update.rmdir()

    def write_report(self) -> None:
        from docxfer.report.run_report import write_report  # It imports Altair.

        write_report(self, self.report)


def read_run(path: PathLike, *, workdir: PathLike = ".") -> Run:
    """The finished run in a folder, or the one of that name in `workdir`."""
    named = Path(path)
    for folder in (from_root(named), named.absolute(), from_root(workdir) / "runs" / named):
        if os.path.isfile(folder / "run.json"):  # noqa: PTH113 (Path raises on a very long name)
            return Run(folder)
    names = [run.path.name for run in stored_runs(workdir)]
    hint = suggest(named.name, names) if names else "Give the folder that holds run.json."
    raise StoreError(f"{named} is no finished run and no exported model. {hint}")


def finished_runs(workdir: PathLike = ".") -> list[Run]:
    """The runs whose results count. One that has been made again is left out."""
    return versions.without_replaced(stored_runs(workdir))


def stored_runs(workdir: PathLike = ".") -> list[Run]:
    files = sorted((from_root(workdir) / "runs").glob("[!.]*/run.json"))
    return [Run(file.parent) for file in files]


def newest_run(workdir: PathLike) -> Run:
    if runs := finished_runs(workdir):
        return max(runs, key=lambda run: run.finished_at)
    raise StoreError(f"{from_root(workdir)} has no finished run. Check workdir, or name a run.")


def read_runs(workdir: PathLike = ".") -> pl.DataFrame:
    """A row for each finished run, oldest first: `run`, `path`, `finished` and every parameter.

    `status` is `current`, `outdated` if a method has changed since, or `replaced` by a later run.
    """
    columns = {"run": pl.String(), "path": pl.String(), "finished": pl.Datetime()}
    empty, counted = pl.DataFrame(schema=columns | {"status": pl.String()}), finished_runs(workdir)
    status = {run: "outdated" if run.outdated_stages else "current" for run in counted}
    rows = [
        _label(run).with_columns(
            path=pl.lit(str(run.path)),
            finished=datetime.fromtimestamp(run.finished_at),
            status=pl.lit(status.get(run, "replaced")),
        )
        for run in stored_runs(workdir)
    ]
    return pl.concat([empty, *rows], how="diagonal_relaxed").sort("finished")


def read_scores(
    workdir: PathLike = ".", *, split: str = "test", diagnostics: bool = False
) -> pl.DataFrame:
    """Every finished run's scores on `split` (`dev` or `test`), as one long table.

    Rows whose `condition` is not `standard` come only with `diagnostics`.
    """
    return _gather(finished_runs(workdir), "scores", split, diagnostics)


def read_comparisons(
    workdir: PathLike = ".", *, split: str = "test", diagnostics: bool = False
) -> pl.DataFrame:
    """Every finished run's paired gains on `split`: `difference`, `low`, `high` and `p_value`.

    `comparison` is `gain`, `same_context` or `untaught`, and for an added system `outside_gain` or
    `over_outside`. `diagnostics` adds the other pairs of systems.
    """
    return _gather(finished_runs(workdir), "comparisons", split, diagnostics)


def _gather(
    runs: Sequence[Run], name: str, split: str = "test", diagnostics: bool = False
) -> pl.DataFrame:
    """The runs' rows of a table, with the run's name before them and every parameter after."""
    split = one_of("split", split, ("dev", "test"))
    tables = [pl.DataFrame(schema={"run": pl.String()} | store.TABLES[name])]
    for run in runs:
        rows = run.table(name).filter(True if diagnostics else _HEADLINES[name], split=split)
        tables.append(_label(run).drop(rows.columns, strict=False).join(rows, how="cross"))
    return pl.concat(tables, how="diagonal_relaxed")


def _label(run: Run) -> pl.DataFrame:
    """A table of one row, with the run's name and every parameter."""
    values = {"run": run.path.name} | run.parameters
    row = pl.DataFrame([values], schema_overrides={"run": pl.String, "recipe": pl.String})
    return row.with_columns(pl.col(pl.List(pl.Null)).cast(pl.List(pl.String)))
