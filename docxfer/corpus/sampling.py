"""Seeded samples of documents and items.

Whether a document is drawn depends only on the seed and its id. So language pairs that share ids
choose the same documents, whichever languages a run uses.
"""

from collections.abc import Mapping
from hashlib import blake2b

import numpy as np
import polars as pl

from docxfer.corpus.leaks import linked_groups
from docxfer.corpus.table import MONOLINGUAL_SCHEMA
from docxfer.support.errors import InputError

DEFAULT_DOCUMENTS = 20
SENTENCES_FOR_A_DOCUMENT = 25  # what a count of documents means for sentence-only data


class TooFewDocumentsError(InputError):
    """A corpus is too small to be divided into train, dev and test."""


def hold_out(
    table: pl.DataFrame, wanted: Mapping[str, int | None], seed: int, language: str
) -> dict[str, pl.DataFrame]:
    """Divide `table` into `train` and the `wanted` splits, which default to 20 documents each.

    In a small corpus the default is a tenth. A corpus without documents holds out sentences.
    """
    if not wanted:
        return {"train": table}
    documents = _drawn_documents(table, seed)
    sentence_rows = table["document"].is_null().arg_true().to_numpy()
    by_document = len(documents) > len(wanted) or not len(sentence_rows)
    size, unit = (
        (len(documents), 1) if by_document else (len(sentence_rows), SENTENCES_FOR_A_DOCUMENT)
    )
    default = DEFAULT_DOCUMENTS * unit if size >= 3 * DEFAULT_DOCUMENTS * unit else size // 10
    counts = {split: n * unit if n else max(1, default) for split, n in wanted.items()}
    if not by_document:  # the user asked for documents, so too many sentences is not an error
        counts = {split: min(count, max(1, size // 4)) for split, count in counts.items()}
    if sum(counts.values()) >= size:
        have = f"{size} {'documents' if by_document else 'sentences'}"
        raise TooFewDocumentsError(
            f"{language} has {have}, too few to hold out {' and '.join(wanted)} and still train. "
            "Lower dev_documents and test_documents, or name dev and test files in a manifest."
        )
    # Test comes from one end of the draw and dev from the other. That keeps one pair's test
    # documents out of another's dev set, even where the pairs have different documents.
    ends = {"test": slice(counts.get("test")), "dev": slice(-counts.get("dev", 0), None)}
    if by_document:
        masks = {split: _among(table, documents[ends[split]]) for split in wanted}
    else:
        order = np.random.default_rng(seed).permutation(sentence_rows)
        rows = pl.int_range(table.height, eager=True)
        masks = {split: rows.is_in(order[ends[split]].tolist()) for split in wanted}
    held = pl.any_horizontal(masks.values())
    return {"train": table.filter(~held)} | {x: table.filter(mask) for x, mask in masks.items()}


def sample_documents(table: pl.DataFrame, count: int | None, seed: int) -> pl.DataFrame:
    """At most `count` documents, in their order."""
    if count is None:
        return table
    if documents := _drawn_documents(table, seed):
        return table.filter(_among(table, documents[:count]))
    return sample_rows(table, count * SENTENCES_FOR_A_DOCUMENT, seed)


def sample_rows(table: pl.DataFrame, count: int | None, seed: int) -> pl.DataFrame:
    """At most `count` rows, in their order. A smaller sample is part of a larger one."""
    return table[np.sort(np.random.default_rng(seed).permutation(table.height)[:count])]


def divide_items(items: pl.DataFrame, dev_share: float, seed: int) -> dict[str, pl.DataFrame]:
    """About `dev_share` of the items as dev and the rest as test, with no sentence in both."""
    is_dev = pl.Series([_draw(f"dev {seed}", name) < dev_share for name in linked_groups(items)])
    return {"dev": items.filter(is_dev), "test": items.filter(~is_dev)}


def split_off_monolingual(
    table: pl.DataFrame, share: float, seed: int
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Take about `share` of the documents out. Return the rest, and their target side."""
    documents = table["document"].drop_nulls().unique()
    chosen = _among(table, [name for name in documents if _draw(f"aside {seed}", name) < share])
    text = table.filter(chosen).rename({"target": "text"}).select(MONOLINGUAL_SCHEMA.names())
    return table.filter(~chosen), text


def _draw(seed: object, name: str) -> float:
    return int.from_bytes(blake2b(f"{seed} {name}".encode(), digest_size=6).digest()) / 2**48


def _drawn_documents(table: pl.DataFrame, seed: int) -> list[str]:
    return sorted(table["document"].drop_nulls().unique(), key=lambda name: _draw(seed, name))


def _among(table: pl.DataFrame, documents: list[str]) -> pl.Series:
    return table["document"].is_in(documents).fill_null(False)
