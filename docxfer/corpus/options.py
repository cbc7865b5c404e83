"""The parameters of a run that choose its corpus, and say how it is split and cleaned."""

import re
from typing import Literal

from pydantic import field_validator

from docxfer.support.languages import canonical
from docxfer.support.validation import Count, Languages, Names, Rate, Seed, Settings, Share

AntecedentRule = Literal["topic", "latest"]  # `stories/plot.py` explains them.


class CorpusOptions(Settings):
    """The corpus parameters, which docs/parameters.md explains."""

    corpus: str = "stories"
    languages: Languages | None = None
    direction: str = "en-xx"
    dev_documents: Count | None = None
    test_documents: Count | None = None
    contrastive_items: Count | None = None
    monolingual_share: Rate = 0.0
    multi_clause_share: Share = 0.7
    antecedent: AntecedentRule = "topic"
    preprocess: Names = ()
    corpus_seed: Seed = 1
    downloads: str | None = None
    workdir: str = "."

    @field_validator("direction")
    @classmethod
    def _check_direction(cls, direction: str) -> str:
        match = re.fullmatch(r"xx-(.+)|(.+)-xx", direction.strip().lower())
        if not match or "xx" in match.groups():
            raise ValueError(f"{direction!r} should be a pivot and xx, as in 'en-xx' or 'xx-en'.")
        return f"xx-{canonical(match[1])}" if match[1] else f"{canonical(match[2])}-xx"

    @property
    def pivot(self) -> str:
        return self.direction.removeprefix("xx-").removesuffix("-xx")

    @property
    def into_pivot(self) -> bool:
        return self.direction.startswith("xx-")

    def pair(self, language: str) -> tuple[str, str]:
        """The source and the target language of the pair that `language` forms with the pivot."""
        return (language, self.pivot) if self.into_pivot else (self.pivot, language)


PLACES = {"workdir", "downloads"}  # local folders, which never change a result
