"""The run store: what a finished run keeps on disk, and how it is read back."""

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from docxfer.errors import StoreError, one_of
from docxfer.files import from_root, read_versioned, replacing, write_versioned
from docxfer.runs.cache import METHODS
from docxfer.runs.config import PLACES, Parameters

FORMAT_VERSION = 1

_DEFAULTS = Parameters().model_dump(mode="json", exclude=PLACES)
_TEXT, _REAL, _WHOLE = pl.String(), pl.Float64(), pl.Int64()
_NAMES = {"run": _TEXT, "recipe": _TEXT}
_OUTPUT = dict.fromkeys(("system", "inference", "language", "split"), _TEXT)
_RESULT = _OUTPUT | dict.fromkeys(("test_set", "condition"), _TEXT)
_PLACE = {"document": _TEXT, "position": _WHOLE}
_INTERVAL = {"low": _REAL, "high": _REAL, "n": _WHOLE}

# Each is a Parquet file in the run's folder. docs/formats.md describes their values.
TABLES: dict[str, dict[str, pl.DataType]] = {
    "scores": _RESULT
    | {"metric": _TEXT, "role": _TEXT, "value": _REAL}
    | _INTERVAL
    | {"signature": _TEXT},
    "comparisons": {"comparison": _TEXT}
    | _OUTPUT
    | dict.fromkeys(("against", "against_inference", "test_set", "metric", "role", "test"), _TEXT)
    | {"difference": _REAL}
    | _INTERVAL
    | {"p_value": _REAL, "p_holm": _REAL},
    "translations": _OUTPUT
    | _PLACE
    | dict.fromkeys(("source", "reference", "hypothesis"), _TEXT)
    | {"chunk_position": _WHOLE, "fallback": pl.Boolean()},
    "outcomes": _RESULT
    | {"item": _TEXT, "expected": _TEXT, "distance": _WHOLE}
    | {"candidates": _WHOLE, "margin": _REAL, "correct": pl.Boolean()},
    "context": dict.fromkeys(("system", "language", "split"), _TEXT)
    | _PLACE
    | {"tokens": pl.List(_TEXT), "gains": pl.List(pl.Float32())},
    "curves": {"system": _TEXT, "step": _WHOLE, "measure": _TEXT, "loss": _REAL},
    "mix": dict.fromkeys(("system", "language", "role", "kind"), _TEXT)
    | {"samples": _WHOLE, "target_tokens": _WHOLE},
    "data": dict.fromkeys(("language", "role", "split"), _TEXT)
    | {"documents": _WHOLE, "sentences": _WHOLE},
    "dropped": {"language": _TEXT, "reason": _TEXT, "count": _WHOLE},
}

DOCUMENTS = "documents"  # the `test_set` of a split's parallel text
# Translations of any other test set. A run that has none lacks the file.
_OPTIONAL = {"set_translations": TABLES["translations"] | {"test_set": _TEXT}}
# The columns that tell one measurement's rows from another's.
_LABELS = ("comparison", *_RESULT, "metric")


@dataclass(frozen=True)
class StoredRun:
    """Everything in a run's folder."""

    path: Path

    @cached_property
    def info(self) -> dict[str, Any]:
        """The content of `run.json`."""
        return read_versioned(self.path / "run.json", FORMAT_VERSION)

    @property
    def parameters(self) -> dict[str, Any]:
        """With its default for each one that a later release added."""
        stored = self.info["parameters"]
        later = {name: value for name, value in _DEFAULTS.items() if name not in stored}
        return dict(stored) | later

    @property
    def portable_parameters(self) -> dict[str, Any]:
        """Without the folders of the machine that trained it."""
        return {name: value for name, value in self.parameters.items() if name not in PLACES}

    @property
    def finished_at(self) -> float:
        """When it first finished, whatever was added to it since."""
        return float(self.info.get("finished") or (self.path / "run.json").stat().st_mtime)

    @property
    def outdated_stages(self) -> list[str]:
        """The kinds of stage that this release makes by a later method than the run's."""
        used = self.info.get("methods", {})
        return [kind for kind, version in METHODS.items() if used.get(kind, version) < version]

    @property
    def workdir(self) -> Path:
        """Where its report and cache go: into its own folder, if it was moved out of `runs/`."""
        return self.path.parent.parent if self.path.parent.name == "runs" else self.path

    @property
    def report(self) -> Path:
        return self.workdir / "reports" / f"{self.path.name}.html"

    def table(self, name: str) -> pl.DataFrame:
        file = self.path / f"{name}.parquet"
        if name in _OPTIONAL and not file.exists():
            return pl.DataFrame(schema=_OPTIONAL[name])
        return read_table(file)

    def label(self) -> pl.DataFrame:
        """One row: the run's name, and every resolved parameter."""
        row = pl.DataFrame([{"run": self.path.name} | self.parameters], schema_overrides=_NAMES)
        return row.with_columns(pl.col(pl.List(pl.Null)).cast(pl.List(_TEXT)))

    def labelled(self, name: str) -> pl.DataFrame:
        """A table with the run's name before it, and every resolved parameter after it."""
        rows = self.table(name)
        label = self.label().drop(rows.columns, strict=False)
        return label.join(rows, how="cross").select("run", *rows.columns, *label.columns[1:])


