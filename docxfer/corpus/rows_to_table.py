"""Building the corpus table from the rows of any format: cleaning, numbering and counting them."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, NoReturn
from unicodedata import normalize

import polars as pl

from docxfer.corpus import checks
from docxfer.corpus.formats.rows import EMPTY_SIDE, Notes, Request, Row, describe
from docxfer.corpus.names import find_languages
from docxfer.corpus.table import SCHEMA
from docxfer.support.errors import InputError
from docxfer.support.io import limits
from docxfer.support.io.streams import File
from docxfer.support.progress import progress

_BATCH = 20_000
_LINE_BREAK = re.compile(r"(?<![ \t\r])[ \t\r]*+\n\s*")
# The lists are collected as JSON, because polars is slow to take a Python list for each row.
_LISTS = "other_references", "tags"
_BATCH_SCHEMA = {
    **dict.fromkeys(("entry", "line", "position"), int),
    **dict.fromkeys(("source", "target", "original_language", *_LISTS), str),
}


class Part(NamedTuple):
    """The rows of a file, or of files that go together."""

    files: Sequence[File]
    rows: Iterable[Row]
    title: str = ""  # if given, a file that marks no documents becomes one with this id

    @property
    def place(self) -> str:
        return " and ".join(file.name for file in self.files)


@dataclass(slots=True)
class _Entry:
    """A document, or a run of rows without one."""

    index: int
    place: str
    languages: tuple[str, ...]
    sides: tuple[int, ...] | None  # the indices of source and target; None for an unwanted pair
    name: str | None
    position: int = 0  # the position of its next row
    kept: int = 0  # the number of its rows in the table


class TableBuilder:
    """Collects the rows of several files in batches, and keeps their document ids distinct."""

    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._entries: list[_Entry] = []
        self._names: set[tuple[tuple[str, ...], str]] = set()
        self._frames: list[pl.DataFrame] = []
        self._batch: list[tuple[int | str | None, ...]] = []  # rows of `_BATCH_SCHEMA`
        self._sizes: list[tuple[str, int]] = []  # each part's place and number of rows
        self._in_order = True

    def add(self, part: Part, request: Request) -> None:
        """Add one file's rows, and note how it was read."""
        first_entry, before = len(self._entries), self._notes.counts.copy()
        self._take(part.place, part.rows, request)
        entries, counts = self._entries[first_entry:], self._notes.counts - before
        if not (kept := [entry for entry in entries if entry.kept]):
            _refuse(part.place, request, entries, counts)
        self._sizes.append((part.place, rows := sum(entry.kept for entry in kept)))
        if not request.languages:
            labels = (code for entry in kept for code in entry.languages)
            self._notes.warnings += checks.unknown_labels(labels, part.place)
        marked = any(entry.name for entry in kept)
        self._name_documents(kept, part.title)
        pairs = ", ".join(dict.fromkeys("-".join(entry.languages) for entry in kept))
        documents = sum(entry.name is not None for entry in kept) or "no"
        how = " (between empty rows)" if len(kept) > 1 and kept[0].name and not marked else ""
        size = f"{pairs}, rows: {rows:,}, documents: {documents}{how}"
        choices = [choice for file in part.files for choice in request.choices.get(file.name, ())]
        summary = "; ".join(filter(None, [*dict.fromkeys(choices), size, describe(counts)]))
        self._notes.readings.append(f"{' and '.join(x.basename for x in part.files)}: {summary}.")

    def table(self) -> pl.DataFrame:
        self._flush()
        entries = pl.DataFrame(
            [(*(*entry.languages, None, None)[:2], entry.name) for entry in self._entries],
            dict.fromkeys(("source_language", "target_language", "document"), pl.String()),
            orient="row",
        )
        # This works batch by batch, so that no step copies the whole table.
        position = pl.when(pl.col("document").is_not_null()).then("position").alias("position")
        batches = [x.hstack(entries[x["entry"]]).with_columns(position) for x in self._frames]
        rows = pl.concat(batches, rechunk=False)
        self._notes.warnings += checks.odd_files(rows, self._sizes)
        if not self._in_order:
            rows = rows.sort("entry", "position", maintain_order=True)
            self._refuse_repeats(rows.select("entry", "position").drop_nulls())
        return rows.select([*SCHEMA, "tags"] if rows["tags"].list.len().sum() else SCHEMA.names())

    def _take(self, place: str, rows: Iterable[Row], request: Request) -> None:
        named: dict[tuple[tuple[str, ...], str | None], _Entry] = {}
        entry, last, ended = None, None, False
        with progress("Reading", None, "rows") as bar:
            for row in rows:
                name = (row.document and normalize("NFC", row.document).strip()) or None
                if not (name or row.fault or row.source.strip() or row.target.strip()):
                    ended = True
                    continue
                key = row.languages, name
                if entry is None or key != last or (ended and name is None):
                    entry = named.get(key) if name else None
                    if entry is None:
                        entry = named[key] = self._new_entry(place, row, name, request)
                    else:  # other rows came between, so these are not neighbours
                        entry.position += 1
                        self._in_order = False
                last, ended = key, False
                self._add_row(row, entry)
                if len(self._batch) == _BATCH:
                    self._flush()
                    bar.update(_BATCH)

    def _new_entry(self, place: str, row: Row, name: str | None, request: Request) -> _Entry:
        if limits.exceeds(name or ""):
            raise limits.too_long(f"{place}, line {row.line},")
        wanted = request.languages or row.languages
        sides = find_languages(wanted, row.languages)
        entry = _Entry(len(self._entries), place, wanted if sides else row.languages, sides, name)
        self._entries.append(entry)
        return entry

    def _add_row(self, row: Row, entry: _Entry) -> None:
        position = entry.position if row.position is None or not entry.name else row.position
        if position < entry.position:
            self._in_order = False
        entry.position = position + 1
        sides = entry.sides
        if row.fault or not sides:
            self._notes.counts[f"dropped: {row.fault or 'another language pair'}"] += 1
            return
        texts = row.source, row.target
        source = self._clean(texts[sides[0]], entry.place, row)
        target = self._clean(texts[sides[1]], entry.place, row) if len(sides) == 2 else None
        if not source or target == "":
            self._notes.counts[f"dropped: {EMPTY_SIDE}"] += 1
            return
        others = tags = "[]"
        if row.other_references and sides == (0, 1):
            cleaned = (self._clean(text, entry.place, row) for text in row.other_references)
            others = json.dumps([*filter(None, cleaned)])
        if row.tags:
            tags = json.dumps(row.tags)
        entry.kept += 1
        numbers = entry.index, row.line, position
        self._batch.append((*numbers, source, target, row.original_language, others, tags))

    def _clean(self, text: str, place: str, row: Row) -> str:
        if limits.exceeds(text):
            raise limits.too_long(f"{place}, line {row.line},")
        text = text.strip()
        if "\n" in text:
            self._notes.counts["repaired: line break inside a segment"] += 1
            text = _LINE_BREAK.sub(" ", text)
        if "\ufeff" in text:
            self._notes.counts["repaired: byte-order mark inside the file"] += 1
            text = text.replace("\ufeff", "").strip()
        composed = normalize("NFC", text)
        if composed != text:
            self._notes.counts["repaired: characters composed (NFC)"] += 1
        return composed

    def _flush(self) -> None:
        if self._batch:
            frame = pl.DataFrame([*zip(*self._batch, strict=True)], _BATCH_SCHEMA, orient="col")
            lists = pl.col(_LISTS).str.json_decode(pl.List(pl.String))
            self._frames.append(frame.with_columns(lists))
            self._batch = []

    def _name_documents(self, entries: list[_Entry], title: str) -> None:
        """Number the documents that blank lines mark, and rename ids that an earlier file used."""
        if not any(entry.name for entry in entries):
            divided = len(entries) > len({entry.languages for entry in entries})
            for number, entry in enumerate(entries, 1):
                entry.name = f"{title}#{number}" if divided else title or None
        for entry in entries:
            if entry.name:
                name, copies = entry.name, 1
                while (entry.languages, entry.name) in self._names:
                    copies += 1
                    entry.name = f"{name}~{copies}"
                self._names.add((entry.languages, entry.name))

    def _refuse_repeats(self, positions: pl.DataFrame) -> None:
        for index, position in positions.filter(positions.is_duplicated()).head(1).iter_rows():
            entry = self._entries[index]
            raise InputError(
                f"{entry.place}: document {entry.name!r} has two rows at position {position}. "
                "Correct the position column, or remove it."
            )


def _refuse(
    place: str, request: Request, entries: list[_Entry], counts: dict[str, int]
) -> NoReturn:
    """Raise an error that says why none of a file's rows could be used."""
    one_side = all(len(entry.languages) == 1 for entry in entries) and not request.monolingual
    if entries and not one_side and all(entry.sides is None for entry in entries):
        request.choose(place, entries[0].languages)
    untranslated = counts.keys() & {f"dropped: {EMPTY_SIDE}", "dropped: no reference"}
    if untranslated or (entries and one_side):
        raise InputError(
            f"{place} holds one side only: it has no references, or no row has both texts. "
            "A corpus needs both sides, but `docxfer translate` takes a source alone."
        )
    raise InputError(f"{place} holds no text to use ({describe(counts) or 'it has no rows'}).")
