"""Joining the ratings of several files, in which one name may stand for different texts."""

from collections.abc import Collection, Mapping

import polars as pl

from docxfer.ratings.schema import SCHEMA, gather, some_of
from docxfer.support.errors import warn

_SEGMENT = ["document", "segment"]


def merge(tables: Mapping[str, pl.DataFrame], studies: Collection[str]) -> pl.DataFrame:
    """Join the files' `tables`. Unrelated documents and systems get their file's name in front.

    They are unrelated if their texts differ between the files. Every run has the same names for its
    systems, so two `studies` also have to share a translation for their systems to be one.
    """
    named = [table.with_columns(file=pl.lit(file)) for file, table in tables.items()]
    ratings = pl.concat([pl.DataFrame(schema=SCHEMA), *named], how="diagonal_relaxed")
    ratings = ratings.with_columns(pl.col("system", "document", "rater").str.normalize("NFC"))
    ratings = _kept_apart(ratings, "document", _files_differ("source", _SEGMENT))
    system = ["pair", "scale", "system"]
    ratings = ratings.with_columns(overlaps=pl.col("file") == pl.first("file").over(system))
    for group in (_SEGMENT, ["file"]):  # The first file has this segment, or any of this file's.
        ratings = ratings.with_columns(pl.col("overlaps").any().over(*system, *group))
    unproven = pl.col("file").is_in([*studies]) & ~pl.col("overlaps")
    differ = _files_differ("hypothesis", ["system", *_SEGMENT])
    return gather([_kept_apart(ratings, "system", differ | unproven)])


def warn_of_different_translations(file: object, rows: pl.DataFrame) -> None:
    """Name the segments for which the `rows` of one system hold more than one translation."""
    keys = ["pair", "system", *_SEGMENT]
    mixed = rows.filter(_comparable("hypothesis").drop_nulls().n_unique().over(keys) > 1)
    places = [
        f"segment {segment}{f' of {document!r}' if document else ''} by {system!r}"
        for _, system, document, segment in mixed.select(keys).unique(maintain_order=True).rows()
    ]
    if places:
        warn(
            f"{file}: the rows of one segment hold different translations, so their scores may "
            f"not be of one text, and metrics take the first. {some_of(places)}."
        )


def _comparable(column: str) -> pl.Expr:
    """A text without the differences that annotation tools and spreadsheets bring in."""
    return pl.col(column).str.normalize("NFC").str.replace_all(r"\s", "")


def _files_differ(text: str, keys: list[str]) -> pl.Expr:
    by = ["pair", "scale", *keys]
    return _comparable(text).first().over(*by, "file").drop_nulls().n_unique().over(by) > 1


def _kept_apart(ratings: pl.DataFrame, column: str, unrelated: pl.Expr) -> pl.DataFrame:
    ratings = ratings.with_columns(apart=unrelated.any().over("pair", "scale", column))
    renamed = pl.concat_str("file", column, separator="/", ignore_nulls=True)
    if names := ratings.filter("apart").select(renamed).to_series().unique().sort().to_list():
        warn(
            f"Some {column}s have one name in several files, but not the same texts, so they are "
            f"kept apart. {some_of(names)}."
        )
    return ratings.with_columns(pl.when("apart").then(renamed).otherwise(column).alias(column))
