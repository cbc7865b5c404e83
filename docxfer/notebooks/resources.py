"""What notebooks/resources.ipynb shows."""

from dataclasses import replace
from typing import Any

from docxfer.config import Count
from docxfer.notebooks.parameters import given
from docxfer.report.analysis import opening
from docxfer.report.analysis.collection import Collection
from docxfer.report.analysis.resources import high_and_low, page, teachers
from docxfer.validation import Settings

__all__ = ["export", "given", "high_and_low", "read", "teachers"]


class _Parameters(Settings):
    workdir: str = "."
    corpus: str | None = None
    direction: str | None = None
    metric: str | None = None
    threshold: Count | None = None


def read(**parameters: Any) -> Collection:
    """The finished runs of `workdir`, or with none the examples."""
    chosen = _Parameters.parse(parameters)
    results = opening.open_on(**chosen.model_dump(exclude={"threshold"}))
    return replace(results, threshold=chosen.threshold)


def export(results: Collection) -> None:
    """Write WORKDIR/reports/resources.html, and its tables and charts."""
    opening.save(results, page(results), "resources")
