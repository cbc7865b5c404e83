"""Each metric against p, the share of documents: Zhang et al.'s Figures 2 to 7."""

from collections.abc import Iterator
from functools import cache, partial

import altair as alt
import polars as pl

from docxfer.report import charts, wording
from docxfer.report.analysis.collection import Collection, Study
from docxfer.report.analysis.estimates import METHOD, means, recommend
from docxfer.report.controls import Choice, Explorer
from docxfer.report.page import MISSING, Block, Chart, Page, Section, Table, Text
from docxfer.report.theme import colours

ALL = "all"

_ROLES = ("student", "teacher")
_SUPERVISED = pl.col("setting") == "supervised"
# Custom runs with different numbers of teachers are different experiments.
_SETTING = (
    pl.when(setting="custom")
    .then(pl.format("custom, {} teaching", "teacher_count"))
    .otherwise("setting")
)

_KEY = Text(
    "Points are test scores, averaged over configurations (choices of teachers, and seeds), and "
    "bands are one standard deviation. Baseline and control are always read by sentence. The "
    f"choice of p uses dev scores alone, paired by configuration. {METHOD}",
    "note",
)


def page(collection: Collection) -> Page:
    sections = [collection.overview(), transfer(collection), supervised(collection)]
    subtitle = "Each metric against p, the share of document samples in stage two"
    return Page("What share of documents?", sections, subtitle)


def transfer(collection: Collection) -> Section:
    """Figures 2 to 5, and the p that is best on dev."""
    title = "Zero-shot transfer"
    choices = list(_choices(collection, ~_SUPERVISED))
    if not choices:
        return Section(title, collection.missing("There are no transfer runs.", "proportion"))
    return Section(title, [Explorer(partial(_view, collection, ~_SUPERVISED), choices), _KEY])


def supervised(collection: Collection) -> Section:
    """Figures 6 and 7."""
    title = "With documents for every language"
    curve = _SUPERVISED & (pl.col("p").n_unique().over("direction", "setting", "documents") > 1)
    choices = [
        {name: value for name, value in choice.items() if name != "role"}
        for choice in _choices(collection, curve)
    ]
    if not choices:
        what = "Zhang et al.'s Figures 6 and 7 need supervised runs at several values of p."
        return Section(title, collection.missing(what, "supervised"))
    view = partial(_view, collection, _SUPERVISED, role="teacher")
    return Section(title, [Explorer(view, choices), _KEY])


def _choices(collection: Collection, runs: pl.Expr) -> Iterator[Choice]:
    for label, study in collection.studies.items():
        rows = study.standard.filter(runs).filter(system="transfer", split="test")
        for direction in collection.directions(rows):
            own = rows.filter(direction=direction)
            for metric in collection.metrics(own, direction):
                opening = {
                    "corpus": label,
                    "direction": direction,
                    "metric": wording.Metric(metric),
                }
                for rest in _readings(study, own.filter(metric=metric)):
                    yield opening | rest


def _readings(study: Study, rows: pl.DataFrame) -> Iterator[dict[str, str]]:
    present = set(rows.select("inference", "role", "language").iter_rows())
    for inference in ("document", "sentence", "sliding"):
        for role in _ROLES:
            languages = [name for name in study.languages if (inference, role, name) in present]
            for language in [ALL, *languages] if len(languages) > 1 else languages:
                yield {"inference": inference, "role": role, "language": language}


def _view(
    collection: Collection,
    runs: pl.Expr,
    *,
    corpus: str,
    direction: str,
    metric: wording.Metric,
    inference: str,
    role: str,
    language: str,
) -> Section:
    study = collection.studies[corpus]
    rows = study.standard.filter(direction=direction, metric=metric.name)
    rows = rows if language == ALL else rows.filter(language=language)
    # As in the paper, the models without documents are read sentence by sentence.
    reading = pl.when(system="transfer").then(pl.lit(inference)).otherwise(pl.lit("sentence"))
    rows = rows.filter(pl.col("inference") == reading)
    chosen = rows.filter(runs, role=role).with_columns(
        panel=pl.format(
            "{} · {} documents", _SETTING, pl.col("documents").replace(wording.DOCUMENTS)
        ),
        order=pl.struct(pl.col("documents") != "genuine", -pl.col("teacher_count"), "setting").rank(
            "dense"
        ),
    )
    test = chosen.filter(split="test")
    points = pl.concat(
        [_curves(test), _levels(test, rows.filter(split="test"))], how="diagonal_relaxed"
    )
    design = _design(wording.axis_title(metric.name), frozenset(points["series"]))
    blocks: list[Block] = [design.with_rows(points), *_unevenness(points)]
    panels = chosen.filter(system="transfer").sort("order").group_by("panel", maintain_order=True)
    advice = [(panel, *_advice(group)) for (panel,), group in panels]
    table = pl.DataFrame(advice, ["Runs", "Best p", "Evidence"], orient="row")
    blocks.append(Table(table, "Which p? The choice on dev"))
    return Section("", blocks)


