"""What the first release's proportion.ipynb calls."""

from functools import partial
from typing import Any

from docxfer.notebooks import parameters as _parameters
from docxfer.notebooks.pages import Opened, export, open_page
from docxfer.report.page import Block

__all__ = ["export", "given", "read", "supervised", "transfer"]

given = partial(_parameters.given, known=["workdir", "corpus", "direction", "metric"])


def read(**parameters: Any) -> Opened:
    """The finished runs of `workdir`, or in a study without runs the examples."""
    return open_page("proportion", parameters)


def transfer(collection: Opened) -> Block:
    return collection.sections["Zero-shot transfer"]


def supervised(collection: Opened) -> Block:
    return collection.sections["With documents for every language"]
