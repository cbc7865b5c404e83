"""Keeping held-out text out of every pair's training data, by id and by text.

Texts are compared by their letters and digits in lower case, so tokenisation hides no copy.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import polars as pl

_SHORT = 20  # bytes of letters and digits: about five English words, or seven Chinese characters
_COMMON = 3  # times in the training data
_BATCH = 100_000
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
            by_language.setdefault(language, []).append(_keys(series))
        return cls(
            # An id such as `#3` only numbers a file's documents, and means nothing elsewhere.
            names.filter(~names.str.starts_with("#")).str.replace(_COPY_NUMBER, ""),
            {language: pl.concat(keys).unique() for language, keys in by_language.items()},
        )

    def remove(
        self, table: pl.DataFrame, languages: Mapping[str, str]
    ) -> tuple[pl.DataFrame, Counter[str]]:
        """`table` without what is held out. `languages` gives each text column's language.

        A row goes if one of its sides is a held-out segment, unless that is a short, common line
        such as "Yes.". A document goes whole if more than half of its other rows do.
        """
        found = [self._find(table[column], language) for column, language in languages.items()]
        rows = pl.DataFrame(
            {
                "document": table["document"],
                "copied": _any(copied for copied, _ in found),
                "common": _any(common for _, common in found),
            }
        )
        copied, document = pl.col("copied"), pl.col("document")
        judged = (copied | ~pl.col("common")).sum()
        documents = rows.group_by(document).agg(whole=2 * copied.sum() > judged).drop_nulls()
        names = documents["document"]
        held = names.filter(names.str.replace(_COPY_NUMBER, "").is_in(self.ids.implode()))
        by_id = document.is_in(held.implode()).fill_null(False)
        by_text = copied | document.is_in(names.filter(documents["whole"]).implode()).fill_null(
            False
        )
        marks = rows.select(id=by_id, text=by_text & ~by_id)
        counts = Counter({f"dropped: held out, by {x}": int(marks[x].sum()) for x in marks.columns})
        return table.filter(~_any(marks)) if +counts else table, +counts

    def _find(self, texts: pl.Series, language: str) -> tuple[pl.Series, pl.Series]:
        """Which texts are held out, and which are too but are short and common."""
        held = self.keys[language].implode()
        batches = (_keys(texts.slice(start, _BATCH)) for start in range(0, len(texts) + 1, _BATCH))
        key = pl.col("key")
        # Only the few keys that match are kept, since all of them would double the memory.
        matches = pl.concat(
            batch.to_frame("key")
            .with_row_index("row", _BATCH * number)
            .filter(key.is_in(held))
            .with_columns(key.hash(), short=key.str.len_bytes() < _SHORT)
            for number, batch in enumerate(batches)
        )
        common = pl.col("short") & (pl.len().over(key) >= _COMMON)
        numbers = pl.int_range(len(texts), dtype=pl.UInt32, eager=True)
        return (
            numbers.is_in(matches.filter(~common)["row"].implode()),
            numbers.is_in(matches.filter(common)["row"].implode()),
        )


def _keys(texts: pl.Series) -> pl.Series:
    return texts.str.to_lowercase().str.replace_all(r"(?:&#?\w+;|\W)+", "")


def _any(masks: Iterable[pl.Series]) -> pl.Series:
    first, *others = masks
    return first | _any(others) if others else first
