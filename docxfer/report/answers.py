"""A run's findings in words: did the student gain, at what cost, and does it read its context?"""

from collections.abc import Sequence

import polars as pl

from docxfer import analysis, charts
from docxfer.analysis import RunResults
from docxfer.analysis.estimates import Row, side
from docxfer.analysis.labels import ACCURACY, HEADLINE_METRICS, capital, metric_name
from docxfer.analysis.verdict import CANNOT_TELL, NEAR_CHANCE, YES
from docxfer.report.page import Block, Chart, Html, Text, render, show
from docxfer.report.wording import SYNTHETIC, bracketed, figure, interval, listing, probability

_LEAST_BLEU = 2  # A baseline below this BLEU gets a warning.
_MOST_FALLBACK = 10  # So does a search that falls back for this percentage of the sentences.


def answer(run: RunResults) -> Block:
    """The verdict, with the gain, its cost, and any reasons to doubt them."""
    rows = analysis.verdicts(run).to_dicts()
    shown = pl.col("metric").is_in([*HEADLINE_METRICS, "generative_accuracy"])
    gains = run.gains.filter(pl.col("language").is_in(run.focus), shown)
    own = gains.filter(added=False)
    if not rows:
        return show(
            Text("No gain could be measured: there are no test data.", "lead"), cautions(run)
        )
    blocks: list[Block | str]
    if len(rows) == 1:
        blocks = [Text(_opening(run, rows[0]), "lead"), _cards(run, own), _details(run, rows[0])]
    else:
        chart = charts.intervals(own, y="pair", panel="measure", rule=0)
        caption = f"Gains with their 95% intervals. The dashed line is the {run.rival}."
        blocks = [Text(_tally(run, rows), "lead"), Chart(chart, caption)]
        blocks += [f"{_opening(run, row)} {_details(run, row)}" for row in rows]
    later = [
        f"{figure(row['difference'], signed=True)} points of {metric_name(row['metric'])}"
        f"{row['where']} for {run.pair(row['language'])} {bracketed(row, signed=True)}"
        for row in gains.filter("added").to_dicts()
    ]
    if later:
        blocks.append(f"On test sets that were added later, the gain is {listing(later)}.")
    return show(*filter(None, blocks), *_doubts(run), cautions(run), Text(_limits(run), "note"))


def headline(run: RunResults) -> str:
    """The first lines of `answer`."""
    rows = analysis.verdicts(run).to_dicts()
    return _tally(run, rows) if len(rows) > 1 else "".join(_opening(run, row) for row in rows)


def cautions(run: RunResults) -> Block:
    corpus = run.stored.info["corpus"]
    texts = [SYNTHETIC] if corpus["synthetic"] else []
    return show(*(Text(text, "warning") for text in texts + corpus["warnings"]))


def _part(row: Row, name: str) -> Row:
    """The difference `name` in a verdict's row, with its interval."""
    return {"value": row[name], "low": row[f"{name} low"], "high": row[f"{name} high"]}


def _where(run: RunResults, row: Row) -> str:
    key = {name: row[name] for name in ("language", "test_set", "metric")}
    return str(run.comparisons.filter(**key)["where"][0])


def _opening(run: RunResults, row: Row) -> str:
    sentences = [f"{capital(row['verdict'])}.", _gain(run, row)]
    return " ".join(sentences if row["metric"] == "doc_bleu" else [*sentences, _cost(row)])


def _tally(run: RunResults, rows: Sequence[Row]) -> str:
    named: dict[str, list[str]] = {}
    for row in rows:
        named.setdefault(row["verdict"], []).append(run.pair(row["language"]) + _where(run, row))
    if len(named) == 1:
        [(verdict, pairs)] = named.items()
        sentences = [f"{capital(verdict)}, for {listing(pairs)}."]
    else:
        sentences = ["In part." if YES in named else "Mixed."]
        sentences += [f"For {listing(pairs)}: {verdict}." for verdict, pairs in named.items()]
    table = pl.DataFrame(rows, infer_schema_length=None)

    def span(values: pl.Series) -> str:
        ends = (figure(value, signed=True) for value in values.sort().gather([0, -1]))
        return " to ".join(dict.fromkeys(ends))

    gains = [
        f"{span(group['gain'])} points of {metric_name(str(metric))}"
        for (metric,), group in table.group_by("metric", maintain_order=True)
    ]
    sentences.append(f"The gain over the {run.rival} is {listing(gains)}.")
    costs = table.filter(pl.col("metric") != "doc_bleu")["bleu_gain"].drop_nulls()
    if len(costs):
        sentences.append(f"Document BLEU changed by {span(costs)} points.")
    return " ".join(sentences)


def _gain(run: RunResults, row: Row) -> str:
    gain, pair = _part(row, "gain"), run.pair(row["language"])
    who = f"The student {pair}" if run.students else f"The document model for {pair}"
    what = metric_name(row["metric"]) + _where(run, row)
    size, bounds = figure(abs(gain["value"])), bracketed(gain, signed=True)
    if side(gain) > 0:
        return f"{who} gained {size} points of {what} over the {run.rival} {bounds}."
    if side(gain) < 0:
        return f"{who} lost {size} points of {what} against the {run.rival} {bounds}."
    doubt = "" if gain["low"] is None else ", which chance alone could explain"
    change = figure(gain["value"], signed=True)
    return f"{who} differs from the {run.rival} by {change} points of {what} {bounds}{doubt}."


