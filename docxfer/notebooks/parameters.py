"""The parameters that a notebook was given.

A kernel is not told a cell's tags, and users retitle cells. So the parameters cell is known by
what it holds: of the cells run before the parameters were first read, the most literal values.
"""

import ast
import re
import warnings
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from itertools import takewhile
from typing import Any

from docxfer.errors import DocxferWarning, ParameterError, suggest
from docxfer.progress import at_keyboard

__all__ = ["given", "read_parameters"]

_READ = "globals()"


def read_parameters(namespace: Mapping[str, Any], known: Collection[str] = ()) -> dict[str, Any]:
    """From a notebook's `globals()`, each parameter at its present value, in whichever cell set.

    The parameters are the names in the parameters cell, and the `known` ones. Any other that
    papermill injected is refused: papermill itself only warns of it.
    """
    declared, injected = _names(namespace, known)
    for name in injected:
        if name not in declared:
            raise ParameterError(f"Unknown name {name!r}. {suggest(name, declared)}")
    return {name: namespace[name] for name in declared if name in namespace}


def given(namespace: Mapping[str, Any], known: Collection[str] = ()) -> dict[str, Any]:
    """As `read_parameters`, but an unknown name is passed on, for the caller to refuse."""
    declared, injected = _names(namespace, known)
    return {name: namespace[name] for name in [*declared, *injected] if name in namespace}


def _names(namespace: Mapping[str, Any], known: Collection[str]) -> tuple[list[str], list[str]]:
    """The names that the notebook declares, and those that papermill injected after them."""
    cells: list[str] = [cell for cell in namespace["In"] if _assigned(cell) or _READ in cell]
    own = [cell for place, cell in enumerate(cells) if not (place and _is_injected(cell))]
    early = list(takewhile(lambda cell: _READ not in cell, own)) or own
    first = max(early, key=lambda cell: len(_assigned(cell, literal=True)), default="")
    # At a keyboard the history holds every run of the cell. Only the last counts, so that a
    # misspelt name does not linger once it is corrected.
    last = [cell for cell in own if _is_rerun(cell, first)][-1] if at_keyboard() else first
    later = list(takewhile(lambda cell: cell is not last, reversed(cells)))
    declared = list(dict.fromkeys([*_assigned(last), *known]))
    injected = _assigned(next(filter(_is_injected, later), ""))
    for name in {name for cell in later for name in _assigned(cell, literal=True)}:
        near = get_close_matches(name, declared, n=1, cutoff=0.8)
        if near and name in namespace and name not in [*declared, *injected]:
            text = f"{name} is set, but is no parameter. Did you mean {near[0]!r}?"
            warnings.warn(text, DocxferWarning, stacklevel=3)
    return declared, injected


def _is_injected(cell: str) -> bool:
    """papermill's cell has this title, and no other comment."""
    return cell.startswith("# Parameters\n") and not re.search(r"\s# [^\"\n]*$", cell, re.M)


def _is_rerun(cell: str, first: str) -> bool:
    names, before = set(_assigned(cell)), set(_assigned(first))
    if len(names & before) < len(before) / 2:
        return False
    return cell.split("\n")[0] == first.split("\n")[0] or len(names) >= 0.8 * len(before)


def _assigned(cell: str, *, literal: bool = False) -> list[str]:
    """The names that a cell's own statements assign: all, or those that get a `literal` value."""
    try:
        statements = ast.parse(cell).body
    except SyntaxError:  # the cell never ran
        return []
    return [
        node.id
        for statement in statements
        if isinstance(statement, ast.Assign | ast.AnnAssign)
        and not (literal and any(isinstance(one, ast.Call) for one in ast.walk(statement)))
        for node in ast.walk(statement)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    ]
