"""Does the model use its context? The checks, and where context helps."""

import polars as pl

from docxfer.report import charts, wording
from docxfer.report.controls import Explorer, every
from docxfer.report.page import Block, Section, Table, Text
from docxfer.report.run.results import RunResults
from docxfer.report.theme import BLUE, SKY, VERMILION
from docxfer.report.wording import Row, aside, axis_title, figure, side

NEAR_CHANCE = 10  # points

_ACCURACY = "contrastive_accuracy"
_CONTEXTS = {
    "its own document": ("document", "standard"),
    "another document": ("document", "other_context"),
    "no context": ("sentence", "standard"),
}
_INFERENCE_COLOURS = {"transfer, document inference": BLUE, "transfer, sentence inference": SKY}
_TOO_FEW = "needs two test documents or more, so that one can lend another its context."


def checks(run: RunResults) -> Section:
    title = "Does the model use its context?"
    if "other_context" not in run.scores["condition"]:
        return Section(title, [run.undiagnosed(f"The check {_TOO_FEW}")])
    verdicts = [Text(_verdict(run, language)) for language in run.focus]
    note = (
        "A model that reads its context loses its advantage when the context comes from another "
        "document. A gain that survives the swap is regularisation. CXMI is the mean rise in the "
        "reference's log-probability per token, with context against without."
    )
    return Section(title, [*verdicts, _overview(run), Text(note, "note")])


def _verdict(run: RunResults, language: str) -> str:
    """The check in words. It holds if each of its parts does."""
    parts = [
        _accuracy_check(run, language, test_set)
        for owner, test_set in run.chance
        if owner == language
    ]
    parts.append(_cxmi_check(run, language))
    measured = [part for part in parts if part]
    who = f"{'The student' if run.students else 'The model for'} {run.pair(language)}"
    if not measured:
        return f"For {run.pair(language)}, the check {_TOO_FEW}"
    passed = [holds for holds, _ in measured]
    if all(passed):
        opening = f"{who} uses its context."
    elif any(passed):
        opening = f"{who} passes only part of the check."
    else:
        opening = f"{who} does not pass the check."
    return " ".join([opening, *(text for _, text in measured)])


def _own_and_other(run: RunResults, **place: str) -> tuple[Row | None, Row | None]:
    own = run.score("transfer", "document", **place)
    return own, run.score("transfer", "document", condition="other_context", **place)


def _accuracy_check(run: RunResults, language: str, test_set: str) -> tuple[bool, str] | None:
    own, other = _own_and_other(run, language=language, test_set=test_set, metric=_ACCURACY)
    if not own or not other:
        return None
    chance = run.chance[language, test_set]
    near, above = abs(other["value"] - chance) <= NEAR_CHANCE, own["low"] > chance
    return near and above, (
        f"Contrastive accuracy{run.on_set(own)} is {figure(own['value'])} with its own "
        f"context{'' if above else ', not clearly above chance,'} and {figure(other['value'])} "
        f"with another document's, which is {'within' if near else 'more than'} {NEAR_CHANCE} "
        f"points {'of' if near else 'from'} chance ({figure(chance)})."
    )


def _cxmi_check(run: RunResults, language: str) -> tuple[bool, str] | None:
    own, other = _own_and_other(run, language=language, metric="cxmi")
    if not own or not other:
        return None
    level = {1: "above zero", 0: "not clearly apart from zero", -1: "below zero"}[side(own)]
    specific = other["value"] < own["value"]
    return side(own) > 0 and specific, (
        f"CXMI with its own context is {level}, at {figure(own['value'], 'cxmi', signed=True)} "
        f"nats a token {aside(own, 'cxmi', signed=True)}. With another document's it is "
        f"{'' if specific else 'no lower, at '}{figure(other['value'], 'cxmi', signed=True)}."
    )


def _overview(run: RunResults) -> Block:
    palette = dict(zip(_CONTEXTS, (BLUE, VERMILION, SKY), strict=True))
    points = [
        row
        | {"axis": axis_title(metric) + run.on_set(row), "label": label, "series": context}
        | {"rule": run.chance.get((language, row["test_set"]), 0.0)}
        for metric in (_ACCURACY, "cxmi")
        for label, language in run.language_menu().items()
        for context, (inference, condition) in _CONTEXTS.items()
        for row in run.scores.filter(
            system="transfer",
            inference=inference,
            condition=condition,
            metric=metric,
            language=language,
        ).to_dicts()
    ]
    caption = (
        "The document model, by where its context comes from, with 95% intervals. Dashed lines "
        "mark chance, and a CXMI of zero."
    )
    return charts.intervals(pl.DataFrame(points), caption, palette)