def read_table(
    file: Path, first: int = 0, rows: int | None = None, columns: Sequence[str] = ("*",)
) -> pl.DataFrame:
    try:
        return pl.scan_parquet(file, glob=False).select(columns).slice(first, rows).collect()
    except (OSError, pl.exceptions.PolarsError) as error:
        raise StoreError(
            f"{file} is missing or damaged. Delete its folder and repeat the run."
        ) from error


def write_table(table: pl.DataFrame, file: Path, group_rows: int | None = None) -> None:
    with replacing(file) as aside:
        try:
            table.write_parquet(aside, row_group_size=group_rows)
        except pl.exceptions.ComputeError as error:  # how polars reports a full disk
            raise OSError(str(error)) from error


def typed(name: str, parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Rows as one of a run's tables, with null in the columns that they lack."""
    schema = (TABLES | _OPTIONAL)[name]
    rows = pl.concat([pl.DataFrame(schema=schema), *parts], how="diagonal_relaxed")
    return rows.select(list(schema)).cast(pl.Schema(schema))


def write_run(folder: Path, info: Mapping[str, Any], tables: Mapping[str, pl.DataFrame]) -> None:
    """Write a run's tables, and last of all `run.json`, which marks it as finished."""
    for name, table in tables.items():
        if name in TABLES or len(table):
            write_table(typed(name, [table]), folder / f"{name}.parquet")
    file = folder / "run.json"
    finished = StoredRun(folder).finished_at if file.exists() else time.time()
    write_versioned(file, FORMAT_VERSION, {"finished": finished} | dict(info))


def with_stored_rows(run: StoredRun, tables: Mapping[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """Each table after those of the run's own rows that it does not measure again."""
    merged = {}
    for name, new in tables.items():
        labels = [column for column in _LABELS if column in new.columns]
        kept = run.table(name).join(new, labels, "anti", nulls_equal=True, maintain_order="left")
        merged[name] = typed(name, [kept, new])
    return merged


def finished_runs(workdir: str | os.PathLike[str] = ".") -> list[StoredRun]:
    files = sorted((from_root(workdir) / "runs").glob("[!.]*/run.json"))
    return [StoredRun(file.parent) for file in files]


def read_runs(workdir: str | os.PathLike[str] = ".") -> pl.DataFrame:
    """One row for each finished run, oldest first: its name, `path`, when it was `finished`,
    and every parameter."""
    empty = pl.DataFrame(schema={"run": _TEXT, "path": _TEXT, "finished": pl.Datetime()})
    rows = [
        run.label().with_columns(
            path=pl.lit(str(run.path)), finished=datetime.fromtimestamp(run.finished_at)
        )
        for run in finished_runs(workdir)
    ]
    return pl.concat([empty, *rows], how="diagonal_relaxed").sort("finished")


def read_scores(
    workdir: str | os.PathLike[str] = ".", *, split: str = "test", diagnostics: bool = False
) -> pl.DataFrame:
    """Every finished run's scores on `split` (`dev` or `test`), as one long table.

    Rows whose `condition` is not `standard` come only with `diagnostics`.
    """
    return scores_of(finished_runs(workdir), split, diagnostics)


def read_comparisons(
    workdir: str | os.PathLike[str] = ".", *, split: str = "test", diagnostics: bool = False
) -> pl.DataFrame:
    """Every finished run's paired gains on `split`: `difference`, `low`, `high` and `p_value`.

    `comparison` is `gain` or `same_context`. `diagnostics` adds the other pairs of systems.
    """
    return comparisons_of(finished_runs(workdir), split, diagnostics)


def comparisons_of(runs: list[StoredRun], split: str, diagnostics: bool) -> pl.DataFrame:
    rows = _gather(runs, "comparisons", split)
    return (
        rows if diagnostics else rows.filter(pl.col("comparison").is_in(["gain", "same_context"]))
    )


def scores_of(runs: list[StoredRun], split: str, diagnostics: bool) -> pl.DataFrame:
    rows = _gather(runs, "scores", split)
    return rows if diagnostics else rows.filter(condition="standard")


def _gather(runs: list[StoredRun], name: str, split: str) -> pl.DataFrame:
    one_of("split", split, ("dev", "test"))
    empty = pl.DataFrame(schema={"run": _TEXT} | TABLES[name])
    tables = [run.labelled(name).filter(split=split) for run in runs]
    return pl.concat([empty, *tables], how="diagonal_relaxed")
