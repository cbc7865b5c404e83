"""`RunFolder`: the files of one finished run, and how they are read and changed."""

import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from docxfer.corpus.options import PLACES
from docxfer.metrics.significance import holm
from docxfer.runs.parameters.definitions import Resolved
from docxfer.runs.parameters.naming import completed
from docxfer.runs.store.methods import outdated_methods
from docxfer.runs.store.tables import (
    DOCUMENTS,
    LABELS,
    OPTIONAL_TABLES,
    OUTSIDE,
    TABLES,
    read_whole_table,
    typed,
    write_table,
)
from docxfer.support.errors import ParameterError, StoreError, one_of
from docxfer.support.files import read_versioned, write_versioned, writing

FORMAT_VERSION = 1
# The rows of each table that are given without `diagnostics`.
_HEADLINES = {
    "scores": pl.col("condition") == "standard",
    "comparisons": pl.col("comparison").is_in(
        ["gain", "same_context", "untaught", "outside_gain", "over_outside"]
    ),
}
# A run from before `deciding` was stored is judged by one of these, or by `doc_bleu`.
_OLDER_DECIDING = ({"metric": "contrastive_accuracy"}, {"metric": "pronoun_f1"})
_UPDATE = ".update"  # the folder of a complete change to a run, until its files are moved in

_Content = TypeVar("_Content")


@dataclass(frozen=True)
class RunFolder:
    """The folder of a finished run, or of a model that was exported from one."""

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
        return gather([self], "scores")

    @property
    def comparisons(self) -> pl.DataFrame:
        """This run's rows of `read_comparisons`."""
        return gather([self], "comparisons")

    @property
    def translations(self) -> pl.DataFrame:
        """Each system's `hypothesis` for every dev and test sentence, by `test_set`."""
        own = self.table("translations").with_columns(test_set=pl.lit(DOCUMENTS))
        return pl.concat([own, self.table("set_translations")])

    @property
    def outcomes(self) -> pl.DataFrame:
        """Whether each system got each contrastive or generative item `correct`."""
        return self.table("outcomes")

    @property
    def curves(self) -> pl.DataFrame:
        """Each system's training and dev `loss` at each checkpoint."""
        return self.table("curves")

    # The members below are internal to docxfer.

    @property
    def info(self) -> dict[str, Any]:
        """The content of `run.json`."""
        return self._read("run.json", partial(read_versioned, newest=FORMAT_VERSION))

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
    def outdated_methods(self) -> list[str]:
        """The methods that have changed since the run was made."""
        return outdated_methods(self.info)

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
        file = f"{name}.parquet"
        is_stored = (self.path / _UPDATE / file).exists() or (self.path / file).exists()
        absent = name in OPTIONAL_TABLES and not is_stored
        return typed(name, [] if absent else [self._read(file, read_whole_table)])

    def write(self, info: Mapping[str, Any], tables: Mapping[str, pl.DataFrame]) -> None:
        """Write `tables` and `run.json`, all or nothing. One rename makes them count."""
        finished = self.finished_at if (self.path / "run.json").exists() else time.time()
        draft = self.path / f"{_UPDATE}.partial"
        with writing(self.path):
            self._move_update_in()
            shutil.rmtree(draft, ignore_errors=True)
            for name, table in tables.items():
                if name in TABLES or len(table):
                    rows = typed(name, [table])
                    rows = _corrected(rows, info) if name == "comparisons" else rows
                    write_table(rows, draft / f"{name}.parquet")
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
                labels = [column for column in LABELS if column in new.columns]
                old = old.join(new, labels, "anti", nulls_equal=True, maintain_order="left")
            merged[name] = typed(name, [old, new])
        return merged

    def _read(self, name: str, read: Callable[[Path], _Content]) -> _Content:
        """Read a file of the run, which may be in the update's folder, or just being moved in."""
        if (newer := self.path / _UPDATE / name).exists():
            with suppress(StoreError):
                return read(newer)
        return read(self.path / name)

    def _move_update_in(self) -> None:
        if (update := self.path / _UPDATE).exists():
            # `run.json` comes last, since it marks a new run as finished.
            for file in sorted(update.iterdir(), key=lambda file: file.name == "run.json"):
                file.replace(self.path / file.name)
            update.rmdir()


def _corrected(comparisons: pl.DataFrame, info: Mapping[str, Any]) -> pl.DataFrame:
    """Make Holm's correction within each kind of comparison, split and role.

    The tests in the deciding metric and `doc_bleu` are one family. Every other metric, added set
    and added system is corrected apart, so that adding one changes no other p-value. A family
    without a new test keeps its stored values, even those that an earlier release gave it.
    """
    deciding = [entry["metric"] for entry in info.get("deciding", _OLDER_DECIDING)]
    other_metric = pl.when(~pl.col("metric").is_in([*deciding, "doc_bleu"])).then("metric")
    is_added = pl.col("test_set").is_in(list(info.get("added_tests", ())))
    addition = pl.coalesce(
        pl.when(is_added).then(pl.format("set {}/{}", "test_set", "language")),
        pl.when(inference=OUTSIDE).then(pl.format("system {}/{}", "system", "language")),
        pl.when(against_inference=OUTSIDE).then(pl.format("system {}/{}", "against", "language")),
    )
    adjusted = pl.col("p_value").map_batches(
        lambda p_values: pl.Series(holm(p_values), dtype=pl.Float64), pl.Float64
    )
    family = "comparison", "split", "role", other_metric, addition
    has_new_test = (pl.col("p_holm").is_null() & pl.col("p_value").is_not_null()).any()
    corrected = pl.when(has_new_test.over(family)).then(adjusted.over(family)).otherwise("p_holm")
    return comparisons.with_columns(p_holm=corrected)


def gather(
    runs: Sequence[RunFolder], name: str, split: str = "test", diagnostics: bool = False
) -> pl.DataFrame:
    """The runs' rows of a table, with the run's name before them and every parameter after."""
    split = one_of("split", split, ("dev", "test"))
    tables = [pl.DataFrame(schema={"run": pl.String()} | TABLES[name])]
    for run in runs:
        rows = run.table(name).filter(True if diagnostics else _HEADLINES[name], split=split)
        tables.append(parameter_row(run).drop(rows.columns, strict=False).join(rows, how="cross"))
    return pl.concat(tables, how="diagonal_relaxed")


def parameter_row(run: RunFolder) -> pl.DataFrame:
    """A table of one row, with the run's name, every parameter, and its recipe's version."""
    values = {"run": run.path.name} | run.parameters
    values["recipe_version"] = run.info.get("recipe_version")
    texts = dict.fromkeys(("run", "recipe", "recipe_version"), pl.String)
    row = pl.DataFrame([values], schema_overrides=texts)
    return row.with_columns(pl.col(pl.List(pl.Null)).cast(pl.List(pl.String)))
