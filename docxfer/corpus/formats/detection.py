"""Telling a file's format by its content. Its name only settles what the content leaves open."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from docxfer.corpus.formats import columns, delimited, plain, sgml, tmx, wmt_xml
from docxfer.corpus.formats.rows import Monotext, Request, Row
from docxfer.corpus.names import language_in_name
from docxfer.io import limits, sheets
from docxfer.io.markup import as_declared
from docxfer.io.streams import File
from docxfer.io.text import is_json, read_head, refuse_empty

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

_ROOT = re.compile(
    r"\s*+(?:<\?.*?\?>\s*+|<!--.*?-->\s*+|<!DOCTYPE[^>]*>\s*+)*+<([\w:-]+)", re.S | re.I
)
_ROOTS = {"tmx": "tmx", "dataset": "wmt-xml"} | dict.fromkeys(
    ("mteval", "srcset", "refset", "tstset"), "sgml"
)


def detect(file: File, request: Request) -> str:
    """A key of `PAIR_FORMATS` or `SIDE_FORMATS`, or `other` for markup that is no corpus."""
    if sheets.is_workbook(file):
        return "xlsx"
    if re.match(rb"PAR1[^\t -~]", file.start()):
        return "parquet"
    file = as_declared(file)
    refuse_empty(file)
    head = read_head(file)
    return _markup(file, head) or _lines(file, request, head)


def _markup(file: File, head: list[str]) -> str | None:
    text = "\n".join(head).lstrip()
    if is_json(file):
        return "jsonl"
    declared = text[:9].lower().startswith(("<?xml", "<!doctype"))
    if declared and "<!ENTITY" in text:
        raise limits.declares_entity(file.name)
    root = match[1].lower() if (match := _ROOT.match(text)) else ""
    if root in _ROOTS:
        return _ROOTS[root]
    if root == "doc" and re.search(r"<seg[\s>]", text, re.I):
        return "sgml"
    if plain.IWSLT_METADATA.match(text) and (
        ".tags" in file.basename or re.search("<(talkid|url)>", text)
    ):
        return "iwslt"
    return "other" if declared or root == "html" else None


def _lines(file: File, request: Request, head: list[str]) -> str:
    extensions = file.basename.lower().split(".")[1:]
    named_europarl = file.basename.lower().startswith("europarl-v") and head[0].count("\t") > 2
    if (named_europarl or delimited.day_column(head)) and not request.columns:
        return "europarl"
    table = {"tsv", "csv"} & {*extensions} or request.columns or request.header is not None
    if language_in_name(file.name, request.languages) and not table:
        return "text"
    filled = [line for line in head if line.strip(" ")]
    tabs = 2 * sum("\t" in line for line in filled) >= len(filled)
    is_header = partial(columns.is_header, file, request)
    header = next((line for line in head[:20] if sheets.find_delimiter([line], is_header)), "")
    if "csv" in extensions and (header or not tabs):
        return "csv"
    # Quotation marks in a header are CSV's. A lone word such as `Text` is no sign of a table.
    if header.startswith('"') or (re.search("[,;|]", header) and not tabs):
        return "csv"
    return "tsv" if tabs or table else "text"
