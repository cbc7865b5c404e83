"""The HTML report that every run writes, with one function for each section."""

from pathlib import Path

import polars as pl

from docxfer import analysis, charts
from docxfer.analysis import RunResults, labels
from docxfer.corpus.tags import KINDS
from docxfer.report.answers import answer, context_check
from docxfer.report.controls import Explorer
from docxfer.report.page import Block, Chart, Html, Page, Table, Text, render, show
from docxfer.report.questions import in_words
from docxfer.report.reading_view import document
from docxfer.report.wording import JOINT_MARKS, figure, listing
from docxfer.runs.store.folder import RunFolder
from docxfer.runs.store.tables import DOCUMENTS, OUTSIDE, READING
from docxfer.support.io.streams import PathLike
from docxfer.support.progress import say

_PAGE_SENTENCES = 400  # A run's report holds this many test sentences, over all languages.
_CLEAREST = 4


def write_report(stored: RunFolder, path: Path) -> None:
    """Write a finished run's self-contained HTML report."""
    run = RunResults(stored)
    sections = {
        "Answer": answer(run),
        "Scores": scores(run),
        "Does the model use its context?": check(run),
        "Where context helps": details(run) if run.parameters["diagnostics"] else None,
        "The baseline on documents": collapse(run),
        "Translations": browser(run),
        "Training": training(run),
        "Setup": setup(run),
    }
    shown = {heading: block for heading, block in sections.items() if block}
    Page.of(run.title, shown, run.subtitle).write(path)


def locate(run: PathLike) -> None:
    """Print a run's verdict and the path of its report, also at the terminal under papermill."""
    found = RunResults(run)
    lines = [*in_words([found]), found.label, f"Report: {found.stored.report}"]
    say("\n".join(filter(None, lines)))


def scores(run: RunResults) -> Block:
    groups = {pair: [language] for pair, language in run.scores["pair", "language"].rows()}
    if len(run.focus) > 1:
        groups = {f"mean of {', '.join(run.focus)}": run.focus} | groups
    note = (
        "The first row holds scores, and the others differences from it, as in Zhang et al.'s "
        f"Table 3. {JOINT_MARKS} Document inference is that paper's search, and revised inference "
        "is what translate uses. Rates are percentages, not differences."
    )

    def view(language: str) -> list[Block]:
        table = Table(analysis.score_table(run, groups[language]), f"Test scores: {language}", note)
        rows = run.scores.filter(pl.col("metric").is_in(run.headline_metrics), pair=language)
        if rows.is_empty():  # A mean over languages has no interval.
            return [table]
        own = pl.format("{}, {} inference", "system", "inference")
        added = pl.when(inference=OUTSIDE).then(pl.format("{} (added)", "system"))
        rows = rows.with_columns(output=added.otherwise(own))
        chart = charts.intervals(rows, y="output", color="system", panel="measure", rule="chance")
        return [table, Chart(chart, "Scores with their 95% intervals. A dashed line is chance.")]

    tests = ["difference", "low", "high", "p_value", "p_holm", "test", "n"]
    gains = run.comparisons.filter(comparison="gain")
    gains = gains.select("pair", "metric", "measure", "inference", *tests)
    signatures = run.scores["metric", "signature"].unique(maintain_order=True)
    return show(
        Explorer(view, None, "There are no test data.", language=groups),
        _backtranslators(run),
        Table(gains, f"Every gain over the {run.rival}, with its test", folded=True),
        _no_document_baselines(run),
        Table(signatures, "Signatures of the metrics", folded=True),
    )


def _no_document_baselines(run: RunResults) -> Table | None:
    rows = run.stored.table("scores").filter(pl.col("condition").str.starts_with(READING))
    rows = rows.with_columns(reading=pl.col("condition").str.strip_prefix(READING))
    columns = "language", "test_set", "metric", "split", "system", "reading", "value", "low", "high"
    ways = "; ".join(f"{text} ({name})" for name, text in labels.READINGS.items())
    note = f"The baseline and the control are each scored {ways}. The verdict uses the best."
    table = Table(rows.select(columns), "The models that saw no documents", note, folded=True)
    return table if len(rows) else None


def _backtranslators(run: RunResults) -> str | None:
    rows = run.stored.table("scores").filter(system="backtranslator", metric="bleu")
    rows = rows.sort("split").unique("language", keep="last", maintain_order=True)
    figures = [f"{figure(value)} for {code}" for value, code in rows["value", "language"].rows()]
    text = "The teachers' documents were back-translated by bilingual models, whose BLEU is"
    return f"{text} {listing(figures)}." if figures else None


