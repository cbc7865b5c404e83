"""Reading TSV, CSV and XLSX as people save them, with titles, empty rows and any letter case."""

import csv
import math
import re
import zipfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from io import BytesIO
from itertools import islice
from typing import Any, NamedTuple

from docxfer.support.errors import InputError
from docxfer.support.io import limits
from docxfer.support.io.cell_formats import shown
from docxfer.support.io.markup import read_elements
from docxfer.support.io.streams import File, PathLike, one_file
from docxfer.support.io.text import read_head, read_lines

HeaderTest = Callable[[list[str]], object]  # takes a row's cells, normalised by `column_name`
Cells = Iterator[tuple[int, list[str]]]  # each row's line number and cells

HEADER_WITHIN = 20  # rows


class Record(NamedTuple):
    line: int
    cells: dict[str, str]  # by `column_name`


def column_name(cell: str) -> str:
    """`Doc ID`, `doc-id` and `DOC_ID` all give `doc_id`."""
    return re.sub(r"[\W_]+", "_", cell.lower()).strip("_")


def find_columns(names: Iterable[str], spellings: Mapping[str, str]) -> dict[str, str]:
    """Map each field to its column. `spellings` lists a field's names, the preferred one first."""
    plain = {column_name(name): name for name in names}
    return {
        field: plain[spelling]
        for field, known in spellings.items()
        for spelling in reversed(known.split())
        if spelling in plain
    }


def find_header(rows: Cells, is_header: HeaderTest) -> list[str] | None:
    """The normalised header, if it is among the first rows. `rows` is consumed up to it."""
    candidates = ([*map(column_name, cells)] for _, cells in islice(rows, HEADER_WITHIN))
    return next(filter(is_header, candidates), None)


def find_delimiter(head: list[str], is_header: HeaderTest) -> str | None:
    """The delimiter under which one of the first lines is a header."""
    for line in head[:HEADER_WITHIN]:
        for delimiter in "\t,;|":
            if is_header([column_name(cell) for cell in line[:10_000].split(delimiter)]):
                return delimiter
    return None


def read_sheet(path: PathLike | File, is_header: HeaderTest, wanted: str) -> Iterator[Record]:
    """The records of a CSV file, or of every worksheet that has a header.

    `wanted` describes that header in the error that is raised if there is none. These records hold
    measurements, so a number keeps the digits that its cell's format would round away.
    """
    file = one_file(path)
    if is_workbook(file):
        sheets: Iterable[Cells] = worksheets(file, rounded=False)
    else:
        delimiter = find_delimiter(read_head(file), is_header)
        sheets = [csv_cells(file, delimiter)] if delimiter else []
    found = False
    for rows in sheets:
        if header := find_header(rows, is_header):
            found = True
            yield from records(file, header, rows)
    if not found:
        raise InputError(f"{file} has no header row with {wanted}. Add one above the data.")


def records(file: File, header: list[str], rows: Cells) -> Iterator[Record]:
    """`all_records` without empty rows and repeats of the header."""
    for record in all_records(file, header, rows):
        if "".join(record.cells.values()).strip() and not repeats_header(record.cells):
            yield record


def all_records(file: File, header: list[str], rows: Cells) -> Iterator[Record]:
    """Name the cells of `rows` by `header`. A column without a name gets its number, as `#1`."""
    if twice := next((name for name in header if name and header.count(name) > 1), None):
        raise InputError(f"{file} has two columns named {twice!r}. Rename one.")
    names = [name or f"#{number}" for number, name in enumerate(header, 1)]
    for line, cells in rows:
        if "".join(cells[len(header) :]).strip():
            raise InputError(
                f"{file}, line {line}: there are more cells than the header's {len(header)}. "
                "Is there a delimiter inside a cell, or a column without a name?"
            )
        yield Record(line, dict(zip(names, cells + [""] * len(header), strict=False)))


def repeats_header(cells: Mapping[str, str]) -> bool:
    return all(column_name(cell) == name.partition("#")[0] for name, cell in cells.items())


def tsv_cells(file: File) -> Cells:
    """Read TSV as corpora are published: quotation marks are ordinary text."""
    for number, line in enumerate(read_lines(file, limit=limits.RECORD_BYTES), 1):
        cells = line.split("\t")
        yield number, _within_limit(file, number, cells) if limits.exceeds(line) else cells


def csv_cells(file: File, delimiter: str) -> Cells:
    csv.field_size_limit(max(csv.field_size_limit(), limits.RECORD_BYTES))
    lines = (f"{line}\n" for line in read_lines(file, limit=limits.RECORD_BYTES))
    reader, start = csv.reader(lines, delimiter=delimiter, strict=True), 1
    try:
        for cells in reader:
            yield start, _within_limit(file, start, cells)
            start = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise limits.too_long(f"{file}, line {start},") from None
        raise InputError(
            f"{file}, line {start}: this is not valid CSV ({error}). A cell that starts with a "
            'quotation mark must end with one, and write those inside it as "".'
        ) from None


def is_workbook(file: File) -> bool:
    return file.start().startswith(b"PK\x03\x04")


def worksheets(file: File, *, rounded: bool = True) -> Iterator[Cells]:
    """The rows of each worksheet, as it shows them. An error, such as `#N/A`, is read as empty."""
    import openpyxl  # slow to import, and rarely needed

    def text(cell: Any) -> str:
        is_empty = cell.value is None or cell.data_type == "e"
        return "" if is_empty else shown(cell.value, cell.number_format, rounded=rounded)

    content = b"".join(file.blocks())
    room = limits.EXPANSION * len(content)
    sheets: list[list[list[str]]] = []
    try:
        _check_parts(file, content)
        for sheet in openpyxl.load_workbook(
            BytesIO(content), read_only=True, data_only=True
        ).worksheets:
            sheet.reset_dimensions()  # some programs store wrong dimensions, which hide rows
            sheets.append([])
            for line, row in enumerate(sheet, 1):
                cells = _within_limit(file, line, [*map(text, row)])
                sheets[-1].append(cells)
                # Many cells may share one stored text, and skipped rows and cells are filled in.
                room -= 1 + len(cells) + sum(map(len, cells))
                if room < 0:
                    raise limits.too_expanded(file.name)
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged part raises
        raise InputError(f"{file} is not a readable XLSX workbook: {error}") from None
    return (enumerate(rows, 1) for rows in sheets)


def _check_parts(file: File, content: bytes) -> None:
    """Hold a workbook's XML to the limits, since openpyxl has none."""
    with zipfile.ZipFile(BytesIO(content)) as archive:
        if sum(part.file_size for part in archive.infolist()) > limits.EXPANSION * len(content):
            raise limits.too_expanded(file.name)
        for name in archive.namelist():
            if name.lower().endswith((".xml", ".rels")):
                part = File(f"{file}/{name}", partial(archive.open, name), len(content))
                deque(read_elements(part), maxlen=0)


def _within_limit(file: File, line: int, cells: list[str]) -> list[str]:
    if any(map(limits.exceeds, cells)):
        raise limits.too_long(f"{file}, line {line},")
    return cells


def cell_text(value: object) -> str:
    """A value of JSON or Parquet as text. NaN, pandas' missing value, is empty."""
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def escape_formula(text: str, *, numbers: bool = False) -> str:
    """Put an apostrophe before text that a spreadsheet would compute as a formula.

    With `numbers`, text that starts with a digit is protected too, such as `007` or `3/4`.
    """
    pattern = r"[\t\r]|\s*[-=+@\d]" if numbers else r"[\t\r]|\s*[-=+@]"
    return f"'{text}" if re.match(pattern, text) else text
