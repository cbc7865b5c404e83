"""JSON Lines with one object a pair, or the same objects as one JSON array."""

import re
from collections.abc import Iterator
from typing import Any

from docxfer.corpus import limits
from docxfer.corpus.formats import columns
from docxfer.corpus.formats.rows import Request, Row
from docxfer.corpus.streams import File
from docxfer.corpus.text import parse_json, read_blocks, read_lines
from docxfer.errors import InputError


def is_json(file: File) -> bool:
    named = re.search(r"\.jsonl?(\.\w+)?$", file.basename, re.I)
    return bool(named or re.match(r'\s*(\[\s*)?\{\s*"[^"]*"\s*:', next(read_blocks(file))))


def read(file: File, request: Request) -> Iterator[Row]:
    return columns.read_records(file, request, read_objects(file))


def read_objects(file: File) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object with its line, or with its number in the array."""
    values: Iterator[tuple[int, Any]]
    if next(read_blocks(file)).lstrip().startswith("["):
        values = enumerate(parse_json("".join(read_blocks(file)), file.name), 1)
    else:
        lines = enumerate(read_lines(file, limit=limits.RECORD_BYTES), 1)
        values = ((n, parse_json(line, f"{file}, line {n},")) for n, line in lines if line.strip())
    for number, value in values:
        if not isinstance(value, dict):
            raise InputError(f"{file}, line {number}: each record should be a JSON object.")
        yield number, value
