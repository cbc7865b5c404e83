"""What a sentence model does with context: Zhang et al.'s Tables 1 and 5."""

import polars as pl

from docxfer.report import published, wording
from docxfer.report.analysis.collection import Collection, Study
from docxfer.report.analysis.tables import (
    Cells,
    as_printed,
    at_chosen_p,
    by_corpus,
    framed,
    heading,
    language_mean,
)
from docxfer.report.page import Block, Section, Table
from docxfer.report.run.scores import unconstrained
from docxfer.report.wording import figure, joint_mark


def table_1(collection: Collection) -> Section:
    """The sentence model's BLEU when it is given chunks."""

    def view(study: Study | None) -> list[Block]:
        own = _collapse(collection, study) if study else {}
        rows = [
            {"model": row["model"]}
            | {name: cells.get(row["model"]) for name, cells in own.items()}
            | {f"Published {name}": row[name] for name in ("En→Xx", "Xx→En")}
            for row in as_printed("zhang_table1")
        ]
        note = (
            "Document BLEU, averaged over languages. Later rows are differences from the first, "
            "with search left unconstrained. The published figures are for Europarl-7."
        )
        table = Table(framed(rows), _caption(1, study), note)
        what = "Your own figures need a concatenation run with diagnostics."
        return [table] if own else [table, *collection.missing(what, "table3", study)]

    return by_corpus(collection, "A sentence model on documents", view)


def _caption(number: int, study: Study | None) -> str:
    return f"Zhang et al.'s Table {number}" + (f", beside {study.title}" if study else "")


def collapse_rows(study: Study, direction: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The baseline's document BLEU by sentence, and unconstrained, from runs that have both."""
    rows = study.scores.filter(direction=direction, metric="doc_bleu", split="test")
    chunks = unconstrained(rows).unique(["language", "seed", "x"], maintain_order=True)
    sentences = rows.filter(system="baseline", inference="sentence", condition="standard")
    sentences = sentences.unique(["language", "seed"], maintain_order=True)  # runs share a baseline
    return sentences.join(chunks, ["language", "seed"], how="semi"), chunks


def _collapse(collection: Collection, study: Study) -> dict[str, Cells]:
    columns = {}
    for direction in collection.directions(study.scores):
        sentences, chunks = collapse_rows(study, direction)
        if (level := language_mean(sentences)) is None:
            continue
        cells = {"SenNMT w/ SenInfer": figure(level)}
        for (size,), rows in chunks.group_by("x"):
            cells[f"SenNMT w/ DocInfer (D={size})"] = figure(
                (language_mean(rows) or 0) - level, signed=True
            )
        columns[f"Your {heading(direction)}"] = cells
    return columns


def table_5(collection: Collection) -> Section:
    """Contrastive accuracy of the sentence and the document model, with and without context."""

    def view(study: Study | None) -> list[Block]:
        own = _inference_columns(collection, study) if study else {}
        rows = [
            {"model": row["model"]}
            | {name: cells[place] for name, cells in own.items()}
            | {
                f"Published {pair}": published.printed(
                    row[f"ACC {pair}"], below=row[f"{pair} p below"]
                )
                for pair in ("En-De", "En-Fr")
            }
            for place, row in enumerate(published.read("zhang_table5").to_dicts())
        ]
        note = (
            "Contrastive accuracy of the baseline (SenNMT) and of the supervised model (DocNMT). "
            f"Marks compare a model in context with itself by sentence: {wording.MARKS}, yours "
            "after Holm's correction. The published figures are for Europarl-7."
        )
        table = Table(framed(rows), _caption(5, study), note)
        what = "Your own figures need a supervised run with a contrastive set."
        return [table] if own else [table, *collection.missing(what, "table3", study)]

    return by_corpus(collection, "With and without context", view)


def _inference_columns(collection: Collection, study: Study) -> dict[str, list[str]]:
    """For one direction, as in the paper: the first that has a supervised run."""
    columns: dict[str, list[str]] = {}
    for direction in collection.directions(study.standard):
        values = at_chosen_p(study, direction, "supervised", "genuine")
        if columns or not values:
            continue
        values |= {"metric": "contrastive_accuracy", "split": "test"}
        scores = study.standard.filter(**values)
        tests = study.comparisons.filter(comparison="over_sentence", **values)
        for language in wording.in_order(scores["language"], study.languages):
            pair = wording.pair(direction, language).replace("→", "-").title()
            columns[f"Your {pair}"] = [
                figure(
                    language_mean(
                        scores.filter(language=language, system=system, inference=inference)
                    )
                )
                + joint_mark(tests.filter(language=language, system=system, inference=inference))
                for system in ("baseline", "transfer")
                for inference in ("sentence", "document")
            ]
    return columns
