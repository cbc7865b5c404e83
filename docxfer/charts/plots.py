"""The kinds of chart. Arguments name columns, and by default `value` or `difference` is plotted.

`low` and `high`, where the table has them, are drawn as intervals. `panel` makes a plot for each of
a column's values. `rule` is a number or a column, and draws a dashed line there.
"""

from collections.abc import Sequence
from typing import Any, Literal

import altair as alt
import polars as pl
from altair.utils.schemapi import debug_mode

from docxfer.analysis import labels
from docxfer.charts.theme import ORANGE, SKY, colours
from docxfer.support.errors import ParameterError, one_of

Rule = float | str | None
Log = Literal["x", "y", "xy", ""]

_TITLES = {
    "p": "Share of documents, p",
    "teachers": "Number of teachers",
    "teacher_sentences": "Teacher's training sentences",
    "loss": "Loss (nats per token)",
    "share": "Share of samples",
    "place": "Position of the sentence in its chunk",
    "gain": "Gain from context (nats)",
    "revised": "Times that revising chose the word",
}
_UNEVEN = "A line's points average different numbers of seeds."
# Rows that differ in one of these columns are about different students, and are never joined.
_WHOSE = {"students": "students", "language": "language", "mean_of": "mean of"}
_WHOSE |= {"teachers": "taught by", "taught_by": "taught by"}

# Altair's validation is switched off, because it takes most of the time of a page with many views.
_unchecked = debug_mode(False)


@_unchecked
def curve(
    table: pl.DataFrame,
    *,
    x: str,
    y: str | None = None,
    color: str | None = None,
    panel: str | None = None,
    rule: Rule = None,
    log: Log = "",
) -> Any:
    """Lines of `y` against `x`, with bands. A row whose `x` is null is a dashed horizontal line.

    A line joins only results of the same students and teachers, and none is drawn through words.
    """
    table, y = _checked(table, y, x, color, panel, rule)
    keys = [name for name in (x, color, panel) if name]
    table = table.with_columns(line=_line_names(table, keys))
    names = sorted(set(table["line"]) - {""})
    # The empty name comes first, so that it gets the solid line and the round point.
    legend = alt.Legend(values=names, columns=1, orient="bottom", labelLimit=700)
    scale = alt.Scale(domain=sorted(set(table["line"])))
    kinds = {"field": "line", "type": "nominal", "title": None, "legend": legend, "scale": scale}
    dashes, shapes = ({"strokeDash": kinds}, {"shape": kinds}) if names else ({}, {})
    few_integers = table[x].dtype.is_integer() and table[x].n_unique() <= 12 and "x" not in log
    ticks = alt.Axis(values=table[x].drop_nulls().unique().sort().to_list(), format="d")
    axis: dict[str, Any] = {"axis": ticks} if few_integers else {}
    across = alt.X(**axis | _position(table, x, "x" in log))
    up = alt.Y(**_position(table, y, "y" in log))
    shared: dict[str, Any] = _colour(table, color) | {"tooltip": _details(table, *keys, y)}
    placed = alt.Chart().transform_filter(f"isValid(datum[{x!r}])")
    layers = _rule(table, rule, "y")
    if table[x].has_nulls():
        levels = alt.Chart().transform_filter(f"!isValid(datum[{x!r}])")
        layers.append(levels.mark_rule(strokeDash=[6, 4], strokeWidth=2).encode(y=up, **shared))
    joined = not (_is_words(table[x]) or _is_words(table[y]))
    if _has_intervals(table, y):
        band = placed.encode(x=across, y="low:Q", y2="high:Q", **_colour(table, color))
        layers += [band.mark_area(opacity=0.15).encode(detail="line:N")] if joined else []
        layers.append(band.mark_rule(opacity=0.4))
    points = placed.encode(x=across, y=up, **shared)
    layers += [points.mark_line().encode(**dashes)] if joined else []
    layers.append(points.mark_point(size=70 if len(table) < 150 else 14).encode(**shapes))
    chart = _assembled(table, layers, panel, "y", y, columns=2, width=380, height=210)
    counts = pl.col("units").filter(pl.col(x).is_not_null()).n_unique().over(*keys[1:], "line")
    if "units" in table and table.select(counts.gt(1).any()).item():
        chart.title = alt.TitleParams(_UNEVEN, fontSize=12, fontWeight="normal", orient="bottom")
    return chart


