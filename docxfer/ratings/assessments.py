"""WMT's direct assessments: `ad-seg-scores-*.csv`, which has spaces between its columns."""

import re
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from docxfer.corpus.formats import wmt_xml
from docxfer.corpus.formats.rows import Request
from docxfer.corpus.sheets import column_name, records
from docxfer.corpus.streams import File, one_file
from docxfer.corpus.text import read_lines
from docxfer.errors import InputError
from docxfer.ratings.table import SCHEMA, number_in, pair_named, whole_number_in


def is_header(line: str) -> bool:
    return {"sys", "raw_scr", "z_scr"} <= {*map(column_name, line.split())} and bool(
        re.search(r"\b(sid|segid)\b", line, re.I)
    )


def is_companion(file: File) -> bool:
    """Whether `file` is one of the tables of whole systems that are published beside the scores."""
    return file.basename.startswith("ad-sys-")


def read(file: File, companions: Sequence[File], test_sets: Sequence[File]) -> pl.DataFrame:
    """Each row is a mean over raters. With the test set's XML, it gets its document and texts."""
    pair = pair_named(file)
    names = _names(file, pair, companions)
    lines = ((number, line.split()) for number, line in enumerate(read_lines(file), 1))
    header = next([*map(column_name, cells)] for _, cells in lines if is_header(" ".join(cells)))
    rows = [
        {
            "system": names.get(cells["sys"]) or re.sub(r"\.\d+$", "", cells["sys"]),
            **_place(file, line, cells.get("sid", cells.get("segid", ""))),
            "score": number_in(file, line, "RAW.SCR", cells["raw_scr"]),
            "z_score": number_in(file, line, "Z.SCR", cells["z_scr"]),
        }
        for line, cells in records(file, header, lines)
    ]
    schema = {name: SCHEMA[name] for name in ("system", "document", "segment", "score", "z_score")}
    ratings = pl.DataFrame(rows, schema).with_columns(
        pair=pl.lit(pair, pl.String), scale=pl.lit("da")
    )
    fitting = [one for one in test_sets if not pair or pair_named(one) in (pair, None)]
    if len(fitting) > 1:
        raise InputError(f"{file} could belong to {fitting[0]} or to {fitting[1]}. Give one.")
    return _with_text(ratings, file, fitting[0]) if fitting else ratings


def _place(file: File, line: int, text: str) -> dict[str, object]:
    """A segment is a number in the test set, or `document::number`."""
    document, _, number = text.rpartition("::")
    return {"document": document or None, "segment": whole_number_in(file, line, "SID", number)}


def _names(file: File, pair: str | None, companions: Sequence[File]) -> dict[str, str]:
    """The systems' full names, from the last two columns of the ranking given or lying beside."""
    beside = Path(file.name).with_name(f"ad-sys-ranking-{pair}-z-names.csv")
    given = [one for one in companions if "names" in one.basename and pair_named(one) == pair]
    files = given or ([one_file(beside)] if beside.is_file() else [])
    rows = (line.split() for one in files for line in read_lines(one))
    return {cells[-2]: cells[-1] for cells in rows if len(cells) > 1}


def _with_text(ratings: pl.DataFrame, file: File, test_set: File) -> pl.DataFrame:
    corpus = _segments(test_set)
    if ratings["document"].has_nulls():  # WMT21 counts from 1 through the documents sorted by id
        keys, segment = ["segment"], pl.int_range(1, pl.len() + 1)
        ratings = ratings.drop("document")
    else:
        keys, segment = ["document", "segment"], pl.col("position") + 1
    texts = corpus.select("document", "position", "source", "reference", segment=segment)
    joined = ratings.join(texts, on=keys, how="left", maintain_order="left")
    if unknown := joined.filter(pl.col("source").is_null())["segment"].to_list():
        raise InputError(
            f"{file} rates segment {unknown[0]}, which is not among the {corpus.height:,} of "
            f"{test_set}. Give the test set that was rated."
        )
    outputs = wmt_xml.read_outputs(test_set.name)
    return joined.join(
        outputs, on=["system", "document", "position"], how="left", maintain_order="left"
    )


def _segments(test_set: File) -> pl.DataFrame:
    """Every segment. `read_corpus` drops some, which would shift the numbers of the others."""
    request = Request()
    rows = [
        (row.document, row.source, row.target or None) for row in wmt_xml.read(test_set, request)
    ]
    if request.notes.counts["dropped: no reference"]:
        raise InputError(f"{test_set} has documents without a reference. Give the complete file.")
    schema = {name: SCHEMA[name] for name in ("document", "source", "reference")}
    table = pl.DataFrame(rows, schema, orient="row").sort("document", maintain_order=True)
    return table.with_columns(position=pl.int_range(pl.len()).over("document"))
