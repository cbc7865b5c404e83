"""The corpus stage: a corpus read once, and kept as Parquet tables known by their content."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from docxfer.corpus.dataset import Corpus
from docxfer.corpus.loading import CorpusSource
from docxfer.data.ragged import Array
from docxfer.experiment.cache import Cache
from docxfer.experiment.store import read_table, write_table

_ROWS_AT_ONCE = 50_000
_SPLITS = ("train", "dev", "test", "monolingual")


@dataclass(frozen=True)
class Text:
    """A stored table."""

    file: Path
    digest: str  # of its content
    rows: int
    documents: int
    flipped: bool = False  # whether source and target change places when it is read

    def flip(self) -> "Text":
        return replace(self, digest=f"flipped {self.digest}", flipped=not self.flipped)

    def read(self, first: int = 0, rows: int | None = None) -> pl.DataFrame:
        table = read_table(self.file, first, rows)
        return table.rename({"source": "target", "target": "source"}) if self.flipped else table

    def parts(self) -> Iterator[pl.DataFrame]:
        return (self.read(first, _ROWS_AT_ONCE) for first in range(0, self.rows, _ROWS_AT_ONCE))

    def places(self) -> pl.DataFrame:
        return read_table(self.file, columns=["document", "position"])

    def has_neighbours(self) -> bool:
        """Whether any sentence has another before it, without which there is no context."""
        return bool(follows(self.places()).any())


def follows(table: pl.DataFrame) -> Array:
    """Whether each row is the very next sentence of the previous row's document."""
    same, next_one = (
        pl.col("document") == pl.col("document").shift(),
        pl.col("position").diff() == 1,
    )
    return table.select((same & next_one).fill_null(False)).to_series().to_numpy()


def write_text(table: pl.DataFrame, file: Path) -> dict[str, Any]:
    """Store a table, and give the record from which `open_text` finds it again."""
    write_table(table, file, _ROWS_AT_ONCE)
    content = hashlib.sha256()
    for part in table.iter_slices(_ROWS_AT_ONCE):
        content.update(part.write_ndjson().encode())
    documents = table["document"].drop_nulls().n_unique() if "document" in table.columns else 0
    return {
        "file": file.name,
        "digest": content.hexdigest(),
        "rows": len(table),
        "documents": documents,
    }


def open_text(folder: Path, record: dict[str, Any]) -> Text:
    return Text(folder / record["file"], record["digest"], record["rows"], record["documents"])


@dataclass(frozen=True)
class StoredLanguage:
    splits: dict[str, Text]  # train, dev, test and monolingual
    contrastive: dict[tuple[str, str], Text]  # by split and name
    dropped: dict[str, int]


@dataclass(frozen=True)
class StoredCorpus:
    about: dict[str, Any]  # name, synthetic, fingerprint and warnings
    languages: dict[str, StoredLanguage]


def store_corpus(source: CorpusSource, fingerprint: str, cache: Cache) -> StoredCorpus:
    stage = cache.stage("corpus", fingerprint)
    record = stage.make(lambda folder: _write(source.load(), folder))
    languages = {
        code: StoredLanguage(
            {split: open_text(stage.folder, one[split]) for split in _SPLITS},
            {
                (split, name): open_text(stage.folder, text)
                for split, name, text in one["contrastive"]
            },
            one["dropped"],
        )
        for code, one in record["languages"].items()
    }
    return StoredCorpus(
        {"name": source.name, "fingerprint": fingerprint} | record["about"], languages
    )


def _write(corpus: Corpus, folder: Path) -> dict[str, Any]:
    languages = {}
    for place, (code, data) in enumerate(corpus.languages.items()):
        splits = {
            split: write_text(getattr(data, split), folder / f"{place}.{split}.parquet")
            for split in _SPLITS
        }
        contrastive = [
            (
                one.split,
                one.name,
                write_text(one.items, folder / f"{place}.contrastive{index}.parquet"),
            )
            for index, one in enumerate(data.contrastive)
        ]
        languages[code] = splits | {"contrastive": contrastive, "dropped": dict(data.dropped)}
    return {
        "about": {"synthetic": corpus.synthetic, "warnings": corpus.warnings},
        "languages": languages,
    }
