"""The page of `docxfer evaluate`: a conclusion, the tables, and the documents side by side."""

from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from docxfer.analysis.estimates import framed
from docxfer.corpus.outputs import Outputs
from docxfer.metrics.reference_based import is_lower_better
from docxfer.report.controls import Explorer
from docxfer.report.page import Block, Page, Table, Text, show
from docxfer.report.reading_view import outputs_side_by_side
from docxfer.report.wording import listing
from docxfer.tools.evaluation.scoreboard import BREAKDOWN, by_document, decimals_of, notes

_PAGE_SEGMENTS = 400  # The page holds documents up to about this many segments.
_LEVEL = 0.05


def write_page(
    board: dict[str, Any], path: Path, outputs: Outputs | None = None, language: str = ""
) -> None:
    scores, table = framed(board["scores"]), partial(Table, digits=decimals_of, grouped=True)
    figures = scores.select("metric", "system", "value", "low", "high")
    shown: dict[str, Any] = {
        "Conclusion": [Text(sentence, "lead") for sentence in conclusion(board)],
        "Scores": [*map(Text, notes(board)), table(figures)],
    }
    if comparisons := board["comparisons"]:
        columns = "metric", "system", "difference", "low", "high", "p_value", "p_holm"
        caption = f"Each system minus {comparisons[0]['against']}"
        shown["Differences"] = table(framed(comparisons).select(columns), caption)
    if board.get("breakdown"):
        shown["Breakdown"] = table(framed(board["breakdown"]).select(BREAKDOWN))
    if outputs and outputs.sources:
        shown["Translations"] = _documents(
            by_document(outputs) if outputs.merged else outputs, language
        )
    shown["Signatures"] = Table(scores.select("metric", "signature").unique(maintain_order=True))
    systems = ", ".join(scores["system"].unique(maintain_order=True))
    Page.of("Systems compared", shown, systems).write(path)


def conclusion(board: dict[str, Any]) -> list[str]:
    """For each system, the metrics in which it differs from the baseline, by Holm's p-values."""
    if not board["comparisons"]:
        first = next((x for x in board["scores"] if x["value"] is not None), None)
        score = first and f"{first['system']} scores {first['value']:.2f} in {first['metric']}. "
        return [f"{score or ''}With one system, there is nothing to compare."]
    signatures = {row["metric"]: row["signature"] for row in board["scores"]}
    sentences = []
    rows = framed(board["comparisons"]).filter(pl.col("metric") != "length_ratio")
    for (system, against), own in rows.group_by("system", "against", maintain_order=True):
        found: dict[str, list[str]] = {"better": [], "worse": []}
        significant = own.filter(pl.col("p_holm") < _LEVEL)
        for metric, difference in significant["metric", "difference"].rows():
            is_better = (difference < 0) == is_lower_better(metric, signatures[metric])
            found["better" if is_better else "worse"].append(f"{metric} ({difference:+.2f})")
        claims = [f"{word} than {against} in {listing(x)}" for word, x in found.items() if x]
        sentences.append(
            f"{system} is significantly {', but '.join(claims)}."
            if claims
            else f"No difference between {system} and {against} is significant on this test set."
        )
    return sentences


def _documents(outputs: Outputs, language: str) -> Block:
    """The documents in which the systems differ most often come first."""
    rows = outputs.table().with_columns(pl.col("document").fill_null("all segments"))
    rows = rows.with_columns(line=pl.int_range(pl.len()).over("system"))
    differs = pl.col("hypothesis").n_unique().over("line") > 1
    rows = rows.with_columns(share=differs).with_columns(pl.col("share").mean().over("document"))
    rows = rows.sort("share", descending=True, maintain_order=True)
    rows = rows.filter(pl.int_range(pl.len()).over("system") < _PAGE_SEGMENTS)
    documents = rows.partition_by("document", as_dict=True)
    explorer = Explorer(
        lambda document: outputs_side_by_side(documents[document,], language), rows[["document"]]
    )
    is_cut = len(outputs.documents) > _PAGE_SEGMENTS
    cut = f"This page holds {_PAGE_SEGMENTS} segments, from the documents that differ most."
    return show(explorer, Text(cut, "note") if is_cut else None)
