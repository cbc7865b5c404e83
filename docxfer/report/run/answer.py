"""The plain answer that a report opens with: did the student gain, and at what cost?"""

import polars as pl

from docxfer.report import charts
from docxfer.report.page import Block, Html, Section, Text, render
from docxfer.report.run.results import RunResults
from docxfer.report.wording import (
    HEADLINE_METRICS,
    Row,
    aside,
    figure,
    in_order,
    interval,
    listing,
    metric_name,
    metric_title,
    probability,
    side,
)

_VERDICTS = {1: "Yes.", 0: "No gain is shown.", -1: "No."}
_LEAST_BLEU = 2
_MOST_FALLBACK = 10  # per cent


def answer(run: RunResults) -> Section:
    gains = run.comparisons.filter(
        pl.col("language").is_in(run.focus),
        pl.col("metric").is_in(HEADLINE_METRICS),
        comparison="gain",
        inference="document",
    )
    headlines = _headlines(run, gains)
    if not headlines:
        text = Text("No gain could be measured: the run has no test documents.", "lead")
        return Section("Answer", [text, *run.cautions()])
    blocks: list[Block]
    if len(headlines) == 1:
        [row] = headlines
        lead = [_VERDICTS[side(row)], _gain(run, row), *_costs(gains, row)]
        blocks = [Text(" ".join(lead), "lead"), _cards(run, gains)]
        if details := _details(run, row):
            blocks.append(Text(" ".join(details)))
    else:
        blocks = [Text(_tally(run, headlines), "lead"), _chart(run, gains)]
        blocks += [
            Text(" ".join([_gain(run, row), *_costs(gains, row), *_details(run, row)]))
            for row in headlines
        ]
    return Section("Answer", [*blocks, *_doubts(run), *run.cautions(), Text(_limits(run), "note")])


def _headlines(run: RunResults, gains: pl.DataFrame) -> list[Row]:
    """For each language, its gains in the metric that is most sensitive to context."""
    rows: list[Row] = []
    for language in run.focus:
        own = gains.filter(language=language)
        for metric in in_order(own["metric"], run.headline_metrics)[:1]:
            rows += own.filter(metric=metric).to_dicts()
    return rows


def _tally(run: RunResults, headlines: list[Row]) -> str:
    sides = {language: set[int]() for language in run.focus}
    for row in headlines:
        sides[row["language"]].add(side(row))
    gained, lost = ([run.pair(name) for name in sides if sides[name] == {way}] for way in (1, -1))
    who, over = "student" if run.students else "language", f"over the {run.rival}"
    losses = f" It lost in {listing(lost)}." if lost else ""
    if len(gained) == len(sides):
        return f"Yes. The document model gained {over} in every {who}: {listing(gained)}."
    if len(lost) == len(sides):
        return f"No. The document model lost to the {run.rival} in every {who}: {listing(lost)}."
    if gained:
        share = f"{len(gained)} of {len(sides)} {who}s"
        return f"In part. The document model gained {over} in {share}: {listing(gained)}.{losses}"
    if any(1 in ways for ways in sides.values()):
        return f"In part. The document model gained {over} on some test sets only.{losses}"
    return f"No gain is shown {over} in any {who}.{losses}"


def _gain(run: RunResults, row: Row) -> str:
    metric, pair = row["metric"], run.pair(row["language"])
    who = f"The student {pair}" if run.students else f"The document model for {pair}"
    what = metric_name(metric) + run.on_set(row)
    size, bounds = figure(abs(row["difference"])), aside(row, signed=True)
    if side(row) > 0:
        return f"{who} gained {size} points of {what} over the {run.rival} {bounds}."
    if side(row) < 0:
        return f"{who} lost {size} points of {what} against the {run.rival} {bounds}."
    doubt = "" if row["low"] is None else ", which chance alone could explain"
    change = figure(row["difference"], signed=True)
    return f"{who} differs from the {run.rival} by {change} points of {what} {bounds}{doubt}."


def _details(run: RunResults, row: Row) -> list[str]:
    sentences = []
    if side(row) and (row["p_holm"] or 0) >= 0.05:
        sentences.append(
            "After Holm's correction for all of this run's gains, that is not significant "
            f"(p = {probability(row['p_holm'])})."
        )
    if row["metric"] == "doc_bleu":
        sentences.append(
            "With no contrastive set and no pronoun score, this rests on BLEU, which misses most "
            "of what context changes."
        )
    same = run.comparisons.filter(comparison="same_context", language=row["language"])
    if row["metric"] == "contrastive_accuracy":
        same = same.filter(test_set=row["test_set"])
    sentences += map(_same_context, same.to_dicts())
    if side(row) > 0 and any(side(rivalry) <= 0 for rivalry in same.to_dicts()):
        sentences.append(
            "So seeing the context may explain the gain, without training on documents."
        )
    return sentences


