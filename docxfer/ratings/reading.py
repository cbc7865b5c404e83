"""`read_ratings`: studies, returned sheets, WMT's files and plain tables as one ratings table."""

import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import polars as pl

from docxfer.corpus.formats.tsv import read_cells
from docxfer.corpus.sheets import (
    HEADER_WITHIN,
    Record,
    column_name,
    is_workbook,
    read_sheet,
    records,
)
from docxfer.corpus.streams import File, PathLike, find_files
from docxfer.corpus.text import read_head
from docxfer.errors import DocxferWarning, InputError
from docxfer.ratings import assessments, mqm, plain, sheets
from docxfer.ratings.store import Study
from docxfer.ratings.table import gather


def read_ratings(*paths: PathLike) -> pl.DataFrame:
    """One row a rating: pair, system, document, segment, rater, score and hypothesis.

    A higher score is better. `source`, `reference`, `scale` and the rater's `z_score` follow.
    A path is a file or a folder: a study of `rate.ipynb`, with or without its returned sheets,
    an MQM TSV, WMT's direct assessments with or without their test set's XML, or a plain table.
    """
    files: dict[str, list[File]] = defaultdict(list)
    for file in {file.name: file for file in find_files(*paths)}.values():
        files[_kind(file)].append(file)
    tables = [
        *_studies([Study(Path(file.name)) for file in files["study"]], files["sheet"]),
        *(mqm.read(file, _records(file)) for file in files["mqm"]),
        *(assessments.read(file, files["names"], files["xml"]) for file in files["assessments"]),
        *(plain.read(file, _records(file)) for file in files["plain"]),
    ]
    if not tables:
        raise InputError(
            f"There are no ratings in {', '.join(map(str, paths)) or 'no paths'}. Give a study, an "
            f"MQM file, WMT's ad-seg-scores file, or a table with {plain.WANTED}."
        )
    return gather(tables)


def _kind(file: File) -> str:
    if file.start().startswith(b"SQLite format 3\0"):
        return "study"
    if not is_workbook(file):
        head = read_head(file)[:HEADER_WITHIN]
        if any(map(assessments.is_header, head)):
            return "assessments"
        if assessments.is_companion(file):
            return "names"
        if "<dataset" in "".join(head[:3]):
            return "xml"
    try:
        first = next(_records(file), None)
    except InputError:
        if file.found and not {".csv", ".tsv", ".xlsx"} & {*Path(file.name.lower()).suffixes}:
            return "other"  # a folder may hold notes, but a table that is skipped is lost ratings
        raise
    if first is None:
        raise InputError(f"{file} has a header row and no ratings.")
    return next(kind for kind, is_header in _HEADERS.items() if is_header([*first.cells]))


def _is_header(names: Sequence[str]) -> bool:
    return any(is_header(names) for is_header in _HEADERS.values())


def _records(file: File) -> Iterator[Record]:
    """TSV has no quoting, as WMT publishes it. CSV and XLSX are read as spreadsheets save them."""
    if not is_workbook(file):
        lines = read_cells(file)
        for _, cells in islice(lines, HEADER_WITHIN):
            if _is_header(header := [*map(column_name, cells)]) and '"' not in cells[0]:
                return records(file, header, ((n, [*map(_unquoted, row)]) for n, row in lines))
    return read_sheet(file, _is_header, plain.WANTED)


def _unquoted(cell: str) -> str:
    """Spreadsheets and pandas do quote a TSV's cell that holds quotation marks, and double them."""
    quoted = '""' in cell and re.fullmatch(r'"((?:[^"]|"")*+)"', cell)
    return quoted[1].replace('""', '"') if quoted else cell


def _studies(studies: Sequence[Study], returned: Sequence[File]) -> Iterable[pl.DataFrame]:
    if returned and len(studies) != 1:
        raise InputError(
            f"{returned[0]} is a blind sheet, which names no systems. "
            "Give it together with its own study's .sqlite file, and no other study."
        )
    for study in studies:
        work = study.work()
        for file in returned:
            sheet = sheets.read(study, file)
            scores = pl.DataFrame(
                sheet.ratings, work.select("rater", "key", "score").schema, orient="row"
            )
            work = work.update(scores, on=["rater", "key"])
            if sheet.problems:
                rows = "; ".join(f"row {line}: {why}" for line, why in sheet.problems[:20])
                message = f"{file}: {len(sheet.problems)} of its rows are left out ({rows})."
                warnings.warn(message, DocxferWarning, stacklevel=3)
        yield work.drop_nulls("score").with_columns(scale=pl.lit("0-6"))


_HEADERS: dict[str, Callable[[Sequence[str]], bool]] = {
    "sheet": sheets.is_header,
    "mqm": mqm.is_header,
    "plain": plain.is_header,
}
