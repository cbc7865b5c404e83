"""What the first release's analysis notebooks share: a page, shown a section at a time."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from docxfer.analysis import read_results
from docxfer.report import export as export_page
from docxfer.report import overviews
from docxfer.report.page import Block
from docxfer.validation import Count, Settings


class Choices(Settings):
    workdir: str = "."
    corpus: str | None = None
    direction: str | None = None
    metric: str | None = None
    threshold: Count | None = None


@dataclass(frozen=True)
class Opened:
    """It shows as its first section. Its menus keep their values, for the export."""

    file: Path
    title: str
    sections: Mapping[str, Block]
    label: str

    def _ipython_display_(self) -> None:
        next(iter(self.sections.values()))._ipython_display_()


def open_page(name: str, parameters: Mapping[str, Any]) -> Opened:
    chosen = Choices.parse(parameters)
    results = read_results(**chosen.model_dump(exclude={"threshold"}))
    sections = overviews.sections(name, results, chosen.threshold)
    file = results.workdir / "reports" / f"{name}.html"
    return Opened(file, overviews.TITLES[name], sections, results.label)


def export(results: Opened) -> None:
    """Write WORKDIR/reports/NOTEBOOK.html, and the tables and charts that are on screen."""
    export_page(results.file, results.title, results.sections, label=results.label)
