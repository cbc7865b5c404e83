"""The page that `docxfer evaluate --report` writes. It compares systems, and needs no run."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from docxfer.analysis.estimates import framed
from docxfer.report.page import Page, Table, Text
from docxfer.report.tables import Digits


def write_comparison(
    board: Mapping[str, Any], notes: Sequence[str], digits: Digits, path: Path
) -> None:
    """`board` is what `docxfer evaluate --json` prints, and `notes` say how it was computed."""
    scores = framed(board["scores"])
    figures = scores.select("metric", "system", "value", "low", "high")
    shown: dict[str, Any] = {
        "Scores": [*map(Text, notes), Table(figures, digits=digits, grouped=True)]
    }
    if board["comparisons"]:
        gains = framed(board["comparisons"]).select(
            "metric", "system", "difference", "low", "high", "p_value", "p_holm"
        )
        caption = f"Each system minus {board['comparisons'][0]['against']}"
        shown["Differences"] = Table(gains, caption, digits=digits, grouped=True)
    if board.get("breakdown"):
        columns = "metric", "by", "group", "system", "value", "low", "high", "n"
        groups = framed(board["breakdown"]).select(columns)
        shown["Breakdown"] = Table(groups, digits=digits, grouped=True)
    shown["Signatures"] = Table(scores.select("metric", "signature").unique(maintain_order=True))
    systems = ", ".join(scores["system"].unique(maintain_order=True))
    Page.of("Systems compared", shown, systems).write(path)
