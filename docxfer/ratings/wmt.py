"""The ratings that WMT publishes: MQM error lists, and direct assessments.

MQM is TSV without quoting, with one row for each error that a rater marked. Direct assessments
come as `ad-seg-scores-*.csv`, which has spaces between its columns.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import polars as pl

from docxfer.corpus.formats import wmt_xml
from docxfer.corpus.formats.rows import Request
from docxfer.ratings.merging import warn_of_different_translations
from docxfer.ratings.schema import SCHEMA, number_in, pair_named, referenced_by, whole_number_in
from docxfer.support.errors import InputError, warn
from docxfer.support.io.sheets import Cells, Record, column_name, find_header, records
from docxfer.support.io.streams import File, one_file
from docxfer.support.io.text import read_lines

# The columns of a file without a header, such as WMT23's second annotations.
MQM_COLUMNS = "system doc doc_id seg_id rater source target category severity"

_SEVERITIES = {"critical": 5, "major": 5, "minor": 1, "trivial": 0.1}
_SEVERITIES |= dict.fromkeys(("neutral", "no_error", "hotw_test"), 0)  # HOTW tests the rater.
_IN_TEST_SET = ("seg_id", "globalsegid", "global_seg_id")
_IN_DOCUMENT = ("doc_id", "docsegid", "doc_seg_id")
_REFERENCE = re.compile(r"ref([^a-z]|[a-z]?$)|reference|human", re.I)


def is_mqm_header(names: Sequence[str]) -> bool:
    needed = {"system", "doc", "rater", "category", "severity"}
    return needed <= {*names} and any(name in names for name in _IN_TEST_SET + _IN_DOCUMENT)


def is_mqm_row(names: Sequence[str]) -> bool:
    return len(names) > 8 and names[2].isdigit() and names[8] in _SEVERITIES


def read_mqm(file: File, rows: Iterable[Record]) -> pl.DataFrame:
    """A rating is minus one rater's summed penalties. The first human system is the reference."""
    marked = [row for row in rows if (row.cells["rater"] + row.cells["severity"]).strip()]
    errors = [row for row in marked if not row.cells["rater"].lower().startswith("automqm")]
    if len(errors) < len(marked):
        warn(f"{file}: {len(marked) - len(errors)} rows by AutoMQM, a model, are left out.")
    if not errors:
        raise InputError(f"{file} holds no ratings by people.")
    column = _segment_column([cells for _, cells in errors])
    table = pl.DataFrame(
        (
            {
                "system": cells["system"].strip(),
                "document": cells["doc"].strip(),
                "segment": whole_number_in(file, line, column, cells[column]),
                "rater": cells["rater"].strip(),
                "score": 0 - _penalty(file, line, cells),
                "hypothesis": cells.get("target"),
                "source": cells.get("source"),
            }
            for line, cells in errors
        ),
        SCHEMA,
    )
    table = table.with_columns(pl.col("hypothesis", "source").str.replace_all("</?v>", ""))
    warn_of_different_translations(file, table)
    ratings = (
        table.group_by("system", "document", "segment", "rater", maintain_order=True)
        .agg(
            # The sum is rounded, so that equal penalties tie in any order of addition.
            pl.col("score").sum().round(6),
            pl.col("hypothesis", "source").first(),
        )
        .with_columns(pair=pl.lit(pair_named(file), pl.String), scale=pl.lit("mqm"))
    )
    people = sorted(filter(_REFERENCE.match, ratings["system"].unique()))
    return referenced_by(ratings, people[0]) if people else ratings


def _segment_column(rows: Sequence[Mapping[str, str]]) -> str:
    """Choose the column that numbers the segments, preferring their number in the test set.

    The format allows a constant or a label there. Then the number in the document is used.
    """
    first, *others = [name for name in _IN_TEST_SET + _IN_DOCUMENT if name in rows[0]]
    if not others:
        return first
    ids = {(row[first], row[others[-1]]) for row in rows}
    constant = len(ids) > 1 and len({overall for overall, _ in ids}) == 1
    numbered = any(overall.strip().isdigit() for overall, _ in ids)
    return first if numbered and not constant else others[-1]


