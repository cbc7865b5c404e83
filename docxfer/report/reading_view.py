"""Source, reference and systems side by side, with pronouns marked and context's help shaded."""

from collections.abc import Collection, Sequence
from functools import lru_cache

import polars as pl
import regex
from markupsafe import Markup

from docxfer.analysis import RunResults
from docxfer.analysis.estimates import Row
from docxfer.charts import SYSTEM_COLOURS
from docxfer.metrics.words import WORD_LISTS
from docxfer.report.page import Block, Html, Text, render, show
from docxfer.support.languages import base_language

# The words of `pronoun_f1`, and the English ones that need context. A run's contrastive sets add
# their own.
_PRONOUNS = {code: " ".join(x.values()).split() for code, x in WORD_LISTS["pronoun_f1"].items()}
_PRONOUNS["en"] += ["it", "its"]
_WORD = regex.compile(r"(\w+)")  # Unlike in `re`, a word includes its combining marks.
_FULL_SHADE = 2.0  # A token with a gain of this many nats gets the full shade.


def document(run: RunResults, sentences: pl.DataFrame) -> Block:
    """Show rows of `run.sentences` side by side, for reading."""
    systems = [system for system in SYSTEM_COLOURS if system in sentences]
    lines = []
    for row in sentences.to_dicts():
        in_source, pronouns = _pronouns(run, row["language"])
        expected = set(_WORD.findall(row["reference"].lower()))
        cells = [_marked(row["source"], in_source), _reference(row, pronouns)]
        cells += [_marked(row[system] or "", pronouns, expected) for system in systems]
        lines.append(row | {"cells": cells})
    shaded = sentences["tokens"].is_not_null().any()
    revised = run.inference == "revised"
    how = {"transfer": "revised in context" if revised else "in context"}
    headings = [(x.capitalize(), SYSTEM_COLOURS[x], how.get(x, "without context")) for x in systems]
    values = {"lines": lines, "headings": headings, "shaded": shaded}
    table = Html(render("document.html", inference=run.inference, **values))
    if run.aligned or revised:
        return table
    caution = "Search was unconstrained, so transfer's sentences may not line up with the others."
    return show(Text(caution, "warning"), table)


def outputs_side_by_side(rows: pl.DataFrame, language: str) -> Block:
    """Show one document's `rows`, which have a `hypothesis` for each `system` and `line`."""
    pronouns, lines = _PRONOUNS.get(base_language(language), ()), []
    for own in rows.partition_by("line"):
        source, reference, position = own["source", "reference", "position"].row(0)
        expected = set(_WORD.findall((reference or "").lower()))
        cells = [source, _marked(reference or "", pronouns)]
        cells += [_marked(text, pronouns, expected) for text in own["hypothesis"]]
        lines.append({"position": position, "cells": cells})
    headings = [(name, None, None) for name in rows["system"].unique(maintain_order=True)]
    values = {"lines": lines, "headings": headings, "shaded": False}
    return Html(render("document.html", inference=None, **values))


@lru_cache(maxsize=16)
def _pronouns(run: RunResults, language: str) -> tuple[set[str], set[str]]:
    """The words to mark in the source, and in the target."""
    source, target = (
        _PRONOUNS.get(base_language(code), ()) for code in run.pair(language).split("→")
    )
    # A generative set has no `candidates`. Its expected words may be articles, verbs or nouns.
    items = run.stored.table("outcomes").filter(language=language).drop_nulls("candidates")
    return set(source), {*target, *items["expected"].drop_nulls().str.to_lowercase()}


def _marked(
    text: str, pronouns: Collection[str], expected: Collection[str] | None = None
) -> Markup:
    """`text` with its pronouns in bold, and underlined too where they are not `expected`."""

    def piece(word: str) -> str:
        if word.lower() not in pronouns:
            return word
        wrong = expected is not None and word.lower() not in expected
        return Markup("<b><u>{}</u></b>" if wrong else "<b>{}</b>").format(word)

    return Markup().join(map(piece, _WORD.split(text)))


def _reference(row: Row, pronouns: set[str]) -> Markup:
    if row["tokens"] is None:
        return _marked(row["reference"], pronouns)
    return _shaded(row["tokens"], row["gains"], pronouns)


def _shaded(tokens: Sequence[str], gains: Sequence[float], pronouns: set[str]) -> Markup:
    words = _WORD.finditer("".join(tokens))
    bold = {index for word in words if word[0].lower() in pronouns for index in range(*word.span())}
    pieces, end = [], 0
    for token, gain in _with_their_marks(tokens, gains):
        end += len(token)
        text = token.lstrip()
        piece = Markup("<b>{}</b>").format(text) if end - 1 in bold else text
        strength = min(abs(gain) / _FULL_SHADE, 1) * 0.6
        if strength >= 0.03:
            colour = "0,158,115" if gain > 0 else "213,94,0"
            span = Markup(
                '<span style="background-color:rgba({},{:.2f})" title="{:+.2f} nats">{}</span>'
            )
            piece = span.format(colour, strength, gain, piece)
        pieces += [token.removesuffix(text), piece]
    return Markup().join(pieces)


def _with_their_marks(tokens: Sequence[str], gains: Sequence[float]) -> list[tuple[str, float]]:
    """Join a token that starts with a combining mark to the one before, which holds its letter."""
    joined: list[tuple[str, float]] = []
    for token, gain in zip(tokens, gains, strict=True):
        before, earlier = joined.pop() if joined and regex.match(r"\p{M}", token) else ("", 0.0)
        joined.append((before + token, earlier + gain))
    return joined
