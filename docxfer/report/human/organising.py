"""A study as its organiser sees it. Raters see this too, so it names no system and no score."""

from collections.abc import Mapping, Sequence
from math import ceil
from pathlib import Path

import polars as pl

from docxfer.ratings.sheets import Returned
from docxfer.ratings.store import Study
from docxfer.report.page import Block, Section, Table, Text
from docxfer.report.wording import counted

NO_STUDY = Text(
    "There is nothing to rate yet. Finish a run with transfer.ipynb, or set outputs, source, "
    "document_ids and pair to rate the output files of any systems.",
    "warning",
)


def overview(study: Study) -> Section:
    pair, protocol, _ = study.settings()
    size = study.size()
    turns = size["documents"] * protocol.raters_per_document
    needed = max(protocol.raters_per_document, ceil(turns / protocol.documents_per_rater))
    text = (
        f"{counted(size['documents'], f'{pair} document')}, each in "
        f"{counted(size['systems'], 'version')}. "
        f"With {counted(protocol.raters_per_document, 'rater')} a document and at most "
        f"{counted(protocol.documents_per_rater, 'document')} a rater, "
        f"the study needs {counted(needed, 'rater')} or more."
    )
    return Section("The study", [Text(text)])


def progress(study: Study) -> Section:
    size, raters = study.size(), study.progress()
    text = f"Documents rated in full: {size['rated']} of {size['documents']}."
    table = raters.rename({"rated": "sentences rated", "assigned": "sentences in all"})
    return Section("Progress", [Text(text), Table(table)] if raters.height else [Text(text)])


def sheets(sent: Mapping[str, Path | None], returned: Sequence[Returned]) -> Section:
    blocks: list[Block] = [
        Text(f"Sheet for {rater}: {path}" if path else f"No documents are left for {rater}.")
        for rater, path in sent.items()
    ]
    for sheet in returned:
        text = f"{sheet.file}: {counted(len(sheet.ratings), 'rating')} saved."
        if not sheet.problems:
            blocks.append(Text(text))
            continue
        remedy = (
            f"{counted(len(sheet.problems), 'row')} left out: correct the sheet, and run again."
        )
        rows = pl.DataFrame(sheet.problems, ["row", "problem"], orient="row")
        table = Table(rows, "The rows left out", folded=rows.height > 20)
        blocks += [Text(f"{text} {remedy}", "warning"), table]
    return Section("Sheets", blocks or [Text("No sheets to send or to receive.", "note")])