@_unchecked
def intervals(
    table: pl.DataFrame,
    *,
    y: str,
    x: str | None = None,
    color: str | None = None,
    panel: str | None = None,
    rule: Rule = None,
) -> Any:
    """A point with its interval for each row, on a line for each value of `y`."""
    table, x = _checked(table, x, y, color, panel, rule)
    lines = table[y].unique(maintain_order=True).to_list()
    crowded = color and table.select(y, *filter(None, [panel])).is_duplicated().any()
    scale = alt.Scale(domain=lines, paddingInner=0.4 if crowded else alt.Undefined)
    axis = alt.Axis(ticks=False, domain=False, labelPadding=10, grid=True)
    marks = alt.Chart().encode(
        y=alt.Y(field=y, type="nominal", title=None, scale=scale, axis=axis),
        tooltip=_details(table, y, color, x),
        **_colour(table, color),
    )
    step = 28
    if color and crowded:
        marks = marks.encode(yOffset=alt.YOffset(field=color, type="nominal", sort=None))
        step = 10 * table[color].n_unique() + 12
    layers = [*_rule(table, rule, "x"), marks.mark_point().encode(x=alt.X(**_position(table, x)))]
    if _has_intervals(table, x):
        layers.append(marks.mark_rule(strokeWidth=2).encode(x="low:Q", x2="high:Q"))
    width = min(400, 660 // min(3, max(1, table[panel].n_unique()) if panel else 1))
    return _assembled(table, layers, panel, "x", x, 3, width=width, height=step * len(lines))


@_unchecked
def scatter(
    table: pl.DataFrame,
    *,
    x: str,
    y: str | None = None,
    color: str | None = None,
    label: str | None = None,
    panel: str | None = None,
    rule: Rule = None,
    log: Log = "",
) -> Any:
    """A point for each row, with its `label` beside it."""
    table, y = _checked(table, y, x, color, label, panel, rule)
    across = alt.X(**_position(table, x, "x" in log, padding=30))
    marks = alt.Chart().encode(x=across, tooltip=_details(table, label, color, x, y))
    up = alt.Y(**_position(table, y, "y" in log))
    layers = [*_rule(table, rule, "y"), marks.mark_point().encode(y=up, **_colour(table, color))]
    if _has_intervals(table, y):
        spans = marks.mark_rule(opacity=0.5)
        layers.append(spans.encode(y="low:Q", y2="high:Q", **_colour(table, color)))
    if label:
        text = alt.Text(field=label, type="nominal")
        layers.append(marks.mark_text(align="left", dx=8).encode(y=up, text=text))
    return _assembled(table, layers, panel, "y", y, columns=2, width=380, height=240)


@_unchecked
def bars(
    table: pl.DataFrame,
    *,
    y: str,
    x: str | None = None,
    color: str | None = None,
    panel: str | None = None,
) -> Any:
    """A horizontal bar for each value of `y`, stacked by `color`."""
    table, x = _checked(table, x, y, color, panel)
    marks = alt.Chart().mark_bar()
    marks = marks.encode(
        x=alt.X(field=x, type="quantitative", title=_title(table, x)),
        y=alt.Y(field=y, type="nominal", title=None, sort=list(dict.fromkeys(table[y]))),
        tooltip=_details(table, y, color, x),
        **_colour(table, color),
    )
    return _assembled(table, [marks], panel, "x", x, 3, width=240, height=24 * table[y].n_unique())


@_unchecked
def heat_map(
    table: pl.DataFrame, *, x: str, y: str, value: str | None = None, order: Sequence[str] = ()
) -> Any:
    """A cell for each `x` and `y`, both in `order`, shaded on a scale that is white at zero."""
    table, value = _checked(table, value, x, y)
    if table.select(x, y).is_duplicated().any():
        raise ParameterError(f"Several rows have the same {x} and {y}. Filter or average them.")
    reach = table.select(pl.col(value).abs().max()).item() or 1
    number = f"+.{labels.decimals(table['metric'][0]) if 'metric' in table and len(table) else 2}f"
    plain = alt.Axis(ticks=False, domain=False, labelAngle=0, labelPadding=6)

    def side(name: str) -> dict[str, Any]:
        scale = alt.Scale(domain=labels.in_order(table[name], order))
        title = labels.heading(name)
        return {"field": name, "type": "nominal", "title": title, "scale": scale, "axis": plain}

    grid = alt.Chart().encode(alt.X(**side(x)), alt.Y(**side(y)), tooltip=_details(table, y, x))
    # The scale is light at both ends, so that dark figures can be read on every cell.
    shades = alt.Scale(domain=[-reach, 0, reach], range=[ORANGE, "#F7F7F7", SKY], interpolate="lab")
    legend = alt.Legend(title=_title(table, value), titleOrient="top", titleLimit=320)
    fill = alt.Color(field=value, type="quantitative", scale=shades, legend=legend)
    layers = [
        grid.mark_rect(stroke="white", strokeWidth=2).encode(color=fill),
        grid.mark_text(dy=-6, fontWeight="bold").encode(
            text=alt.Text(field=value, type="quantitative", format=number)
        ),
    ]
    if _has_intervals(table, value):
        ends = " + ' to ' + ".join(f"format(datum.{end}, '{number}')" for end in ("low", "high"))
        spans = grid.transform_filter("isValid(datum.low)").transform_calculate(interval=ends)
        layers.append(spans.mark_text(dy=9, fontSize=10).encode(text="interval:N"))
    every = table.select(x).unique().join(table.select(y).unique(), how="cross")
    off_diagonal = pl.col(x).cast(pl.String) != pl.col(y).cast(pl.String)
    absent = every.join(table, [x, y], "anti").filter(off_diagonal).sort(x, y)
    if len(absent):  # A language is never its own teacher, so the diagonal stays blank.
        gaps = alt.Chart(absent).encode(alt.X(**side(x)), alt.Y(**side(y)))
        layers.append(gaps.mark_text(color="gray").encode(text=alt.value(labels.NOT_RUN)))
    size = {"width": 88 * table[x].n_unique(), "height": 52 * table[y].n_unique()}
    return alt.layer(*layers, data=table).properties(**size)


def tooltip(*fields: str) -> list[alt.Tooltip]:
    """A tooltip of `fields`, which are in Altair's shorthand. Quantities are rounded."""
    return [
        alt.Tooltip(field, format=",.3~f" if field.endswith(":Q") else alt.Undefined)
        for field in fields
    ]


def _checked(table: pl.DataFrame, value: str | None, *others: Rule) -> tuple[pl.DataFrame, str]:
    """Check the columns that a chart names, and return the rounded table and the plotted column."""
    value = value or labels.value_column(table)
    names = [name for name in (value, *others) if isinstance(name, str)]
    table = table.with_columns(**{name: one_of("column", name, table.columns) for name in names})
    if len(table) > 5000:
        raise ParameterError(f"A chart takes up to 5,000 rows, not {len(table):,}. Average them.")
    return table.with_columns(pl.col(pl.Float64).round_sig_figs(6)), value


def _line_names(table: pl.DataFrame, keys: list[str]) -> pl.Expr:
    """Name the series that one line would otherwise run through. Other lines get an empty name."""
    x, *line = keys
    parts = [pl.lit(None, pl.String)]
    for name in [name for name in table.columns if name not in keys]:
        # Along an axis of the teachers' number or size, only the language must stay the same.
        if name in (("language", "mean_of") if "teacher" in x else _WHOSE):
            text = labels.as_text(table, name)
            differs = text.filter(pl.col(x).is_not_null()).n_unique().over(line or pl.lit(0)) > 1
            parts.append(pl.when(differs).then(f"{_WHOSE[name]} " + text))
        elif table[name].dtype == pl.String:
            differs = pl.col(name).n_unique().over(keys).gt(1).any()
            parts.append(pl.when(differs).then(name))
    return pl.concat_str(parts, separator="; ", ignore_nulls=True)


def _is_words(column: pl.Series) -> bool:
    return column.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Boolean)


