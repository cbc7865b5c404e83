"""What notebooks/transfer.ipynb shows. Each view takes the result of `docxfer.run`."""

from docxfer.experiment.store import Run, StoredRun
from docxfer.notebooks.parameters import given
from docxfer.progress import say
from docxfer.report.page import Section
from docxfer.report.run import answer as _answer
from docxfer.report.run import context as _context
from docxfer.report.run import documents
from docxfer.report.run import scores as _scores
from docxfer.report.run import training as _training
from docxfer.report.run.results import RunResults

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


def answer(run: Run) -> Section:
    """Whether the student gained over the control, by how much, and at what cost in BLEU."""
    return _answer.answer(_read(run))


def scores(run: Run) -> Section:
    """Every system under each kind of inference, as in Zhang et al.'s Table 3."""
    return _scores.scores(_read(run))


def context(run: Run) -> Section:
    """The checks with the model's own context and with another document's."""
    return _context.checks(_read(run))


def translations(run: Run) -> Section:
    """The document browser."""
    return documents.browser(_read(run))


def collapse(run: Run) -> Section:
    """The sentence model on chunks, as in Zhang et al.'s Table 1."""
    return _scores.collapse(_read(run))


def training(run: Run) -> Section:
    """The data mix that was drawn, and the learning curves."""
    results = _read(run)
    return Section("", [_training.mix(results), _training.curves(results)])


def setup(run: Run) -> Section:
    """The data's size, and the resolved parameters."""
    return _training.setup(_read(run))


def locate(run: Run) -> None:
    """Print the report's path, also at the terminal under papermill."""
    say(f"Report: {run.report}")


def _read(run: Run) -> RunResults:
    return RunResults(StoredRun(run.path))