def check(run: RunResults) -> Block:
    if analysis.context_checks(run).is_empty():
        return context_check(run)
    rows = analysis.by_context(run)
    chart = charts.intervals(rows, y="pair", color="context", panel="measure", rule="rule")
    caption = (
        "The document model is scored with each source of context, with 95% intervals. Dashes "
        "mark chance, and a CXMI of zero. A model that reads its context loses its advantage when "
        "the context comes from another document. A gain that remains then is due to "
        "regularisation. CXMI is the mean rise in the reference's log-probability per token when "
        "context is given."
    )
    return show(context_check(run), Chart(chart, caption))


def details(run: RunResults) -> Block:
    def view(language: str) -> list[Block]:
        rows = run.diagnostics.filter(pair=language)
        further = run.scores.filter(
            pl.col("metric").is_in(["generative_accuracy", "word_accuracy", "cxmi"]), pair=language
        )["system", "inference", "metric", "measure", "value", "low", "high"]
        note = "Generative accuracy asks whether the model's own translation has the expected word."
        blocks = [
            *_words(run.sentences.filter(pair=language)),
            *_by_item(run, rows),
            *_by_tag(run, rows),
            *_by_position(run, rows["language"][0]),
        ]
        return blocks + ([Table(further, "Further measures", note)] if len(further) else [])

    pairs = run.diagnostics["pair"].unique(maintain_order=True)
    return Explorer(view, None, context_check(run), language=pairs)


def _words(sentences: pl.DataFrame) -> list[Block]:
    is_helped = (pl.col("revised") > 0) | (pl.col("gain") > 0)
    words = analysis.helped_words(sentences).filter(is_helped).head(15).drop("pair")
    note = (
        "The mean and the total rise in each reference word's log-probability, in nats, when "
        "context is given, and how often revising chose the word. Only words that occur three "
        "times or more are listed."
    )
    table = Table(words, "The words that context helps most", note, signed=["gain", "total"])
    return [table] if len(words) else []


def _by_item(run: RunResults, rows: pl.DataFrame) -> list[Block]:
    alone = rows.filter(system=run.rival, inference="sentence")
    rows = pl.concat([alone, analysis.in_context(rows)])
    distances = rows.filter(by="distance").sort(pl.col("part").cast(int))
    pronouns = rows.filter(by="pronoun").sort("n", "part", descending=[True, False])
    parts = [
        rows.filter(pl.col("by").is_in(["phenomenon", "category"])).with_columns(items="part"),
        distances.with_columns(items=pl.format("antecedent at distance {}", "part")),
        pronouns.with_columns(items=pl.format("“{}”", "part")),
    ]
    if not any(map(len, parts)):
        return []
    chart = charts.intervals(
        pl.concat(parts), y="items", color="system", panel="measure", rule="chance"
    )
    caption = (
        f"Transfer reads context and the {run.rival} does not. Intervals are 95%, and dashes "
        "mark chance. A model that always picks one pronoun is right on that one and wrong on the "
        "others."
    )
    heading = Text("By kind of item, distance to the antecedent, and pronoun", "heading")
    return [heading, Chart(chart, caption)]


def _by_tag(run: RunResults, rows: pl.DataFrame) -> list[Block]:
    metrics = [*run.headline_metrics, "bleu"]  # A part of a document has no doc_bleu.
    rows = rows.filter(pl.col("by").is_in(KINDS), pl.col("metric").is_in(metrics))
    columns = "measure", "condition", "system", "inference", "value", "low", "high", "n"
    rows = rows.select(columns).sort("measure", "condition", maintain_order=True)
    return [Table(rows, "Scores by the corpus's tags", folded=True)] if len(rows) else []


def _by_position(run: RunResults, language: str) -> list[Block]:
    rows = analysis.by_position(run, [language])
    caption = (
        "This is the document model with context minus the same model without, with paired 95% "
        "intervals. A falling line means that its translations get worse later in the chunk."
    )
    chart = Chart(charts.curve(rows, x="place", rule=0), caption)
    return [Text("By position in the chunk", "heading"), chart] if len(rows) else []


def collapse(run: RunResults) -> Block | None:
    table = analysis.collapse(run)
    if table.is_empty():
        return None
    first, last = table.row(0, named=True), table.row(-1, named=True)
    text = (
        f"Given {last['D']} sentences at once, with no constraint on its output, the baseline "
        f"scores {figure(last['doc_bleu'])} document BLEU, against {figure(first['doc_bleu'])} "
        f"with {first['D']} at a time. Its output is {last['length_ratio']:.0%} of the "
        "reference's length."
    )
    note = "D sentences are given at once. As in Zhang et al.'s Table 1, languages are averaged."
    return show(text, Table(table, note=note, digits={"difference": 1}))