def _title(table: pl.DataFrame, column: str) -> str:
    if column in ("value", "difference") and "metric" in table and table["metric"].n_unique() == 1:
        return labels.axis_title(table["metric"][0], gain=column == "difference")
    if column in ("value", "difference") and "metric" in table:
        return "Score" if column == "value" else "Gain"  # each panel names its metric
    if column in labels.METRIC_NAMES:
        return labels.axis_title(column)
    return _TITLES.get(column) or labels.heading(column)


def _position(
    table: pl.DataFrame, column: str, log: bool = False, padding: int = 12
) -> dict[str, Any]:
    channel: dict[str, Any] = {"field": column, "title": _title(table, column)}
    if _is_words(table[column]):
        return channel | {"type": "nominal", "sort": None}
    if log and (table[column] <= 0).any():
        raise ParameterError(f"A log axis needs values above zero, and {column} has 0 or less.")
    if table[column].n_unique() == 1:  # Vega would round a single value of 0.3 to 0.
        channel["axis"] = alt.Axis(format=",.6~r")
    kind: dict[str, Any] = {"type": "log", "nice": False} if log else {"zero": False}
    return channel | {"type": "quantitative", "scale": alt.Scale(padding=padding, **kind)}


def _colour(table: pl.DataFrame, column: str | None) -> dict[str, Any]:
    if not column:
        return {}
    legend = alt.Legend(symbolType="circle", symbolOpacity=1)
    return {"color": colours(column, table[column]).legend(legend)}


