"""Several systems' scores, and their gains over the first: what `docxfer evaluate` prints."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from math import isnan
from typing import Any

from docxfer.experiment.outputs import Outputs
from docxfer.metrics.evaluation import measure_systems
from docxfer.metrics.significance import check_test, holm, paired

FORMAT_VERSION = 1


def score_outputs(
    outputs: Outputs, language: str, metrics: Iterable[str] | None, test: str
) -> dict[str, Any]:
    """An object for JSON. Holm's correction spans all of its `comparisons`."""
    test = check_test(test)
    names = list(outputs.systems)
    measured = measure_systems(
        outputs.systems.values(), outputs.references, language, outputs.documents, metrics
    )
    scores = [
        {"system": name, "metric": metric} | asdict(measurement.score())
        for metric, measurements in measured.items()
        for name, measurement in zip(names, measurements, strict=True)
    ]
    comparisons: list[dict[str, Any]] = [
        {"system": name, "against": names[0], "metric": metric} | asdict(paired(first, other, test))
        for metric, (first, *others) in measured.items()
        for name, other in zip(names[1:], others, strict=True)
    ]
    for row, p_value in zip(comparisons, holm(row["p_value"] for row in comparisons), strict=True):
        row["p_holm"] = None if isnan(p_value) else float(p_value)
    return {
        "format_version": FORMAT_VERSION,
        "segments": len(outputs.documents),
        "documents": len(set(outputs.documents) - {None}),
        "scores": scores,
        "comparisons": comparisons,
    }


def as_text(board: dict[str, Any]) -> str:
    """A table with a line for each metric and system, then what it means and the signatures."""
    gains = {(row["metric"], row["system"]): row for row in board["comparisons"]}
    heading = ["metric", "system", "score", "95% interval"]
    table = [heading + ["difference", "95% interval", "p", "p (Holm)"] * bool(gains)]
    for row in board["scores"]:
        cells = [row["metric"], row["system"], *_figures(row, "value", "")]
        if gain := gains.get((row["metric"], row["system"])):
            cells += [*_figures(gain, "difference", "+"), _p(gain["p_value"]), _p(gain["p_holm"])]
        table.append(cells + [""] * (len(table[0]) - len(cells)))
    unit = f"the {board['documents']:,} documents" if board["documents"] else "single segments"
    notes = [f"{board['segments']:,} segments. Intervals resample {unit}."]
    if gains:
        first = board["comparisons"][0]
        notes.append(
            f"Differences are from {first['against']}. p is two-sided, by the {first['test']} "
            f"test, and Holm's correction spans the table's {len(gains)}."
        )
    signatures = dict.fromkeys(f"{row['metric']}: {row['signature']}" for row in board["scores"])
    return "\n".join([*_aligned(table), "", *notes, "", *signatures])


def _figures(row: dict[str, Any], column: str, sign: str) -> list[str]:
    form = f"{sign}z.{3 if row['metric'] == 'length_ratio' else 2}f"
    if row["low"] is None:
        return ["undefined" if row[column] is None else f"{row[column]:{form}}", "none"]
    return [f"{row[column]:{form}}", f"{row['low']:{form}} to {row['high']:{form}}"]


def _p(value: float | None) -> str:
    return "none" if value is None else "< 0.001" if value < 0.001 else f"{value:.3f}"


def _aligned(table: Sequence[Sequence[str]]) -> Iterable[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        cells = enumerate(zip(row, widths, strict=True))
        yield "  ".join(
            f"{cell:{'<' if n < 2 else '>'}{width}}" for n, (cell, width) in cells
        ).rstrip()
