"""Reading TSV, CSV and XLSX, with or without a header, and Europarl's TSV.

Corpus TSV has no quoting. Without a header its columns are source, target and an optional
document id. News Commentary is the form without ids, where an empty row ends a document.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache, partial
from itertools import chain, islice

from docxfer.corpus.formats import columns
from docxfer.corpus.formats.rows import EMPTY_SIDE, TITLES, Request, Row
from docxfer.corpus.names import language_in_name
from docxfer.support.errors import InputError
from docxfer.support.io import sheets
from docxfer.support.io.sheets import Cells
from docxfer.support.io.streams import File
from docxfer.support.io.text import read_head

_Head = list[list[str]]

_HEAD_ROWS = 500
_FEWEST_ROWS = 3  # needed to tell a column of ids from one-word sentences
_ID = re.compile(r"[!-~]*")  # ASCII without a space
_WIDE = "more columns than the other rows"  # the `Row.fault` for a tab inside a segment
_WRAPPED = re.compile(r'"(?:[^"]|"")*+"')
_NOTE = re.compile(r"\s*#.*|.*[:=]\s*")
_DAY = re.compile(r"(?:^|/)(ep-\d\d(?:-\d+)+)[.\w]*$")
_EUROPARL_COLUMNS = {"day": 1, "chapter": 2, "speaker": 3}


def read_tsv(file: File, request: Request) -> Iterator[Row]:
    _warn_of_quoting(file, request)
    head, rows = _peek(sheets.tsv_cells(file))
    header = _header_row(file, request, head, optional=True)
    if header is None:
        return _by_position(file, request, head, rows)
    return _below_header(file, request, head, rows, header, blank_lines=True)


def read_spreadsheet(file: File, request: Request) -> Iterator[Row]:
    """Read CSV or every worksheet of a workbook. Without a header, the user must say the layout."""
    if sheets.is_workbook(file):
        tables = [*sheets.worksheets(file)]
    else:
        lines = read_head(file)
        named = sheets.find_delimiter(lines, partial(columns.is_header, file, request))
        commonest = max("\t;|,", key=lambda mark: sum(mark in line for line in lines))
        tables = [sheets.csv_cells(file, named or commonest)]
    skipped: list[Cells] = []
    for head, rows in map(_peek, tables):
        if (header := _header_row(file, request, head, optional=False)) is not None:
            yield from _below_header(file, request, head, rows, header, blank_lines=False)
        elif request.header is False or _numbered(request):
            yield from _by_position(file, request, head, rows)
        else:
            skipped.append(rows)
    if len(skipped) == len(tables):
        raise InputError(
            f"{file} has no header row with {columns.WANTED} above its data. Add one"
            + request.or_give("header=False for source, target and document, in that order")
        )
    if count := sum(_filled(cells) > 1 for rows in skipped for _, cells in rows):
        request.notes.counts["dropped: in a worksheet without a header"] += count


def read_europarl(file: File, request: Request) -> Iterator[Row]:
    """Each row has one or two texts, the day file, chapter and speaker id, and optional columns."""
    _warn_of_quoting(file, request)
    texts = day_column(read_head(file)) or (1 if request.monolingual else 2)
    own = language_in_name(file.name, request.languages) if texts == 1 else None
    stated = request.monolingual and not request.assumed
    languages = (own,) if own and not stated else request.languages_of(file)[:texts]
    depth = _EUROPARL_COLUMNS.get(request.unit, 0)
    for line, cells in sheets.tsv_cells(file):
        target = cells[1] if texts == 2 and len(cells) > 1 else ""
        day = next((at for at in range(texts, len(cells)) if _DAY.search(cells[at])), texts)
        document = _europarl_id(*cells[day : day + depth])
        yield Row(line, languages, document, cells[0], target, fault=_WIDE if day > texts else None)


def day_column(head: list[str]) -> int | None:
    """The index of the column with Europarl's day file, which is also the number of texts."""
    for line in head[:20]:
        for index, cell in enumerate(line.split("\t")[:-1][1:3], 1):
            if _DAY.search(cell):
                return index
    return None


@lru_cache(maxsize=1)
def _europarl_id(day: str = "", *within: str) -> str:
    # The folder and the extension are removed, so that a day has one id in every language pair.
    match = _DAY.search(day)
    return "/".join([match[1] if match else day, *within]).rstrip("/")


def _peek(rows: Cells) -> tuple[_Head, Cells]:
    """The cells of the first rows, and an iterator that still yields every row."""
    first = [*islice(rows, _HEAD_ROWS)]
    return [cells for _, cells in first], chain(first, rows)


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _numbered(request: Request) -> bool:
    return (request.columns.get("source") or "").isdecimal()


def _header_row(file: File, request: Request, head: _Head, *, optional: bool) -> int | None:
    """The header's index. If it is `optional`, `English, German` below other pairs is data."""
    if request.header is False:
        return None
    rows = enumerate(head, 1)
    names = sheets.find_header(rows, partial(columns.is_header, file, request))
    if names is None:
        first = next((index for index, cells in enumerate(head) if _filled(cells)), None)
        return first if request.header else None
    index = len(head) - len([*rows]) - 1
    like_data = [cells for cells in head[:index] if _filled(cells) >= _filled(names)]
    if request.header or not like_data:
        return index
    if optional and not columns.names_fields(file, request, names):
        return None
    if not all(_NOTE.fullmatch(cells[0]) or re.search(r"\d{4}", cells[-1]) for cells in like_data):
        raise InputError(
            f"{file}: row {index + 1} could be a header below notes, or a row of the data. "
            "Put a header in the first row" + request.or_give("header=True or header=False")
        )
    return index


