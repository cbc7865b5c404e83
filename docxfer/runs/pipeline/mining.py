"""Mining contrastive pairs from a teacher's ordinary documents, for the ranking loss.

A pair is a sentence whose one English *it* has become one pronoun, and the same sentence with that
pronoun in another gender. Most such pronouns need no context, so only the third of the pairs whose
ranking context helps most is kept.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
import regex

from docxfer.corpus.items import passages
from docxfer.metrics.words import WORD_CLASSES
from docxfer.runs.cache.corpus import StoredText, follows, open_text, write_text
from docxfer.runs.cache.entries import Entry
from docxfer.runs.parameters.definitions import Affects
from docxfer.runs.pipeline.cached_stages import CachedStageOne
from docxfer.support.languages import base_language
from docxfer.support.progress import say, working_on

_MOST_WORDS = 35  # in the source of a pair, and in the sentence before it
_FEWEST, _MOST = 150, 3000  # the number of pairs that are scored
_KEPT_SHARE = 1 / 3


@dataclass(frozen=True)
class CachedMining:
    """One teacher's mined passages, or its whole text if that has too few pairs."""

    baseline: CachedStageOne
    language: int
    text: StoredText

    @property
    def entry(self) -> Entry:
        context = self.baseline.parameters.affecting(Affects.CONTEXT)
        inputs = self.baseline.entry.key, self.language, context, self.text.digest
        return self.baseline.cache.entry("mining", *inputs)

    def make(self) -> StoredText:
        predictor, parameters = self.baseline.predictor(self.language), self.baseline.parameters
        code = parameters.languages[self.language]

        def build(folder: Path) -> dict[str, Any]:
            items = pl.concat(pairs_in(part, parameters.pair(code)) for part in self.text.parts())
            if len(items) < _FEWEST:
                say(f"{code} has too few pronouns to mine, so it teaches without the ranking loss.")
                return {"text": None}
            items = items.filter(pl.int_range(pl.len()).shuffle(seed=0) < _MOST)
            items = items.with_row_index("item").cast({"item": pl.String})
            gain = predictor.score_items(items, "own") - predictor.score_items(items, "none")
            items = items.filter(gain >= gain.quantile(1 - _KEPT_SHARE))
            say(f"{code} teaches by {len(items):,} pairs that were mined from its documents.")
            return {"text": write_text(passages(items), folder / "documents.parquet")}

        with working_on("baseline", code, "mined pairs"):
            record = self.entry.make(build)["text"]
        return open_text(self.entry.folder, record) if record else self.text


def pronouns_for_it(pair: tuple[str, str]) -> list[str]:
    """The subject pronouns that English *it* can become. There are none for any other source."""
    source, target = map(base_language, pair)
    classes = WORD_CLASSES["gender"].get(target, "") if source == "en" else ""
    return classes.split(",")[0].split()


def pairs_in(table: pl.DataFrame, pair: tuple[str, str]) -> pl.DataFrame:
    """A contrastive item for each pair of a corpus table, with the sentence before as context."""
    pronouns, source, target = pronouns_for_it(pair), pl.col("source"), pl.col("target")
    pattern = rf"(?i)\b({'|'.join(pronouns)})\b"
    is_short = source.str.count_matches(r"\S+") <= _MOST_WORDS
    items = table.select(
        source,
        target,
        source_context=pl.concat_list(source.shift()),
        target_context=pl.concat_list(target.shift()),
    ).filter(
        pl.Series(follows(table)),
        is_short & is_short.shift(),
        source.str.count_matches(r"(?i)\bit\b") == 1,
        ~source.str.contains(r"(?i)\b(he|she|her|they|them|you)\b"),
        target.str.count_matches(pattern) == 1,
    )

    def variants(text: str) -> list[str]:
        before, own, after = regex.split(pattern, text, maxsplit=1)
        others = [word for word in pronouns if word != own.lower()]
        return [before + (word.title() if own.istitle() else word) + after for word in others]

    column = pl.Series([*map(variants, items["target"])], dtype=pl.List(pl.String))
    return items.with_columns(variants=column)
