"""What `docxfer evaluate` prints: several systems' scores, and their gains over the first."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import compress
from math import isnan
from typing import Any

from docxfer.analysis.estimates import framed
from docxfer.analysis.labels import decimals
from docxfer.corpus.items import read_contrastive
from docxfer.corpus.outputs import Outputs
from docxfer.metrics.discourse import groups, measure_hypotheses, measure_scores
from docxfer.metrics.evaluation import measure_systems
from docxfer.metrics.measurement import Measurement
from docxfer.metrics.reference_based import by_name
from docxfer.metrics.segments import as_number, has_text, joined_references
from docxfer.metrics.significance import TESTS, holm, paired
from docxfer.metrics.words import discourse_metrics
from docxfer.report.tables import plain
from docxfer.report.wording import counted
from docxfer.support.errors import DocxferWarning, InputError, one_of, warn
from docxfer.support.io.streams import File, PathLike, find_files, relative_names
from docxfer.support.io.text import read_lines
from docxfer.tools.evaluation.score_files import read_metric, read_numbers

FORMAT_VERSION = 1

BREAKDOWN = ("metric", "by", "group", "system", "value", "low", "high", "n")


def score_outputs(
    outputs: Outputs,
    language: str,
    metrics: Iterable[str] | None,
    test: str,
    score_files: Mapping[str, Sequence[PathLike]],
) -> dict[str, Any]:
    """Score and compare the systems in `outputs`, and return the result as a JSON object.

    `score_files` holds another tool's segment scores, by metric. Files of bare numbers must be
    given one for each system, in the systems' order.
    """
    test, systems = one_of("test", test, TESTS), outputs.systems
    if outputs.merged:
        outputs = by_document(outputs)
        measured = _measure_documents(outputs, language, metrics, bool(score_files))
    else:
        measure = partial(measure_systems, systems, outputs.references, language, outputs.documents)
        measured, texts = measure(metrics), [*systems.values()]
        imported = [
            read_metric(name, *files, outputs=texts if len(files) == len(texts) else None)
            for name, files in score_files.items()
        ]
        if imported:
            with warnings.catch_warnings(action="ignore", category=DocxferWarning):  # already shown
                measured |= measure(imported, outputs.sources)
    documents = [*compress(outputs.documents, map(has_text, outputs.references))]
    return _board([*systems], measured, documents, test)


def by_document(outputs: Outputs) -> Outputs:
    """The same outputs, with each document as one segment."""
    members: dict[str | None, list[int]] = {}
    for row, document in enumerate(outputs.documents):
        members.setdefault(document, []).append(row)

    def whole(texts: list[str]) -> list[str]:
        return [" ".join(filter(None, (texts[row] for row in rows))) for rows in members.values()]

    # A translator who has left out a segment has no reference for its document.
    given = [[text or None for text in x] if has_text(x) else x for x in outputs.references]
    return replace(
        outputs,
        systems={name: whole(texts) for name, texts in outputs.systems.items()},
        references=[[*joined_references([given[x] for x in rows])] for rows in members.values()],
        sources=outputs.sources and whole(outputs.sources),
        documents=[*members],
    )


def _measure_documents(
    outputs: Outputs, language: str, metrics: Iterable[str] | None, has_score_files: bool
) -> dict[str, list[Measurement]]:
    """Measure `outputs`, each of whose segments is a whole document."""
    cause = f"The segments of {', '.join(outputs.merged)} do not match the references' own"
    possible = ["doc_bleu", "chrf", "length_ratio", *discourse_metrics(language)]
    names = possible if metrics is None else [*by_name(metrics)]
    if has_score_files or {*names} - {*possible}:
        raise InputError(f"{cause}, so only these metrics can be computed: {', '.join(possible)}.")
    warn(f"{cause}, so every system is scored by whole documents.", depth=2)
    by_segment = ["bleu" if name == "doc_bleu" else name for name in names]
    found = measure_systems(
        outputs.systems, outputs.references, language, outputs.documents, by_segment
    )
    return {
        name: [replace(x, metric=name, signature=f"unit:document|{x.signature}") for x in own]
        for name, own in zip(names, found.values(), strict=True)
    }


def score_items(
    outputs: Sequence[PathLike],
    items: Sequence[PathLike],
    *,
    scores: bool = False,
    higher_is_better: bool = True,
    test: str = "bootstrap",
) -> dict[str, Any]:
    """Like `score_outputs`, with a `breakdown`. The outputs are hypotheses, or else `scores`."""
    files, test = find_files(*outputs), one_of("test", test, TESTS)
    try:
        table = read_contrastive(*items)
    except InputError as error:
        if len(files) == 1:
            raise
        # The shell expands an unquoted pattern, and all files but the first are taken for outputs.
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
    names = relative_names(files)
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
    """Build the JSON object. Holm's correction spans all of its `comparisons`."""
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
        row["p_holm"] = p_value
    return {
        "format_version": FORMAT_VERSION,
        "segments": len(documents),
        "documents": len(set(documents) - {None}),
        "scores": scores,
        "comparisons": comparisons,
    }


def as_text(board: dict[str, Any]) -> str:
    """Format a table with a line for each metric and system, followed by notes and signatures."""
    scores, comparisons = framed(board["scores"]), board["comparisons"]
    table = scores.select("metric", "system", "value", "low", "high")
    if comparisons:
        gains = framed(comparisons).rename({"low": "difference low", "high": "difference high"})
        gains = gains.drop("against", "test", "n")
        table = table.join(gains, ["metric", "system"], "left", maintain_order="left")
    parts = [plain(table, decimals_of), "\n".join(notes(board))]
    if board.get("breakdown"):
        parts.append(plain(framed(board["breakdown"]).select(BREAKDOWN), decimals_of))
    signatures = scores.select("metric", "signature").unique(maintain_order=True).rows()
    return "\n\n".join([*parts, "\n".join(map(": ".join, signatures))])


def notes(board: dict[str, Any]) -> list[str]:
    found = [_units(board)]
    if comparisons := board["comparisons"]:
        found.append(
            f"Differences are from {comparisons[0]['against']}. p is two-sided, by the "
            f"{comparisons[0]['test']} test, and Holm's correction spans all {len(comparisons)}."
        )
    return found


def _units(board: dict[str, Any]) -> str:
    count, documents = board["segments"], board["documents"]
    if "breakdown" not in board:
        unit = f"the {counted(documents, 'document')}" if documents else "single segments"
        return f"{counted(count, 'segment')}. Intervals resample {unit}."
    if 1 < documents < count:
        return f"{count:,} items. Intervals resample their {documents:,} documents."
    return "1 item." if count == 1 else f"{count:,} items. Intervals take them as independent."


def decimals_of(metric: str) -> int:
    """One decimal more than in a report, because sacreBLEU's scores are quoted with two."""
    return decimals(metric) + 1
