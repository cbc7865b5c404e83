"""A run's findings in words: did the student gain, at what cost, and does it read its context?"""

from collections.abc import Iterator

import polars as pl

from docxfer import analysis
from docxfer.analysis import RunResults
from docxfer.analysis.estimates import Row, framed, side
from docxfer.analysis.labels import ACCURACY, RATES, corpus_notices, metric_name
from docxfer.analysis.run_tables import NEAR_CHANCE
from docxfer.analysis.verdict import BETTER, WORSE, find_lead, judged, reference_name
from docxfer.corpus.stories.pronouns import ONE, SEVERAL
from docxfer.report.page import Block, Table, Text, show
from docxfer.report.questions import in_words
from docxfer.report.wording import SYNTHETIC, bracketed, figure, listing, probability
from docxfer.runs.store.tables import OUTSIDE, READING

_AHEAD = "Transfer minus this model"
_LEAST_BLEU = 2  # A baseline below this BLEU gets a warning.
_MOST_FALLBACK = 10  # So does a search that falls back for this percentage of the sentences.


def answer(run: RunResults) -> Block:
    """The verdict with its three answers, and any warnings about them."""
    verdict, *answers = in_words([run])
    notices = [Text(text, "warning") for text in corpus_notices([run.stored.info], SYNTHETIC)]
    texts = [*_warnings(run), *run.stored.info["corpus"]["warnings"]]
    warnings = [Text(text, "warning") for text in texts]
    if not answers:
        return show(Text(verdict, "lead"), *notices, *warnings)
    gains = run.gains.filter(pl.col("language").is_in(run.focus))
    shown = pl.col("metric").is_in([*run.headline_metrics, "generative_accuracy"])
    later = gains.filter((shown & pl.col("added")) | _is_added_metric(run))
    return show(
        Text(verdict, "lead"),
        *notices,
        _deciding_table(run),
        *answers,
        *_by_antecedents(run),
        *_after_correction(run),
        _added(run, later),
        _outside(run),
        *warnings,
        Text(_limits(run), "note"),
    )


def _deciding_table(run: RunResults) -> Table | None:
    """The three scores that each verdict compares, and what the systems are."""
    rows = [row for entry in run.deciding for row in _deciding_scores(run, entry)]
    note = (
        "The baseline is the sentence-level model. Transfer, the document model, is the baseline "
        f"trained further with context, in {listing(map(run.pair, run.teachers))}. {_control(run)}"
    )
    if any(row["metric"] == ACCURACY for row in rows):
        note += " Contrastive accuracy is how often a model ranks the right translation first."
    caption = "The scores that decide the verdict, with 95% intervals"
    return Table(framed(rows), caption, note, grouped=True, signed=[_AHEAD]) if rows else None


def _deciding_scores(run: RunResults, entry: Row) -> Iterator[Row]:
    where = {name: entry[name] for name in ("language", "test_set", "metric")}
    gain: Row = next(run.gains.filter(**where).iter_rows(named=True), {})
    if not (ours := run.score("transfer", gain.get("inference", ""), **where)):
        return
    alone = run.score(run.rival, "sentence", **where)
    lines = [("By sentence", f"the {run.rival} without context", alone, gain)]
    if (lead := find_lead(run, where)).get("metric") == entry["metric"]:
        # An older run gave these models only its own kind of context, as the standard condition.
        condition = READING + lead["reading"] if "deciding" in run.stored.info else "standard"
        best = run.score(lead["against"], ours["inference"], condition=condition, **where)
        name = "The best model that saw no documents, given the same context"
        lines.append((name, reference_name(lead), best, lead))
    chance = f", where chance is {figure(ours['chance'])}" if ours["chance"] else ""
    title = f"{ours['measure']} for {run.pair(entry['language'])}{chance}"
    for name, model, score, test in [*lines, ("Transfer", "the document model", ours, {})]:
        row = {"measure": title, "metric": entry["metric"], "model": f"{name}\n{model}"}
        for column, found, value in (("score", score or {}, "value"), (_AHEAD, test, "difference")):
            row[column] = found.get(value)
            row |= {f"{column} {end}": found.get(end) for end in ("low", "high")}
        yield row


def _control(run: RunResults) -> str:
    if run.parameters["gates_only"]:
        return "Only its attention to context was trained, so the baseline is its own control."
    if run.rival == "control":
        return "The control had the same further training, but on sentences without context."
    return "No control was trained, so a gain may come from the extra steps alone."


def _by_antecedents(run: RunResults) -> list[str]:
    """On `stories`, the accuracy where copying a gender is enough, and where it is not."""
    rows = analysis.in_context(run.diagnostics).filter(by="category", metric=ACCURACY)
    rows, sentences = rows.filter(pl.col("part").is_in([ONE, SEVERAL])), []
    for language in run.focus:
        scores = [
            f"{figure(row['value'])} {bracketed(row)} on the {row['n']:,} items with {row['part']}"
            for row in rows.filter(language=language).to_dicts()
        ]
        if scores:
            sentences.append(f"Accuracy for {run.pair(language)} is {listing(scores)}.")
    return sentences


