"""The JSON Lines of WMT25 and later, in which a record holds a whole document.

A test set has `doc_id`, `src_lang`, `tgt_lang`, `src_text` and, once they are published, `refs`.
A system's output has `doc_id` and `hypothesis`.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from docxfer.corpus.formats.rows import Segment
from docxfer.support.errors import InputError
from docxfer.support.io import limits
from docxfer.support.io.streams import File
from docxfer.support.io.text import read_objects
from docxfer.support.languages import base_language, canonical, script_of

_NAMES = ("doc_id", "dataset_id", "tgt_lang")


@dataclass(frozen=True)
class Document:
    names: Mapping[str, Any]  # the fields that a submission repeats
    pair: tuple[str, str]  # An unstated language is "".
    source: Segment
    references: Mapping[str, str]  # by translator

    def is_in(self, side: int, language: str) -> bool:
        """Whether a side is in the language, and in its script if the code says or implies one."""
        if not (code := self.pair[side]):
            return True
        same_script = "-" not in canonical(language) or script_of(code) == script_of(language)
        return base_language(code) == base_language(language) and same_script


def read_documents(file: File) -> list[Document]:
    documents, counts = [], Counter[str]()
    for line, record in read_objects(file):
        place, translations = f"{file}, line {line},", record.get("refs") or {}
        if record.get("doc_id") is None or not isinstance(translations, dict):
            raise InputError(f"{place} needs a `doc_id`, and any `refs` in an object.")
        references = {
            name: _text(place, entry if isinstance(entry, dict) else {"ref": entry}, "ref")
            for name, entry in translations.items()
        }
        codes = [str(record.get(field) or "") for field in ("src_lang", "tgt_lang")]
        source, target = (code and canonical(code) for code in codes)
        names = {field: record[field] for field in _NAMES if field in record}
        text = _segment(line, record, _text(place, record, "src_text"), counts)
        documents.append(Document(names, (source, target), text, references))
    return documents


def read_hypotheses(file: File) -> list[Segment]:
    """A system's output. Records that share a `doc_id` are that document's segments, in order."""
    counts = Counter[str]()
    return [
        _segment(line, record, _text(f"{file}, line {line},", record, "hypothesis"), counts)
        for line, record in read_objects(file)
    ]


def in_one_script(documents: list[Document], language: str) -> list[Document]:
    """Where the targets have two scripts, as Serbian has, keep the one that `language` implies."""
    return [x for x in documents if script_of(x.pair[1]) == script_of(language)] or documents


def pairs_of(documents: list[Document]) -> str:
    return ", ".join(dict.fromkeys(" to ".join(document.pair) for document in documents))


def _segment(line: int, record: Mapping[str, Any], text: str, counts: Counter[str]) -> Segment:
    if record.get("doc_id") is None:
        return Segment(line, None, text)
    document = str(record["doc_id"])
    counts[document] += 1
    return Segment(line, document, text, str(counts[document]))


def _text(place: str, record: Mapping[str, Any], field: str) -> str:
    text = record.get(field)
    if not isinstance(text, str):
        raise InputError(f"{place} is JSON with no text in `{field}`. Give every record one.")
    if limits.exceeds(text):
        raise limits.too_long(place)
    return text
