"""Keeping held-out text out of every pair's training data, by id and by text.

Texts are compared by their letters and digits in lower case, so tokenisation cannot hide a copy. A
row of several sentences is compared whole, and sentence by sentence.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from operator import or_

import numpy as np
import polars as pl

from docxfer.corpus.items import sentences

_SHORT = 20  # bytes of letters and digits: about five English words, or seven Chinese characters
_COMMON = 3  # occurrences in the training data
_BATCH = 100_000
# This is far faster than the sentence splitter, and a false end only shortens what is compared.
_SENTENCE_END = r"[.!?…][\s\"'”’»)]*\s|[。！？।؟]"
_COPY_NUMBER = r"~\d+$"  # added to an id that two files use


@dataclass(frozen=True)
class HeldOut:
    """The ids, and for each language the texts, that training must not see."""

    ids: pl.Series
    keys: Mapping[str, pl.Series]

    @classmethod
    def of(cls, ids: Iterable[pl.Series], texts: Iterable[tuple[str, pl.Series]]) -> "HeldOut":
        names = pl.concat(ids).drop_nulls().unique()
        by_language: dict[str, list[pl.Series]] = {}
        for language, series in texts:
            by_language.setdefault(language, []).extend(
                [_keys(series), _sentence_keys(series)["key"]]
            )
        return cls(
            # An id such as `#3` only numbers a file's documents, and means nothing elsewhere.
            names.filter(~names.str.starts_with("#")).str.replace(_COPY_NUMBER, ""),
            {language: _distinct(pl.concat(keys)) for language, keys in by_language.items()},
        )

    def remove(
        self, table: pl.DataFrame, languages: Mapping[str, str], *, passages: bool = False
    ) -> tuple[pl.DataFrame, Counter[str]]:
        """`table` without what is held out. `languages` gives each text column's language.

        A row is removed if one of its sides is held-out text, unless that is a short, common line
        such as "Yes.", or if it holds a held-out sentence that is not short. A whole document is
        removed if more than half of its rows are, not counting common lines.
        With `passages`, one removed row is enough.
        """
        found = [self._find(table[column], language) for column, language in languages.items()]
        copies, common_lines = (reduce(or_, masks) for masks in zip(*found, strict=True))
        rows = table.select("document", copied=copies, common=common_lines)
        copied, document = pl.col("copied"), pl.col("document")
        judged = (copied | ~pl.col("common")).sum()
        whole = copied.any() if passages else 2 * copied.sum() > judged
        by_text = copied | (whole.over(document) & document.is_not_null())
        names = table["document"].unique()
        held = names.filter(names.str.replace(_COPY_NUMBER, "").is_in(self.ids.implode()))
        by_id = document.is_in(held.implode()).fill_null(False)
        marks = rows.select(id=by_id, text=by_text & ~by_id)
        counts = Counter({f"dropped: held out, by {x}": int(marks[x].sum()) for x in marks.columns})
        return table.filter(~(marks["id"] | marks["text"])) if +counts else table, +counts

    def _find(self, texts: pl.Series, language: str) -> tuple[pl.Series, pl.Series]:
        """Two masks: the texts that copy held-out text, and those exempt as short and common."""
        key, held = pl.col("key"), self.keys[language].implode()
        # Only the hashes of the keys that match are kept, since the keys would double the memory.
        match, short = pl.when(key.is_in(held)).then(key.hash()), key.str.len_bytes() < _SHORT

        def compared(batch: pl.Series) -> pl.DataFrame:
            copies = _sentence_keys(batch).filter(key.is_in(held), ~short)["row"]
            holds_one = pl.int_range(pl.len()).is_in(copies.implode())
            return _keys(batch).to_frame("key").select(match, short=short, holds_one=holds_one)

        starts = range(0, len(texts) + 1, _BATCH)
        found = pl.concat(compared(texts.slice(start, _BATCH)) for start in starts)
        common = key.is_not_null() & pl.col("short") & (pl.len().over(key) >= _COMMON)
        masks = found.select(
            copied=(key.is_not_null() & ~common) | pl.col("holds_one"), common=common
        )
        return masks["copied"], masks["common"]


def seen_in(texts: pl.Series, training: Iterable[pl.Series]) -> pl.Series:
    """Which of `texts` share a sentence with `training`. Short, common lines do not count."""
    keys = pl.concat([_keys(texts).to_frame("key").with_row_index("row"), _sentence_keys(texts)])
    wanted, counts = _distinct(keys["key"]).implode(), Counter[str]()
    for column in training:
        parts = _sentence_keys(column)["key"]
        for found in (_keys(column), parts.filter(parts.str.len_bytes() >= _SHORT)):
            counts.update(found.filter(found.is_in(wanted)))
    seen = [key for key, n in counts.items() if n < _COMMON or len(key.encode()) >= _SHORT]
    rows = keys.filter(pl.col("key").is_in(pl.Series(seen, dtype=pl.String).implode()))["row"]
    return pl.int_range(len(texts), eager=True).is_in(rows.implode())


def linked_groups(items: pl.DataFrame) -> pl.Series:
    """For each item, the first item that it is linked to by a shared document or source sentence.

    Links are transitive. Short, common lines do not link items.
    """
    from scipy.sparse import coo_array, csgraph  # slow to import, and rarely needed

    key, row = pl.col("key"), pl.col("row")
    lines = sentences(items, "source")
    lines = lines.select(row, key=_keys(lines["text"])).unique()
    links = pl.concat(
        [
            lines.filter((key.str.len_bytes() >= _SHORT) | (pl.len().over(key) < _COMMON)),
            items.with_row_index("row").select(row, key="#" + pl.col("document")).drop_nulls(),
        ]
    ).select(row, first=row.min().over(key))
    graph = coo_array((np.ones(len(links)), links.to_numpy().T), shape=(len(items),) * 2)
    groups = pl.Series(csgraph.connected_components(graph, directed=False)[1])
    return items.select(pl.col("item").first().over(groups)).to_series()


def _keys(texts: pl.Series) -> pl.Series:
    return texts.str.to_lowercase().str.replace_all(r"(?:&#?\w+;|\W)+", "")


def _sentence_keys(texts: pl.Series) -> pl.DataFrame:
    """The `key` of each sentence of the texts that have several, with the `row` of its text."""
    parts = texts.str.replace_all(_SENTENCE_END, "\n").str.split("\n").to_frame("key")
    rows = parts.with_row_index("row").filter(pl.col("key").list.len() > 1).explode("key")
    return rows.with_columns(_keys(rows["key"]))


def _distinct(keys: pl.Series) -> pl.Series:
    """Drop repeats and empty keys: two lines of bare punctuation are not copies of each other."""
    return keys.filter(keys != "").unique()