def _has_intervals(table: pl.DataFrame, column: str) -> bool:
    """`low` and `high` belong to the `value` or `difference`, if the table has one."""
    estimates = {"value", "difference"} & set(table.columns)
    has_ends = "low" in table and "high" in table and table["low"].count() > 0
    return has_ends and (column in estimates or not estimates)


def _details(table: pl.DataFrame, *columns: str | None) -> list[alt.Tooltip]:
    wanted = dict.fromkeys([*columns, "value", "difference", "low", "high", "sd", "n", "units"])
    wanted |= dict.fromkeys(["mean_of", "taught_by"])
    return [
        alt.Tooltip(field=name, type="quantitative", format=",.4~f")
        if table[name].dtype.is_numeric()
        else alt.Tooltip(field=name, type="nominal")
        for name in wanted
        if name and name in table
    ]


def _rule(table: pl.DataFrame, rule: Rule, channel: str) -> list[Any]:
    if rule is None or (isinstance(rule, str) and table[rule].is_null().all()):
        return []
    at = f"datum[{rule!r}]" if isinstance(rule, str) else str(rule)
    line = alt.Chart().transform_calculate(rule=at).transform_filter("isValid(datum.rule)")
    line = line.transform_aggregate(groupby=["rule"]).mark_rule(strokeDash=[4, 3])
    return [line.encode(**{channel: "rule:Q"})]


def _assembled(
    table: pl.DataFrame,
    layers: list[Any],
    panel: str | None,
    channel: str,
    value: str,
    columns: int,
    **size: int,
) -> Any:
    """Combine the layers into one plot, or one for each `panel`. Each metric has its own scale."""
    if table.is_empty():
        return alt.Chart(table, title="There are no rows to draw.", height=1).mark_point()
    if not panel:
        return alt.layer(*layers, data=table, **size)
    if panel in ("metric", "measure") and "metric" in table:
        titles = [
            labels.axis_title(metric, gain=value == "difference")
            + (_test_set_line(metric, name) if panel == "measure" else "")
            for metric, name in zip(table["metric"], table[panel], strict=True)
        ]
        table = table.with_columns(panel=pl.Series(titles, dtype=pl.String))
        panel = "panel"
    order = table[panel].unique(maintain_order=True).to_list()
    lines = alt.Header(labelExpr=r"split(datum.label, '\n')")
    facet = alt.Facet(field=panel, type="nominal", title=None, sort=order, header=lines)
    chart = alt.layer(*layers, **size).facet(facet, data=table, columns=columns)
    if "metric" in table and table["metric"].n_unique() > 1:
        scales: dict[str, Any] = {channel: "independent"}
        chart = chart.resolve_scale(**scales)
    return chart.resolve_axis(x="independent")


def _test_set_line(metric: str, measure: str) -> str:
    """Put a test set's name on a second line, because a long title pushes panels off the page."""
    return f"\n{measure.removeprefix(labels.metric_title(metric)).strip()}".rstrip()