def _cost(row: Row) -> str:
    bleu = _part(row, "bleu_gain")
    if bleu["value"] is None:
        return "Its cost is unknown: there are no test documents to translate."
    size, bounds = figure(abs(bleu["value"])), bracketed(bleu, signed=True)
    if side(bleu) < 0:
        return f"The cost was {size} points of document BLEU {bounds}."
    if side(bleu) > 0:
        return f"There was no cost in document BLEU, which rose by {size} points {bounds}."
    change = figure(bleu["value"], signed=True)
    return f"Document BLEU changed by {change} points {bounds}: no cost is shown, nor a benefit."


def _details(run: RunResults, row: Row) -> str:
    same, sentences = _part(row, "same_context"), []
    if same["value"] is not None and run.parameters["context"] != "multi-encoder":
        outcome = {1: "is ahead", 0: "is not clearly apart from it", -1: "is behind"}[side(same)]
        gates = ", with its gates as they start" if run.parameters["context"] == "anchored" else ""
        sentences.append(
            f"When the {run.rival} gets the same context{gates}, the document model {outcome}: "
            f"{figure(same['value'], signed=True)} points of "
            f"{metric_name(row['same_context_metric'])} {bracketed(same, signed=True)}."
        )
    elif row["verdict"] == CANNOT_TELL and same["value"] is None and side(_part(row, "gain")):
        sentences.append(
            f"The {run.rival} was not measured in context, so seeing the context may explain the "
            "gain, without training on documents. A contrastive set would tell."
        )
    if side(_part(row, "gain")) and (row["p_holm"] or 0) >= 0.05:
        sentences.append(
            "After Holm's correction for all of this run's gains, the gain is not significant "
            f"({probability(row['p_holm'], named=True)})."
        )
    if row["metric"] == "doc_bleu":
        sentences.append(
            "With no contrastive set and no pronoun score, this rests on BLEU, which misses most "
            "of what context changes."
        )
    return " ".join(sentences)


def _cards(run: RunResults, gains: pl.DataFrame) -> Html:
    cards = []
    for row in gains.to_dicts():
        key = {name: row[name] for name in ("language", "test_set", "metric")}
        before = run.score(run.rival, "sentence", **key) or {}
        after = run.score("transfer", row["inference"], **key) or {}
        change = (
            f"{run.rival} {figure(before.get('value'))} → transfer {figure(after.get('value'))}"
        )
        guess = f" · chance {figure(after['chance'])}" if after.get("chance") else ""
        card = {"title": row["measure"], "figure": figure(row["difference"], signed=True)}
        card["tone"] = {1: "up", 0: "level", -1: "down"}[side(row)]
        cards.append(
            card | {"lines": [f"95% interval {interval(row, signed=True)}", change + guess]}
        )
    return Html(render("cards.html", cards=cards))


def _doubts(run: RunResults) -> list[Text]:
    """Warnings that the baseline is untrained, or that search often fell back to sentences."""
    rows = run.scores.filter(pl.col("language").is_in(run.focus), added=False)
    weak = rows.filter(system="baseline", inference="sentence", metric="bleu")
    fallen = rows.filter(system="transfer", inference=run.inference, metric="fallback_rate")

    def warning(found: pl.DataFrame, unit: str, text: str) -> list[Text]:
        pairs = found.select("value", "language").rows()
        figures = [f"{figure(value)}{unit} in {run.pair(name)}" for value, name in pairs]
        return [Text(text.format(listing(figures)), "warning")] if figures else []

    return warning(
        weak.filter(pl.col("value") < _LEAST_BLEU),
        "",
        "The baseline has barely learned to translate: its BLEU is {}. Train for more steps before "
        "you draw conclusions.",
    ) + warning(
        fallen.filter(pl.col("value") >= _MOST_FALLBACK),
        "%",
        "The document model's search often fell back to single sentences, which it translated "
        "without context: {}.",
    )


def _limits(run: RunResults) -> str:
    sentences = [
        f"The gain is the document model (transfer) reading in context, minus the {run.rival} "
        "reading single sentences, on the test set."
    ]
    if run.inference == "revised":
        sentences.append(
            "What it writes is measured under revised inference, which translate uses: each "
            "sentence is drafted alone, and context corrects its words."
        )
    if run.parameters["gates_only"]:
        sentences.append("Only the gates were trained, so the sentence model is its own control.")
    elif run.rival == "control":
        sentences.append("The control had the same extra steps and languages, but no documents.")
    else:
        sentences.append("No control was trained, so a gain may come from the extra steps alone.")
    if not run.students:
        sentences.append("Every language was trained on documents, so nothing here is zero-shot.")
    else:
        sentences.append("No document of a student was trained on.")
    return " ".join([*sentences, "Intervals cover the choice of test data, but not of seed."])


def context_check(run: RunResults) -> Block:
    """Say whether each student loses its advantage when given another document's context."""
    checks = analysis.context_checks(run)
    if not run.parameters["diagnostics"]:
        return Text("This run has no diagnostics. Repeat it with diagnostics set to true.")
    return show(*(_checked(run, code, checks.filter(language=code)) for code in run.focus))


def _checked(run: RunResults, language: str, checks: pl.DataFrame) -> str:
    if checks.is_empty():
        return (
            f"For {run.pair(language)}, the check needs two test documents or more, so that one "
            "can lend another its context."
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
        level = {1: "above zero", 0: "not clearly apart from zero", -1: "below zero"}[side(row)]
        own, other = (figure(row[name], "cxmi", signed=True) for name in ("value", "other"))
        sentences.append(
            f"{row['measure']} with its own context is {level}, at {own} nats a token "
            f"{bracketed(row, 'cxmi', signed=True)}. With another document's it is "
            f"{'' if row['falls'] else 'no lower, at '}{other}."
        )
    return " ".join(sentences)
