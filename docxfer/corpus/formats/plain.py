"""Line-aligned text, in which a `<d>` line starts a document, and its files of document ids."""

from collections.abc import Iterator
from functools import partial

from docxfer.corpus.formats.rows import Segment, Side
from docxfer.corpus.streams import File
from docxfer.corpus.text import read_head, read_lines

MARKER = "<d>"


def read(file: File) -> list[Side]:
    return [Side(file, partial(_segments, file))]


def read_ids(file: File) -> Iterator[str]:
    """One id a line. In OPUS's `.ids`, a document is a pair of files, and sentence ids follow."""
    for line in read_lines(file):
        cells = line.split("\t")
        opus = len(cells) >= 4
        yield (
            " ".join(cell.removesuffix(".xml.gz") for cell in cells[:2])
            if opus
            else " ".join(cells)
        )


def _segments(file: File) -> Iterator[Segment]:
    marked = MARKER in map(str.strip, read_head(file))
    documents, document, fresh = 1, "#1" if marked else None, True
    for number, line in enumerate(read_lines(file), 1):
        if MARKER in line and line.strip() == MARKER:
            documents += not fresh
            document, fresh = f"#{documents}", True
        else:
            fresh = False
            yield Segment(number, document, line)