def browser(run: RunResults) -> Block:
    """The test documents that context changed most, up to about `_PAGE_SENTENCES` sentences."""
    share = max(1, _PAGE_SENTENCES // len(run.languages))
    ranked = analysis.clearest_first(run.sentences)
    rows = ranked.filter(pl.int_range(pl.len()).over("language") < share)
    documents = rows.partition_by("pair", "document", as_dict=True)
    explorer = Explorer(
        lambda language, **chosen: document(run, documents[language, chosen["document"]]),
        rows.select(language="pair", document="document"),
        "This run has no translated test documents.",
    )
    cut = f"This page holds {share} of each language's test sentences. context.ipynb has all."
    rates = run.scores.filter(metric="revision_rate", test_set=DOCUMENTS)["value", "language"]
    shares = [f"{figure(rate)}% in {run.pair(language)}" for rate, language in rates.rows()]
    return show(
        f"Share of the test sentences that were revised: {listing(shares)}." if shares else None,
        *_clearest_revisions(run, ranked),
        explorer,
        Text(cut, "note") if len(rows) < len(run.sentences) else None,
    )


def _clearest_revisions(run: RunResults, ranked: pl.DataFrame) -> list[Block]:
    """The students' revisions that context favours most, each after the sentence before it."""
    rows = ranked.filter(pl.col("language").is_in(run.focus))
    is_clear = (pl.col("nats") > 0) & (pl.col("nats").rank("ordinal", descending=True) <= _CLEAREST)
    shown = rows.filter(is_clear | is_clear.shift(-1, fill_value=False))
    if shown.is_empty():
        return []
    heading = Text("The clearest revisions, each after the sentence before it", "heading")
    return [heading, document(run, shown), Text("Whole documents", "heading")]


def training(run: RunResults) -> Block:
    """The data mix that was drawn, and the learning curves."""
    own = run.mix.filter(system="transfer")
    if own.is_empty():
        return Text("The document model drew no samples.")
    chunks = own.filter(kind="chunk")
    share, tokens = (int(chunks[n].sum()) / int(own[n].sum()) for n in ("samples", "target_tokens"))
    asked = labels.schedule_text(run.parameters)
    text = (
        f"Of the document model's {own['samples'].sum():,} samples in stage two, {share:.1%} were "
        f"chunks ({asked}), and they held {tokens:.0%} of its target tokens."
    )
    if run.students:
        text += f" Chunks drawn from students: {chunks.filter(role='student')['samples'].sum():,}."
    mix = charts.bars(run.mix, x="share", y="pair", color="kind", panel="system")
    counts = run.mix["system", "pair", "kind", "samples", "target_tokens"]
    curves = charts.curve(run.curves, x="step", y="loss", color="system", panel="measure", log="y")
    caption = (
        "Stage two continues from the baseline. The scale is logarithmic. A curve that still falls "
        "at its end suggests training for more steps."
    )
    return show(
        text,
        mix,
        Table(counts, "Samples by system and language", folded=True),
        Chart(curves, caption) if len(run.curves) else None,
    )


def setup(run: RunResults) -> Block:
    """The data's size, the resolved parameters, and the machine."""
    info = run.stored.info
    sizes = run.data.pivot("split", index="pair", values=["sentences", "documents"], separator=", ")
    note = "A student's training documents, if it has any, are used as single sentences only."
    dropped = run.stored.table("dropped").filter(pl.col("count") > 0)
    software = {"device": info["device"], "vocabulary size": info["vocabulary_size"]}
    timings = pl.DataFrame(
        {"cache entry": entry, "seconds": float(seconds), "reused": entry in info["reused"]}
        for entry, seconds in info["timings"].items()
    )
    return show(
        Table(sizes, "The data", note if run.students else ""),
        Table(dropped, "Pairs left out, by reason", folded=True) if len(dropped) else None,
        _values(run.stored.portable_parameters, "Resolved parameters"),
        _values(software | info["versions"], "Device and libraries"),
        Table(timings, "Time taken to make each cache entry", digits=1, folded=True),
    )


def _values(values: dict[str, object], caption: str) -> Html:
    texts = {name: labels.setting_text(value) for name, value in values.items()}
    return Html(render("values.html", values=texts, caption=caption))
