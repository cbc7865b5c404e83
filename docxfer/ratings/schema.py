"""The ratings table, which every reader gives: one row for each rating of one translation."""

import re
from collections.abc import Iterable, Sequence
from math import inf
from typing import Annotated, Any, NamedTuple

import langcodes
import polars as pl
from pydantic import BeforeValidator

from docxfer.corpus.names import pair_in_name
from docxfer.support.errors import InputError, ParameterError, one_of
from docxfer.support.io.streams import File
from docxfer.support.languages import canonical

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


class Scale(NamedTuple):
    title: str
    bounds: tuple[float, float] | None


# The keys are the values of the `scale` column.
SCALES = {
    "0-6": Scale("0–6 rating", (0, 6)),
    "mqm": Scale("MQM score", (-inf, 0)),
    "da": Scale("0–100 assessment", (0, 100)),
    "other": Scale("score", None),
}

_NUMBER = re.compile(r"[-+]?(\d{1,20}([.,]\d*)?|[.,]\d+)([eE][-+]?\d{1,2})?")
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def at_commas(value: Any) -> list[str]:
    items = value if isinstance(value, list | tuple) else str(value).split(",")
    return [text for item in items if (text := str(item).strip())]


CommaList = Annotated[tuple[str, ...], BeforeValidator(at_commas)]  # Items may contain spaces.


def gather(tables: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Join the readers' tables into one with all columns, and standardise each rater's scores."""
    ratings = pl.concat([pl.DataFrame(schema=SCHEMA), *tables], how="diagonal_relaxed")
    score = pl.col("score")
    varied = score.n_unique() > 1  # A rater who always gave the same score gets z-scores of 0.
    standard = pl.when(varied).then((score - score.mean()) / score.std()).otherwise(0.0)
    z_score = pl.coalesce("z_score", standard.over("pair", "scale", "rater"))
    return ratings.with_columns(z_score).select(SCHEMA.names()).cast(SCHEMA)


def referenced_by(ratings: pl.DataFrame, system: str) -> pl.DataFrame:
    """`ratings` with one rated system's translations as the reference of all."""
    text = pl.col("hypothesis").filter(pl.col("system") == system).first()
    return ratings.with_columns(reference=text.over("pair", "document", "segment"))


def some_of(items: Sequence[object], noun: str = "") -> str:
    """Count `items` for a message, and list the first twenty, as in `3 in all: line 2, 5, 7`."""
    first = f"{noun} {', '.join(map(str, items[:20]))}".lstrip()
    return f"{len(items)} in all: {first}{', …' if items[20:] else ''}"


def parse_number(text: str) -> float | None:
    """Parse a number with a decimal point or comma. Other text, and `1,234`, gives None."""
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
    name = re.sub(r"_(?=en|..en|jazh)([a-z]{2})([a-z]{2})\b", r"_\1-\2", file.basename)
    pair = pair_in_name(name)
    return "-".join(pair) if pair else None


def split_pair(pair: str) -> tuple[str, str]:
    """The two languages of `en-de`, `pt-BR-en` or `en-zh-Hant`."""
    cuts = [(pair[: dash.start()], pair[dash.end() :]) for dash in re.finditer(r"\b-\b", pair)]
    valid = [cut for cut in cuts if all(map(langcodes.tag_is_valid, cut))] or cuts
    # `en-pt-br` could also mean en-PT into Breton. Only capital letters mark a region.
    readings = [cut for cut in valid if cut == tuple(map(canonical, cut))] or valid
    if len(readings) != 1:
        raise ParameterError(f"pair cannot be {pair!r}. Write it like en-de, or like en-pt-BR.")
    return canonical(readings[0][0]), canonical(readings[0][1])


def same_pair(first: str, second: str) -> bool:
    """Whether two spellings name one pair, as `PT_br-eng` and `pt-BR-en` do."""

    def parts(pair: str) -> list[str]:
        return [canonical(part) for part in re.split("[-_]", pair)]

    return parts(first) == parts(second)


def find_pair(pair: str, known: Sequence[str]) -> str:
    """`pair` as it is spelled in `known`."""
    spelling = next((name for name in known if same_pair(pair, name)), pair)
    return one_of("pair", spelling, known)
