"""A run's scores in the forms of Zhang et al.'s Tables 3 and 1."""

import polars as pl

from docxfer.report import charts, wording
from docxfer.report.controls import Explorer, every
from docxfer.report.page import MISSING, Block, Section, Table, Text
from docxfer.report.run.results import RunResults
from docxfer.report.wording import HEADLINE_METRICS, figure, in_order

UNCONSTRAINED = "unconstrained D="

_TABLE_METRICS = (*HEADLINE_METRICS, "bleu", "chrf", "ter", "meteor", "length_ratio")
_MEASURE = ["metric", "test_set"]


def scores(run: RunResults) -> Section:
    standard = run.scores.filter(condition="standard")
    systems = standard.filter(pl.col("system").is_in(wording.SYSTEMS))
    groups = {label: [language] for label, language in run.language_menu().items()}
    if len(run.focus) > 1:
        groups = {f"mean of {', '.join(run.focus)}": run.focus} | groups

    def view(language: str) -> Section:
        rows = systems.filter(pl.col("language").is_in(groups[language]))
        if rows.is_empty():
            return Section("", [Text(f"There is no test data for {language}.")])
        return Section("", [_table(run, rows, language), *_chart(run, rows)])

    signatures = standard.select("metric", "signature").unique().sort("metric", "signature")
    blocks = [
        Explorer(view, every(language=groups)),
        *_backtranslators(run),
        _gains(run),
        Table(signatures.rename(str.capitalize), "Signatures of the metrics", folded=True),
    ]
    return Section("Scores", blocks)


def _table(run: RunResults, rows: pl.DataFrame, label: str) -> Table:
    comparisons = run.comparisons.filter(
        pl.col("language").is_in(rows["language"].unique().to_list()),
        comparison="over_baseline",
    )
    present = set(rows.select("system", "inference").iter_rows())
    outputs = [output for output in wording.OUTPUTS if output in present]
    columns = dict(zip(("System", "Inference"), zip(*outputs, strict=True), strict=True))
    for name, (metric, test_sets) in _columns(run, rows).items():
        chosen = pl.col("metric").eq(metric) & pl.col("test_set").is_in(test_sets)
        own, tests = rows.filter(chosen), comparisons.filter(chosen)
        columns[name] = tuple(_cell(own, tests, metric, *output) for output in outputs)
    fallbacks = rows.filter(metric="fallback_rate")
    if not fallbacks.is_empty():
        rates = (fallbacks.filter(system=one, inference=way) for one, way in outputs)
        columns["Fell back (%)"] = tuple(
            figure(rate.select(pl.mean("value")).item()) for rate in rates
        )
    note = (
        "The first row holds scores, and the others differences from it, as in Zhang et al.'s "
        f"Table 3. {wording.JOINT_MARKS} Where search fell back, sentences were translated singly."
    )
    return Table(pl.DataFrame(columns), f"Test scores: {label}", note)


def _columns(run: RunResults, rows: pl.DataFrame) -> dict[str, tuple[str, list[str]]]:
    """By heading, a metric and the test sets that its column averages."""
    columns: dict[str, tuple[str, list[str]]] = {}
    for metric in _TABLE_METRICS:
        for row in rows.filter(metric=metric, system="baseline", inference="sentence").to_dicts():
            heading = wording.metric_title(metric) + run.on_set(row)
            columns.setdefault(heading, (metric, []))[1].append(row["test_set"])
    return columns


def _cell(rows: pl.DataFrame, tests: pl.DataFrame, metric: str, system: str, inference: str) -> str:
    baseline = rows.filter(system="baseline", inference="sentence")
    if (system, inference) == ("baseline", "sentence"):
        return figure(baseline.select(pl.mean("value")).item(), metric)
    both = rows.filter(system=system, inference=inference).join(baseline, ["language", *_MEASURE])
    if both.is_empty():
        return MISSING
    change = both.select((pl.col("value") - pl.col("value_right")).mean()).item()
    mark = wording.joint_mark(tests.filter(system=system, inference=inference))
    return figure(change, metric, signed=True) + mark