def _below_header(
    file: File, request: Request, head: _Head, rows: Cells, index: int, *, blank_lines: bool
) -> Iterator[Row]:
    """Read the rows below the header at `index`. With `blank_lines`, empty rows end documents."""
    line, cells = next(islice(rows, index, None))
    header = [*map(sheets.column_name, cells)]
    request.explain(file, f"header in row {line}")
    for cells in filter(_filled, head[:index]):
        title = len(cells) == 1 if blank_lines else _filled(cells) == 1
        request.notes.counts[TITLES if title else "dropped: above the header"] += 1
    if not columns.is_header(file, request, header) and not any(request.columns.values()):
        return _by_position(file, request, head[index + 1 :], rows)

    def records() -> Iterator[tuple[int, Mapping[str, str]]]:
        for line, cells in sheets.all_records(file, header, rows):
            if "".join(cells.values()).strip():
                if not sheets.repeats_header(cells):
                    yield line, cells
                    continue
                request.notes.counts["dropped: repeats the header"] += 1
            if blank_lines:
                yield line, {}

    return columns.read_records(file, request, records())


def _by_position(file: File, request: Request, head: _Head, rows: Cells) -> Iterator[Row]:
    widths = Counter(len(cells) for cells in head if _filled(cells))
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    if named := [name for name in request.columns.values() if name and not name.isdecimal()]:
        raise InputError(f"{file} has no header row that names {' and '.join(map(repr, named))}.")
    numbered = _numbered(request) and ("target" in request.columns or request.monolingual)
    if not numbered and request.columns.keys() - {"document"}:
        raise InputError(f"{file} has no header, so `columns` must number both source and target.")
    if numbered:
        header = [str(number) for number in range(1, max(widths, default=0) + 1)]
        records = sheets.all_records(file, header, rows)
        yield from columns.read_records(file, request, records)
        return
    languages = request.languages_of(file)
    texts = len(languages)
    if max(widths, default=texts) < texts:
        raise InputError(
            f"{file} has no tabs, so it holds one side only. Separate its columns by tabs, or if "
            f"it is CSV, add a header row with {columns.WANTED}."
        )
    width, ids_given = max(texts, width), "document" in request.columns
    column = int(request.columns.get("document") or 0) if ids_given else texts + 1
    if ids_given and column > max(widths):
        raise InputError(f"{file} has no column '{column}'.")
    if not ids_given and _ids_come_first(head, texts):
        raise InputError(
            f"{file} has no header row, and its first column looks more like ids than column "
            f"{column} does. Say which holds them: add a header row, or give `columns`, such as "
            '{"document": 1, "source": 2, "target": 3} or {"document": 3}.'
        )
    if not ids_given and any(_filled(cells[texts + 1 : width]) for cells in head):
        request.notes.warnings.append(
            f"{file} has {width} columns and no header row. Column {texts + 1} is read as the "
            "document id, and those after it are ignored. Give `columns` if that is wrong."
        )
    ids = f", ids in column {column}" if 0 < column <= width else ""
    request.explain(file, f"text in {'columns 1 and 2' if texts == 2 else 'column 1'}{ids}")
    padding = [""] * max(3, column)
    for line, cells in rows:
        if len(cells) > width and _filled(cells[width:]):
            document = cells[-1] if width == column else None
            yield Row(line, languages, document, "", "", fault=_WIDE)
            continue
        cells = cells + padding
        document = cells[column - 1] if column else None
        row = Row(line, languages, document, cells[0], cells[1] if texts == 2 else "")
        # A row without text ends a document only if its other columns are empty too.
        yield row._replace(fault=EMPTY_SIDE) if row.is_boundary and _filled(cells) else row


def _ids_come_first(head: _Head, texts: int) -> bool:
    """Whether all the first cells look like ids, and most of those after the texts do not."""
    rows = [cells for cells in head if _filled(cells) > texts]
    if len(rows) < _FEWEST_ROWS or not all(_ID.fullmatch(cells[0]) for cells in rows):
        return False
    return sum(not _ID.fullmatch(cells[texts]) for cells in rows) > len(rows) / 2


def _warn_of_quoting(file: File, request: Request) -> None:
    """Warn if a spreadsheet seems to have wrapped cells in quotation marks when it saved TSV."""
    cells = [cell for line in read_head(file) for cell in line.split("\t") if cell]
    wrapped = [cell for cell in cells if _WRAPPED.fullmatch(cell)]
    if len(wrapped) == len(cells) or any('""' in cell[1:-1] for cell in wrapped):
        request.notes.warnings.append(
            f"{file} looks quoted by a spreadsheet, but in corpus TSV quotation marks are text. "
            'To remove them, read it with format="csv".'
        )
