"""What the first release's resources.ipynb calls."""

from functools import partial
from typing import Any

from docxfer.notebooks import parameters as _parameters
from docxfer.notebooks.pages import Opened, export, open_page
from docxfer.report.page import Block

__all__ = ["export", "given", "high_and_low", "read", "teachers"]

given = partial(_parameters.given, known=["workdir", "corpus", "direction", "metric", "threshold"])


def read(**parameters: Any) -> Opened:
    """The finished runs of `workdir`, or in a study without runs the examples."""
    return open_page("resources", parameters)


def high_and_low(collection: Opened) -> Block:
    return collection.sections["High- and low-resource languages"]


def teachers(collection: Opened) -> Block:
    return collection.sections["Teacher by teacher"]
