"""What `rate.ipynb` calls."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from docxfer.corpus.streams import find_files
from docxfer.experiment.rating import open_study
from docxfer.notebooks.parameters import given
from docxfer.progress import say
from docxfer.ratings import sheets
from docxfer.ratings.parameters import RateParameters
from docxfer.ratings.store import Study, rater_name
from docxfer.report.human import organising
from docxfer.report.human.form import Form
from docxfer.report.page import Block

__all__ = ["exchange_sheets", "form", "open_session", "progress"]


@dataclass(frozen=True)
class _Session:
    parameters: RateParameters
    study: Study | None

    def _ipython_display_(self) -> None:
        (organising.overview(self.study) if self.study else organising.NO_STUDY)._ipython_display_()


def open_session(namespace: Mapping[str, Any]) -> _Session:
    """Check the parameters in a notebook's `globals()`, and open the study, or make it."""
    parameters = RateParameters.parse(given(namespace))
    study = open_study(parameters)
    if study:
        say(f"Ratings are kept in {study.path}")
        for rater in parameters.release or ():
            study.release(rater_name(rater))
    return _Session(parameters, study)


def form(session: _Session) -> Form | None:
    """The rating form."""
    return Form(session.study, session.parameters.rater) if session.study else None


def exchange_sheets(session: _Session) -> Block | None:
    """Save the good rows of the sheets in `receive`, and write sheets for the raters in `send`."""
    study, parameters = session.study, session.parameters
    if study is None:
        return None
    returned = [sheets.read(study, file) for file in find_files(*parameters.receive or ())]
    study.save(rating for sheet in returned for rating in sheet.ratings)
    sent = sheets.send(study, parameters.send or (), parameters.sheet_format)
    return organising.sheets(sent, returned)


def progress(session: _Session) -> Block | None:
    """How far each rater has come."""
    return organising.progress(session.study) if session.study else None
