"""The published figures of both papers, one CSV file a table, with the values as printed."""

from importlib.resources import files

import polars as pl

from docxfer.report.wording import figure

ZHANG = "Zhang et al., Multilingual Document-Level Translation Enables Zero-Shot Transfer"


def printed(value: float | None, *, relative: bool = False, below: float | None = None) -> str:
    """A figure with the papers' two decimals, and their mark for a p-value `below` a level."""
    marks = {None: "", 0.05: "*", 0.01: "†"}
    return figure(value, signed=relative, digits=2) + marks[below]


def read(name: str) -> pl.DataFrame:
    """`zhang_table1` to `zhang_table6`, `liu_table1` or `liu_table2`.

    Where `relative` is true, the row holds differences from the baseline's row above it. All of
    `zhang_table2` holds such differences.
    """
    return pl.read_csv((files(__name__) / f"{name}.csv").read_bytes())