def _costs(gains: pl.DataFrame, headline: Row) -> list[str]:
    rows = gains.filter(language=headline["language"], metric="doc_bleu")
    return [] if headline["metric"] == "doc_bleu" else [_cost(row) for row in rows.to_dicts()]


def _cost(row: Row) -> str:
    size, bounds = figure(abs(row["difference"])), aside(row, signed=True)
    if side(row) < 0:
        return f"The cost was {size} points of document BLEU {bounds}."
    if side(row) > 0:
        return f"There was no cost in document BLEU, which rose by {size} points {bounds}."
    change = figure(row["difference"], signed=True)
    return f"Document BLEU changed by {change} points {bounds}: no cost is shown, nor a benefit."


def _same_context(row: Row) -> str:
    outcome = {1: "is ahead", 0: "is not clearly apart from it", -1: "is behind"}[side(row)]
    return (
        f"When the {row['against']} gets the same context, the document model {outcome}: "
        f"{figure(row['difference'], signed=True)} points of contrastive accuracy "
        f"{aside(row, signed=True)}."
    )


def _cards(run: RunResults, gains: pl.DataFrame) -> Html:
    cards = []
    for metric in in_order(gains["metric"], run.headline_metrics):
        for row in gains.filter(metric=metric).to_dicts():
            place = {name: row[name] for name in ("language", "test_set", "metric")}
            scores = (
                run.score(run.rival, "sentence", **place),
                run.score("transfer", "document", **place),
            )
            before, after = (figure(score["value"] if score else None) for score in scores)
            chance = run.chance.get((row["language"], row["test_set"]))
            guess = "" if chance is None else f" · chance {figure(chance)}"
            card = {
                "title": metric_title(metric),
                "figure": figure(row["difference"], signed=True),
                "tone": {1: "up", 0: "level", -1: "down"}[side(row)],
                "lines": [
                    f"95% interval {interval(row, signed=True)}",
                    f"{run.rival} {before} → transfer {after}{guess}",
                ],
            }
            cards.append(card)
    return Html(render("cards.html", cards=cards))


def _chart(run: RunResults, gains: pl.DataFrame) -> Block:
    rows = [
        row
        | {"axis": f"Gain in {metric_name(metric)} (points)", "series": "transfer", "rule": 0}
        | {"label": run.pair(row["language"]) + run.on_set(row), "value": row["difference"]}
        for metric in in_order(gains["metric"], run.headline_metrics)
        for row in gains.filter(metric=metric).to_dicts()
    ]
    caption = f"Gains with their 95% intervals. The dashed line is the {run.rival}."
    return charts.intervals(pl.DataFrame(rows), caption)


def _doubts(run: RunResults) -> list[Block]:
    """What makes the answer worth little, whatever it is."""
    rows = run.scores.filter(pl.col("language").is_in(run.focus), condition="standard")
    weak = rows.filter(
        pl.col("value") < _LEAST_BLEU, system="baseline", inference="sentence", metric="bleu"
    )
    fallen = rows.filter(
        pl.col("value") >= _MOST_FALLBACK,
        system="transfer",
        inference="document",
        metric="fallback_rate",
    )

    def figures(found: pl.DataFrame, unit: str) -> str:
        pairs = found.select("value", "language").iter_rows()
        return listing(f"{figure(value)}{unit} in {run.pair(name)}" for value, name in pairs)

    texts = []
    if not weak.is_empty():
        texts.append(
            f"The baseline has barely learned to translate: its BLEU is {figures(weak, '')}. "
            "Train for more steps before you draw conclusions."
        )
    if not fallen.is_empty():
        texts.append(
            "The document model's search often fell back to single sentences, which it translated "
            f"without context: {figures(fallen, '%')}."
        )
    return [Text(text, "warning") for text in texts]


def _limits(run: RunResults) -> str:
    sentences = [
        f"The gain is the document model (transfer) reading in context, minus the {run.rival} "
        "reading single sentences, on the test set."
    ]
    if run.rival == "control":
        sentences.append("The control had the same extra steps and languages, but no documents.")
    else:
        sentences.append("No control was trained, so a gain may come from the extra steps alone.")
    if run.students:
        sentences.append("Students were trained on single sentences only.")
    else:
        sentences.append("Every language was trained on documents, so nothing here is zero-shot.")
    return " ".join([*sentences, "Intervals cover the choice of test data, but not of seed."])