def _after_correction(run: RunResults) -> list[str]:
    return [
        f"After Holm's correction, the gain of {run.pair(row['language'])} is not significant "
        f"({probability(row['p_holm'], named=True)})."
        for row in judged([run]).to_dicts()
        if row["gain shows"] in (BETTER, WORSE) and (row["p_holm"] or 0) >= 0.05
    ]


def _is_added_metric(run: RunResults) -> pl.Expr:
    """Whether a metric was first asked for after the run had finished."""
    first = run.stored.info.get("first_metrics")
    diagnostic = [*RATES, "cxmi"]
    return ~pl.col("metric").is_in([*first, *diagnostic]) if first else pl.lit(False)


def _added(run: RunResults, gains: pl.DataFrame) -> str | None:
    figures = [
        f"{figure(row['difference'], row['metric'], signed=True)} points of "
        f"{metric_name(row['metric'])}{row['where']} for {run.pair(row['language'])} "
        f"{bracketed(row, row['metric'], signed=True)}"
        for row in gains.to_dicts()
    ]
    opening = "Test sets and metrics added later do not affect the verdict. On them the gain is"
    return f"{opening} {listing(figures)}." if figures else None


def _outside(run: RunResults) -> str | None:
    rows = run.scores.filter(pl.col("metric").is_in(run.headline_metrics), inference=OUTSIDE)
    figures = [
        f"{row['system']} scores {figure(row['value'], row['metric'])} in "
        f"{metric_name(row['metric'])}{row['where']} for {run.pair(row['language'])} "
        f"{bracketed(row, row['metric'])}"
        for row in rows.to_dicts()
    ]
    return f"Of the systems that were added, {listing(figures)}." if figures else None


def _warnings(run: RunResults) -> Iterator[str]:
    """Warnings that the baseline is untrained, or that search often fell back to sentences."""
    rows = run.scores.filter(pl.col("language").is_in(run.focus), added=False)
    weak = rows.filter(system="baseline", inference="sentence", metric="bleu")
    fallen = rows.filter(system="transfer", inference=run.inference, metric="fallback_rate")

    def figures(found: pl.DataFrame, unit: str = "") -> str:
        pairs = found.select("value", "language").rows()
        return listing(f"{figure(value)}{unit} in {run.pair(name)}" for value, name in pairs)

    if len(weak := weak.filter(pl.col("value") < _LEAST_BLEU)):
        yield (
            f"The baseline has barely learned to translate: its BLEU is {figures(weak)}. Train for "
            "more steps before you draw conclusions."
        )
    if len(fallen := fallen.filter(pl.col("value") >= _MOST_FALLBACK)):
        yield (
            "The document model's search often fell back to single sentences, which it translated "
            f"without context: {figures(fallen, '%')}."
        )


def _limits(run: RunResults) -> str:
    text = "No document of a student was trained on."
    if not run.students:
        text = "Every language was trained on documents, so nothing here is zero-shot."
    return f"{text} Intervals cover the test data, but not the training seed."


def context_check(run: RunResults) -> Block:
    """Say whether each student loses its advantage when given another document's context."""
    checks = analysis.context_checks(run)
    if not run.parameters["diagnostics"]:
        return Text("This run has no diagnostics. Repeat it with diagnostics set to true.")
    return show(*(_checked(run, code, checks.filter(language=code)) for code in run.focus))


def _checked(run: RunResults, language: str, checks: pl.DataFrame) -> str:
    if checks.is_empty():
        return (
            f"For {run.pair(language)}, the check needs two test documents or more, since it "
            "gives each one the context of another."
        )
    outcome = (
        "passes only part of the check" if checks["holds"].any() else "does not pass the check"
    )
    who = f"{'The student' if run.students else 'The model for'} {run.pair(language)}"
    sentences = [f"{who} {'uses its context' if checks['holds'].all() else outcome}."]
    for row in checks.to_dicts():
        if row["metric"] == ACCURACY:
            blind = "chance" if row["level"] == row["chance"] else "its accuracy without context"
            doubt = "" if row["above"] else f", not clearly above {blind},"
            sentences.append(
                f"{row['measure']} is {figure(row['value'])} with its own context{doubt} and "
                f"{figure(row['other'])} with another document's, which is "
                f"{'at most' if row['falls'] else 'more than'} {NEAR_CHANCE} points above {blind} "
                f"({figure(row['level'])})."
            )
            continue
        levels = {1: "above zero", 0: "not significantly different from zero", -1: "below zero"}
        level = levels[side(row)]
        own, other = (figure(row[name], "cxmi", signed=True) for name in ("value", "other"))
        sentences.append(
            f"{row['measure']} with its own context is {level}, at {own} nats per token "
            f"{bracketed(row, 'cxmi', signed=True)}. With another document's it is "
            f"{'' if row['falls'] else 'no lower, at '}{other}."
        )
    return " ".join(sentences)