def _penalty(file: File, line: int, cells: Mapping[str, str]) -> float:
    """An error's weight, by the defaults of Marot, which is Google's MQM scorer."""
    severity, category = column_name(cells["severity"]), column_name(cells["category"])
    if severity not in _SEVERITIES:
        raise InputError(
            f"{file}, line {line}: the severity {cells['severity']!r} has no weight. "
            "Use Critical, Major, Minor, Trivial, Neutral or No-error."
        )
    if severity == "trivial" or (severity == "minor" and "punctuation" in category):
        return 0.1
    if category.startswith("source") or "reinterpretation" in category:
        return 0  # neither is a fault of the translation
    return 25 if "non_translation" in category else _SEVERITIES[severity]


def assessment_header(lines: Cells) -> list[str] | None:
    """The header of direct assessments, if `lines`, which are cut at spaces, have one."""
    return find_header(
        lines, lambda names: {"sys", "raw_scr", "z_scr"} <= {*names} and {"sid", "segid"} & {*names}
    )


def is_companion(file: File) -> bool:
    """Whether `file` is one of the tables of whole systems that are published beside the scores."""
    return file.basename.startswith("ad-sys-")


def read_assessments(
    file: File, companions: Sequence[File], test_sets: Sequence[File]
) -> pl.DataFrame:
    """Read direct assessments, which are means over raters. The test set's XML adds the texts."""
    pair = pair_named(file)
    names = _names(file, pair, companions)
    # A spreadsheet takes a whole line for one cell, and may save it in quotation marks.
    lines = ((number, line.strip('"').split()) for number, line in enumerate(read_lines(file), 1))
    header = assessment_header(lines) or []
    rows = [
        {
            "system": names.get(cells["sys"]) or re.sub(r"\.\d+$", "", cells["sys"]),
            **_segment_id(file, line, cells.get("sid", cells.get("segid", ""))),
            "score": number_in(file, line, "RAW.SCR", cells["raw_scr"]),
            "z_score": number_in(file, line, "Z.SCR", cells["z_scr"]),
        }
        for line, cells in records(file, header, lines)
    ]
    schema = {name: SCHEMA[name] for name in ("system", "document", "segment", "score", "z_score")}
    ratings = pl.DataFrame(rows, schema).with_columns(
        pair=pl.lit(pair, pl.String), scale=pl.lit("da")
    )
    fitting = [xml for xml in test_sets if not pair or pair_named(xml) in (pair, None)]
    if len(fitting) > 1:
        raise InputError(f"{file} could belong to {fitting[0]} or to {fitting[1]}. Give one.")
    return _with_text(ratings, file, fitting[0]) if fitting else ratings


def _segment_id(file: File, line: int, text: str) -> dict[str, object]:
    """Parse a segment's id, which is its number in the test set, or `document::number`."""
    document, _, number = text.rpartition("::")
    return {"document": document or None, "segment": whole_number_in(file, line, "SID", number)}


def _names(file: File, pair: str | None, companions: Sequence[File]) -> dict[str, str]:
    """The systems' full names, from a ranking file that was given or that lies beside `file`."""
    beside = Path(file.name).with_name(f"ad-sys-ranking-{pair}-z-names.csv")
    rankings = [csv for csv in companions if "names" in csv.basename and pair_named(csv) == pair]
    files = rankings or ([one_file(beside)] if beside.is_file() else [])
    rows = (line.split() for ranking in files for line in read_lines(ranking))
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
    """Read every segment. `read_corpus` drops some, which would shift the numbers of the others."""
    request = Request()
    rows = [
        (row.document, row.source, row.target or None) for row in wmt_xml.read(test_set, request)
    ]
    if request.notes.counts["dropped: no reference"]:
        raise InputError(f"{test_set} has documents without a reference. Give the complete file.")
    schema = {name: SCHEMA[name] for name in ("document", "source", "reference")}
    table = pl.DataFrame(rows, schema, orient="row").sort("document", maintain_order=True)
    return table.with_columns(position=pl.int_range(pl.len()).over("document"))
