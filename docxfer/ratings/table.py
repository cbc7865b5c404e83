"""The ratings table, which every reader gives: one row for each rating of one translation."""

import re
from collections.abc import Iterable

import polars as pl

from docxfer.corpus.names import pair_in_name
from docxfer.corpus.streams import File
from docxfer.errors import InputError

SCHEMA = pl.Schema(
    {
        "pair": pl.String,
        "system": pl.String,
        "document": pl.String,
        "segment": pl.Int64,
        "rater": pl.String,
        "score": pl.Float64,
        "hypothesis": pl.String,
        "source": pl.String,
        "reference": pl.String,
        "scale": pl.String,
        "z_score": pl.Float64,
    }
)
# What the `scale` column holds, and how a chart names that score.
SCALES = {
    "0-6": "0–6 rating",
    "mqm": "MQM score",
    "da": "0–100 assessment",
    "other": "score",
}

_NUMBER = re.compile(r"[-+]?(\d{1,20}([.,]\d*)?|[.,]\d+)([eE][-+]?\d{1,2})?")
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def gather(tables: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """One table from readers' partial ones, with each rater's scores standardised."""
    ratings = pl.concat([pl.DataFrame(schema=SCHEMA), *tables], how="diagonal_relaxed")
    ratings = ratings.with_columns(pl.col("system", "document", "rater").str.normalize("NFC"))
    score = pl.col("score")
    varied = score.n_unique() > 1  # a rater who gave one score throughout sits at their own mean
    standard = pl.when(varied).then((score - score.mean()) / score.std()).otherwise(0.0)
    z_score = pl.coalesce("z_score", standard.over("pair", "scale", "rater"))
    return ratings.with_columns(z_score).select(SCHEMA.names()).cast(SCHEMA)


def referenced_by(ratings: pl.DataFrame, system: str) -> pl.DataFrame:
    """`ratings` with one rated system's translations as the reference of all."""
    text = pl.col("hypothesis").filter(pl.col("system") == system).first()
    return ratings.with_columns(reference=text.over("pair", "document", "segment"))


def parse_number(text: str) -> float | None:
    """A number with a decimal point or comma, or None. `1,234` could be either, so it is None."""
    plain = text.strip().replace("−", "-")
    if not _NUMBER.fullmatch(plain) or _AMBIGUOUS.fullmatch(plain):
        return None
    return float(plain.replace(",", "."))


def number_in(file: object, line: int, column: str, text: str) -> float:
    if (value := parse_number(text)) is None:
        raise InputError(
            f"{file}, line {line}: the {column} {text!r} is not a plain number. Write it like 4.5."
        )
    return value


def whole_number_in(file: object, line: int, column: str, text: str) -> int:
    if (value := parse_number(text)) is None or not value.is_integer() or abs(value) > 2**53:
        raise InputError(f"{file}, line {line}: the {column} {text!r} should be a whole number.")
    return int(value)


def pair_named(file: File) -> str | None:
    """The pair in a name such as `scores-ru-en.csv` or `mqm_ted_ende.tsv`."""
    name = re.sub(r"_(en)([a-z]{2})\b|_([a-z]{2})(en)\b", r"_\1\3-\2\4", file.basename)
    pair = pair_in_name(name)
    return "-".join(pair) if pair else None
