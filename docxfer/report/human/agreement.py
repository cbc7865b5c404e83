"""How well each metric agrees with people, and where it does not."""

from functools import partial
from typing import Any, Literal

import altair as alt
import numpy as np
import polars as pl

from docxfer.metrics.resampling import Array
from docxfer.ratings.analysis import Analysis
from docxfer.ratings.metaevaluation import LEVELS, MetaEvaluation
from docxfer.report.charts import tooltip
from docxfer.report.controls import Explorer, every
from docxfer.report.human.findings import ranged
from docxfer.report.page import Block, Chart, Section, Table, Text
from docxfer.report.theme import BLUE
from docxfer.report.wording import axis_title, capital, counted, metric_name, metric_title

TITLES = ("Which metric tracks people?", "Scatter plots", "Disputed documents")

_HEADINGS = {
    "pearson": "Pearson",
    "spearman": "Spearman",
    "kendall": "Kendall",
    "pairwise_accuracy": "pairwise accuracy (%)",
}
_POINTS = {"system": "system", "document": "translated document", "segment": "translated segment"}
_MOST_DOTS = 1500
_BINS = 24
_ALIGNS: tuple[tuple[int, Literal["left", "right"]], ...] = ((1, "left"), (-1, "right"))


def verdict(result: MetaEvaluation) -> list[Block]:
    """The metric nearest to people at each level."""
    pearson = result.correlations.filter(coefficient="pearson").drop_nulls("value")
    best = pearson.sort("value", descending=True, maintain_order=True).unique("level", keep="first")
    claims = [
        f"{metric_name(row['metric'])} over {counted(row['n'], _POINTS[level])}, {ranged(row)}"
        for level in LEVELS
        for row in best.filter(level=level).iter_rows(named=True)
    ]
    if not claims:
        return []
    text = f"The highest Pearson correlations with people are those of {'; '.join(claims)}."
    return [Text(f"{text} Where intervals overlap, these ratings do not rank the metrics.")]


def coefficient_table(rows: pl.DataFrame) -> pl.DataFrame:
    """A line for each `metric`, which is a title, with a column for each coefficient."""
    cells = [
        ranged(row, digits=0 if row["coefficient"] == "pairwise_accuracy" else 2)
        for row in rows.iter_rows(named=True)
    ]
    cut = rows.select("metric", "coefficient", points="n", cell=pl.Series(cells))
    table = cut.pivot("coefficient", index=["metric", "points"], values="cell")
    return table.select("metric", *_HEADINGS, "points").rename(_HEADINGS)


def correlations(result: MetaEvaluation) -> Section:
    blocks: list[Block] = []
    for (level,), rows in result.correlations.group_by("level", maintain_order=True):
        titled = rows.with_columns(metric=pl.Series(map(metric_title, rows["metric"])))
        blocks.append(Table(coefficient_table(titled), f"{capital(level)} level"))
    note = (
        "Brackets hold 95% intervals from resampling documents, and at system level the systems "
        "too. Pairwise accuracy is how often a metric orders two systems as people do, on the same "
        "text; chance is 50, and a metric's tie counts half. TER is negated, so that higher is "
        "better throughout. The reference is not among the systems."
    )
    return Section(TITLES[0], [*blocks, Text(note, "note")])


def scatter(analysis: Analysis, result: MetaEvaluation) -> Section:
    view = partial(_scatter, result, capital(analysis.measure))
    return Section(TITLES[1], [Explorer(view, every(metric=analysis.metrics))])


def disagreements(analysis: Analysis, result: MetaEvaluation, show_text: bool) -> Section:
    if not analysis.documents:
        return Section(TITLES[2], [Text("The ratings name no documents.")])
    view = partial(_disagreements, analysis, result, show_text)
    return Section(TITLES[2], [Explorer(view, every(metric=analysis.metrics))])


def labelled_dots(rows: pl.DataFrame, x_title: str, y_title: str) -> Any:
    """`human` against `value`, with each `system`'s name beside its dot where there is room."""
    inner, padding = np.array([480, 260]), 80
    scores = rows.select("value", "human").to_numpy()
    places = (scores - scores.min(axis=0)) / np.maximum(np.ptp(scores, axis=0), 1e-9) * inner
    sides = _label_sides(rows["system"].to_list(), places)
    marks = _marks(rows.with_columns(side=pl.Series(sides)), x_title, y_title, padding)
    dots = marks.mark_point().encode(tooltip=tooltip("system:N", "value:Q", "human:Q"))
    labels = [
        marks.transform_filter(f"datum.side == {side}")
        .mark_text(align=align, dx=7 * side, fontSize=11)
        .encode(text="system:N")
        for side, align in _ALIGNS
    ]
    return alt.layer(dots, *labels).properties(width=int(inner[0]) + 2 * padding, height=300)


