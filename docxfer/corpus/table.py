"""The three tables that every corpus becomes: parallel text, monolingual text and test items."""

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

# One row an item. Both contexts are oldest first and equally long, `target` is the reference, and
# `expected` is the word that makes it right.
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

# Chinese and Japanese have no spaces, so each of their characters counts as a word.
WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}]|[^\s\p{Han}\p{Hiragana}\p{Katakana}]+"
