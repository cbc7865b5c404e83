"""A scatter plot of a metric's scores against human ratings."""

from typing import Any, Literal

import altair as alt
import numpy as np
import polars as pl

from docxfer.analysis.labels import axis_title, capital
from docxfer.charts.plots import tooltip
from docxfer.support.errors import ParameterError

_WIDTH, _HEIGHT = 560, 300
_MOST_DOTS = 1500
_BINS = 24
_ALIGNS: tuple[tuple[int, Literal["left", "right"]], ...] = ((1, "left"), (-1, "right"))


def against_people(points: pl.DataFrame) -> Any:
    """Plot one metric's `points` at one level, from `analysis.metrics_against_people`.

    Systems are labelled where there is room. More than 1,500 points are binned on a grid.
    """
    if points.select("metric", "level").n_unique() != 1:
        raise ParameterError("Filter the points to one metric and one level, leaving at least one.")
    metric, level, measure = points.select("metric", "level", "measure").row(0)
    padding = (70 if level == "system" else 10, 20)
    x, y = (alt.Scale(zero=False, padding=pixels, nice=False) for pixels in padding)

    def marks(rows: pl.DataFrame) -> Any:
        chart = alt.Chart(rows.with_columns(pl.col(pl.Float64).round_sig_figs(5)))
        return chart.properties(width=_WIDTH, height=_HEIGHT).encode(
            x=alt.X("value:Q", title=axis_title(metric), scale=x),
            y=alt.Y("human:Q", title=capital(measure), scale=y),
        )

    scores = pl.col("value", "human")
    if points.height > _MOST_DOTS:
        step = ((scores.max() - scores.min()) / _BINS).clip(1e-9)
        cells = points.select((scores / step).round() * step).group_by(scores).len("count")
        size = alt.Size("count:Q", title="Count", scale=alt.Scale(type="sqrt", range=[0, 220]))
        dots = marks(cells.sort(scores)).mark_point(opacity=0.7)
        return dots.encode(size=size, tooltip=tooltip("value:Q", "human:Q", "count:Q"))
    if level != "system":
        dots = marks(points.select("system", "document", scores)).mark_point(size=24, opacity=0.45)
        return dots.encode(tooltip=tooltip("system:N", "document:N", "value:Q", "human:Q"))
    named = marks(points.select("system", scores, side=pl.Series(_label_sides(points, padding))))
    labels = [
        named.transform_filter(f"datum.side == {side}")
        .mark_text(align=align, dx=7 * side, fontSize=11)
        .encode(text="system:N")
        for side, align in _ALIGNS
    ]
    dots = named.mark_point().encode(tooltip=tooltip("system:N", "value:Q", "human:Q"))
    return alt.layer(dots, *labels)


def _label_sides(points: pl.DataFrame, padding: tuple[int, int]) -> list[int]:
    """Place each label: 1 is right of its dot, -1 is left, and 0 means that there is no room."""
    scores = points.select("value", "human").to_numpy()
    inner = np.array([_WIDTH, _HEIGHT]) - 2 * np.array(padding)
    pixels = (scores - scores.min(axis=0)) / np.maximum(np.ptp(scores, axis=0), 1e-9) * inner
    taken = [(x - 4, x + 4, y) for x, y in pixels]  # left, right and height, in pixels
    sides = [0] * points.height
    for index, (name, (x, y)) in enumerate(zip(points["system"], pixels, strict=True)):
        for side, _ in _ALIGNS:
            left, right = sorted([x + 7 * side, x + (7 + 6 * len(name)) * side])
            if all(abs(y - height) > 9 or right < a or left > b for a, b, height in taken):
                sides[index] = side
                taken.append((left, right, y))
                break
    return sides
