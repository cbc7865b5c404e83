"""Finding which named column holds which field in any table, and reading JSON and Parquet."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO
from itertools import chain, islice
from pathlib import Path
from typing import Any

import polars as pl

from docxfer.corpus.formats import dialogues
from docxfer.corpus.formats.json_tables import json_table
from docxfer.corpus.formats.rows import EMPTY_SIDE, Request, Row
from docxfer.corpus.names import (
    as_language,
    find_language,
    find_languages,
    original_language,
    pair_in_name,
)
from docxfer.support.errors import InputError, suggest
from docxfer.support.io.sheets import cell_text, column_name, find_columns
from docxfer.support.io.streams import File
from docxfer.support.io.text import read_objects
from docxfer.support.languages import canonical

WANTED = "`source` and `target`, or the two languages' codes"
PARQUET_VERSION_KEY, PARQUET_VERSION = "docxfer_corpus_version", 1
SPELLINGS = {
    "source": "source src source_text source_sentence source_segment original original_text text",
    "target": "target tgt trg target_text target_sentence target_segment reference ref translation "
    "reference_translation human_translation",
    "document": "document doc document_id doc_id docid talk_id talkid conversation_id "
    "conversation dialogue_id dialog_id chat_id chapter chapter_id",
    "position": "position",
    "source_language": "source_language source_lang src_lang",
    "target_language": "target_language target_lang tgt_lang trg_lang",
    "other_references": "other_references",
    "original_language": "original_language origlang",
    "speaker": "speaker sender",
    "tags": "tags",
}

_SIDES = "source", "target"
_MACHINE = re.compile(r"(.+_)?(mt|hyp|hypothesis)|machine_translation|translated_text")
_BESIDE_LANGUAGE = re.compile(r"^(text|sentence|source|target)_|_(text|sentence)$")
_PARQUET_BATCH = 100_000

_Records = Iterable[tuple[int, Mapping[str, Any]]]


@dataclass(frozen=True)
class _Columns:
    by_field: Mapping[str, str]
    languages: tuple[str, ...]  # empty if each row states its own languages
    one_side: bool = False  # true if the file has one language and the caller wants two


def read_json(file: File, request: Request) -> Iterator[Row]:
    """Read JSON Lines or JSON. An object holds one pair, whole dialogues, or the whole table."""
    objects = read_objects(file)
    first = [*islice(objects, 2)]
    if len(first) == 1 and not dialogues.turns(file, request, whole := first[0][1]):
        texts = [name for name, value in whole.items() if isinstance(value, str)]
        if not is_header(file, request, texts) and (table := json_table(file, whole)):
            return read_records(file, request, enumerate(table, 1))
    records = (
        (line, record)
        for line, value in chain(first, objects)
        for record in dialogues.turns(file, request, value) or [value]
    )
    return read_records(file, request, records)


def read_parquet(file: File, request: Request) -> Iterator[Row]:
    return read_records(file, request, enumerate(_parquet_records(file), 1))


def names_fields(file: File, request: Request, names: Sequence[str]) -> bool:
    """Whether the normalised `names` are a header that cannot be mistaken for a sentence pair."""
    if explicit := {column_name(x) for x in request.columns.values() if x and not x.isdecimal()}:
        return explicit <= {*names}
    fields, languages = find_columns(names, SPELLINGS), _language_columns(names, request)
    if len(fields) > 1 and fields.keys() & {*_SIDES}:
        return True
    if "source" in fields and any(map(_MACHINE.fullmatch, names)):
        return True
    monolingual_text = "source" in fields and request.monolingual
    expected = {*languages} & {*(request.languages or pair_in_name(file.name) or ())}
    return monolingual_text or ("document" in fields and (len(languages) > 1 or bool(expected)))


def is_header(file: File, request: Request, names: Sequence[str]) -> bool:
    """Whether `names` identify the columns of text, either as fields or by their languages."""
    if names_fields(file, request, names):
        return True
    # "Es" beside "It" is a sentence pair, unless Spanish and Italian are what is expected.
    expected = request.languages or pair_in_name(file.name) or ()
    found = [*_language_columns(names, request)]
    fits = not expected or any(find_language(code, found) is not None for code in expected)
    return len(found) >= (1 if request.monolingual else 2) and fits


def read_records(file: File, request: Request, records: _Records) -> Iterator[Row]:
    """Turn numbered records into rows. Hugging Face's `translation` gives a column per language."""
    known: dict[tuple[str, ...], _Columns] = {}

    def read() -> Iterator[Row]:
        for line, record in records:
            if not record:  # an empty line, which ends a document
                yield Row(line, (), None, "", "")
                continue
            if isinstance(record.get("translation"), Mapping):
                record = {**record, **record["translation"]}
                del record["translation"]
            if (names := tuple(record)) not in known:
                known[names] = _columns(file, request, names, f"{file}, line {line},")
            try:
                yield _row(line, known[names], record)
            except ValueError as error:
                raise InputError(f"{file}, line {line}: {error}") from None

    rows = read()
    first = next((row for row in rows if row.languages), None)
    if first is None:
        return
    columns, rows = next(iter(known.values())), chain([first], rows)
    fields = columns.by_field.keys()
    if columns.languages or "document" not in fields or "original_language" in fields:
        yield from rows
    else:
        yield from dialogues.in_one_direction(file, request, [*rows], spoken="speaker" in fields)