def _chart(run: RunResults, rows: pl.DataFrame) -> list[Block]:
    if rows["language"].n_unique() > 1:
        return []  # a mean over languages has no interval
    points = [
        row
        | {"label": f"{system}, {inference} inference", "series": system}
        | {"axis": wording.axis_title(metric) + run.on_set(row)}
        | {"rule": run.chance.get((row["language"], row["test_set"]))}
        for metric in HEADLINE_METRICS
        for system, inference in wording.OUTPUTS
        for row in rows.filter(metric=metric, system=system, inference=inference).to_dicts()
    ]
    if not points:
        return []
    chance = " The dashed line is chance." if any(point["rule"] for point in points) else ""
    return [charts.intervals(pl.DataFrame(points), f"Scores with their 95% intervals.{chance}")]


def _backtranslators(run: RunResults) -> list[Block]:
    rows = run.run.table("scores").filter(system="backtranslator", metric="bleu")
    rows = rows.sort("split").unique("language", keep="last", maintain_order=True)
    if rows.is_empty():
        return []
    figures = (f"{figure(row['value'])} for {row['language']}" for row in rows.to_dicts())
    text = "The teachers' documents were back-translated by bilingual models, whose BLEU is"
    return [Text(f"{text} {wording.listing(figures)}.")]


def _gains(run: RunResults) -> Table:
    gains = run.comparisons.filter(comparison="gain", inference="document")
    rows = [
        {
            "Language": label,
            "Metric": wording.metric_title(metric) + run.on_set(row),
            "Gain": figure(row["difference"], metric, signed=True),
            "95% interval": wording.interval(row, metric, signed=True),
            "p": wording.probability(row["p_value"]),
            "p (Holm)": wording.probability(row["p_holm"]),
            "Test": row["test"],
            "Segments": row["n"],
        }
        for label, language in run.language_menu().items()
        for metric in in_order(gains["metric"])
        for row in gains.filter(language=language, metric=metric).to_dicts()
    ]
    return Table(pl.DataFrame(rows), f"Every gain over the {run.rival}, with its test", folded=True)


def unconstrained(rows: pl.DataFrame) -> pl.DataFrame:
    """Of a table of scores, the baseline's under unconstrained search, with its `D` as `x`."""
    rows = rows.filter(pl.col("condition").str.starts_with(UNCONSTRAINED), system="baseline")
    return rows.with_columns(x=pl.col("condition").str.strip_prefix(UNCONSTRAINED).cast(int))


def collapse(run: RunResults) -> Section:
    title = "The baseline on documents"
    rows = unconstrained(run.scores).sort("x")
    if rows.is_empty():
        reason = "Only a concatenation run with test documents has this check."
        return Section(title, [run.undiagnosed(reason)])
    means = rows.group_by("x", "metric", maintain_order=True).agg(pl.mean("value"))
    means = means.pivot("metric", index="x", values="value")
    first, last = means.row(0, named=True), means.row(-1, named=True)
    text = (
        f"Given {last['x']} sentences at once, and free to stop when it likes, the baseline "
        f"scores {figure(last['doc_bleu'])} document BLEU, against {figure(first['doc_bleu'])} "
        f"with {first['x']} at a time. Its output is {last['length_ratio']:.0%} of the "
        "reference's length."
    )
    table = pl.DataFrame(
        {
            "Sentences at once (D)": row["x"],
            "Document BLEU": figure(row["doc_bleu"]),
            "Change": figure(row["doc_bleu"] - first["doc_bleu"], signed=True),
            "Length ratio": figure(row["length_ratio"], "length_ratio"),
        }
        for row in means.to_dicts()
    )
    note = "Means over all languages, as in Zhang et al.'s Table 1."
    return Section(title, [Text(text), Table(table, note=note)])
