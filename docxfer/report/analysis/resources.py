"""Which teachers help which students: Zhang et al.'s Table 2, and the views behind it."""

from collections.abc import Iterator, Mapping
from functools import cache, partial
from itertools import cycle, pairwise
from typing import Any

import altair as alt
import polars as pl

from docxfer.report import charts, published, wording
from docxfer.report.analysis.collection import Collection, Study
from docxfer.report.analysis.estimates import METHOD, estimate, means
from docxfer.report.controls import Choice, Explorer
from docxfer.report.page import Block, Chart, Page, Section, Table, Text
from docxfer.report.theme import BLUE, INK, PALETTE, VERMILION

_ONE_TEACHER = "These views need runs with a single teacher (12N)."
_GROUPS = ("High→", "Low→", "→High", "→Low")


def page(collection: Collection) -> Page:
    sections = [collection.overview(), high_and_low(collection), teachers(collection)]
    subtitle = "The students' gain, by the teachers' data and by their number"
    return Page("Which teachers?", sections, subtitle)


def natural_threshold(sizes: Mapping[str, int]) -> int | None:
    """The size just above the widest step, by ratio, between languages. None if all are equal."""
    steps = list(pairwise(sorted(set(sizes.values()))))
    return max(steps, key=lambda step: step[1] / max(step[0], 1))[1] if steps else None


def by_resources(
    rows: pl.DataFrame, sizes: Mapping[str, int], threshold: int
) -> dict[str, pl.DataFrame]:
    """Students' gains from single teachers, under the four headings of Table 2."""
    high = [language for language, size in sizes.items() if size >= threshold]
    teacher, student = pl.col("teachers").is_in(high), pl.col("language").is_in(high)
    rows = rows.filter(teacher_count=1)
    conditions = (teacher, ~teacher, student, ~student)
    return {name: rows.filter(test) for name, test in zip(_GROUPS, conditions, strict=True)}


def _shares(rows: pl.DataFrame) -> list[float]:
    """The values of p, the one with the most runs first, and among equals the nearest to 0.3."""
    counts = dict(rows.group_by("p").agg(pl.n_unique("run")).iter_rows())
    first = min(counts, key=lambda p: (-counts[p], abs(p - 0.3), p))
    return [first, *sorted(set(counts) - {first})]


def high_and_low(collection: Collection) -> Section:
    """Zhang et al.'s Table 2, with a threshold to choose."""
    title = "High- and low-resource languages"
    choices = list(_table_choices(collection))
    own = [Explorer(partial(_table_view, collection), choices)] if choices else None
    return Section(title, [*(own or collection.missing(_ONE_TEACHER, "proportion")), _published()])


def _table_choices(collection: Collection) -> Iterator[Choice]:
    for label, study in collection.studies.items():
        rows = study.gains(role="student", teacher_count=1)
        for direction in collection.directions(rows):
            sizes = study.sizes(direction)
            opening = collection.threshold or natural_threshold(sizes) or max(sizes.values())
            for p in _shares(rows.filter(direction=direction)):
                for size in dict.fromkeys([opening, *list(sizes.values())[1:]]):
                    yield {"corpus": label, "direction": direction, "p": p, "threshold": size}


def _table_view(
    collection: Collection, *, corpus: str, direction: str, p: float, threshold: int
) -> Section:
    study = collection.studies[corpus]
    sizes = study.sizes(direction)
    rows = study.gains(role="student", teacher_count=1, direction=direction, p=p)
    lines = []
    for metric in collection.metrics(rows, direction):
        if metric not in (*wording.HEADLINE_METRICS, *collection.first):
            continue
        for documents in wording.in_order(rows["documents"], wording.DOCUMENTS):
            groups = by_resources(rows.filter(metric=metric, documents=documents), sizes, threshold)
            cells = {
                name: wording.figure(group.select(pl.mean("value")).item(), metric, signed=True)
                + wording.joint_mark(group)
                for name, group in groups.items()
            }
            lines.append(
                {"Metric": wording.metric_title(metric), "Documents": wording.DOCUMENTS[documents]}
                | cells
            )
    high, low = (
        ", ".join(
            f"{name} ({size:,})" for name, size in sizes.items() if (size >= threshold) == kind
        )
        or "none"
        for kind in (True, False)
    )
    text = f"High-resource, from {threshold:,} training sentences: {high}. Low-resource: {low}."
    note = (
        "Students' mean difference from the baseline. High→ and Low→ group them by their teacher, "
        f"→High and →Low by their own size. {wording.JOINT_MARKS}"
    )
    return Section(
        "", [Text(text), Table(pl.DataFrame(lines), f"{study.title}, {direction}, p = {p:g}", note)]
    )


def _published() -> Table:
    table = published.read("zhang_table2").with_columns(
        pl.col("documents").replace(wording.DOCUMENTS)
    )
    table = table.with_columns(
        pl.Series(name, [published.printed(value, relative=True) for value in table[name]])
        for name in _GROUPS
    )
    caption = "Published: Zhang et al.'s Table 2, on Europarl-7"
    return Table(table.rename(wording.capital), caption)


def teachers(collection: Collection) -> Section:
    """The gain by teacher and student, by the teacher's data, and by the number of teachers."""
    title = "Teacher by teacher"
    choices = list(_chart_choices(collection))
    if not choices:
        return Section(title, collection.missing("There are no transfer runs.", "proportion"))
    note = (
        "A gain is the student's test score under transfer in context, minus that of the baseline "
        f"or the control by sentence. Seeds are averaged. {METHOD}"
    )
    return Section(title, [Explorer(partial(_chart_view, collection), choices), Text(note, "note")])


