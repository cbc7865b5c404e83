"""Several systems' scores, and their gains over the first: what `docxfer evaluate` prints."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from math import isnan
from typing import Any

from docxfer.corpus.items import read_contrastive
from docxfer.corpus.outputs import Outputs, system_names
from docxfer.errors import DocxferWarning, InputError
from docxfer.evaluation.score_files import read_metric, read_numbers
from docxfer.io.streams import File, PathLike, find_files
from docxfer.io.text import read_lines
from docxfer.metrics.discourse import groups, measure_hypotheses, measure_scores
from docxfer.metrics.evaluation import measure_systems
from docxfer.metrics.measurement import Measurement
from docxfer.metrics.reference_based import ACCURACIES, METRICS
from docxfer.metrics.segments import as_number
from docxfer.metrics.significance import check_test, holm, p_value_text, paired

FORMAT_VERSION = 1


def score_outputs(
    outputs: Outputs,
    language: str,
    metrics: Iterable[str] | None,
    test: str,
    score_files: Mapping[str, Sequence[PathLike]],
) -> dict[str, Any]:
    """An object for JSON. `score_files` holds, by metric, another tool's segment scores.

    Files of bare numbers come one for each system, in order.
    """
    test, texts = check_test(test), [*outputs.systems.values()]
    measure = partial(measure_systems, texts, outputs.references, language, outputs.documents)
    measured = measure(metrics)
    own = [
        read_metric(name, *files, outputs=texts if len(files) == len(texts) else None)
        for name, files in score_files.items()
    ]
    if own:
        with warnings.catch_warnings(action="ignore", category=DocxferWarning):  # said above
            measured |= measure(own, outputs.sources)
    return _board([*outputs.systems], measured, outputs.documents, test)


def score_items(
    outputs: Sequence[PathLike],
    items: Sequence[PathLike],
    *,
    scores: bool = False,
    higher_is_better: bool = True,
    test: str = "bootstrap",
) -> dict[str, Any]:
    """As `score_outputs`, with a `breakdown`. Outputs hold hypotheses, or candidates' `scores`."""
    files, test = find_files(*outputs), check_test(test)
    try:
        table = read_contrastive(*items)
    except InputError as error:
        if len(files) == 1:
            raise
        # The shell spreads a pattern, and all but its first file then pass for outputs.
        raise InputError(f"{error} --items takes one path, so put a pattern in quotes.") from None
    measured: dict[str, list[Measurement]] = {}
    for file in files:
        values = read_numbers(file) if scores else _hypotheses(file, len(table))
        try:
            found = (
                measure_scores(table, values, higher_is_better)
                if scores
                else measure_hypotheses(table, values)
            )
        except InputError as error:
            raise InputError(f"{file}: {error}") from None
        for metric, measurement in found.items():
            measured.setdefault(metric, []).append(measurement)
    names = system_names(files)
    breakdown = [
        {"system": name, "metric": metric, "by": by, "group": group}
        | asdict(measurement.select(mask).score())
        for metric, measurements in measured.items()
        for by, group, mask in groups(table)
        for name, measurement in zip(names, measurements, strict=True)
    ]
    return _board(names, measured, table["document"].to_list(), test) | {"breakdown": breakdown}


def _hypotheses(file: File, items: int) -> list[str]:
    lines = list(read_lines(file))
    if len(lines) > items and not any(isnan(as_number(line)) for line in lines[: items + 1]):
        raise InputError(f"{file} holds numbers, not translations. Add --scores.")
    return lines if any(map(str.strip, lines[items:])) else lines[:items]


def _board(
    names: list[str],
    measured: dict[str, list[Measurement]],
    documents: list[str | None],
    test: str,
) -> dict[str, Any]:
    """Holm's correction spans all of the `comparisons`."""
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
        "segments": len(documents),
        "documents": len(set(documents) - {None}),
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
            cells += _figures(gain, "difference", "+")
            cells += [p_value_text(gain[name], "none") for name in ("p_value", "p_holm")]
        table.append(cells + [""] * (len(table[0]) - len(cells)))
    notes = [_units(board)]
    if gains:
        first = board["comparisons"][0]
        notes.append(
            f"Differences are from {first['against']}. p is two-sided, by the {first['test']} "
            f"test, and Holm's correction spans the table's {len(gains)}."
        )
    signatures = dict.fromkeys(f"{row['metric']}: {row['signature']}" for row in board["scores"])
    lines = [*_aligned(table, 2), "", *notes, ""]
    if board.get("breakdown"):
        parts = [["metric", "group", *heading[1:], "items"]]
        for row in board["breakdown"]:
            labels = [row["metric"], f"{row['by']} {row['group']}", row["system"]]
            parts.append([*labels, *_figures(row, "value", ""), f"{row['n']:,}"])
        lines += [*_aligned(parts, 3), ""]
    return "\n".join([*lines, *signatures])


def _units(board: dict[str, Any]) -> str:
    count, documents = board["segments"], board["documents"]
    if "breakdown" not in board:
        unit = f"the {documents:,} documents" if documents else "single segments"
        return f"{count:,} segments. Intervals resample {unit}."
    if 1 < documents < count:
        return f"{count:,} items. Intervals resample their {documents:,} documents."
    return f"{count:,} items. Intervals take them as independent."


def _figures(row: dict[str, Any], column: str, sign: str) -> list[str]:
    percent = row["metric"] in (*METRICS, *ACCURACIES)  # another tool's scores may run to 1
    form = f"{sign}z.{3 if row['metric'] == 'length_ratio' else 2 if percent else 4}f"
    if row["low"] is None:
        return ["undefined" if row[column] is None else f"{row[column]:{form}}", "none"]
    return [f"{row[column]:{form}}", f"{row['low']:{form}} to {row['high']:{form}}"]


def _aligned(table: Sequence[Sequence[str]], labels: int) -> Iterable[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        cells = enumerate(zip(row, widths, strict=True))
        yield "  ".join(
            f"{cell:{'<' if n < labels else '>'}{width}}" for n, (cell, width) in cells
        ).rstrip()
