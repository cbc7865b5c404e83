"""Parquet with named columns: docxfer's own, or Hugging Face's `translation`."""

from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any

import polars as pl

from docxfer.corpus.formats import columns
from docxfer.corpus.formats.rows import Request, Row
from docxfer.corpus.streams import File
from docxfer.errors import InputError

VERSION_KEY, VERSION = "docxfer_corpus_version", 1

_BATCH = 100_000


def read(file: File, request: Request) -> Iterator[Row]:
    return columns.read_records(file, request, enumerate(_records(file), 1))


def _records(file: File) -> Iterator[dict[str, Any]]:
    bare = file.name.endswith(".parquet") and Path(file.name).is_file()
    source = Path(file.name) if bare else b"".join(file.blocks())
    try:
        with source.open("rb") if isinstance(source, Path) else BytesIO(source) as stream:
            version = pl.read_parquet_metadata(stream).get(VERSION_KEY, "1")
        if not version.isdecimal() or int(version) > VERSION:
            raise InputError(
                f"{file} has format version {version}, and this docxfer reads up to {VERSION}. "
                "Upgrade docxfer."
            )
        scan = pl.scan_parquet(source, glob=False)
        for start in range(0, scan.select(pl.len()).collect().item(), _BATCH):
            yield from scan.slice(start, _BATCH).collect().iter_rows(named=True)
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"{file} is damaged, or is not Parquet: {error}") from None
