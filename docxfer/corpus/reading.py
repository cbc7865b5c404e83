"""`read_corpus`, which reads any supported files, folders or archives into one corpus table."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby, zip_longest
from typing import Annotated, Any

import polars as pl
from pydantic import AfterValidator, BeforeValidator, Field

from docxfer.corpus import checks
from docxfer.corpus.formats.columns import SPELLINGS
from docxfer.corpus.formats.detection import PAIR_FORMATS, SIDE_FORMATS, Format, guess_format
from docxfer.corpus.formats.plain import read_ids
from docxfer.corpus.formats.rows import Monotext, Notes, Request, Row, Segment, Unit
from docxfer.corpus.names import find_language, find_languages, is_among, pairs_in_name, stem
from docxfer.corpus.pairing import Bitext, find_bitexts, pair_rows
from docxfer.corpus.rows_to_table import Part, TableBuilder
from docxfer.support.errors import InputError, ParameterError, one_of, warn
from docxfer.support.io.markup import as_declared
from docxfer.support.io.streams import File, PathLike, find_files, one_file
from docxfer.support.io.text import Encoding, read_blocks, refuse_empty
from docxfer.support.validation import Languages, Settings

_IDS = (".ids", "document_ids")  # how the name of a file of document ids ends
_ENCODING_OPTION = "the `encoding` of read_corpus or a manifest, such as cp1252"
_NO_CORPUS = re.compile("<html|<cesAlign", re.I)  # a web page, or the links that OPUS adds
_CODES_OR_WORDS = {"id", "mt", "my", "no", "to"}  # language codes that are also ordinary words


def _listed(value: Any) -> list[Any]:
    values = value if isinstance(value, list | tuple) else [value]
    return [os.fspath(each) if isinstance(each, os.PathLike) else each for each in values]


def _listed_ids(ids: Any) -> Any:
    """A file of document ids as it is, and the ids themselves as text."""
    is_list = isinstance(ids, Iterable) and not isinstance(ids, str)
    return [None if each is None else str(each) for each in ids] if is_list else ids


def _checked_columns(columns: dict[str, str | None]) -> dict[str, str | None]:
    try:
        columns = {one_of("a field", field, SPELLINGS): name for field, name in columns.items()}
    except ParameterError as error:
        raise ValueError(str(error)) from None  # so that pydantic adds the place in the manifest
    if "0" in columns.values():
        raise ValueError("they are counted from 1.")
    # A manifest's YAML is read as text, so its null arrives as a word.
    columns = {k: None if v in ("", "~", "null", "None") else v for k, v in columns.items()}
    if len({*filter(None, columns.values())}) < len([*filter(None, columns.values())]):
        raise ValueError("one column cannot hold two fields.")
    return columns


Paths = Annotated[tuple[str, ...], BeforeValidator(_listed), Field(min_length=1)]
_Ids = Annotated[str | tuple[str | None, ...] | None, BeforeValidator(_listed_ids)]


class Selection(Settings):
    """The arguments of `read_corpus`, which are also what a manifest gives for a set of files."""

    paths: Paths
    languages: Annotated[Languages, Field(min_length=1, max_length=2)] | None = None
    document_ids: _Ids = None
    format: Format = "auto"
    unit: Unit = "chapter"
    encoding: Encoding | None = None
    header: bool | None = None
    columns: Annotated[dict[str, str | None], AfterValidator(_checked_columns)] | None = None

    def __hash__(self) -> int:
        return hash(self.model_dump_json())


def read_corpus(
    *paths: PathLike,
    languages: Sequence[str] | None = None,
    document_ids: PathLike | Iterable[str | None] | None = None,
    format: str = "auto",
    unit: str = "chapter",
    encoding: str | None = None,
    header: bool | None = None,
    columns: Mapping[str, str | int | None] | None = None,
) -> pl.DataFrame:
    """Read files, folders or archives into the corpus table, and warn of all that was dropped.

    `languages` are the source and target, or one code for monolingual text. They may be left out
    where the files or their names say them. `document_ids` is a file with one id a line, or the
    ids themselves. `unit` is what counts as a document: each `file`, each `sentence`, or
    Europarl's `day`, `chapter` or `speaker`. `encoding` is needed only for text that is not
    Unicode. `header` says whether a table has one, and `columns` where its fields are, by name or
    by number from 1: `{"source": "German", "target": 3, "document": None}`.
    """
    selection = Selection.parse(
        {"paths": paths, "languages": languages, "document_ids": document_ids, "format": format}
        | {"unit": unit, "encoding": encoding, "header": header, "columns": columns}
    )
    notes = Notes()
    table = read_selections([selection], notes)
    for message in notes.messages(selection.paths):
        warn(message)
    return table.drop("tags", strict=False)


def read_selections(
    selections: Sequence[Selection],
    notes: Notes,
    languages: tuple[str, ...] = (),
    *,
    swapped: bool = False,
) -> pl.DataFrame:
    """Read several selections into one table, in which their document ids stay distinct.

    Files that do not state their languages are assumed to have `languages`, in that order. The
    table has the same order, or the reverse if `swapped`.
    """
    builder, wanted = TableBuilder(notes), languages[::-1] if swapped else languages
    for selection in selections:
        stated, unit = selection.languages or (), selection.unit
        columns = selection.columns or {}
        request = Request(stated or languages, not stated, unit, selection.header, columns, notes)
        for part in _parts(selection, request):
            builder.add(_in_units(part, unit), replace(request, languages=wanted or stated))
    table = builder.table()
    notes.warnings += checks.single_sentence_documents(table, selections[0].paths[0])
    return table


def read_sources(file: File, format: str, languages: tuple[str, str]) -> list[Segment]:
    """The text in `languages[0]` of every row of a file in one of `PAIR_FORMATS`, in order.

    It needs no references, and drops nothing: a row that lacks that language has an empty text, and
    so has a chat's turn that was written in another.
    """
    # Only a table without a header needs the second language, to tell its columns apart.
    wanted = languages if format in ("tsv", "europarl") else languages[:1]
    rows = rows_as_written(file, format, Request(wanted, assumed=True, as_written=True))
    segments = []
    for row in rows:
        side = find_language(languages[0], row.languages)
        texts = row.source, "" if row.is_turn else row.target
        segments.append(
            Segment(row.line, row.document, "" if side is None else texts[side].strip())
        )
    if not any(segment.text for segment in segments):
        held = dict.fromkeys(code for row in rows for code in row.languages)
        others = ", ".join(code for code in held if not is_among(code, languages[:1]))
        detail = f", only {others}" if others else ""
        raise InputError(f"{file} holds no {languages[0]} text{detail}.")
    return segments


def rows_as_written(file: File, format: str, request: Request) -> list[Row]:
    """Every row of a file in one of `PAIR_FORMATS`. Without ids, empty rows end documents."""
    rows = groupby(PAIR_FORMATS[format](file, request), lambda row: row.is_boundary)
    runs = [[*run] for is_boundary, run in rows if not is_boundary]
    numbered = len(runs) > 1 and not any(row.document for run in runs for row in run)
    return [
        row._replace(document=f"#{number}" if numbered else (row.document or "").strip() or None)
        for number, run in enumerate(runs, 1)
        for row in run
    ]


def _parts(selection: Selection, request: Request) -> list[Part]:
    skipped: list[str] = []
    files = [
        replace(file, encoding=selection.encoding, encoding_option=_ENCODING_OPTION)
        for file in find_files(*selection.paths, skipped=skipped)
    ]
    for name in skipped:
        request.notes.readings.append(message := f"{name}: skipped, as a note or a program.")
        if pairs_in_name(name):
            request.notes.warnings.append(f"{message} Name the file itself to have it read.")
    id_files = [file for file in files if stem(file.name).lower().endswith(_IDS)]
    texts = _without_other_pairs([file for file in files if file not in id_files], request)
    parts, sides = _open(texts, selection, request)
    bitexts = find_bitexts(sides, request) if sides else []
    for bitext in bitexts:
        candidates = id_files if selection.document_ids is None else []
        id_file = _find_id_file(bitext, candidates, only_bitext=len(bitexts) == 1)
        rows = pair_rows(bitext, has_id_file=bool(id_file or selection.document_ids))
        if id_file:
            request.explain(bitext.files[-1], f"ids from {id_file.basename}")
            rows = _with_ids(str(bitext), rows, id_file.name, read_ids(id_file))
        one_of_many = len(bitexts) > 1 and bitext.sides[0].file.found
        parts.append(Part(bitext.files, rows, bitext.title if one_of_many else ""))
    if not parts:
        wanted = "-".join(request.languages) or "corpus"
        raise InputError(f"{', '.join(selection.paths)} holds no {wanted} files.")
    if (ids := selection.document_ids) is None:
        return parts
    if len(parts) > 1:
        raise InputError(f"document_ids fit one file or pair of files, not {len(parts)} of them.")
    part, documents = parts[0], read_ids(one_file(ids)) if isinstance(ids, str) else ids
    name = ids if isinstance(ids, str) else "document_ids"
    request.explain(part.files[-1], "ids as given")
    return [Part(part.files, _with_ids(part.place, part.rows, name, documents))]


def _without_other_pairs(files: list[File], request: Request) -> list[File]:
    """Leave out the files of a folder that are named for another language pair."""
    named = {file.name: pairs_in_name(file.name, request.languages) for file in files}
    fitting = {name for name, x in named.items() if x and find_languages(request.languages, x[0])}
    kept = []
    for file in files:
        pairs = " or ".join(map("-".join, named[file.name]))
        if not request.languages or not pairs or file.name in fitting:
            kept.append(file)
        elif file.found:
            message = f"{file.basename}: skipped, since its name says {pairs}."
            request.notes.readings.append(message)
            if _CODES_OR_WORDS & {code for pair in named[file.name] for code in pair}:
                request.notes.warnings.append(f"{message} Name the file itself to have it read.")
        else:
            if fitting:  # other files are named for the pair, so this name is taken seriously
                request.choose(file, named[file.name][0])
            kept.append(file)
    return kept


def _open(
    files: list[File], selection: Selection, request: Request
) -> tuple[list[Part], list[Monotext]]:
    parts: list[Part] = []
    sides: list[Monotext] = []
    guessed = selection.format == "auto"
    formats = [guess_format(file, request) if guessed else selection.format for file in files]
    for file, format in zip(files, formats, strict=True):
        if guessed and format == "text":
            refuse_empty(file)
    if sorted(formats) == ["text", "tsv"] and not any(".tsv" in x.basename.lower() for x in files):
        formats = ["text", "text"]  # one side happens to hold tabs
    for file, format in zip(files, formats, strict=True):
        request.explain(file, "json" if format == "jsonl" else format)
        if format in PAIR_FORMATS:
            parts.append(Part([file], PAIR_FORMATS[format](file, request)))
        elif format in SIDE_FORMATS:
            sides += SIDE_FORMATS[format](file)
        elif file.found:
            request.notes.readings.append(f"{file.basename}: skipped, as markup of another kind.")
            if not _NO_CORPUS.search(next(read_blocks(as_declared(file)))):
                request.notes.warnings.append(f"{file} is skipped, since its markup is unknown.")
        else:
            raise InputError(f"{file} is markup, but not TMX, WMT XML, or a srcset or refset.")
    return parts, sides


def _in_units(part: Part, unit: Unit) -> Part:
    """Replace the documents that a file marks, if `unit` is `file` or `sentence`."""
    if unit not in ("file", "sentence"):
        return part
    name = (part.title or stem(part.files[0].name)) if unit == "file" else None
    filled = (row for row in part.rows if not row.is_boundary)
    return Part(part.files, (row._replace(document=name, position=None) for row in filled))


def _find_id_file(bitext: Bitext, id_files: list[File], *, only_bitext: bool) -> File | None:
    matching = [file for file in id_files if stem(file.name) == f"{bitext.title}.ids"]
    candidates = matching or (id_files if only_bitext else [])
    if len(candidates) > 1:
        raise InputError(
            f"The ids of {bitext} could be in {candidates[0]} or {candidates[1]}. "
            "Give one as `document_ids`."
        )
    return candidates[0] if candidates else None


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
