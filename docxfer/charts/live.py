"""A chart of each training's losses, which JupyterLab redraws at every checkpoint."""

from collections.abc import Sequence
from typing import Any

import polars as pl
from IPython.display import display

from docxfer.charts.plots import curve
from docxfer.charts.theme import notebook_output, specification


class LiveCurves:
    def __init__(self) -> None:
        self._shown: dict[str, Any] = {}

    def draw(self, name: str, losses: Sequence[tuple[int, str, float]]) -> None:
        table = pl.DataFrame(losses, ["step", "measure", "loss"], orient="row")
        chart = curve(table, x="step", y="loss", color="measure")
        output = notebook_output(specification(chart.properties(title=f"Training {name}")))
        if name in self._shown:
            self._shown[name].update(output, raw=True)
        else:
            self._shown[name] = display(output, raw=True, display_id=True)
