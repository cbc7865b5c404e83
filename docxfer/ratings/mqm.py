"""WMT's MQM files: TSV without quoting, with one row for each error that a rater marked."""

import re
from collections.abc import Iterable, Mapping, Sequence

import polars as pl

from docxfer.corpus.sheets import Record, column_name
from docxfer.corpus.streams import File
from docxfer.errors import InputError
from docxfer.ratings.table import pair_named, referenced_by, whole_number_in

# Freitag et al. (2021)
_WEIGHTS = {"major": 5.0, "minor": 1.0, "neutral": 0.0, "no_error": 0.0, "hotw_test": 0.0}
_SEGMENTS = ("seg_id", "globalsegid")
_TEXT = ("system", "document", "rater", "hypothesis", "source")
_REFERENCE = re.compile(r"ref([^a-z]|[a-z]?$)|reference|human", re.I)


def is_header(names: Sequence[str]) -> bool:
    needed = {"system", "doc", "rater", "category", "severity"}
    return needed <= {*names} and any(name in names for name in _SEGMENTS)


def read(file: File, records: Iterable[Record]) -> pl.DataFrame:
    """A rating is minus one rater's summed penalties. The first human system is the reference."""
    rows = [_row(file, line, cells) for line, cells in records]
    schema = dict.fromkeys(_TEXT, pl.String()) | {"segment": pl.Int64(), "score": pl.Float64()}
    ratings = (
        pl.DataFrame(rows, schema, orient="row")
        .group_by("system", "document", "segment", "rater", maintain_order=True)
        .agg(
            # Rounded, so that equal penalties tie in whatever order they are added.
            (0 - pl.col("score").sum().round(6)).alias("score"),
            pl.col("hypothesis", "source").first().str.replace_all("</?v>", ""),
        )
        .with_columns(pair=pl.lit(pair_named(file), pl.String), scale=pl.lit("mqm"))
    )
    people = sorted(filter(_REFERENCE.match, ratings["system"].unique()))
    return referenced_by(ratings, people[0]) if people else ratings


def _row(file: File, line: int, cells: Mapping[str, str]) -> tuple[object, ...]:
    severity, category = column_name(cells["severity"]), column_name(cells["category"])
    if severity not in _WEIGHTS:
        raise InputError(
            f"{file}, line {line}: the severity {cells['severity']!r} has no weight. "
            "Use Major, Minor, Neutral or No-error."
        )
    penalty = _WEIGHTS[severity]
    if category == "non_translation" and penalty:
        penalty = 25
    elif (severity, category) == ("minor", "fluency_punctuation"):
        penalty = 0.1
    column = next(name for name in _SEGMENTS if name in cells)
    ids = (cells[name].strip() for name in ("system", "doc", "rater"))
    segment = whole_number_in(file, line, column, cells[column])
    return *ids, cells.get("target"), cells.get("source"), segment, penalty
