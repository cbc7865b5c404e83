"""Corpus TSV, which has no quoting: source, target and an optional document id.

News Commentary is the form without ids, where an empty row ends a document.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice

from docxfer.corpus import limits, sheets
from docxfer.corpus.formats import columns
from docxfer.corpus.formats.rows import Request, Row
from docxfer.corpus.streams import File
from docxfer.corpus.text import read_head, read_lines
from docxfer.errors import InputError

_WRAPPED = re.compile(r'"(?:[^"]|"")*+"')


def read_cells(file: File) -> Iterator[tuple[int, list[str]]]:
    lines = read_lines(file, limit=limits.RECORD_BYTES)
    return enumerate((line.split("\t") for line in lines), 1)


def warn_of_quoting(file: File, request: Request, head: list[list[str]]) -> None:
    """A spreadsheet that saves TSV wraps cells in quotation marks, and doubles those inside."""
    cells = [cell for row in head for cell in row if cell]
    wrapped = [cell for cell in cells if _WRAPPED.fullmatch(cell)]
    if len(wrapped) == len(cells) or any('""' in cell[1:-1] for cell in wrapped):
        request.notes.warnings.append(
            f"{file} looks quoted by a spreadsheet, but in corpus TSV quotation marks are text. "
            'To remove them, give it a header row and read it with format="csv".'
        )


def read(file: File, request: Request) -> Iterator[Row]:
    head = [line.split("\t") for line in read_head(file)]
    warn_of_quoting(file, request, head)
    is_header = partial(columns.is_header, file, request)
    for index, cells in enumerate(head[: sheets.HEADER_WITHIN]):
        if is_header(header := [*map(sheets.column_name, cells)]):
            return _named(file, request, header, index + 1)
        if sum(bool(cell.strip()) for cell in cells) > 1 and index > 2:
            break  # the data has begun
    return _unnamed(file, request, head)


def _named(file: File, request: Request, header: list[str], above: int) -> Iterator[Row]:
    records = sheets.records(file, header, islice(read_cells(file), above, None))
    last = above
    for row in columns.read_records(file, request, records):
        if row.line > last + 1:  # an empty row came between, which ends a document
            yield Row(row.line - 1, row.languages, None, "", "")
        last = row.line
        yield row


def _unnamed(file: File, request: Request, head: list[list[str]]) -> Iterator[Row]:
    languages = request.unlabelled(file)
    texts = len(languages)
    widths = Counter(len(cells) for cells in head if "".join(cells).strip())
    if max(widths, default=texts) < texts:
        raise InputError(
            f"{file} has no tabs. Separate its columns by tabs, or if it is CSV, "
            f"add a header row with {columns.WANTED}."
        )
    width = max(texts, max(widths, key=lambda width: (widths[width], width), default=0))
    if any("".join(cells[texts + 1 : width]).strip() for cells in head):
        request.notes.warnings.append(
            f"{file} has {width} columns and no header row. Column {texts + 1} is read as the "
            "document id, and those after it are ignored."
        )
    padding = [""] * 3
    for line, cells in read_cells(file):
        if len(cells) > width and "".join(cells[width:]).strip():
            document = cells[-1] if width == texts + 1 else None
            yield Row(line, languages, document, "", "", fault="more columns than the other rows")
        else:
            cells += padding
            yield Row(line, languages, cells[texts], cells[0], cells[1] if texts == 2 else "")
