"""What the first release's transfer.ipynb calls. Each view takes the result of `docxfer.run`."""

from functools import partial

from docxfer.analysis import RunResults
from docxfer.notebooks import parameters as _parameters
from docxfer.report import answers
from docxfer.report import run_report as views
from docxfer.report.page import Block
from docxfer.report.run_report import locate
from docxfer.runs.config import Parameters
from docxfer.runs.run import Run

__all__ = [
    "answer",
    "collapse",
    "context",
    "given",
    "locate",
    "scores",
    "setup",
    "training",
    "translations",
]

given = partial(_parameters.given, known=list(Parameters.model_fields))


def answer(run: Run) -> Block:
    return answers.answer(RunResults(run))


def scores(run: Run) -> Block:
    return views.scores(RunResults(run))


def context(run: Run) -> Block:
    return views.check(RunResults(run))


def translations(run: Run) -> Block:
    return views.browser(RunResults(run))


def collapse(run: Run) -> Block:
    return views.collapse(RunResults(run))


def training(run: Run) -> Block:
    return views.training(RunResults(run))


def setup(run: Run) -> Block:
    return views.setup(RunResults(run))
