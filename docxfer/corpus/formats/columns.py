"""Named columns, whether in TSV, CSV, XLSX, JSON Lines or Parquet."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from docxfer.corpus.formats.rows import Request, Row
from docxfer.corpus.names import as_language, find_language, find_languages, pair_in_name
from docxfer.corpus.sheets import cell_text, column_name
from docxfer.corpus.streams import File
from docxfer.errors import InputError
from docxfer.languages import canonical

WANTED = "`source` and `target`, or the two languages' codes"

_BESIDE_LANGUAGE = re.compile(r"^(text|sentence|source|target)_|_(text|sentence)$")
_SPELLINGS = {
    "source": "source src source_text source_sentence source_segment original text",
    "target": "target tgt trg target_text target_sentence target_segment reference ref translation",
    "document": "document doc document_id doc_id docid talk_id talkid chapter chapter_id",
    "position": "position",
    "source_language": "source_language source_lang src_lang",
    "target_language": "target_language target_lang tgt_lang trg_lang",
    "other_references": "other_references",
    "original_language": "original_language origlang",
}


@dataclass(frozen=True)
class _Columns:
    by_field: Mapping[str, str]
    languages: tuple[str, ...]  # empty where other columns give them, row by row


def is_header(file: File, request: Request, names: Sequence[str]) -> bool:
    """Whether `names`, each a `column_name`, say where the text is."""
    fields = _fields(names)
    if "source" in fields and ("target" in fields or request.monolingual):
        return True
    # "Es" beside "It" is a sentence pair, unless Spanish and Italian are what is expected.
    expected = request.languages or pair_in_name(file.name) or ()
    found = [*_language_columns(names, request)]
    enough = 1 if request.monolingual else 2
    if expected and "document" not in fields:
        return len(found) >= enough and any(find_language(x, found) is not None for x in expected)
    return len(found) >= enough


def read_records(
    file: File, request: Request, records: Iterable[tuple[int, Mapping[str, Any]]]
) -> Iterator[Row]:
    """Rows from numbered records. Hugging Face's `translation` counts as one column a language."""
    known: dict[tuple[str, ...], _Columns] = {}
    for line, record in records:
        if isinstance(record.get("translation"), Mapping):
            record = {**record, **record["translation"]}
            del record["translation"]
        names = tuple(record)
        if names not in known:
            known[names] = _columns(file, request, names, f"{file}, line {line},")
        try:
            yield _row(line, known[names], record)
        except ValueError as error:
            raise InputError(f"{file}, line {line}: {error}") from None


def _fields(names: Sequence[str]) -> dict[str, str]:
    plain = {column_name(name): name for name in names}
    return {
        field: plain[spelling]
        for field, spellings in _SPELLINGS.items()
        for spelling in reversed(spellings.split())  # the first spelling wins
        if spelling in plain
    }


def _language_columns(names: Sequence[str], request: Request) -> dict[str, str]:
    bare = {name: _BESIDE_LANGUAGE.sub("", column_name(name)) for name in names if len(name) < 24}
    found = {code: name for name in bare if (code := as_language(bare[name], request.languages))}
    if "id" not in request.languages and (request.languages or len(found) > 2):
        found.pop("id", None)  # a row number, not Indonesian
    return found


def _columns(file: File, request: Request, names: Sequence[str], place: str) -> _Columns:
    fields = _fields(names)
    if "source_language" in fields and "source" in fields:
        return _Columns(fields, ())
    if "source" in fields and "target" in fields:
        return _Columns(fields, request.unlabelled(file))
    found = _language_columns(names, request)
    if "source" in fields and request.monolingual:
        return _Columns(fields, request.languages)
    if not found:
        raise InputError(f"{place} has the fields {', '.join(names)}, but needs {WANTED}.")
    named = None if request.languages else find_languages(pair_in_name(file.name) or (), [*found])
    codes = tuple([*found][index] for index in named or request.choose(place, [*found]))
    sides = dict(zip(("source", "target"), map(found.__getitem__, codes), strict=False))
    return _Columns(fields | sides, codes)


def _row(line: int, columns: _Columns, record: Mapping[str, Any]) -> Row:
    values = {field: record[name] for field, name in columns.by_field.items()}
    others = values.pop("other_references", None) or []
    texts = {field: _text(field, value) for field, value in values.items()}
    codes = texts.get("source_language"), texts.get("target_language")
    languages = columns.languages or tuple(canonical(code) for code in codes if code)
    if not languages:
        raise ValueError("its source_language is empty.")
    position = texts.get("position", "").strip().removesuffix(".0")
    if position and not (position.isdecimal() and len(position) < 16):
        raise ValueError(f"position should be a whole number from 0 up, not {position!r}.")
    return Row(
        line,
        languages,
        texts.get("document"),
        texts["source"],
        texts.get("target", ""),
        [_text("other_references", x) for x in (others if isinstance(others, list) else [others])],
        texts.get("original_language") or None,
        int(position) if position else None,
    )


def _text(field: str, value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list | dict | bytes):
        raise ValueError(
            f"{field} should be text, not a {type(value).__name__}. Give one pair a row."
        )
    return cell_text(value)
