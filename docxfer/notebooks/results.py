"""What the first release's results.ipynb calls."""

from functools import partial
from typing import Any

from docxfer.notebooks import parameters as _parameters
from docxfer.notebooks.pages import Opened, export, open_page
from docxfer.report.page import Block

__all__ = ["export", "findings", "given", "multi_encoder", "read", "table_1", "table_3", "table_5"]

given = partial(_parameters.given, known=["workdir", "corpus"])


def read(**parameters: Any) -> Opened:
    """The finished runs of `workdir`, or in a study without runs the examples."""
    return open_page("results", parameters)


def findings(collection: Opened) -> Block:
    return collection.sections["Do the findings hold?"]


def table_3(collection: Opened) -> Block:
    return collection.sections["The main results"]


def table_1(collection: Opened) -> Block:
    return collection.sections["A sentence model on documents"]


def table_5(collection: Opened) -> Block:
    return collection.sections["With and without context"]


def multi_encoder(collection: Opened) -> Block:
    return collection.sections["The multi-encoder"]
