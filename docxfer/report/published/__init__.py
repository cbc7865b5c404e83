"""The published figures of both papers, one CSV file a table, with the values as printed."""

from importlib.resources import files

import polars as pl

ZHANG = "Zhang et al., Multilingual Document-Level Translation Enables Zero-Shot Transfer"
LIU = "Liu & Zhang, Corpora for Document-Level Neural Machine Translation"


def read(name: str) -> pl.DataFrame:
    """`zhang_table1` to `zhang_table6`, `liu_table1` or `liu_table2`.

    Where `relative` is true, the row holds differences from the baseline's row above it. All of
    `zhang_table2` holds such differences.
    """
    return pl.read_csv((files(__name__) / f"{name}.csv").read_bytes())
