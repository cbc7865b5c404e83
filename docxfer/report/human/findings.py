"""The sections of a report on human ratings, whether they are a user's or the paper's."""

from dataclasses import dataclass

import polars as pl

from docxfer.report.page import Page, Section
from docxfer.report.wording import Row, figure


@dataclass(frozen=True)
class Findings:
    """One section for each cell of the notebook. An empty one has nothing to show."""

    subtitle: str
    answer: Section
    systems: Section
    raters: Section
    correlations: Section
    scatter: Section
    disagreements: Section

    def page(self) -> Page:
        sections = [value for value in vars(self).values() if isinstance(value, Section)]
        return Page("Do people see the same gain?", sections, self.subtitle)


def ranged(row: Row, column: str = "value", digits: int = 2) -> str:
    """A figure with its interval in brackets, if it has one."""
    value, low, high = (figure(row[name], digits=digits) for name in (column, "low", "high"))
    return value if row["low"] is None else f"{value} ({low} to {high})"


def each_ranged(rows: pl.DataFrame, column: str = "value") -> list[str]:
    return [ranged(row, column) for row in rows.iter_rows(named=True)]