def _language_columns(names: Sequence[str], request: Request) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name in names:
        bare = _BESIDE_LANGUAGE.sub("", column_name(name)) if len(name) < 24 else ""
        by_chance = bare not in request.languages and _MACHINE.fullmatch(bare)
        if bare and not by_chance and (code := as_language(bare, request.languages)):
            found.setdefault(code, []).append(name)
    if "id" not in request.languages and (request.languages or len(found) > 2):
        found.pop("id", None)  # a row number, not Indonesian
    return found


def _columns(file: File, request: Request, names: Sequence[str], place: str) -> _Columns:
    explicit = {
        field: _column_named(file, names, name) for field, name in request.columns.items() if name
    }
    free = [name for name in names if name not in explicit.values()]
    spellings = {field: x for field, x in SPELLINGS.items() if field not in request.columns}
    fields = find_columns(free, spellings) | explicit
    by_language = _language_columns(names, request)
    candidates = {
        side: [name for name in free if column_name(name) in spellings.get(side, "").split()]
        for side in _SIDES
    }
    language_of = {name: code for code, columns in by_language.items() for name in columns}
    if "source" in fields and "source_language" in fields:
        languages: tuple[str, ...] = ()
    elif explicit.keys() >= {*_SIDES} and all(explicit[side] in language_of for side in _SIDES):
        stated = request.languages if not request.assumed else ()
        languages = stated or tuple(language_of[explicit[side]] for side in _SIDES)
    elif "source" in fields and ("target" in fields or not by_language.keys() - {"id", "no"}):
        languages = request.languages_of(file)
        if "source" not in explicit and len(languages) == 2 and {*languages} <= by_language.keys():
            candidates["source"] += by_language[languages[0]]
    elif by_language:
        codes = [*by_language]
        named = None if request.languages else find_languages(pair_in_name(file.name) or (), codes)
        alone = (0,) if len(codes) == 1 and not request.monolingual else ()
        languages = tuple(codes[index] for index in named or alone or request.choose(place, codes))
        candidates = dict(zip(_SIDES, map(by_language.__getitem__, languages), strict=False))
        fields = {field: name for field, name in fields.items() if field not in _SIDES}
        fields |= {side: columns[0] for side, columns in candidates.items()}
    else:
        raise InputError(
            f"{place} has the fields {', '.join(names[:20])}, but needs {WANTED}. "
            "Rename them" + request.or_give('columns={"source": ..., "target": ...}')
        )
    for side, columns in candidates.items():
        if len(columns) > 1:
            option = (
                f'columns={{"source": {fields["source"]!r}, "target": {fields.get("target")!r}}}'
            )
            raise InputError(
                f"{file}: the {side} could be in the column {' or '.join(map(repr, columns))}. "
                f"Rename all but one{request.or_give(option)}"
            )
    chosen = [f"{field} {fields[field]!r}" for field in (*_SIDES, "document") if field in fields]
    if names != dialogues.FIELDS:  # those names are ours, not the file's
        request.explain(file, f"columns: {', '.join(chosen)}")
    return _Columns(fields, languages, len(languages) == 1 and not request.monolingual)


