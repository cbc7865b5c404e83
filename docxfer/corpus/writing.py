"""`write_corpus`, which writes a corpus table as Parquet, TSV or line-aligned text."""

import gzip
import lzma
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import polars as pl

from docxfer.corpus.formats import plain
from docxfer.corpus.formats.columns import PARQUET_VERSION, PARQUET_VERSION_KEY
from docxfer.corpus.names import pair_in_name
from docxfer.corpus.table import SCHEMA
from docxfer.support.errors import ParameterError, one_of, warn
from docxfer.support.files import replacing
from docxfer.support.io.streams import PathLike, absolute

_FORMATS = {"parquet": "parquet", "tsv": "tsv", "txt": "text"}  # by extension
_NAME = re.compile(r"(.*?)(?:\.(parquet|tsv|txt))?(\.gz|\.xz)?", re.I)
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open}
_LONGEST_GAP = 1_000


def write_corpus(table: pl.DataFrame, path: PathLike, *, format: str = "auto") -> list[Path]:
    """Write a corpus table, and return the files. `read_corpus` reads them back.

    `format` is `parquet`, `tsv` or `text`, by default from the extension. Only Parquet holds
    everything. Text `x.txt` becomes `x.de.txt`, `x.en.txt` and `x.ids`. TSV and text may end in
    `.gz` or `.xz`.
    """
    path = absolute(path)
    match = _NAME.fullmatch(path.name)
    stem, extension, packing = (part or "" for part in match.groups()) if match else ("", "", "")
    format = one_of("format", format, ["auto", *_FORMATS.values()])
    if format == "auto" and not (format := _FORMATS.get(extension.lower(), "")):
        raise ParameterError(f"Cannot tell the format of {path}. End it in .parquet, .tsv or .txt.")
    table = _checked(table)
    if format == "parquet":
        with replacing(path) as file:
            table.write_parquet(file, metadata={PARQUET_VERSION_KEY: str(PARQUET_VERSION)})
        return [path]
    languages, has_documents = _one_pair(table), table["document"].is_not_null().any()
    lines = (row if has_documents else row[:2] for row in _rows(_flattened(table, format)))
    if format == "tsv":
        # A header is needed unless the file's name states the languages in order.
        header = [] if pair_in_name(path.name) == languages else [*languages]
        header += ["document"] if header and has_documents else []
        _write([path], (["\t".join(row)] for part in ([header], lines) for row in part if row))
        return [path]
    extension = f".{extension}" if extension else ""
    files = [path.with_name(f"{stem}.{code}{extension}{packing}") for code in languages]
    files += [path.with_name(f"{stem}.ids{packing}")] if has_documents else []
    _write(files, lines)
    return files


def _checked(table: pl.DataFrame) -> pl.DataFrame:
    try:
        table = table.select(SCHEMA.names()).cast(SCHEMA)
    except (AttributeError, pl.exceptions.PolarsError):
        message = f"table should be a polars table with the columns {', '.join(SCHEMA)}."
        raise ParameterError(message) from None
    if table.is_empty():
        raise ParameterError("table has no rows.")
    return table


def _one_pair(table: pl.DataFrame) -> tuple[str, str]:
    (source, target), *others = table.select("source_language", "target_language").unique().rows()
    if others or not source or not target:
        raise ParameterError(
            "TSV and text hold one language pair. Filter the table, or use Parquet."
        )
    return source, target


def _flattened(table: pl.DataFrame, format: str) -> pl.DataFrame:
    """Keep the columns that TSV and text can hold, and warn of what is lost."""
    texts, breaks = pl.col("source", "target"), r"[\t\n]" if format == "tsv" else r"\n"
    is_marker = texts.str.contains(f"^(?:{plain.MARKER.pattern})$")
    if format == "text" and table.select(pl.any_horizontal(is_marker).any()).item():
        raise ParameterError(
            "A segment is <d> or a marker like it, which text cannot hold. Use TSV."
        )
    lost = table.select(
        (pl.col("other_references").list.len() > 0).sum(),
        pl.col("original_language").count(),
        pl.any_horizontal(texts.str.contains(breaks)).sum().alias("tabs or line breaks"),
    )
    if found := [f"{name} of {n:,} rows" for name, n in lost.row(0, named=True).items() if n]:
        message = f"The {format} format loses the {' and the '.join(found)}. Parquet keeps them."
        warn(message, depth=2)
    document = pl.col("document").str.replace_all(r"[\t\n]", " ")
    return table.select(texts.str.replace_all(breaks, " ").fill_null(""), document, "position")


def _rows(table: pl.DataFrame) -> Iterator[list[str]]:
    """Source, target and document. A gap in the positions becomes rows without text."""
    last, expected = None, 0
    for source, target, document, position in table.iter_rows():
        if document is not None and position is not None:
            gap = position - (expected if document == last else 0)
            yield from [["", "", document]] * min(gap, _LONGEST_GAP)
            expected = position + 1
        last = document
        yield [source, target, document or ""]


def _write(paths: list[Path], rows: Iterable[list[str]]) -> None:
    """Write several files in step: each row holds the next line of every file."""
    with ExitStack() as stack:
        files = [stack.enter_context(replacing(path)) for path in paths]
        opener = _OPENERS.get(paths[0].suffix.lower(), open)
        streams = [
            stack.enter_context(opener(x, "wt", encoding="utf-8", newline="")) for x in files
        ]
        for row in rows:
            for stream, line in zip(streams, row, strict=True):
                stream.write(f"{line}\n")
