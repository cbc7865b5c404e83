"""A corpus that is read once, and kept as Parquet tables known by their content."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from docxfer.corpus.lookup import CorpusSource
from docxfer.corpus.table import Corpus
from docxfer.method.batches.ragged import Array
from docxfer.runs.cache.entries import FORMAT_VERSION, RECORD, Cache, Entry, check_unchanged
from docxfer.runs.parameters.naming import digest
from docxfer.runs.store.tables import TABLES, read_table, write_table
from docxfer.support.errors import StoreError
from docxfer.support.files import read_versioned
from docxfer.support.progress import say

_ROWS_AT_ONCE = 50_000
_MOST_READINGS = 60  # The log says how this many files were read, at most.
_SPLITS = ("train", "dev", "test", "monolingual")


@dataclass(frozen=True)
class StoredText:
    """A table of sentences in the cache, which is read in parts so that memory stays small."""

    file: Path
    digest: str  # a hash of its content
    rows: int
    documents: int
    untranslated: int = 0  # the rows with an empty target, which are context in passages
    too_long: int = 0  # the rows that were left out, since a model could not translate them
    flipped: bool = False  # whether source and target change places when it is read

    def flip(self) -> "StoredText":
        return replace(self, digest=f"flipped {self.digest}", flipped=not self.flipped)

    def read(self, first: int = 0, rows: int | None = None) -> pl.DataFrame:
        table = read_table(self.file, first, rows)
        return table.rename({"source": "target", "target": "source"}) if self.flipped else table

    def parts(self) -> Iterator[pl.DataFrame]:
        return (self.read(first, _ROWS_AT_ONCE) for first in range(0, self.rows, _ROWS_AT_ONCE))

    def positions(self) -> pl.DataFrame:
        return read_table(self.file, columns=["document", "position"])

    def has_neighbours(self) -> bool:
        """Whether any sentence has another before it, without which there is no context."""
        return bool(follows(self.positions()).any())


def follows(table: pl.DataFrame) -> Array:
    """Whether each row is the very next sentence of the previous row's document."""
    same_document = pl.col("document") == pl.col("document").shift()
    is_next = same_document & (pl.col("position").diff() == 1)
    return table.select(is_next.fill_null(False)).to_series().to_numpy()


def table_digest(table: pl.DataFrame) -> str:
    """A hash of the text. Tags only choose and divide results, so no entry depends on them."""
    content = hashlib.sha256()
    for part in table.drop("tags", strict=False).iter_slices(_ROWS_AT_ONCE):
        content.update(part.write_ndjson().encode())
    return content.hexdigest()


def write_text(table: pl.DataFrame, file: Path) -> dict[str, Any]:
    """Store a table, and give the record from which `open_text` finds it again."""
    write_table(table, file, _ROWS_AT_ONCE)
    documents = table["document"].drop_nulls().n_unique() if "document" in table.columns else 0
    sizes = {"rows": len(table), "documents": documents}
    if "target" in table.columns:
        sizes["untranslated"] = int((table["target"] == "").sum())
    return {"file": file.name, "digest": table_digest(table), **sizes}


def open_text(folder: Path, record: dict[str, Any]) -> StoredText:
    return StoredText(**record | {"file": folder / record["file"]})


@dataclass(frozen=True)
class StoredLanguage:
    splits: dict[str, StoredText]  # train, dev, test and monolingual
    items: dict[tuple[str, str], StoredText]  # contrastive and generative sets, by split and name
    dropped: dict[str, int]


@dataclass(frozen=True)
class StoredCorpus:
    about: dict[str, Any]  # name, synthetic, fingerprint and warnings
    languages: dict[str, StoredLanguage]
    readings: list[str]  # how each file was read

    def announce(self) -> None:
        """Say how each file was read, and what is doubtful in it."""
        for line in self.readings[:_MOST_READINGS]:
            say(line)
        if (more := len(self.readings) - _MOST_READINGS) > 0:
            say(f"... and {more:,} more")
        for warning in self.about["warnings"]:
            say(f"Warning: {warning}")

    def count(self, teachers: Sequence[str]) -> pl.DataFrame:
        rows = [
            (code, "teacher" if code in teachers else "student", split, text.documents, text.rows)
            for code, data in self.languages.items()
            for split, text in data.splits.items()
        ]
        return pl.DataFrame(rows, TABLES["data"], orient="row")


def corpus_entry(fingerprint: str, cache: Cache) -> Entry:
    """The fingerprint already covers the corpus's parameters and the version of its method."""
    return Entry("corpus", digest("corpus", fingerprint, "with variants"), "corpus", cache)


def stored_training_text(entry: Entry) -> list[pl.DataFrame] | None:
    """A corpus's training and monolingual text, if the cache still holds all of it."""
    folder = entry.folder
    try:
        languages = read_versioned(folder / RECORD, FORMAT_VERSION)["result"]["languages"]
        return [
            read_table(folder / texts[split]["file"], columns=["^(source|target|text)$"])
            for texts in languages.values()
            for split in ("train", "monolingual")
        ]
    except (StoreError, KeyError):
        return None


def store_corpus(source: CorpusSource, fingerprint: str, cache: Cache) -> StoredCorpus:
    def build(folder: Path) -> dict[str, Any]:
        corpus = source.read()
        check_unchanged(f"the corpus {source.name}", fingerprint, source.fingerprint())
        return _write(corpus, folder)

    entry = corpus_entry(fingerprint, cache)
    record = entry.make(build)
    languages = {}
    for code, stored in record["languages"].items():
        splits = {split: open_text(entry.folder, stored[split]) for split in _SPLITS}
        sets = stored["contrastive"]
        items = {(split, name): open_text(entry.folder, text) for split, name, text in sets}
        languages[code] = StoredLanguage(splits, items, stored["dropped"])
    about = {"name": source.name, "fingerprint": fingerprint} | record["about"]
    about["warnings"] = [*source.warnings, *about["warnings"]]
    return StoredCorpus(about, languages, record["readings"])


def _write(corpus: Corpus, folder: Path) -> dict[str, Any]:
    languages = {}
    for index, (code, data) in enumerate(corpus.languages.items()):
        splits = {
            split: write_text(getattr(data, split), folder / f"{index}.{split}.parquet")
            for split in _SPLITS
        }
        contrastive = []
        for number, test_set in enumerate(data.contrastive):
            file = folder / f"{index}.contrastive{number}.parquet"
            contrastive.append((test_set.split, test_set.name, write_text(test_set.items, file)))
        languages[code] = splits | {"contrastive": contrastive, "dropped": dict(data.dropped)}
    return {
        "about": {"synthetic": corpus.synthetic, "warnings": corpus.warnings},
        "languages": languages,
        "readings": corpus.readings,
    }
