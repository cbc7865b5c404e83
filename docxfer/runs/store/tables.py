"""The tables that a run stores: their columns, and how they are read and written."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from docxfer.support.errors import StoreError
from docxfer.support.files import replacing

_TEXT, _REAL, _WHOLE = pl.String(), pl.Float64(), pl.Int64()
_OUTPUT = dict.fromkeys(("system", "inference", "language", "split"), _TEXT)
_RESULT = _OUTPUT | dict.fromkeys(("test_set", "condition"), _TEXT)
_POSITION = {"document": _TEXT, "position": _WHOLE}
_INTERVAL = {"low": _REAL, "high": _REAL, "n": _WHOLE}
# What the search gives for a sentence. Only `revised` makes revisions.
TRANSLATION: dict[str, pl.DataType] = {
    "hypothesis": _TEXT,
    "chunk_position": _WHOLE,
    "fallback": pl.Boolean(),
    "cut": pl.Boolean(),
    "revisions": pl.List(pl.Struct({"word": _TEXT, "suggestion": _TEXT, "nats": _REAL})),
}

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
    | {"p_value": _REAL, "p_holm": _REAL}
    | {"reading": _TEXT},  # how a no-document baseline read its context
    "translations": _OUTPUT
    | _POSITION
    | dict.fromkeys(("source", "reference"), _TEXT)
    | TRANSLATION,
    "outcomes": _RESULT
    | {"item": _TEXT, "expected": _TEXT, "distance": _WHOLE}
    | {"candidates": _WHOLE, "margin": _REAL, "correct": pl.Boolean()},
    "context": dict.fromkeys(("system", "language", "split"), _TEXT)
    | _POSITION
    | {"tokens": pl.List(_TEXT), "gains": pl.List(pl.Float32())},
    "curves": {"system": _TEXT, "step": _WHOLE, "measure": _TEXT, "loss": _REAL},
    "mix": dict.fromkeys(("system", "language", "role", "kind"), _TEXT)
    | {"samples": _WHOLE, "target_tokens": _WHOLE},
    "data": dict.fromkeys(("language", "role", "split"), _TEXT)
    | {"documents": _WHOLE, "sentences": _WHOLE},
    "dropped": {"language": _TEXT, "reason": _TEXT, "count": _WHOLE},
}

DOCUMENTS = "documents"  # the `test_set` of a split's parallel text
OUTSIDE = "outside"  # the `inference` of a system that was added from elsewhere
READING = "reading="  # It begins the `condition` of a no-document baseline, as in `reading=joined`.
# Translations of any other test set. A run that has none lacks the file.
OPTIONAL_TABLES = {"set_translations": TABLES["translations"] | {"test_set": _TEXT}}
# The columns that tell one measurement's rows from another's.
LABELS = ("comparison", *_RESULT, "metric")


def read_table(
    file: Path, first: int = 0, rows: int | None = None, columns: Sequence[str] = ("*",)
) -> pl.DataFrame:
    with _reading(file):
        return pl.scan_parquet(file, glob=False).select(columns).slice(first, rows).collect()


def read_whole_table(file: Path) -> pl.DataFrame:
    """The file is opened only once, so another process may replace it meanwhile."""
    with _reading(file):
        return pl.read_parquet(file.read_bytes())


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, pl.exceptions.PolarsError) as error:
        raise StoreError(
            f"{file} is missing or damaged. Delete its folder and repeat the run."
        ) from error


def write_table(table: pl.DataFrame, file: Path, group_rows: int | None = None) -> None:
    with replacing(file) as temporary:
        try:
            table.write_parquet(temporary, row_group_size=group_rows)
        except pl.exceptions.ComputeError as error:  # This is how polars reports a full disk.
            raise OSError(str(error)) from error


def typed(name: str, parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The `parts` as one table with the columns of `name`. A column that they lack is null."""
    schema = (TABLES | OPTIONAL_TABLES)[name]
    rows = pl.concat([pl.DataFrame(schema=schema), *parts], how="diagonal_relaxed")
    return rows.select(list(schema)).cast(pl.Schema(schema))
