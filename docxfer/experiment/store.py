"""The run store: what a finished run keeps on disk, and how it is read back."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from docxfer.config import PLACES
from docxfer.errors import ParameterError, StoreError, suggest
from docxfer.files import from_root, read_versioned, replacing, write_versioned

FORMAT_VERSION = 1

_TEXT, _REAL, _WHOLE = pl.String(), pl.Float64(), pl.Int64()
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


@dataclass(frozen=True)
class Run:
    """A finished run. `path`, `report` and `scores` are public."""

    path: Path

    @property
    def report(self) -> Path:
        """The run's self-contained HTML report."""
        return self.path.parent.parent / "reports" / f"{self.path.name}.html"

    @property
    def scores(self) -> pl.DataFrame:
        """This run's rows of `read_scores`."""
        return _scores([StoredRun(self.path)], "test", diagnostics=False)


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
        return dict(self.info["parameters"])

    @property
    def portable_parameters(self) -> dict[str, Any]:
        """Without the folders of the machine that trained it."""
        return {name: value for name, value in self.parameters.items() if name not in PLACES}

    @property
    def finished_at(self) -> float:
        return (self.path / "run.json").stat().st_mtime

    def table(self, name: str) -> pl.DataFrame:
        return read_table(self.path / f"{name}.parquet")

    def labelled(self, name: str) -> pl.DataFrame:
        """A table with the run's name before it, and every resolved parameter after it."""
        rows = self.table(name)
        label = pl.DataFrame([{"run": self.path.name} | self.parameters])
        label = label.with_columns(pl.col(pl.List(pl.Null)).cast(pl.List(_TEXT)))
        label = label.drop(rows.columns, strict=False)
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


def write_run(folder: Path, info: Mapping[str, Any], tables: Mapping[str, pl.DataFrame]) -> None:
    """Write a run's tables, and last of all `run.json`, which marks it as finished."""
    for name, schema in TABLES.items():
        table = tables[name].select(list(schema)).cast(pl.Schema(schema))
        write_table(table, folder / f"{name}.parquet")
    write_versioned(folder / "run.json", FORMAT_VERSION, info)


def finished_runs(workdir: str | os.PathLike[str] = ".") -> list[StoredRun]:
    files = sorted((from_root(workdir) / "runs").glob("[!.]*/run.json"))
    return [StoredRun(file.parent) for file in files]


def read_scores(
    workdir: str | os.PathLike[str] = ".", *, split: str = "test", diagnostics: bool = False
) -> pl.DataFrame:
    """Every finished run's scores on `split` (`dev` or `test`), as one long table.

    Rows whose `condition` is not `standard` come only with `diagnostics`.
    """
    return _scores(finished_runs(workdir), split, diagnostics)


def read_comparisons(
    workdir: str | os.PathLike[str] = ".", *, split: str = "test", diagnostics: bool = False
) -> pl.DataFrame:
    """Every finished run's paired gains on `split`: `difference`, `low`, `high` and `p_value`.

    `comparison` is `gain` or `same_context`. `diagnostics` adds the other pairs of systems.
    """
    rows = _gather(finished_runs(workdir), "comparisons", split)
    return (
        rows if diagnostics else rows.filter(pl.col("comparison").is_in(["gain", "same_context"]))
    )


def _scores(runs: list[StoredRun], split: str, diagnostics: bool) -> pl.DataFrame:
    rows = _gather(runs, "scores", split)
    return rows if diagnostics else rows.filter(condition="standard")


def _gather(runs: list[StoredRun], name: str, split: str) -> pl.DataFrame:
    if split not in ("dev", "test"):
        raise ParameterError(f"split cannot be {split!r}. {suggest(str(split), ['dev', 'test'])}")
    empty = pl.DataFrame(schema={"run": _TEXT} | TABLES[name])
    tables = [run.labelled(name).filter(split=split) for run in runs]
    return pl.concat([empty, *tables], how="diagonal_relaxed")
