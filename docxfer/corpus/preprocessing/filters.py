"""Which pairs of a corpus table a filter keeps."""

import polars as pl

from docxfer.corpus.table import WORD

_PAIR = "source_language", "target_language"


def within_length(shortest: int, longest: int) -> pl.Expr:
    """Both sides have from `shortest` to `longest` words."""
    words = pl.col("source", "target").str.count_matches(WORD)
    return pl.all_horizontal(words.is_between(shortest, longest))


def within_ratio(factor: float) -> pl.Expr:
    """The sides' ratio of characters is within `factor` of the language pair's median."""
    ratio = pl.col("source").str.len_chars() / pl.col("target").str.len_chars()
    return (ratio / ratio.median().over(_PAIR)).is_between(1 / factor, factor)


def first_occurrence() -> pl.Expr:
    """No earlier row has the same two sides."""
    return pl.struct(*_PAIR, "source", "target").is_first_distinct()
