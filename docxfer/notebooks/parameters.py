"""The parameters that a notebook was given."""

import ast
from collections.abc import Mapping
from typing import Any

from docxfer.progress import at_keyboard

__all__ = ["given"]

_HEADING = "# Parameters"  # papermill begins the cell that it injects with this line too


def given(namespace: Mapping[str, Any]) -> dict[str, Any]:
    """From a notebook's `globals()`, the names that its parameters cell and papermill assigned.

    papermill only warns of a name that the notebook lacks. Here it is passed on, to be refused.
    """
    cells = [cell for cell in namespace["In"] if cell.startswith(_HEADING)]
    # Under papermill these are the notebook's cell and the injected one. At a keyboard they are
    # runs of the one cell, and a misspelt name must not linger once it is corrected.
    names = [name for cell in (cells[-1:] if at_keyboard() else cells) for name in _assigned(cell)]
    return {name: namespace[name] for name in names if name in namespace}


def _assigned(cell: str) -> list[str]:
    try:
        nodes = ast.walk(ast.parse(cell))
    except SyntaxError:  # the cell never ran
        return []
    return [
        node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    ]