def _curves(rows: pl.DataFrame) -> pl.DataFrame:
    line = ["panel", "order", "system", "p"]
    units = means(
        rows.filter(pl.col("system").is_in(["control", "transfer"])), [*line, "configuration"]
    )
    points = units.group_by(line).agg(pl.mean("value"), sd=pl.std("value"), n=pl.len())
    return points.sort("order", "system", "p").rename({"system": "series"})


def _levels(rows: pl.DataFrame, everything: pl.DataFrame) -> pl.DataFrame:
    """The baseline and the supervised ceiling, over each panel's own languages."""
    panel, place = ["panel", "order"], ["language", "test_set"]
    baseline = rows.filter(system="baseline").unique([*panel, "configuration", *place])
    ceiling = everything.filter(_SUPERVISED, system="transfer", documents="genuine")
    ceiling = means(ceiling.filter(pl.col("p") == pl.max("p")), place)
    ceiling = baseline.filter(~_SUPERVISED).drop("value", "noise").join(ceiling, place)
    levels = [
        means(means(level, [*panel, "configuration"]), panel).with_columns(series=pl.lit(name))
        for name, level in {"baseline": baseline, "supervised": ceiling}.items()
    ]
    return pl.concat(levels).drop("noise").sort("order", "series")


def _unevenness(points: pl.DataFrame) -> list[Block]:
    counts = points.filter(series="transfer").group_by("panel").agg(pl.col("n").n_unique())
    if (counts["n"] == 1).all():
        return []
    text = (
        "Points of one curve average different numbers of configurations, so its shape may "
        "reflect which runs have finished. Each point's tooltip gives its number, n."
    )
    return [Text(text, "warning")]


def _advice(rows: pl.DataFrame) -> tuple[str, str]:
    """The p to use, and how sure that is."""
    if rows["p"].n_unique() == 1:
        return MISSING, f"Only p = {rows['p'][0]:g} has this result."
    if "dev" not in rows["split"]:
        return MISSING, "This metric has no dev scores, and p is never chosen on test."
    choice = recommend(rows)
    if choice is None:
        return MISSING, "No configuration has been run at two values of p."
    others = choice.level or [p for p in choice.compared if p != choice.p]
    claim = "The evidence cannot separate it from" if choice.level else "It is clearly better than"
    basis = wording.counted(choice.configurations, "configuration")
    return f"{choice.p:g}", f"{claim} {wording.listing(f'{p:g}' for p in others)} ({basis})."


@cache
def _design(title: str, series: frozenset[str]) -> Chart:
    marks = alt.Chart().encode(
        color=colours("series", series).legend(
            symbolType="stroke", symbolOpacity=1, symbolStrokeWidth=3
        ),
        y=alt.Y("value:Q", title=title, scale=alt.Scale(zero=False, padding=8)),
    )
    share = alt.X("p:Q", title="Share of documents, p", scale=alt.Scale(domain=[0, 1]))
    curves = marks.transform_filter("isValid(datum.p)").encode(x=share)
    spread = (
        curves.transform_filter("isValid(datum.sd)")
        .transform_calculate(low="datum.value - datum.sd", high="datum.value + datum.sd")
        .encode(y="low:Q", y2="high:Q")
    )
    layers = alt.layer(
        marks.transform_filter("!isValid(datum.p)")
        .mark_rule(strokeDash=[6, 4], strokeWidth=2)
        .encode(tooltip=charts.tooltip("series:N", "value:Q")),
        spread.mark_area(opacity=0.15),
        spread.mark_rule(opacity=0.4),
        curves.mark_line(),
        curves.mark_point().encode(
            tooltip=charts.tooltip("series:N", "p:Q", "value:Q", "sd:Q", "n:Q")
        ),
    ).properties(width=400, height=210)
    panels = alt.Facet("panel:N", title=None, sort=alt.EncodingSortField("order", op="min"))
    return Chart(layers.facet(panels, data=charts.ROWS, columns=2).resolve_axis(x="independent"))