def _column_named(file: File, names: Sequence[str], name: str) -> str:
    """The column that the user chose by its name, or by its number counted from 1."""
    known = {str(number): each for number, each in enumerate(names, 1)}
    known |= {column_name(each): each for each in names}
    if column_name(name) not in known:
        raise InputError(f"{file} has no column {name!r}. {suggest(name, names)}")
    return known[column_name(name)]


def _row(line: int, columns: _Columns, record: Mapping[str, Any]) -> Row:
    values = {field: record[name] for field, name in columns.by_field.items()}
    tags = _tags(values.pop("speaker", None), values.pop("tags", None))
    others = values.pop("other_references", None) or []
    texts = {field: _text(field, value) for field, value in values.items()}
    codes = texts.get("source_language"), texts.get("target_language")
    languages = columns.languages or tuple(as_language(x) or canonical(x) for x in codes if x)
    if not columns.languages and not codes[0]:
        raise ValueError("its source_language is empty.")
    position = texts.get("position", "").strip().removesuffix(".0")
    if position and not (position.isdecimal() and len(position) < 16):
        raise ValueError(f"position should be a whole number from 0 up, not {position!r}.")
    source, target = texts["source"], texts.get("target", "")
    # Only a record of empty strings ends a document. One with an id or a null is an empty pair.
    lost = not (source + target).strip() and any(value != "" for value in record.values())
    return Row(
        line,
        languages,
        texts.get("document"),
        source,
        target,
        [_text("other_references", x) for x in (others if isinstance(others, list) else [others])],
        original_language(texts.get("original_language")),
        int(position) if position else None,
        EMPTY_SIDE if lost or columns.one_side else None,
        tags,
    )


def _tags(speaker: object, tags: object) -> list[str]:
    """`tags` is a list, or text such as `['formality', 'pronouns']` or `formality,pronouns`."""
    names = [name.strip("[]'\" ") for name in cell_text(tags).split(",")]
    pairs = [("speaker", cell_text(speaker).strip()), *(("tag", name) for name in names)]
    return [f"{kind}={value}" for kind, value in pairs if value]


def _text(field: str, value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list | dict | bytes):
        raise ValueError(
            f"{field} should be text, not a {type(value).__name__}. Give one pair a row."
        )
    return cell_text(value)


def _parquet_records(file: File) -> Iterator[dict[str, Any]]:
    bare = file.name.endswith(".parquet") and Path(file.name).is_file()
    source = Path(file.name) if bare else b"".join(file.blocks())
    try:
        with source.open("rb") if isinstance(source, Path) else BytesIO(source) as stream:
            version = pl.read_parquet_metadata(stream).get(PARQUET_VERSION_KEY, "1")
        if not version.isdecimal() or int(version) > PARQUET_VERSION:
            raise InputError(
                f"{file} has format version {version}, and this docxfer reads up to "
                f"{PARQUET_VERSION}. Upgrade docxfer."
            )
        scan = pl.scan_parquet(source, glob=False)
        for start in range(0, scan.select(pl.len()).collect().item(), _PARQUET_BATCH):
            yield from scan.slice(start, _PARQUET_BATCH).collect().iter_rows(named=True)
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"{file} is damaged, or is not Parquet: {error}") from None
