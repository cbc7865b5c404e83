"""Europarl v10 TSV: one or two texts, then day file, chapter, speaker id and optional columns."""

import re
from collections.abc import Iterator
from functools import lru_cache

from docxfer.corpus.formats.rows import Request, Row
from docxfer.corpus.formats.tsv import read_cells, warn_of_quoting
from docxfer.corpus.names import language_in_name
from docxfer.corpus.streams import File
from docxfer.corpus.text import read_head

_DAY = re.compile(r"(?:^|/)(ep-\d\d(?:-\d+)+)[.\w]*$")
_COLUMNS = {"day": 1, "chapter": 2, "speaker": 3}


def day_column(head: list[str]) -> int | None:
    """Which column names the day file, with a chapter after it. It follows the texts."""
    for line in head[:20]:
        for index, cell in enumerate(line.split("\t")[:-1][1:3], 1):
            if _DAY.search(cell):
                return index
    return None


def read(file: File, request: Request) -> Iterator[Row]:
    head = read_head(file)
    warn_of_quoting(file, request, [line.split("\t") for line in head])
    texts = day_column(head) or (1 if request.monolingual else 2)
    own = language_in_name(file.name, request.languages) if texts == 1 else None
    languages = (own,) if own else request.unlabelled(file)[:texts]
    end = texts + _COLUMNS[request.unit]
    for line, cells in read_cells(file):
        target = cells[1] if texts == 2 and len(cells) > 1 else ""
        yield Row(line, languages, _document(*cells[texts:end]), cells[0], target)


@lru_cache(maxsize=1)
def _document(day: str = "", *within: str) -> str:
    # The bare day is the same in every language pair, whatever folder or extension it comes with.
    match = _DAY.search(day)
    return "/".join([match[1] if match else day, *within]).rstrip("/")
