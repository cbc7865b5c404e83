"""Reading scores that another tool wrote, such as COMET's scores for each segment."""

from collections.abc import Iterable, Sequence
from math import isfinite, isnan
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from docxfer.metrics.custom import Metric
from docxfer.metrics.segments import as_number, listed
from docxfer.support.errors import InputError, ParameterError
from docxfer.support.io.streams import File, PathLike, one_file
from docxfer.support.io.text import read_objects, refuse_empty, text_start, trimmed_lines

# The keys that may hold each field: our own first, then those of COMET and MetricX.
_FIELDS = {
    "source": ("source", "src"),
    "hypothesis": ("hypothesis", "mt"),
    "reference": ("reference", "ref"),
    "score": ("score", "COMET", "prediction"),
}


def read_metric(
    name: str,
    *paths: PathLike,
    outputs: Sequence[Iterable[str]] | None = None,
    higher_is_better: bool | None = None,
) -> Metric:
    """A `Metric` that looks up the segment scores that another tool wrote.

    A file is what `comet-score --to_json` writes, or JSON Lines with `hypothesis` and `score`, and
    optionally `source` and `reference`. A file may also have one number per line, and `outputs`
    then holds the hypotheses that each file scores. By default higher is better, except for
    MetricX's `prediction`, which is an error score.
    """
    if not paths or (outputs is not None and len(outputs) != len(paths)):
        raise ParameterError(
            f"The metric {name!r} has {len(paths)} files of scores. Give at least one, and for "
            "files of bare numbers one for each system's output."
        )
    systems = [
        table
        for index, path in enumerate(paths)
        for table in _read_systems(one_file(path), outputs[index] if outputs else None)
    ]

    def look_up(
        hypotheses: list[str], references: list[str], sources: list[str] | None
    ) -> pl.Series:
        texts = {"hypothesis": hypotheses, "reference": references, "source": sources}
        wanted = _normalised(
            pl.DataFrame({field: x for field, x in texts.items() if x is not None})
        )
        return _look_up(name, wanted, systems)

    if higher_is_better is None:
        higher_is_better = not any("is_error" in table.columns for table in systems)
    return Metric(name, look_up, higher_is_better=higher_is_better)


def files_by_name(arguments: Iterable[str]) -> dict[str, list[Path]]:
    """Each metric's files, from arguments of the form `NAME=FILE`."""
    files: dict[str, list[Path]] = {}
    for argument in arguments:
        name, _, path = argument.partition("=")
        if not name or not path:
            raise ParameterError(f"Write {argument!r} as NAME=FILE, such as comet=scores.json.")
        files.setdefault(name, []).append(Path(path))
    return files


def read_numbers(path: PathLike | File) -> list[float]:
    """Read a file with one number per line."""
    file = one_file(path)
    refuse_empty(file)
    lines = trimmed_lines(file)
    numbers = [*map(as_number, lines)]
    for line, (text, number) in enumerate(zip(lines, numbers, strict=True), 1):
        if isnan(number):
            raise InputError(
                f"{file}, line {line}: {text[:40]!r} is not a number. Give one per line."
            )
    return numbers


def _read_systems(file: File, hypotheses: Iterable[str] | None) -> list[pl.DataFrame]:
    """A table for each system in the file, with its `score` and the texts that the file gives."""
    if not text_start(file).startswith(("{", "[")):
        numbers = read_numbers(file)
        if hypotheses is None:
            raise InputError(
                f"{file} has numbers without their texts. Give one such file for each system, "
                "and in Python the systems' hypotheses as outputs=."
            )
        if len(numbers) != len(texts := listed("outputs", hypotheses)):
            raise InputError(f"{file} has {len(numbers)} scores for {len(texts)} hypotheses.")
        return [_normalised(pl.DataFrame({"hypothesis": texts, "score": numbers}))]
    records = [record for _, record in read_objects(file)]
    if len(records) == 1 and records[0] and all(isinstance(x, list) for x in records[0].values()):
        return [_table(file, system) for system in records[0].values()]
    return [_table(file, records)]


def _table(file: File, records: list[Any]) -> pl.DataFrame:
    columns: dict[str, list[Any]] = {}
    for field, keys in _FIELDS.items():
        for key in keys:
            values = [record.get(key) if isinstance(record, dict) else None for record in records]
            if values and None not in values:
                columns.setdefault(field, [*map(as_number if field == "score" else str, values)])
    if not {"hypothesis", "score"} <= columns.keys() or not all(map(isfinite, columns["score"])):
        raise InputError(f"{file}: every record needs a `hypothesis`, and a number as its `score`.")
    if not any(columns.get("reference", ())):  # a reference-free metric leaves them blank
        columns.pop("reference", None)
    if "prediction" in records[0]:
        columns["is_error"] = [True] * len(records)
    return _normalised(pl.DataFrame(columns))


def _normalised(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(pl.col(pl.String).str.normalize("NFC").str.strip_chars())


def _look_up(name: str, wanted: pl.DataFrame, systems: list[pl.DataFrame]) -> pl.Series:
    """The scores of the system whose texts equal `wanted`, or else of each segment by its texts."""
    keys = [field for field in wanted.columns if all(field in x.columns for x in systems)]
    whole = [x["score"] for x in systems if x.select(keys).equals(wanted.select(keys))]
    if whole:
        return pl.Series(np.mean(whole, axis=0))
    rows = pl.concat(x.select(*keys, "score") for x in systems)
    found = wanted.join(rows.group_by(keys).mean(), on=keys, how="left", maintain_order="left")
    missing = found.filter(pl.col("score").is_null())
    if len(missing):
        raise InputError(
            f"The files of {name!r} have no score for {len(missing):,} of {len(found):,} segments, "
            f"such as {missing['hypothesis'][0][:60]!r}. They are matched by {' and '.join(keys)}."
        )
    return found["score"]
