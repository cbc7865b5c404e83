"""`read_corpus`: any supported files, folders or archives as one corpus table."""

import codecs
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Annotated, Any, Literal

import polars as pl
from pydantic import AfterValidator, BeforeValidator, Field

from docxfer.corpus import checks
from docxfer.corpus.building import TableBuilder, describe
from docxfer.corpus.formats.detection import PAIR_FORMATS, SIDE_FORMATS, detect
from docxfer.corpus.formats.plain import read_ids
from docxfer.corpus.formats.rows import Notes, Request, Row, Side, Unit
from docxfer.corpus.names import find_languages, pair_in_name, stem
from docxfer.corpus.pairing import Group, group_sides, pair_rows
from docxfer.corpus.streams import File, PathLike, find_files, one_file
from docxfer.errors import DocxferWarning, InputError
from docxfer.validation import Languages, Settings

_IDS = (".ids", "document_ids")  # how the name of a file of document ids ends


def _listed(value: Any) -> list[Any]:
    values = value if isinstance(value, list | tuple) else [value]
    return [os.fspath(each) if isinstance(each, os.PathLike) else each for each in values]


def _known_encoding(name: str) -> str:
    try:
        b"x".decode(name, "ignore")
    except LookupError:
        raise ValueError(f"{name!r} is not the name of a text encoding.") from None
    return codecs.lookup(name).name


Paths = Annotated[tuple[str, ...], BeforeValidator(_listed), Field(min_length=1)]


class Selection(Settings):
    """The arguments of `read_corpus`, which are also what a manifest gives for a set of files."""

    paths: Paths
    languages: Annotated[Languages, Field(min_length=1, max_length=2)] | None = None
    document_ids: str | tuple[str | None, ...] | None = None
    format: Literal[
        "auto", "tsv", "europarl", "csv", "xlsx", "jsonl", "parquet", "tmx", "wmt-xml",
        "text", "sgml", "iwslt",
    ] = "auto"  # fmt: skip
    unit: Unit = "chapter"
    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = None


def read_corpus(
    *paths: PathLike,
    languages: Sequence[str] | None = None,
    document_ids: PathLike | Iterable[str | None] | None = None,
    format: str = "auto",
    unit: str = "chapter",
    encoding: str | None = None,
) -> pl.DataFrame:
    """Read files, folders or archives into the corpus table, and warn of all that was dropped.

    `languages` are the source and target, or one code for monolingual text. They may be left out
    where the files or their names say them. `document_ids` is a file with one id a line, or the
    ids themselves. `unit` is Europarl's document: `day`, `chapter` or `speaker`. `encoding` is
    needed only for text that is not Unicode.
    """
    if isinstance(document_ids, Iterable) and not isinstance(document_ids, str):
        document_ids = [None if each is None else str(each) for each in document_ids]
    selection = Selection.parse(
        {"paths": paths, "languages": languages, "document_ids": document_ids}
        | {"format": format, "unit": unit, "encoding": encoding}
    )
    notes = Notes()
    table = read_selections([selection], notes)
    counts = [f"{', '.join(selection.paths)}: {describe(notes.counts)}."] if notes.counts else []
    for message in counts + notes.warnings:
        warnings.warn(message, DocxferWarning, stacklevel=2)
    return table


def read_selections(
    selections: Sequence[Selection],
    notes: Notes,
    languages: tuple[str, ...] = (),
    *,
    turned: bool = False,
) -> pl.DataFrame:
    """Several selections as one table, with their document ids kept apart.

    `languages` is the order assumed of files that do not say. It is also the table's, unless
    `turned`.
    """
    builder, wanted = TableBuilder(notes), languages[::-1] if turned else languages
    for selection in selections:
        stated = selection.languages or ()
        request = Request(stated or languages, not stated, selection.unit, notes)
        for place, rows, title in _parts(selection, request):
            builder.add(place, rows, replace(request, languages=wanted or stated), title)
    table = builder.table()
    notes.warnings += checks.single_sentence_documents(table, selections[0].paths[0])
    return table


def _parts(selection: Selection, request: Request) -> list[tuple[str, Iterable[Row], str]]:
    """Each file's, or group of files', name, rows and title."""
    files = find_files(*selection.paths, encoding=selection.encoding)
    id_files = [file for file in files if stem(file.name).lower().endswith(_IDS)]
    parts, sides = _open([file for file in files if file not in id_files], selection, request)
    groups = group_sides(sides, request) if sides else []
    for group in groups:
        beside = _ids_beside(group, id_files, alone=len(groups) == 1)
        rows = pair_rows(group, with_ids=bool(beside or selection.document_ids))
        if beside and selection.document_ids is None:
            rows = _with_ids(str(group), rows, beside.name, read_ids(beside))
        one_of_many = len(groups) > 1 and group.sides[0].file.found
        parts.append((str(group), rows, group.title if one_of_many else ""))
    if not parts:
        wanted = "-".join(request.languages) or "corpus"
        raise InputError(f"{', '.join(selection.paths)} holds no {wanted} files.")
    if (ids := selection.document_ids) is None:
        return parts
    if len(parts) > 1:
        raise InputError(f"document_ids fit one file or pair of files, not {len(parts)} of them.")
    place, given = parts[0][0], read_ids(one_file(ids)) if isinstance(ids, str) else ids
    name = ids if isinstance(ids, str) else "document_ids"
    return [(place, _with_ids(place, parts[0][1], name, given), "")]


def _open(
    files: list[File], selection: Selection, request: Request
) -> tuple[list[tuple[str, Iterable[Row], str]], list[Side]]:
    parts: list[tuple[str, Iterable[Row], str]] = []
    sides: list[Side] = []
    files = [file for file in files if not _of_another_pair(file, request)]
    formats = [
        detect(x, request) if selection.format == "auto" else selection.format for x in files
    ]
    if sorted(formats) == ["text", "tsv"] and not any(".tsv" in x.basename.lower() for x in files):
        formats = ["text", "text"]  # one side happens to hold tabs
    for file, format in zip(files, formats, strict=True):
        if format in PAIR_FORMATS:
            parts.append((file.name, PAIR_FORMATS[format](file, request), ""))
        elif format in SIDE_FORMATS:
            sides += SIDE_FORMATS[format](file)
        elif not file.found:
            raise InputError(f"{file} is markup, but not TMX, WMT XML, or a srcset or refset.")
    return parts, sides


def _of_another_pair(file: File, request: Request) -> bool:
    pair = pair_in_name(file.name, request.languages)
    return bool(file.found and pair and find_languages(request.languages, pair) is None)


def _ids_beside(group: Group, id_files: list[File], *, alone: bool) -> File | None:
    matching = [file for file in id_files if stem(file.name) == f"{group.title}.ids"]
    candidates = matching or (id_files if alone else [])
    return candidates[0] if len(candidates) == 1 else None


def _with_ids(
    place: str, rows: Iterable[Row], name: str, ids: Iterable[str | None]
) -> Iterator[Row]:
    row_count = id_count = 0
    for number, (row, document) in enumerate(zip_longest(rows, (x or "" for x in ids)), 1):
        if row is not None and document is not None:
            row_count = id_count = number
            yield row._replace(document=document, position=None)
        elif row is not None and (row.source + row.target).strip():
            row_count = number
        elif document and document.strip():
            id_count = number
    if row_count != id_count:
        raise InputError(
            f"{place}: there are {row_count} segments, but {name} has {id_count} ids. "
            "Give one id for each segment."
        )
