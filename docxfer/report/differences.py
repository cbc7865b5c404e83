"""Two translations of the same sentences side by side, with the words that differ marked."""

from collections.abc import Sequence
from difflib import SequenceMatcher

import polars as pl
import regex
from markupsafe import Markup

from docxfer.report.page import Html, Section, Text, render
from docxfer.report.wording import counted
from docxfer.support.languages import HAN_AND_KANA

# Unlike in `re`, a word includes its combining marks. So does a character, which is `\X`.
_PIECE = regex.compile(rf"[^\W{HAN_AND_KANA}]+|\X")


def side_by_side(
    sources: Sequence[str],
    documents: Sequence[str],
    alone: Sequence[str],
    in_context: Sequence[str],
    inference: str,
    revisions: pl.DataFrame | None = None,
) -> Section:
    """`revisions`, as `Translator.revisions` gives them, are listed under their sentences."""
    if not len(sources):
        return Section("", [Text("There is no text to translate yet.")])
    by_row = {} if revisions is None else revisions.drop_nulls().rows_by_key("row", named=True)
    lines = list(zip(sources, alone, in_context, strict=True))
    rows = [
        {
            "cells": [source, *_marked(first, second)],
            "starts": index == 0 or documents[index - 1] != documents[index],
            "revisions": by_row.get(index),
        }
        for index, (source, first, second) in enumerate(lines)
    ]
    changed = sum(first != second for _, first, second in lines)
    finding = (
        f"{inference.capitalize()} inference changes {changed:,} of "
        f"{counted(len(sources), 'sentence')}."
    )
    table = Html(render("differences.html", rows=rows, inference=inference))
    return Section("", [Text(finding, "lead"), table])


def _marked(first: str, second: str) -> tuple[Markup, Markup]:
    old, new = _PIECE.findall(first), _PIECE.findall(second)
    left = right = Markup()
    matcher = SequenceMatcher(str.isspace, old, new, autojunk=False)
    for kind, start, end, new_start, new_end in matcher.get_opcodes():
        left += _span(old[start:end], kind != "equal")
        right += _span(new[new_start:new_end], kind != "equal")
    return left, right


def _span(pieces: Sequence[str], differs: bool) -> str:
    text = "".join(pieces)
    mark = Markup('<mark style="background-color:rgba(230,159,0,.35);color:inherit">{}</mark>')
    return mark.format(text) if differs and text else text
