"""Showing results: controls in a notebook, and self-contained HTML, LaTeX, Markdown and CSV.

The names in `__all__` are public. docs/analysis.md has the reference.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from docxfer.report.answers import answer, context_check
    from docxfer.report.controls import interact
    from docxfer.report.differences import side_by_side
    from docxfer.report.exports import export
    from docxfer.report.overviews import missing, overview
    from docxfer.report.page import Chart, Table, Text, show
    from docxfer.report.reading_view import document
    from docxfer.report.run_report import locate, setup

__all__ = [
    "Chart",
    "Table",
    "Text",
    "answer",
    "context_check",
    "document",
    "export",
    "interact",
    "locate",
    "missing",
    "overview",
    "setup",
    "show",
    "side_by_side",
]

_HOMES = {
    "answer": "answers",
    "context_check": "answers",
    "document": "reading_view",
    "export": "exports",
    "interact": "controls",
    "locate": "run_report",
    "missing": "overviews",
    "overview": "overviews",
    "setup": "run_report",
    "side_by_side": "differences",
}


def __getattr__(name: str) -> Any:
    """Loaded on first use, so that commands which draw nothing start without Altair."""
    if name in __all__:
        return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'page')}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
