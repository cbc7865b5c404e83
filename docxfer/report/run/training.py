"""What a run was trained on, how it learned, and everything needed to repeat it."""

import altair as alt
import polars as pl

from docxfer.report import charts, wording
from docxfer.report.page import Block, Chart, Html, Section, Table, Text, render
from docxfer.report.run.results import RunResults
from docxfer.report.theme import INK, SKY, colours

_MEASURES = ["train", "dev sentences", "dev chunks"]


def mix(run: RunResults) -> Section:
    title = "The data mix"
    rows = run.run.table("mix").filter(pl.col("samples") > 0)
    own = rows.filter(system="transfer")
    if own.is_empty():
        return Section(title, [Text("The document model drew no samples.")])
    chunks = own.filter(kind="chunk")
    share, tokens = (
        int(chunks[name].sum()) / int(own[name].sum()) for name in ("samples", "target_tokens")
    )
    text = (
        f"Of the document model's {own['samples'].sum():,} samples in stage two, {share:.1%} were "
        f"chunks (p = {run.parameters['p']:g}), and they held {tokens:.0%} of its target tokens."
    )
    if run.students:
        count = chunks.filter(role="student")["samples"].sum()
        text += f" Chunks drawn from students: {count:,}."
    table = rows.rename(lambda name: name.replace("_", " ").capitalize())
    counts = Table(table, "Samples by system and language", folded=True)
    return Section(title, [Text(text), _mix_chart(run, rows), counts])


def _mix_chart(run: RunResults, rows: pl.DataFrame) -> Chart:
    labels = {language: label for label, language in run.language_menu().items()}
    rows = rows.with_columns(
        pl.col("language").replace(labels),
        share=pl.col("samples") / pl.col("samples").sum().over("system"),
    )
    chart = (
        alt.Chart(rows, width=220, height=alt.Step(26))
        .mark_bar()
        .encode(
            x=alt.X("share:Q", title="Share of samples", axis=alt.Axis(format="%", tickCount=4)),
            y=alt.Y("language:N", title=None, sort=list(labels.values())),
            color=colours("kind", rows["kind"], {"chunk": INK, "sentence": SKY}),
            column=alt.Column("system:N", title=None),
            tooltip=charts.tooltip("language:N", "kind:N", "samples:Q", "target_tokens:Q"),
        )
    )
    return Chart(chart)


def curves(run: RunResults) -> Section:
    title = "Learning curves"
    rows = run.run.table("curves").filter(pl.col("system").is_in(wording.SYSTEMS))
    if rows.is_empty():
        return Section(title, [Text("No losses were recorded.")])
    stage_one = rows.filter(system="baseline")["step"].max() or 0
    later = pl.when(pl.col("system") != "baseline").then(stage_one).otherwise(0)
    rows = rows.with_columns(step=pl.col("step") + later, loss=pl.col("loss").round(4))
    # At most 300 points a line, the last among them.
    line = ["system", "measure"]
    left = pl.int_range(pl.len()).reverse().over(line)
    rows = rows.sort("step").filter(left % (pl.len().over(line) // 300 + 1) == 0)
    chart = (
        alt.Chart(rows, width=280, height=210)
        .mark_line(point=alt.OverlayMarkDef(size=14))
        .encode(
            x=alt.X("step:Q", title="Step", axis=alt.Axis(tickCount=4)),
            y=alt.Y("loss:Q", title="Loss (nats a token)", scale=alt.Scale(type="log", nice=False)),
            color=colours("system", rows["system"]),
            column=alt.Column("measure:N", title=None, sort=_MEASURES),
            tooltip=charts.tooltip("system:N", "step:Q", "loss:Q"),
        )
    )
    caption = (
        "Control and transfer both continue from the baseline. The scale is logarithmic. A curve "
        "that still falls at its end asks for more steps."
    )
    return Section(title, [Chart(chart, caption)])


def setup(run: RunResults) -> Section:
    info = run.run.info
    software = {"device": info["device"], "vocabulary size": info["vocabulary_size"]}
    timings = pl.DataFrame(
        {"Stage": stage, "Seconds": float(seconds), "Reused": stage in info["reused"]}
        for stage, seconds in info["timings"].items()
    )
    dropped = run.run.table("dropped").filter(pl.col("count") > 0).rename(str.capitalize)
    blocks: list[Block] = [_sizes(run)]
    if not dropped.is_empty():
        blocks.append(Table(dropped, "Pairs left out, by reason", folded=True))
    blocks += [
        _values(run.run.portable_parameters, "Resolved parameters"),
        _values(software | info["versions"], "Device and libraries"),
        Table(timings, "Time taken by each stage", digits=1, folded=True),
    ]
    return Section("Setup", blocks)


def _sizes(run: RunResults) -> Table:
    data = run.run.table("data").filter(pl.col("sentences") > 0)
    rows = [
        {"Language": label}
        | {
            row["split"].capitalize(): f"{row['sentences']:,} ({row['documents'] or 0:,})"
            for row in data.filter(language=language).to_dicts()
        }
        for label, language in run.language_menu().items()
    ]
    note = "A student's training documents, if it has any, are used as single sentences only."
    return Table(pl.DataFrame(rows), "Sentences (and documents)", note if run.students else "")


def _values(values: dict[str, object], caption: str) -> Html:
    texts = {name: wording.setting_text(value) for name, value in values.items()}
    return Html(render("values.html", values=texts, caption=caption))
