"""A plain table of ratings, as CSV, TSV or XLSX, with one rating a row."""

import warnings
from collections.abc import Iterable, Mapping, Sequence

import polars as pl

from docxfer.corpus.sheets import Record
from docxfer.corpus.streams import File
from docxfer.errors import DocxferWarning, InputError
from docxfer.ratings.table import SCHEMA, number_in, pair_named, whole_number_in

WANTED = "the columns system, segment and score"

# The first spelling that a header has is the one that is read.
_SPELLINGS = {
    "pair": "pair lp language_pair langpair",
    "system": "system sys system_id sys_id system_name model",
    "document": "document doc document_id doc_id docid",
    "segment": "segment seg segment_id seg_id segid sid sentence_id sentence",
    "rater": "rater rater_id annotator annotator_id worker workerid worker_id judge",
    "score": "score rating raw_score",
    "hypothesis": "hypothesis hyp mt translation output target",
    "source": "source src",
    "reference": "reference ref",
}
_ABSENT = ("", "na", "n/a", "nan", "none", "null")
_SUMMARIES = ("total", "sum", "mean", "average")


def is_header(names: Sequence[str]) -> bool:
    return {"system", "segment", "score"} <= _columns(names).keys()


def read(file: File, records: Iterable[Record]) -> pl.DataFrame:
    """Rows without a score, and totals, are left out with a warning that gives their lines."""
    rows, unscored = [], []
    for line, cells in records:
        values = {field: cells[name].strip() for field, name in _columns([*cells]).items()}
        summary = values["system"].lower() in _SUMMARIES and not values.get("rater")
        if summary or values["score"].lower() in _ABSENT:
            unscored.append(line)
        else:
            rows.append(_row(file, line, values))
    if unscored:
        lines = ", ".join(map(str, unscored[:20])) + ", …" * (len(unscored) > 20)
        message = (
            f"{file}: rows that hold no rating are left out, {len(unscored)} in all: line {lines}."
        )
        warnings.warn(message, DocxferWarning, stacklevel=2)
    pair = pl.col("pair").fill_null(pl.lit(pair_named(file), pl.String))
    hypothesis = pl.when((pl.col("hypothesis") != "").any()).then("hypothesis")  # or it is unused
    return pl.DataFrame(rows, SCHEMA).with_columns(pair, hypothesis, scale=pl.lit("other"))


def _columns(names: Sequence[str]) -> dict[str, str]:
    return {
        field: name
        for field, spellings in _SPELLINGS.items()
        for name in reversed(spellings.split())
        if name in names
    }


def _row(file: File, line: int, values: Mapping[str, str]) -> dict[str, object]:
    if not values["system"]:
        raise InputError(f"{file}, line {line}: the system is missing. Name it in every row.")
    # An empty hypothesis is a translation like any other, but an empty id or reference is none.
    texts = {name: text if text or name == "hypothesis" else None for name, text in values.items()}
    return texts | {
        "segment": whole_number_in(file, line, "segment", values["segment"]),
        "score": number_in(file, line, "score", values["score"]),
    }
