"""The document browser: source, reference and systems side by side, pronouns marked."""

import re
from collections.abc import Collection, Sequence

import polars as pl
from markupsafe import Markup

from docxfer.languages import base_language
from docxfer.metrics.text import PRONOUNS
from docxfer.report.controls import Explorer
from docxfer.report.page import Block, Html, Section, Text, render
from docxfer.report.run.results import RunResults
from docxfer.report.theme import SYSTEM_COLOURS
from docxfer.report.wording import Row

PAGE_SENTENCES = 400  # what an exported page holds, over all languages
# A translation's place in its test set. Sentences outside documents have no other identity.
LINE = pl.int_range(pl.len()).over("system", "inference", "language")

# Third-person pronouns that are not also articles. A run's contrastive sets add their own.
_PRONOUNS = {
    "en": (*PRONOUNS, "it", "its"),
    "de": ("er", "sie", "es", "ihn", "ihm"),
    "es": ("él", "ella", "ellos", "ellas"),
    "fr": ("il", "elle", "ils", "elles"),
    "it": ("lui", "lei", "esso", "essa"),
    "pt": ("ele", "ela", "eles", "elas"),
}
_WORD = re.compile(r"(\w+)")
_FULL_SHADE = 2.0  # nats
_PLACE = ["language", "document", "position"]


def browser(run: RunResults, sentences: int | None = None) -> Section:
    """Every test document, or each language's first, up to about `sentences` in all."""
    title = "Translations"
    everything = run.run.table("translations").filter(split="test")
    everything = everything.with_columns(line=LINE)
    rows = everything.filter(system="transfer", inference="document")
    if rows.is_empty():
        return Section(title, [Text("This run has no translated test documents.")])
    share = None if sentences is None else max(1, sentences // len(run.languages))
    shown = rows if share is None else rows.group_by("language", maintain_order=True).head(share)
    shown = _with_others(run, shown, everything)
    documents = shown.with_columns(pl.col("document").fill_null("all sentences")).partition_by(
        "language", "document", as_dict=True
    )
    menu = run.language_menu()
    pronouns = {language: _pronouns(run, language) for language in run.languages}

    def view(language: str, document: str) -> Section:
        code = menu[language]
        return Section("", [_table(documents[code, document], *pronouns[code])])

    choices = [
        {"language": label, "document": document}
        for label, language in menu.items()
        for owner, document in documents
        if owner == language
    ]
    blocks: list[Block] = [Explorer(view, choices)]
    if not run.parameters["constrained"]:
        loose = "Search was unconstrained, so transfer's sentences may not line up with the others."
        blocks.insert(0, Text(loose, "warning"))
    if len(shown) < len(rows):
        cut = (
            f"This page holds each language's first {share} test sentences. context.ipynb has all."
        )
        blocks.append(Text(cut, "note"))
    return Section(title, blocks)


def _with_others(run: RunResults, rows: pl.DataFrame, everything: pl.DataFrame) -> pl.DataFrame:
    """`rows` with a column for each system's hypothesis, and the reference's token gains."""
    for system in dict.fromkeys(("baseline", run.rival)):
        other = everything.filter(system=system, inference="sentence")
        other = other.select("language", "line", pl.col("hypothesis").alias(system))
        rows = rows.join(other, ["language", "line"], "left", maintain_order="left")
    gains = run.run.table("context").filter(system="transfer", split="test")
    rows = rows.join(
        gains.select(*_PLACE, "tokens", "gains"), _PLACE, "left", maintain_order="left"
    )
    return rows.rename({"hypothesis": "transfer"})


def _pronouns(run: RunResults, language: str) -> tuple[set[str], set[str]]:
    """The words to mark in the source, and in the target."""
    source, target = (
        _PRONOUNS.get(base_language(code), ()) for code in run.pair(language).split("→")
    )
    expected = run.run.table("outcomes").filter(language=language)["expected"].drop_nulls()
    return set(source), {*target, *expected.str.to_lowercase()}


def _table(rows: pl.DataFrame, source_pronouns: set[str], pronouns: set[str]) -> Html:
    systems = [system for system in SYSTEM_COLOURS if system in rows.columns]
    lines = []
    for row in rows.to_dicts():
        expected = set(_WORD.findall(row["reference"].lower()))
        cells = [_marked(row["source"], source_pronouns), _reference(row, pronouns)]
        cells += [_marked(row[system] or "", pronouns, expected) for system in systems]
        lines.append(row | {"cells": cells})
    shaded = rows["tokens"].is_not_null().any()
    return Html(
        render("document.html", lines=lines, systems=systems, colours=SYSTEM_COLOURS, shaded=shaded)
    )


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
    bold = {place for word in words if word[0].lower() in pronouns for place in range(*word.span())}
    pieces, end = [], 0
    for token, gain in zip(tokens, gains, strict=True):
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
