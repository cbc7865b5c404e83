"""What notebooks/proportion.ipynb shows."""

from typing import Any

from docxfer.notebooks.parameters import given
from docxfer.report.analysis import opening
from docxfer.report.analysis.collection import Collection
from docxfer.report.analysis.proportion import page, supervised, transfer
from docxfer.validation import Settings

__all__ = ["export", "given", "read", "supervised", "transfer"]


class _Parameters(Settings):
    workdir: str = "."
    corpus: str | None = None
    direction: str | None = None
    metric: str | None = None


def read(**parameters: Any) -> Collection:
    """The finished runs of `workdir`, or with none the examples."""
    return opening.open_on(**_Parameters.parse(parameters).model_dump())


def export(results: Collection) -> None:
    """Write WORKDIR/reports/proportion.html, and its tables and charts."""
    opening.save(results, page(results), "proportion")
