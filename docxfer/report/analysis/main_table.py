"""Zhang et al.'s Table 3, with the user's corpus as a third dataset."""

from collections.abc import Iterator

import polars as pl

from docxfer.report import charts, published, wording
from docxfer.report.analysis.collection import Collection, Study
from docxfer.report.analysis.estimates import METHOD, estimate, means
from docxfer.report.analysis.tables import (
    Cells,
    as_printed,
    at_chosen_p,
    by_corpus,
    framed,
    heading,
    language_mean,
)
from docxfer.report.page import MISSING, Block, Section, Table, Text
from docxfer.report.theme import BLUE, INK, PURPLE
from docxfer.report.wording import figure, joint_mark

_ACCURACY = "contrastive_accuracy"
_BASELINE = "SenNMT (Baseline)"
# The rows of Table 3: setting, documents and inference.
_MODELS = {
    "DocNMT w/ SenInfer": ("supervised", "genuine", "sentence"),
    "DocNMT w/ DocInfer": ("supervised", "genuine", "document"),
    "N21 Transfer w/ DocInfer": ("N21", "genuine", "document"),
    "12N Transfer w/ DocInfer": ("12N", "genuine", "document"),
    "N21 Transfer + BT w/ DocInfer": ("N21", "backtranslated", "document"),
    "12N Transfer + BT w/ DocInfer": ("12N", "backtranslated", "document"),
}


def table_3(collection: Collection) -> Section:
    """The supervised and the transfer models against the baseline."""

    def view(study: Study | None) -> list[Block]:
        own = list(_main_rows(collection, study)) if study else []
        printed = [
            row | {"dataset": f"{row['dataset']} (published)", "p": row["p"] and f"{row['p']:g}"}
            for row in as_printed("zhang_table3")
        ]
        note = (
            "Each baseline row holds scores, and the rows below differences from it. BLEU is "
            "document BLEU, ACC contrastive accuracy and F1 pronoun F1. Your transfer rows "
            "average the students of all configurations, at the p that is best on dev (one for "
            f"each direction), and ACC all averages every language. {wording.JOINT_MARKS}"
        )
        table = Table(framed(own + printed), "Zhang et al.'s Table 3", note, grouped=True)
        blocks: list[Block] = [table]
        if study and len(own) > 1:
            blocks += _main_chart(collection, study)
        if len(own) <= len(_MODELS):
            blocks += collection.missing("Some rows have no runs yet.", "table3", study)
        return blocks

    return by_corpus(collection, "The main results", view)


def _main_columns(collection: Collection, study: Study) -> dict[str, dict[str, str]]:
    """By heading, the values that select a column of Table 3."""
    columns = {}
    for direction in collection.directions(study.standard):
        name, place = heading(direction), {"direction": direction}
        columns[f"{name} BLEU"] = place | {"metric": "doc_bleu"}
        if direction.startswith("xx-"):
            columns["F1" if direction == "xx-en" else f"{name} F1"] = place | {
                "metric": "pronoun_f1"
            }
        if direction == "en-xx":
            for language in ("de", "fr"):
                columns[f"ACC En-{language.capitalize()}"] = place | {
                    "metric": _ACCURACY,
                    "language": language,
                }
        columns[f"{name} ACC all"] = place | {"metric": _ACCURACY}
    test = study.standard.filter(split="test")
    return {
        name: values for name, values in columns.items() if not test.filter(**values).is_empty()
    }


def _main_gains(study: Study, model: str, direction: str) -> pl.DataFrame:
    setting, documents, inference = _MODELS[model]
    chosen = at_chosen_p(study, direction, setting, documents)
    rows = study.gains(inference=inference, **chosen)
    return rows if chosen else rows.clear()


def _main_rows(collection: Collection, study: Study) -> Iterator[Cells]:
    columns = _main_columns(collection, study)
    baseline = study.standard.filter(system="baseline", inference="sentence", split="test")
    baseline = baseline.unique(["direction", "seed", "language", "test_set", "metric"])
    levels = {
        name: figure(language_mean(baseline.filter(**values))) for name, values in columns.items()
    }
    yield {"dataset": study.title, "model": _BASELINE, "p": None} | levels
    for model in _MODELS:
        gains = {name: _main_gains(study, model, name) for name in collection.directions(baseline)}
        if all(rows.is_empty() for rows in gains.values()):
            continue
        shares = [MISSING if rows.is_empty() else f"{rows['p'][0]:g}" for rows in gains.values()]
        cells = {}
        for name, values in columns.items():
            rows = gains[values["direction"]].filter(**values)
            cells[name] = figure(language_mean(rows), signed=True) + joint_mark(rows)
        yield {"dataset": study.title, "model": model, "p": " / ".join(shares)} | cells


def _main_chart(collection: Collection, study: Study) -> list[Block]:
    blocks: list[Block] = []
    printed = published.read("zhang_table3").filter("relative")
    palette = {study.title: BLUE, "Europarl-7 (published)": INK, "IWSLT-10 (published)": PURPLE}
    for direction in collection.directions(study.standard):
        into_pivot = direction.startswith("xx-")
        sources = {"pronoun_f1": ["F1"]} if into_pivot else {_ACCURACY: ["ACC En-De", "ACC En-Fr"]}
        sources["doc_bleu"] = ["Xx→En BLEU" if into_pivot else "En→Xx BLEU"]
        points = []
        for model in _MODELS:
            gains = _main_gains(study, model, direction)
            for metric, names in sources.items():
                place = {
                    "axis": f"Gain in {wording.metric_name(metric)} (points)",
                    "label": model,
                    "rule": 0,
                }
                if own := estimate(means(gains.filter(metric=metric), ["language", "test_set"])):
                    points.append(place | dict(own) | {"series": study.title})
                theirs = printed.filter(model=model).select("dataset", pl.mean_horizontal(names))
                points += [
                    place | {"series": f"{name} (published)", "value": value}
                    for name, value in theirs.iter_rows()
                ]
        if any("low" in point for point in points):
            chart = charts.intervals(
                pl.DataFrame(points, infer_schema_length=None), palette=palette
            )
            blocks += [Text(f"Over the baseline, {direction}", "heading"), chart]
    note = f"Yours are means over languages, and published accuracy over En-De and En-Fr. {METHOD}"
    return [*blocks, Text(note, "note")] if blocks else []
