"""CSV and XLSX with a header row. Unlike corpus TSV, CSV has quoting."""

from collections.abc import Iterator
from functools import partial

from docxfer.corpus.formats import columns
from docxfer.corpus.formats.rows import Request, Row
from docxfer.corpus.sheets import read_sheet
from docxfer.corpus.streams import File


def read(file: File, request: Request) -> Iterator[Row]:
    records = read_sheet(file, partial(columns.is_header, file, request), columns.WANTED)
    return columns.read_records(file, request, records)