def details(run: RunResults) -> Section:
    menu = run.language_menu()

    def view(language: str) -> Section:
        rows = run.scores.filter(language=menu[language])
        blocks = [*_by_item(run, rows), *_by_position(rows), *_summary(run, rows)]
        return Section("", blocks or [run.undiagnosed("This language has no test data.")])

    return Section("Where context helps", [Explorer(view, every(language=menu))])


def _split_by(rows: pl.DataFrame, name: str) -> pl.DataFrame:
    """The rows whose condition is `name=value`, with the value as `part`."""
    rows = rows.filter(pl.col("condition").str.starts_with(f"{name}="))
    return rows.with_columns(part=pl.col("condition").str.strip_prefix(f"{name}="))


def _by_item(run: RunResults, rows: pl.DataFrame) -> list[Block]:
    rows = rows.filter(
        (pl.col("system") == "transfer") & (pl.col("inference") == "document")
        | (pl.col("system") == run.rival) & (pl.col("inference") == "sentence"),
        metric=_ACCURACY,
    )
    distances = _split_by(rows, "distance").sort(pl.col("part").cast(int))
    pronouns = _split_by(rows, "pronoun").sort("n", "part", descending=[True, False])
    parts = [
        distances.with_columns(label=pl.format("antecedent {} back", "part")),
        pronouns.with_columns(label=pl.format("“{}”", "part")),
    ]
    points = [
        row
        | {"axis": axis_title(_ACCURACY) + run.on_set(row), "series": row["system"]}
        | {"rule": run.chance.get((row["language"], row["test_set"]))}
        for row in pl.concat(parts).to_dicts()
    ]
    if not points:
        return []
    caption = (
        f"Transfer in context, and the {run.rival} without, with 95% intervals. The dashed line "
        "is chance. A model that always picks one pronoun is right on that one and wrong on the "
        "others."
    )
    heading = Text("By distance to the antecedent, in sentences, and by pronoun", "heading")
    return [heading, charts.intervals(pl.DataFrame(points), caption)]


def _by_position(rows: pl.DataFrame) -> list[Block]:
    points = _split_by(rows, "position").filter(system="transfer", metric="bleu")
    if points.is_empty():
        return []
    points = points.with_columns(
        x=pl.col("part").cast(int),
        series=pl.format("transfer, {} inference", "inference"),
        axis=pl.lit(axis_title("bleu")),
        rule=None,
    )
    caption = (
        "The same sentences translated within their chunk and alone, with 95% intervals. Later "
        "places have more context, and also more room to go astray."
    )
    chart = charts.lines(points, "Place of the sentence in its chunk", caption, _INFERENCE_COLOURS)
    return [Text("By place in the chunk", "heading"), chart]


def _summary(run: RunResults, rows: pl.DataFrame) -> list[Block]:
    metrics = ["generative_accuracy", "cxmi", "fallback_rate"]
    rows = rows.filter(pl.col("metric").is_in(metrics), condition="standard")
    if rows.is_empty():
        return []
    table: dict[tuple[str, str], dict[str, str]] = {}
    for metric in metrics:
        for row in rows.filter(metric=metric).to_dicts():
            cells = table.setdefault((row["system"], row["inference"]), {})
            text = f"{figure(row['value'], metric)} ({wording.interval(row, metric)})"
            cells[axis_title(metric) + run.on_set(row)] = text.removesuffix(" (–)")
    frame = pl.DataFrame(
        {"System": system, "Inference": inference} | table[system, inference]
        for system, inference in wording.OUTPUTS
        if (system, inference) in table
    )
    note = (
        "In brackets, 95% intervals. Generative accuracy asks whether the model's own translation "
        "has the expected word. The fallback rate is how often search hit its length limit and "
        "translated sentence by sentence instead."
    )
    return [Text("Further measures", "heading"), Table(frame, note=note)]
