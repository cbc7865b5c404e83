"""What notebooks/rate.ipynb calls. Raters see all of it, so no table names a system."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import ceil
from typing import Any

import polars as pl

from docxfer.notebooks.parameters import read_parameters
from docxfer.ratings import blind_sheets
from docxfer.ratings.database import RatingStudy, open_study, rater_name
from docxfer.ratings.design import RateParameters
from docxfer.ratings.form import RatingForm
from docxfer.ratings.schema import some_of
from docxfer.report.page import Block, Section, Table, Text
from docxfer.report.wording import counted
from docxfer.support.progress import say

__all__ = ["exchange_sheets", "form", "open_session", "progress"]

_NO_STUDY = (
    "There is nothing to rate yet. Finish a run with transfer.ipynb, or set outputs, source, "
    "document_ids and pair to rate the output files of any systems."
)


@dataclass(frozen=True)
class _Session:
    parameters: RateParameters
    study: RatingStudy | None
    forms: list[RatingForm] = field(default_factory=list)

    def _ipython_display_(self) -> None:
        text = Text(_overview(self.study)) if self.study else Text(_NO_STUDY, "warning")
        text._ipython_display_()


def open_session(namespace: Mapping[str, Any]) -> _Session:
    """Check the parameters in a notebook's `globals()`, and open the study, or make it."""
    parameters = RateParameters.parse(read_parameters(namespace, RateParameters().model_dump()))
    study = open_study(parameters)
    if study:
        say(f"Ratings are kept in {study.path}")
        for rater in parameters.release or ():
            study.release(rater_name(rater))
    return _Session(parameters, study)


def form(session: _Session) -> RatingForm | None:
    """The rating form."""
    if session.study is None:
        return None
    session.forms.append(RatingForm(session.study, session.parameters.rater))
    return session.forms[-1]


def exchange_sheets(session: _Session) -> Block | None:
    """Receive sheets, settle conflicts and send sheets, as the parameters ask."""
    study, parameters = session.study, session.parameters
    if study is None:
        return None
    # Settling comes first, so that a range never takes in a conflict that nobody has seen yet.
    study.settle(parameters.accept or (), parameters.reject or ())
    receipts = blind_sheets.receive(study, *parameters.receive or ())
    if receipts or parameters.accept or parameters.reject:
        for shown in session.forms:
            shown.refresh()
    sent = blind_sheets.send(study, parameters.send or (), parameters.sheet_format)
    blocks: list[Block] = [
        Text(f"Sheet for {rater}: {path}" if path else f"No documents are left for {rater}.")
        for rater, path in sent.items()
    ]
    blocks += [block for receipt in receipts for block in _receipt(receipt)]
    blocks += _conflicts(study.conflicts())
    return Section("Sheets", blocks or [Text("No sheets to send or to receive.", "note")])


def progress(session: _Session) -> Block | None:
    """How far each rater has come, and which scores they have changed."""
    study = session.study
    if study is None:
        return None
    size, wanted = study.size(), study.settings()[1].raters_per_document
    text = f"Documents rated in full: {size['rated']} of {size['documents']}."
    if wanted > 1:
        text += f" Each needs {wanted} raters: {size['turns']} of the"
        text += f" {wanted * size['documents']} assignments are finished."
    blocks: list[Block] = [Text(text)]
    if (raters := study.progress()).height:
        names = {"rated": "sentences rated", "assigned": "sentences in all"}
        blocks.append(Table(raters.rename(names)))
    if (replaced := study.replaced()).height:
        replaced = replaced.with_columns(pl.col("saved").str.head(16)).rename(
            {"number": "document", "origin": "from", "new_score": "replaced by"}
            | {"new_origin": "in", "saved": "at (UTC)"}
        )
        caption = f"{counted(replaced.height, 'score')} replaced by the rater's later one"
        blocks.append(Table(replaced, caption, folded=True))
    return Section("Progress", blocks)


def _overview(study: RatingStudy) -> str:
    pair, protocol, _ = study.settings()
    size = study.size()
    turns = size["documents"] * protocol.raters_per_document
    needed = max(protocol.raters_per_document, ceil(turns / protocol.documents_per_rater))
    return (
        f"{counted(size['documents'], f'{pair} document')}, each in "
        f"{counted(size['systems'], 'version')}. "
        f"With {counted(protocol.raters_per_document, 'rater')} per document and at most "
        f"{counted(protocol.documents_per_rater, 'document')} per rater, "
        f"the study needs {counted(needed, 'rater')} or more."
    )


def _conflicts(rows: pl.DataFrame) -> list[Block]:
    if rows.is_empty():
        return []
    text = (
        f"{counted(rows.height, 'conflict')} to settle: a sheet has another score than one that "
        "was given since it was sent out. The study's score counts for now. Put a conflict's "
        "number in accept to take the sheet's score, or in reject to keep the study's, and run "
        "again. The rater can also give a new score in the form."
    )
    names = {"id": "conflict", "number": "document", "score": "score that counts", "origin": "from"}
    names |= {"new_score": "score in the sheet", "new_origin": "sheet"}
    rows = rows.drop("saved").cast({"id": pl.String})  # As text, 1234 is not written 1,234.
    return [Text(text, "warning"), Table(rows.rename(names), "Conflicts")]


def _receipt(receipt: blind_sheets.Receipt) -> list[Block]:
    if receipt.refusal:
        return [Text(f"Not received: {receipt.refusal}", "warning")]
    if not (receipt.ratings or receipt.problems):
        return [Text(f"{receipt.file}: not filled in yet.", "note")]
    outcome = "received before, so nothing changes" if receipt.known else "saved"
    text = (
        f"{receipt.file}: {counted(len(receipt.ratings) - receipt.disputed, 'rating')} {outcome}."
    )
    if receipt.disputed:
        text += f" {counted(receipt.disputed, 'score')} in conflict."
    if receipt.unscored:
        text += f" Rows still to score, {some_of(receipt.unscored, 'line')}."
    if not receipt.problems:
        return [Text(text)]
    rows = pl.DataFrame(receipt.problems, ["row", "problem"], orient="row")
    text += f" {counted(rows.height, 'row')} left out: correct the sheet, and run again."
    return [Text(text, "warning"), Table(rows, "The rows left out", folded=rows.height > 20)]
