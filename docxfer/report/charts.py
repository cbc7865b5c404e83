"""The two kinds of chart that most views need. Each design is built once, then given rows."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import altair as alt
import polars as pl

from docxfer.report.page import Chart
from docxfer.report.theme import SYSTEM_COLOURS, colours

ROWS = alt.NamedData("rows")

_PANELS_WIDTH = 720
_Colours = tuple[tuple[str, str], ...]


def intervals(
    rows: pl.DataFrame, caption: str = "", palette: Mapping[str, str] = SYSTEM_COLOURS
) -> Chart:
    """Points with their intervals: a line for each `label`, and a panel for each `axis` title.

    `rows` also has `series` (a key of `palette`), `value`, `low`, `high`, and `rule`, where a
    dashed line is drawn unless it is null.
    """
    rows = rows.select("axis", "label", "series", "value", "low", "high", "rule")
    titles, labels = (tuple(rows[name].unique(maintain_order=True)) for name in ("axis", "label"))
    crowded = rows.select("axis", "label").is_duplicated().any()
    return _intervals(titles, labels, _used(rows, palette), crowded).with_rows(rows, caption)


def lines(
    rows: pl.DataFrame,
    x_title: str,
    caption: str = "",
    palette: Mapping[str, str] = SYSTEM_COLOURS,
) -> Chart:
    """`value` against a few whole numbers `x`, with the columns of `intervals` but `label`."""
    rows = rows.select("axis", "x", "series", "value", "low", "high", "rule")
    titles = tuple(rows["axis"].unique(maintain_order=True))
    return _lines(titles, x_title, _used(rows, palette)).with_rows(rows, caption)


def tooltip(*fields: str) -> list[alt.Tooltip]:
    """Fields in Altair's shorthand. Quantities are rounded."""
    return [
        alt.Tooltip(field, format=",.3~f" if field.endswith(":Q") else alt.Undefined)
        for field in fields
    ]


def _used(rows: pl.DataFrame, palette: Mapping[str, str]) -> _Colours:
    return tuple((name, colour) for name, colour in palette.items() if name in rows["series"])


def _panel(title: str) -> Any:
    return alt.Chart().transform_filter(alt.FieldEqualPredicate(field="axis", equal=title))


def _rule(panel: Any) -> Any:
    rule = panel.transform_filter("isValid(datum.rule)").transform_aggregate(groupby=["rule"])
    return rule.mark_rule(strokeDash=[4, 3])


@cache
def _intervals(
    titles: tuple[str, ...], labels: tuple[str, ...], palette: _Colours, crowded: bool
) -> Chart:
    scale = alt.Scale(domain=labels, paddingInner=0.4) if crowded else alt.Scale(domain=labels)
    panels = []
    for place, title in enumerate(titles):
        axis = alt.Axis(labels=place == 0, ticks=False, domain=False, labelPadding=10, grid=True)
        marks = _panel(title).encode(
            y=alt.Y("label:N", title=None, scale=scale, axis=axis),
            color=colours("series", dict(palette), dict(palette)),
            tooltip=tooltip("label:N", "series:N", "value:Q", "low:Q", "high:Q"),
        )
        if crowded:
            marks = marks.encode(yOffset=alt.YOffset("series:N", sort=list(dict(palette))))
        x = alt.X("value:Q", title=title, scale=alt.Scale(zero=False, padding=14))
        layers = alt.layer(
            marks.mark_point().encode(x=x),
            marks.mark_rule(strokeWidth=2).encode(x="low:Q", x2="high:Q"),
            _rule(_panel(title)).encode(x="rule:Q"),
        )
        height = len(labels) * (10 * len(palette) + 12 if crowded else 28)
        panels.append(
            layers.properties(width=min(440, _PANELS_WIDTH // len(titles)), height=height)
        )
    return Chart(alt.hconcat(*panels, data=ROWS, spacing=24))


@cache
def _lines(titles: tuple[str, ...], x_title: str, palette: _Colours) -> Chart:
    panels = []
    for title in titles:
        marks = _panel(title).encode(
            x=alt.X("x:O", title=x_title, axis=alt.Axis(labelAngle=0)),
            color=colours("series", dict(palette), dict(palette)),
            tooltip=tooltip("series:N", "value:Q", "low:Q", "high:Q"),
        )
        y = alt.Y("value:Q", title=title, scale=alt.Scale(zero=False, padding=10))
        layers = alt.layer(
            marks.mark_line(point=True).encode(y=y),
            marks.mark_area(opacity=0.15).encode(y="low:Q", y2="high:Q"),
            _rule(_panel(title)).encode(y="rule:Q"),
        )
        panels.append(layers.properties(width=400, height=210))
    return Chart(alt.hconcat(*panels, data=ROWS, spacing=32))