def _label_sides(names: list[str], places: Array) -> list[int]:
    """1 for right of the dot, -1 for left, and 0 where a label would cover a dot or a label."""
    taken = [(x - 4, x + 4, y) for x, y in places]  # left, right and height, in pixels
    sides = [0] * len(names)
    for index, (name, (x, y)) in enumerate(zip(names, places, strict=True)):
        for side, _ in _ALIGNS:
            left, right = sorted([x + 7 * side, x + (7 + 6 * len(name)) * side])
            if all(abs(y - height) > 9 or right < a or left > b for a, b, height in taken):
                sides[index] = side
                taken.append((left, right, y))
                break
    return sides


def _marks(rows: pl.DataFrame, x_title: str, y_title: str, padding: int = 8) -> Any:
    return alt.Chart(rows.with_columns(pl.col(pl.Float64).round(3))).encode(
        x=alt.X("value:Q", title=x_title, scale=alt.Scale(zero=False, padding=padding, nice=False)),
        y=alt.Y("human:Q", title=y_title, scale=alt.Scale(zero=False, padding=20, nice=False)),
    )


def _scatter(result: MetaEvaluation, y_title: str, metric: str) -> Section:
    points = result.points.filter(metric=metric).drop("metric")
    if points.is_empty():
        return Section("", [Text(f"{metric_title(metric)} is undefined on these translations.")])
    x_title = axis_title(metric)
    systems = labelled_dots(points.filter(level="system"), x_title, y_title)
    panels = [
        _cloud(rows.drop("level"), x_title, y_title).properties(
            title=f"{capital(_POINTS[level])}s", width=330, height=240
        )
        for (level,), rows in points.group_by("level", maintain_order=True)
        if level != "system"
    ]
    blocks = [Chart(systems.properties(title="Systems"), "Point at a dot for its name and scores.")]
    return Section(
        "",
        [*blocks, Chart(alt.hconcat(*panels).resolve_scale(size="independent"))]
        if panels
        else blocks,
    )


def _cloud(rows: pl.DataFrame, x_title: str, y_title: str) -> Any:
    """A dot for each point or, where there are too many, for each cell of a grid."""
    if rows.height <= _MOST_DOTS:
        dots = _marks(rows, x_title, y_title).mark_point(size=22, opacity=0.45)
        return dots.encode(tooltip=tooltip("system:N", "document:N", "value:Q", "human:Q"))
    scores = pl.col("value", "human")
    step = ((scores.max() - scores.min()) / _BINS).clip(1e-9)
    cells = rows.select((scores / step).round() * step).group_by("value", "human").len("count")
    size = alt.Size(
        "count:Q",
        title="Count",
        scale=alt.Scale(type="sqrt", range=[0, 160]),
        legend=alt.Legend(orient="right", titleOrient="top"),
    )
    marks = _marks(cells.sort("value", "human"), x_title, y_title)
    dots = marks.mark_point(color=BLUE, opacity=0.7)
    return dots.encode(size=size, tooltip=tooltip("value:Q", "human:Q", "count:Q"))


def _disagreements(
    analysis: Analysis, result: MetaEvaluation, show_text: bool, metric: str
) -> Section:
    rows = result.disagreements(metric)
    if rows.is_empty():
        return Section("", [Text("There are too few different scores to compare.")])
    kinder = pl.when(pl.col("gap") > 0).then(pl.lit("the metric")).otherwise(pl.lit("people"))
    table = rows.select(
        "document",
        "system",
        pl.col("value").alias(metric_name(metric)),
        pl.col("human").alias(analysis.measure),
        pl.col("gap").abs(),
        kinder.alias("liked better by"),
    )
    note = "The gap between the two scores, in standard deviations over all translated documents."
    blocks: list[Block] = [Table(table, note=note)]
    for document, system in rows.select("document", "system").rows() if show_text else []:
        segments = analysis.scorable.filter(document=document, system=system)
        text = segments.select("source", "reference", "hypothesis", "score")
        blocks.append(Table(text, f"Read {document}, by {system}", folded=True))
    return Section("", blocks)
