"""CSV and XLSX as people save them: any common delimiter, title rows, empty rows, any case."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from io import BytesIO
from itertools import islice
from typing import NamedTuple

from docxfer.corpus import limits
from docxfer.corpus.streams import File, PathLike, one_file
from docxfer.corpus.text import read_head, read_lines
from docxfer.errors import InputError

HeaderTest = Callable[[list[str]], object]
_Rows = Iterator[tuple[int, list[str]]]

HEADER_WITHIN = 20  # rows


class Record(NamedTuple):
    line: int
    cells: dict[str, str]  # by `column_name`


def column_name(cell: str) -> str:
    """`Doc ID`, `doc-id` and `DOC_ID` all give `doc_id`."""
    return re.sub(r"[\W_]+", "_", cell.lower()).strip("_")


def is_workbook(file: File) -> bool:
    return file.start().startswith(b"PK\x03\x04")


def find_delimiter(head: list[str], is_header: HeaderTest) -> str | None:
    """The delimiter under which one of the first lines is a header."""
    for line in head[:HEADER_WITHIN]:
        for delimiter in "\t,;|":
            if is_header([column_name(cell) for cell in line[:10_000].split(delimiter)]):
                return delimiter
    return None


def read_sheet(path: PathLike | File, is_header: HeaderTest, wanted: str) -> Iterator[Record]:
    """The rows that are not empty below the header, in every worksheet that has one.

    `is_header` is given a row's `column_name`s. `wanted` describes that header, for the error.
    """
    file = one_file(path)
    if is_workbook(file):
        sheets: Iterable[_Rows] = _worksheets(file)
    else:
        delimiter = find_delimiter(read_head(file), is_header)
        sheets = [_csv_rows(file, delimiter)] if delimiter else []
    found = False
    for rows in sheets:
        candidates = ([*map(column_name, cells)] for _, cells in islice(rows, HEADER_WITHIN))
        if header := next(filter(is_header, candidates), None):
            found = True
            yield from records(file, header, rows)
    if not found:
        raise InputError(f"{file} has no header row with {wanted}. Add one above the data.")


def records(file: File, header: list[str], rows: _Rows) -> Iterator[Record]:
    """Name the cells of `rows` by `header`. Empty rows and repeats of the header are left out."""
    if twice := next((name for name in header if name and header.count(name) > 1), None):
        raise InputError(f"{file} has two columns named {twice!r}. Rename one.")
    for line, cells in rows:
        if "".join(cells[len(header) :]).strip():
            raise InputError(
                f"{file}, line {line}: there are more cells than the header's {len(header)}. "
                "Is there a delimiter inside a cell, or a column without a name?"
            )
        repeat = all(column_name(cell) == name for cell, name in zip(cells, header, strict=False))
        if "".join(cells).strip() and not repeat:
            yield Record(line, dict(zip(header, cells + [""] * len(header), strict=False)))


def _csv_rows(file: File, delimiter: str) -> _Rows:
    csv.field_size_limit(max(csv.field_size_limit(), limits.RECORD_BYTES))
    lines = (f"{line}\n" for line in read_lines(file, limit=limits.RECORD_BYTES))
    reader, start = csv.reader(lines, delimiter=delimiter, strict=True), 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{file}, line {start}: this is not valid CSV ({error}). A cell that starts with a "
            'quotation mark must end with one, and write those inside it as "".'
        ) from None


def _worksheets(file: File) -> Iterator[_Rows]:
    import openpyxl  # slow to import, and rarely needed

    content = BytesIO(b"".join(file.blocks()))
    try:
        workbook = openpyxl.load_workbook(content, read_only=True, data_only=True)
        sheets = []
        for sheet in workbook.worksheets:
            sheet.reset_dimensions()  # some programs write wrong ones, which would hide rows
            sheets.append([[*map(cell_text, row)] for row in sheet.iter_rows(values_only=True)])
    except Exception as error:  # openpyxl lets through whatever a damaged part raises
        raise InputError(f"{file} is not a readable XLSX workbook: {error}") from None
    return (enumerate(rows, 1) for rows in sheets)


def cell_text(value: object) -> str:
    """A typed value as the text that a spreadsheet shows."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)
