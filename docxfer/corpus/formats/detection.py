"""Guessing a file's format from its content. The name decides only what the content leaves open."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal

from docxfer.corpus.formats import columns, delimited, plain, sgml, tmx, wmt_xml
from docxfer.corpus.formats.rows import Monotext, Request, Row
from docxfer.corpus.names import extension, language_in_name
from docxfer.support.io import limits, sheets
from docxfer.support.io.markup import as_declared
from docxfer.support.io.streams import File
from docxfer.support.io.text import JSON_START, is_empty, is_json, read_head

Format = Literal[
    "auto", "tsv", "europarl", "csv", "xlsx", "jsonl", "json", "parquet", "tmx", "wmt-xml",
    "text", "sgml", "iwslt",
]  # fmt: skip
PAIR_FORMATS: dict[str, Callable[[File, Request], Iterator[Row]]] = {
    "tsv": delimited.read_tsv,
    "europarl": delimited.read_europarl,
    "csv": delimited.read_spreadsheet,
    "xlsx": delimited.read_spreadsheet,
    "jsonl": columns.read_json,
    "json": columns.read_json,
    "parquet": columns.read_parquet,
    "tmx": tmx.read,
    "wmt-xml": wmt_xml.read,
}
SIDE_FORMATS: dict[str, Callable[[File], list[Monotext]]] = {
    "text": plain.read,
    "sgml": sgml.read,
    "iwslt": plain.read_iwslt,
}

SUBTITLE_FORMATS = ("srt", "vtt")
_TIME = r"-?((?:\d+:){1,2}\d+[.,]\d+)"
SUBTITLE_TIMES = re.compile(rf"\s*{_TIME}\s*-->\s*{_TIME}")

_TEXT_TABLES = {"tsv", "csv", "json", "jsonl"}  # both extensions and names of formats
_JSON_STRINGS = re.compile(r'[\s\[]+"(?:[^"\\]|\\.)*+"\s*[,\]]')
_ROOT = re.compile(
    r"\s*+(?>(?:<\?.*?\?>\s*+|<!--.*?-->\s*+|<!DOCTYPE[^>]*>\s*+)*)<([\w:-]+)", re.S | re.I
)
_ROOTS = {"tmx": "tmx", "dataset": "wmt-xml"} | dict.fromkeys(
    ("mteval", "srcset", "refset", "tstset"), "sgml"
)


def guess_format(file: File, request: Request | None = None) -> str:
    """A key of `PAIR_FORMATS` or `SIDE_FORMATS`, or `other` for markup of an unknown kind.

    Give a `request` for a corpus file. Without one, the file is expected to hold sentences to
    translate or to score. It may then be `srt`, `vtt` or `wmt-json` too, and it counts as TSV or
    CSV only if its name has such an extension, because sentences can look like a table by chance.
    """
    if sheets.is_workbook(file):
        return "xlsx"
    if re.match(rb"PAR1[^\t -~]", file.start()):
        return "parquet"
    file = as_declared(file)
    if is_empty(file):
        return "text"
    head = read_head(file)
    if request:
        return _from_text(file, request, head, trust_name=True)
    last = extension(file.name)
    if last in ("xlsx", "parquet"):  # its reader names the fault
        return last
    if last == "vtt" or "".join(head).lstrip().startswith("WEBVTT"):
        return "vtt"
    if last == "srt" or any(map(SUBTITLE_TIMES.match, [line for line in head if line.strip()][:2])):
        return "srt"
    if _is_json(text := "\n".join(head).lstrip()):
        is_wmt = all(re.search(rf'"{field}"\s*:', text) for field in ("doc_id", "src_text"))
        return "wmt-json" if is_wmt else "jsonl"
    # The name `chat.csv.txt` allows a table, but only the content can show that it is one.
    found = _from_text(file, Request(), head, trust_name=last in _TEXT_TABLES)
    return "text" if found in _TEXT_TABLES and not _TEXT_TABLES & _extensions(file) else found


def _is_json(text: str) -> bool:
    """Whether `text` begins as JSON does, and its first line ends so. A sentence may quote JSON."""
    begins = JSON_START.match(text) or (text.startswith("[") and _JSON_STRINGS.match(text))
    return bool(begins) and text.partition("\n")[0].rstrip().endswith(tuple("{}[],"))


def _extensions(file: File) -> set[str]:
    return {*file.basename.lower().split(".")[1:]}


def _from_text(file: File, request: Request, head: list[str], *, trust_name: bool) -> str:
    text = "\n".join(head).lstrip()
    if JSON_START.match(text) or (trust_name and is_json(file)):
        return "jsonl"
    extensions = _extensions(file) if trust_name else set()
    return _kind_of_markup(file, text) or _kind_of_lines(file, request, head, extensions)


def _kind_of_markup(file: File, text: str) -> str | None:
    declared = text[:9].lower().startswith(("<?xml", "<!doctype"))
    if declared and "<!ENTITY" in text:
        raise limits.declares_entity(file.name)
    root = match[1].lower() if (match := _ROOT.match(text)) else ""
    if root in _ROOTS:
        return _ROOTS[root]
    if root == "doc" and re.search(r"<seg[\s>]", text, re.I):
        return "sgml"
    has_talks = ".tags" in file.basename or re.search("<(talkid|url)>", text)
    if has_talks and plain.IWSLT_METADATA.match(text):
        return "iwslt"
    return "other" if declared or root == "html" else None


def _kind_of_lines(file: File, request: Request, head: list[str], extensions: set[str]) -> str:
    named_europarl = file.basename.lower().startswith("europarl-v") and head[0].count("\t") > 2
    if (named_europarl or delimited.day_column(head)) and not request.columns:
        return "europarl"
    is_table = {"tsv", "csv"} & extensions or request.columns or request.header is not None
    if language_in_name(file.name, request.languages) and not is_table:
        return "text"
    filled = [line for line in head if line.strip(" ")]
    has_tabs = 2 * sum("\t" in line for line in filled) >= len(filled)
    is_header = partial(columns.is_header, file, request)
    header = next((line for line in head[:20] if sheets.find_delimiter([line], is_header)), "")
    if "csv" in extensions and (header or not has_tabs):
        return "csv"
    # Only CSV quotes its header. A header without a delimiter, such as `Text`, may be a sentence.
    if header.startswith('"') or (re.search("[,;|]", header) and not has_tabs):
        return "csv"
    return "tsv" if has_tabs or is_table else "text"
