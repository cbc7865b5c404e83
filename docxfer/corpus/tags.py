"""What a corpus says about its rows, such as their speaker. It chooses and divides results.

A tag is written `kind=value`. A test table has the column `tags` only if its files have some.
"""

from collections.abc import Iterator, Sequence

import polars as pl

from docxfer.corpus.names import is_among
from docxfer.support.errors import ParameterError, suggest

ORIGINAL = "original"  # stands for the rows that were written in the source language
KINDS = ("original_language", "speaker", "tag")
_MOST_VALUES = 20  # A kind with more, such as the speakers of talks, divides results too finely.


def matching(table: pl.DataFrame, wanted: Sequence[str] | None) -> pl.Series:
    """Whether each row has all the `wanted` tags. A kind that the table lacks excludes no row."""
    chosen, tags = pl.repeat(True, len(table), eager=True), _tags(table)
    for tag in wanted or ():
        if same_kind := _of_kind(tags, _kind(tag)):
            names = _originals(table, same_kind) if tag == ORIGINAL else [tag]
            chosen &= tags.list.eval(pl.element().is_in(names)).list.any()
    return chosen


def check_matching(table: pl.DataFrame, wanted: Sequence[str] | None, what: str) -> None:
    """Raise an error unless `what`, which is `table`, has each kind of tag, and a row with all."""
    tags = _tags(table)
    lacking = [tag for tag in wanted or () if not _of_kind(tags, _kind(tag))]
    if wanted and (lacking or not matching(table, wanted).any()):
        held = [tag for kind in KINDS for tag in _of_kind(tags, kind)]
        raise ParameterError(
            f"score_only is {', '.join(wanted)}, and no row of {what} is marked so. "
            + (suggest((lacking or wanted)[0], held) if held else "It has no tags.")
        )


def by_tag(table: pl.DataFrame) -> Iterator[tuple[str, pl.Series]]:
    """Each tag that some rows have and others lack, with whether each row has it."""
    tags = _tags(table)
    for kind in KINDS:
        if len(values := _of_kind(tags, kind)) <= _MOST_VALUES:
            masks = ((tag, tags.list.contains(tag)) for tag in values)
            yield from ((tag, mask) for tag, mask in masks if not mask.all())


def _tags(table: pl.DataFrame) -> pl.Series:
    written = pl.concat_list("original_language=" + pl.col("original_language"), "^tags$")
    return table.select(written.list.drop_nulls()).to_series()


def _kind(tag: str) -> str:
    return "original_language" if tag == ORIGINAL else tag.partition("=")[0]


def _of_kind(tags: pl.Series, kind: str) -> list[str]:
    return sorted({tag for row in tags.unique().to_list() for tag in row if _kind(tag) == kind})


def _originals(table: pl.DataFrame, tags: list[str]) -> list[str]:
    source = table["source_language"][0]
    return [tag for tag in tags if is_among(tag.partition("=")[2], [source])]
