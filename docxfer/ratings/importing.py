"""`read_ratings`: studies, returned sheets, WMT's files and plain tables as one ratings table."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from unicodedata import normalize

import polars as pl

from docxfer.corpus.formats.columns import SPELLINGS
from docxfer.ratings import blind_sheets, wmt
from docxfer.ratings.database import RatingStudy
from docxfer.ratings.merging import merge, warn_of_different_translations
from docxfer.ratings.schema import SCHEMA, number_in, pair_named, some_of, whole_number_in
from docxfer.support.errors import InputError, warn
from docxfer.support.io import limits
from docxfer.support.io.sheets import (
    Record,
    column_name,
    find_columns,
    find_header,
    is_workbook,
    read_sheet,
    records,
    tsv_cells,
)
from docxfer.support.io.streams import File, PathLike, find_files, relative_names
from docxfer.support.io.text import read_head

_WANTED = "the columns system, segment and score"

_SPELLINGS = {
    "pair": "pair lp language_pair langpair",
    "system": "system sys system_id sys_id system_name model",
    "document": SPELLINGS["document"],
    "segment": "segment seg segment_id seg_id segid sid sentence_id sentence",
    "rater": "rater rater_id annotator annotator_id worker workerid worker_id judge",
    "score": "score rating raw_score",
    "hypothesis": "hypothesis hyp mt translation output target",
    "source": "source src",
    "reference": "reference ref",
}
_CONFLICT = (
    "{rater}, document {number}, version {version}, sentence {sentence}: {score} from {origin} "
    "counts, and {new_origin} has {new_score}"
)
_ABSENT = ("", "na", "n/a", "nan", "none", "null")
_SUMMARIES = ("total", "sum", "mean", "average")


def read_ratings(*paths: PathLike) -> pl.DataFrame:
    """Read a row for each rating: pair, system, document, segment, rater, score and hypothesis.

    A higher score is better. `source`, `reference`, `scale` and the rater's `z_score` follow.
    A path is a file or a folder: a study of `rate.ipynb`, with or without its returned sheets,
    an MQM TSV, WMT's direct assessments with or without their test set's XML, or a plain table.
    """
    found = {file.name: file for file in find_files(*paths)}.values()
    studies = [file for file in found if file.start().startswith(b"SQLite format 3\0")]
    files: dict[str, list[File]] = defaultdict(list)
    for file in found:
        if file not in studies:
            files[_kind(file, beside_study=bool(studies))].append(file)
    if files["sheet"] and len(studies) != 1:
        raise InputError(
            f"{files['sheet'][0]} is a blind sheet, which names no systems. "
            "Give it together with its own study's .sqlite file, and no other study."
        )
    tables = [
        *(_read_study(RatingStudy(Path(file.name)), files["sheet"]) for file in studies),
        *(wmt.read_mqm(file, _records(file)) for file in files["mqm"]),
        *(wmt.read_assessments(file, files["names"], files["xml"]) for file in files["da"]),
        *(_read_plain(file, _records(file)) for file in files["plain"]),
    ]
    if not tables:
        raise InputError(
            f"There are no ratings in {', '.join(map(str, paths)) or 'no paths'}. Give a study, an "
            f"MQM file, WMT's ad-seg-scores file, or a table with {_WANTED}."
        )
    names = relative_names([*studies, *files["mqm"], *files["da"], *files["plain"]])
    ratings = merge(dict(zip(names, tables, strict=True)), names[: len(studies)])
    for column in ("system", "rater"):
        _warn_of_look_alikes(column, ratings[column].drop_nulls().unique(maintain_order=True))
    return ratings


def _kind(file: File, *, beside_study: bool) -> str:
    try:
        sample = blind_sheets.legible(file) if beside_study else file
        head = [] if is_workbook(file) else read_head(sample)
        if wmt.assessment_header(enumerate(map(str.split, head))):
            return "da"
        if wmt.is_companion(file):
            return "names"
        if "<dataset" in "".join(head[:3]):
            return "xml"
        first = next(_records(sample), None)
    except InputError as error:
        is_table = {".csv", ".tsv", ".xlsx"} & {*Path(file.name.lower()).suffixes}
        if file.found and not is_table:
            return "other"  # A folder may hold notes, but skipping a table could lose ratings.
        if not (file.found and beside_study):
            raise
        warn(f"{error} The file is left out.")
        return "other"
    if first is None:
        raise InputError(f"{file} has a header row and no ratings.")
    return next(kind for kind, is_header in _HEADERS.items() if is_header([*first.cells]))


def _is_header(names: Sequence[str]) -> bool:
    return any(is_header(names) for is_header in _HEADERS.values())


def _records(file: File) -> Iterator[Record]:
    """TSV has no quoting, as WMT publishes it. CSV and XLSX are read as spreadsheets save them."""
    if not is_workbook(file):
        lines = tsv_cells(file)
        _, first = next(tsv_cells(file), (0, []))
        if wmt.is_mqm_row([*map(column_name, first)]):
            header: list[str] | None = wmt.MQM_COLUMNS.split()
        else:
            unquoted = ((n, cells) for n, cells in lines if '"' not in cells[0])
            header = find_header(unquoted, _is_header)
        if header:
            end = len(header) if header[-1] == "severity" else None  # Unnamed notes may follow.
            return records(file, header, ((n, [*map(_unquoted, row[:end])]) for n, row in lines))
    return read_sheet(file, _is_header, _WANTED)


def _unquoted(cell: str) -> str:
    """Undo the quoting that spreadsheets and pandas give to a TSV cell with quotation marks."""
    quoted = '""' in cell and re.fullmatch(r'"((?:[^"]|"")*+)"', cell)
    return quoted[1].replace('""', '"') if quoted else cell


def _read_study(study: RatingStudy, returned: Sequence[File]) -> pl.DataFrame:
    with study.scratch_copy() as copy:
        for file in returned:
            try:
                receipt = blind_sheets.receive_file(copy, file)
            except InputError as error:
                if not file.found:
                    raise
                warn(f"{error} The file is left out.")
                continue
            if receipt.problems:
                rows = "; ".join(f"row {line}: {why}" for line, why in receipt.problems[:20])
                warn(f"{file}: {len(receipt.problems)} of its rows are left out ({rows}).")
            if receipt.ratings and receipt.unscored:  # A blank sheet has not been returned yet.
                _warn_unscored(file, receipt.unscored)
        if (conflicts := copy.conflicts()).height:
            rows = "; ".join(_CONFLICT.format(**row) for row in conflicts.head(20).to_dicts())
            warn(
                f"{study.path}: {conflicts.height} of its scores conflict with a sheet ({rows}). "
                "Receive the sheets in rate.ipynb, and settle the conflicts there."
            )
        ratings = copy.work().drop_nulls("score")
    texts = ratings.unpivot(["source", "hypothesis", "reference"])["value"].drop_nulls()
    if any(map(limits.exceeds, texts)):
        raise limits.too_long(f"A text in {study.path}")
    return ratings.with_columns(scale=pl.lit("0-6"))


def _read_plain(file: File, rows: Iterable[Record]) -> pl.DataFrame:
    """Rows without a score, and totals, are left out with a warning that gives their lines."""
    ratings, unscored = [], []
    for line, cells in rows:
        values = {
            field: cells[name].strip() for field, name in find_columns(cells, _SPELLINGS).items()
        }
        summary = values["system"].lower() in _SUMMARIES and not values.get("rater")
        if summary or values["score"].lower() in _ABSENT:
            unscored.append(line)
        else:
            ratings.append(_row(file, line, values))
    if unscored:
        _warn_unscored(file, unscored)
    pair = pl.col("pair").fill_null(pl.lit(pair_named(file), pl.String))
    has_hypotheses = (pl.col("hypothesis") != "").any()
    hypothesis = pl.when(has_hypotheses).then("hypothesis")
    table = pl.DataFrame(ratings, SCHEMA).with_columns(pair, hypothesis, scale=pl.lit("other"))
    warn_of_different_translations(file, table)
    return table


def _row(file: File, line: int, values: Mapping[str, str]) -> dict[str, object]:
    if not values["system"]:
        raise InputError(f"{file}, line {line}: the system is missing. Name it in every row.")
    # An empty hypothesis is a translation like any other, but other empty cells are missing.
    texts = {name: text if text or name == "hypothesis" else None for name, text in values.items()}
    return texts | {
        "segment": whole_number_in(file, line, "segment", values["segment"]),
        "score": number_in(file, line, "score", values["score"]),
    }


def _warn_of_look_alikes(column: str, names: Iterable[str]) -> None:
    first: dict[str, str] = {}
    for name in names:
        other = first.setdefault(normalize("NFKC", name).casefold().rstrip("."), name)
        if other != name:
            warn(f"{other!r} and {name!r} count as two {column}s. If they are one, use one name.")


def _warn_unscored(file: File, lines: Sequence[int]) -> None:
    warn(f"{file}: rows that hold no rating are left out, {some_of(lines, 'line')}.")


_HEADERS: dict[str, Callable[[Sequence[str]], bool]] = {
    "sheet": blind_sheets.is_header,
    "mqm": wmt.is_mqm_header,
    "plain": lambda names: {"system", "segment", "score"} <= find_columns(names, _SPELLINGS).keys(),
}
