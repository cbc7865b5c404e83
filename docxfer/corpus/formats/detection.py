"""Telling a file's format by its content. Its name only settles what the content leaves open."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from docxfer.corpus import limits, sheets
from docxfer.corpus.formats import (
    columns,
    europarl,
    iwslt,
    json_lines,
    parquet,
    plain,
    sgml,
    spreadsheet,
    tmx,
    tsv,
    wmt_xml,
)
from docxfer.corpus.formats.rows import Request, Row, Side
from docxfer.corpus.names import language_in_name
from docxfer.corpus.streams import File
from docxfer.corpus.text import read_head, refuse_empty

PAIR_FORMATS: dict[str, Callable[[File, Request], Iterator[Row]]] = {
    "tsv": tsv.read,
    "europarl": europarl.read,
    "csv": spreadsheet.read,
    "xlsx": spreadsheet.read,
    "jsonl": json_lines.read,
    "parquet": parquet.read,
    "tmx": tmx.read,
    "wmt-xml": wmt_xml.read,
}
SIDE_FORMATS: dict[str, Callable[[File], list[Side]]] = {
    "text": plain.read,
    "sgml": sgml.read,
    "iwslt": iwslt.read,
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
    refuse_empty(file)
    head = read_head(file)
    return _markup(file, head) or _lines(file, request, head)


def _markup(file: File, head: list[str]) -> str | None:
    text = "\n".join(head).lstrip()
    if json_lines.is_json(file):
        return "jsonl"
    declared = text[:9].lower().startswith(("<?xml", "<!doctype"))
    if declared and "<!ENTITY" in text:
        raise limits.declares_entity(file.name)
    root = match[1].lower() if (match := _ROOT.match(text)) else ""
    if root in _ROOTS:
        return _ROOTS[root]
    if root == "doc" and re.search(r"<seg[\s>]", text, re.I):
        return "sgml"
    if iwslt.METADATA.match(text) and (
        ".tags" in file.basename or re.search("<(talkid|url)>", text)
    ):
        return "iwslt"
    return "other" if declared or root == "html" else None


def _lines(file: File, request: Request, head: list[str]) -> str:
    extensions = file.basename.lower().split(".")[1:]
    named_europarl = file.basename.lower().startswith("europarl-v") and head[0].count("\t") > 2
    if named_europarl or europarl.day_column(head):
        return "europarl"
    if language_in_name(file.name, request.languages) and not {"tsv", "csv"} & {*extensions}:
        return "text"
    filled = [line for line in head if line.strip(" ")]
    tabs = 2 * sum("\t" in line for line in filled) >= len(filled)
    delimiter = sheets.find_delimiter(head, partial(columns.is_header, file, request))
    if "csv" in extensions and (delimiter or not tabs):
        return "csv"
    if delimiter and (head[0].startswith('"') or not tabs):  # quotes in a header are CSV's
        return "csv"
    return "tsv" if tabs or "tsv" in extensions else "text"
