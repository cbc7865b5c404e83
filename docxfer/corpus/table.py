"""The tables that every corpus is read into: parallel text, monolingual text and test items."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

_TEXT, _TEXTS, _WHOLE = pl.String(), pl.List(pl.String()), pl.Int64()

# Rows of a document are together and in order. `position` is the 0-based place in the original
# document, so a dropped pair leaves a gap: that is how two rows are known not to be neighbours.
# Sentence-only data has a null `document` and a null `position`.
SCHEMA = pl.Schema(
    {
        "source_language": _TEXT,
        "target_language": _TEXT,
        "document": _TEXT,
        "position": _WHOLE,
        "source": _TEXT,
        "target": _TEXT,
        "other_references": _TEXTS,
        "original_language": _TEXT,
    }
)

MONOLINGUAL_SCHEMA = pl.Schema({"document": _TEXT, "position": _WHOLE, "text": _TEXT})

# Each row is an item. Both contexts are oldest first and equally long, `target` is the reference,
# and `expected` is the word that makes it right.
CONTRASTIVE_SCHEMA = pl.Schema(
    {
        "item": _TEXT,
        "source_context": _TEXTS,
        "source": _TEXT,
        "target_context": _TEXTS,
        "target": _TEXT,
        "variants": _TEXTS,
        "expected": _TEXT,
        "distance": _WHOLE,
    }
)

# The table of `read_contrastive`. An item whose `rule` is `contrastive` is judged by the scores of
# its candidates, among which the file has the reference at `reference_index`. An item with another
# rule is generative: it is judged by a translation, and has no target context.
ITEM_SCHEMA = pl.Schema(
    CONTRASTIVE_SCHEMA
    | dict.fromkeys(("rule", "phenomenon", "category", "document"), _TEXT)
    | {"reference_index": _WHOLE}
)

# Chinese and Japanese have no spaces, so each of their characters counts as a word.
WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}]|[^\s\p{Han}\p{Hiragana}\p{Katakana}]+"


def as_corpus_table(rows: pl.DataFrame, source_language: str, target_language: str) -> pl.DataFrame:
    """Complete `rows`, which have a document, a position, a source and a target, to `SCHEMA`."""
    table = rows.with_columns(
        source_language=pl.lit(source_language),
        target_language=pl.lit(target_language),
        other_references=pl.lit([], _TEXTS),
        original_language=None,
    )
    return table.select(SCHEMA.names()).cast(SCHEMA)


@dataclass(frozen=True)
class ContrastiveSet:
    """Contrastive or generative items, with the context already cut to the set's length."""

    name: str
    split: Literal["dev", "test"]
    items: pl.DataFrame


@dataclass(frozen=True)
class LanguageData:
    """One language's pairs with the pivot.

    `monolingual` holds documents in the *target* language, and `dropped` counts rows by the reason
    for which they were left out or repaired.
    """

    train: pl.DataFrame
    dev: pl.DataFrame
    test: pl.DataFrame
    monolingual: pl.DataFrame = field(default_factory=MONOLINGUAL_SCHEMA.to_frame)
    contrastive: tuple[ContrastiveSet, ...] = ()
    dropped: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Corpus:
    """The chosen languages' data, split and cleaned, in the run's direction."""

    name: str
    synthetic: bool
    languages: Mapping[str, LanguageData]
    warnings: tuple[str, ...] = ()
    readings: tuple[str, ...] = ()  # a line for each file, on how it was read
