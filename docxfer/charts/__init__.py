"""Functions that draw a table as an Altair chart. docs/analysis.md describes them."""

from docxfer.charts.agreement import against_people
from docxfer.charts.plots import bars, curve, heat_map, intervals, scatter, tooltip
from docxfer.charts.theme import PALETTE, SYSTEM_COLOURS, colours, enable

__all__ = [
    "PALETTE",
    "SYSTEM_COLOURS",
    "against_people",
    "bars",
    "colours",
    "curve",
    "enable",
    "heat_map",
    "intervals",
    "scatter",
    "tooltip",
]
