"""`stories`: a synthetic corpus in which every pronoun's antecedent is known."""

from collections.abc import Sequence
from random import Random
from typing import Literal

import polars as pl

from docxfer.corpus.stories import pronouns
from docxfer.corpus.stories.grammar import render
from docxfer.corpus.stories.plot import Style, story
from docxfer.corpus.table import (
    MONOLINGUAL_SCHEMA,
    ContrastiveSet,
    Corpus,
    LanguageData,
    as_corpus_table,
)

LANGUAGES = ("de", "es", "it", "fr")
# When the same arguments would give different text, give the rule a number that neither has had.
VERSIONS = {"latest": 2, "topic": 3}

_TRAINING_STORIES = {"de": 3000, "es": 1000, "it": 1000, "fr": 3000}
_CONTRASTIVE_ITEMS: dict[Literal["dev", "test"], int] = {"dev": 126, "test": 432}


def generate(
    languages: Sequence[str],
    *,
    into_pivot: bool,
    seed: int,
    style: Style,
    dev_documents: int | None,
    test_documents: int | None,
) -> Corpus:
    """The stories of `languages`, paired with English.

    Every part has its own random stream, so that none depends on the direction, on the other
    languages or on another part's size.
    """

    def stories(part: str, count: int, **columns: str) -> pl.DataFrame:
        random = Random(f"{seed} {part}")
        rows = [
            (f"{part}-{number + 1:04}", position, *[render(sentence, c) for c in columns.values()])
            for number in range(count)
            for position, sentence in enumerate(story(random, style))
        ]
        return pl.DataFrame(rows, schema=["document", "position", *columns], orient="row")

    def data(language: str) -> LanguageData:
        source, target = (language, "en") if into_pivot else ("en", language)

        def parallel(part: str, count: int) -> pl.DataFrame:
            rows = stories(part, count, source=source, target=target)
            return as_corpus_table(rows, source, target)

        def contrastive(split: Literal["dev", "test"], count: int) -> ContrastiveSet:
            random = Random(f"{seed} {language} pronouns {split}")
            items = pronouns.items(random, count, source, target, style)
            return ContrastiveSet("pronouns", split, items)

        size = _TRAINING_STORIES[language]
        monolingual = stories(f"{language}-monolingual", size, text=target)
        return LanguageData(
            train=parallel(f"{language}-train", size),
            dev=parallel("dev", 20 if dev_documents is None else dev_documents),
            test=parallel("test", 50 if test_documents is None else test_documents),
            monolingual=monolingual.cast(MONOLINGUAL_SCHEMA),
            contrastive=tuple(contrastive(*entry) for entry in _CONTRASTIVE_ITEMS.items()),
        )

    return Corpus("stories", True, {language: data(language) for language in languages})
