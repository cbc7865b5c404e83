"""What notebooks/results.ipynb shows."""

from typing import Any

from docxfer.notebooks.parameters import given
from docxfer.report.analysis import opening
from docxfer.report.analysis.collection import Collection
from docxfer.report.analysis.findings import findings, page
from docxfer.report.analysis.main_table import table_3
from docxfer.report.analysis.multi_encoder import multi_encoder
from docxfer.report.analysis.sentence_model import table_1, table_5
from docxfer.validation import Settings

__all__ = ["export", "findings", "given", "multi_encoder", "read", "table_1", "table_3", "table_5"]


class _Parameters(Settings):
    workdir: str = "."
    corpus: str | None = None


def read(**parameters: Any) -> Collection:
    """The finished runs of `workdir`, or with none the examples."""
    return opening.open_on(**_Parameters.parse(parameters).model_dump())


def export(results: Collection) -> None:
    """Write WORKDIR/reports/results.html, and its tables and charts."""
    opening.save(results, page(results), "results")
