"""A corpus that is ready for a run: split, cleaned, and turned to the run's direction."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from docxfer.corpus.table import MONOLINGUAL_SCHEMA


@dataclass(frozen=True)
class ContrastiveSet:
    """`items` follow `CONTRASTIVE_SCHEMA`, with the context already cut to the set's length."""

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
    """The chosen languages, in order."""

    name: str
    synthetic: bool
    languages: Mapping[str, LanguageData]
    warnings: tuple[str, ...] = ()