def _chart_choices(collection: Collection) -> Iterator[Choice]:
    for label, study in collection.studies.items():
        rows = pl.concat(study.gains(rival, role="student") for rival in ("baseline", "control"))
        for direction in collection.directions(rows):
            own = rows.filter(direction=direction)
            present = set(own.select("metric", "documents", "p", "against").iter_rows())
            yield from (
                {"corpus": label, "direction": direction, "metric": wording.Metric(metric)}
                | {"documents": documents, "p": p, "over": rival}
                for metric in collection.metrics(own, direction)
                for documents in wording.DOCUMENTS
                for p in _shares(own)
                for rival in ("baseline", "control")
                if (metric, documents, p, rival) in present
            )


def _chart_view(
    collection: Collection,
    *,
    corpus: str,
    direction: str,
    metric: wording.Metric,
    over: str,
    **values: Any,
) -> Section:
    study = collection.studies[corpus]
    rows = study.gains(over, role="student", direction=direction, metric=metric.name, **values)
    title = f"Gain in {wording.metric_name(metric.name)}"
    single = rows.filter(teacher_count=1)
    blocks: list[Block] = [Text("With one teacher", "heading")]
    if single.is_empty():
        blocks += collection.missing(_ONE_TEACHER, "proportion", study)
    else:
        blocks.append(_single_teachers(single, study.sizes(direction), title, metric.name))
    blocks.append(Text("By the number of teachers", "heading"))
    if rows["teacher_count"].n_unique() == 1:
        blocks += collection.missing("This needs both N21 and 12N runs.", "proportion", study)
    else:
        blocks.append(_by_number(study, rows, title))
    return Section("", blocks)


def _single_teachers(
    rows: pl.DataFrame, sizes: Mapping[str, int], title: str, metric: str
) -> Chart:
    cells = means(rows, ["teachers", "language"]).select(
        "value",
        teacher="teachers",
        student="language",
        sentences=pl.col("teachers").replace_strict(dict(sizes)),
    )
    labels = [wording.figure(value, metric, signed=True) for value in cells["value"]]
    strength = pl.col("value") / pl.max_horizontal(pl.col("value").abs().max(), 1e-9)
    caption = (
        "Left: languages run from the most data to the least. Right: each small point is a "
        "student, and the large one their mean. No language teaches itself, so teachers are "
        "compared on different students."
    )
    design = _single_design(title, tuple(reversed(list(sizes))))
    return design.with_rows(
        cells.with_columns(pl.Series("label", labels), strength=strength), caption
    )


@cache
def _single_design(title: str, languages: tuple[str, ...]) -> Chart:
    details = charts.tooltip("teacher:N", "student:N", "value:Q", "sentences:Q")
    order = alt.Scale(domain=languages)
    plain = {"ticks": False, "domain": False, "labelAngle": 0, "labelPadding": 6}
    grid = alt.Chart().encode(
        x=alt.X("student:N", title="Student", scale=order, axis=plain),
        y=alt.Y("teacher:N", title="Teacher", scale=order, axis=plain),
        tooltip=details,
    )
    shades = alt.Scale(domain=[-1, 0, 1], range=[VERMILION, "#F7F7F7", BLUE], interpolate="lab")
    ink = alt.when("abs(datum.strength) > 0.7").then(alt.value("white")).otherwise(alt.value(INK))
    side = max(260, 42 * len(languages))
    heat_map = alt.layer(
        grid.mark_rect(stroke="white", strokeWidth=2).encode(
            color=alt.Color("strength:Q", scale=shades, legend=None)
        ),
        grid.mark_text().encode(text="label:N", color=ink),
    ).properties(width=side + 60, height=side, title=f"{title}, by teacher and student")
    size = alt.X(
        "sentences:Q",
        title="Teacher's training sentences",
        scale=alt.Scale(type="log", nice=False, padding=30),
    )
    points = alt.Chart().encode(
        x=size.axis(format="~s", tickCount=4), y=alt.Y("value:Q", title=f"{title} (points)")
    )
    mean = points.transform_aggregate(value="mean(value)", groupby=["teacher", "sentences"])
    scatter = alt.layer(
        alt.Chart()
        .transform_aggregate(n="count()")
        .mark_rule(strokeDash=[4, 3])
        .encode(y=alt.datum(0)),
        points.mark_point(size=30, opacity=0.4).encode(tooltip=details),
        mean.mark_point(size=130).encode(
            tooltip=charts.tooltip("teacher:N", "value:Q", "sentences:Q")
        ),
        mean.mark_text(align="left", dx=10).encode(text="teacher:N"),
    ).properties(width=400, height=side, title="By the teacher's data size")
    return Chart(alt.hconcat(heat_map, scatter, data=charts.ROWS, spacing=56))


def _by_number(study: Study, rows: pl.DataFrame, title: str) -> Chart:
    units = means(rows, ["teacher_count", "language"]).sort("teacher_count")
    points = [
        {"x": count, "series": language, "value": value, "low": None, "high": None}
        for count, language, value, _ in units.iter_rows()
    ]
    # The mean takes only students seen at every number, so that its slope is not theirs.
    steady = units.filter(pl.len().over("language") == pl.n_unique("teacher_count"))
    for (count,), group in steady.group_by("teacher_count", maintain_order=True):
        points.append({"x": count, "series": "mean"} | dict(estimate(group) or {}))
    frame = pl.DataFrame(points, infer_schema_length=None).with_columns(
        axis=pl.lit(f"{title} (points)"), rule=0
    )
    palette = {"mean": INK} | dict(zip(study.languages, cycle(PALETTE[:-1])))
    caption = "Each student, and their mean with its interval. The dashed line is no gain."
    return charts.lines(frame, "Number of teachers", caption, palette)
