"""A run's tables, from what was measured and what training recorded."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from typing import Any

import polars as pl

from docxfer.metrics.measurement import Measurement
from docxfer.metrics.significance import holm, paired
from docxfer.runs.assessment import Key, Measured, reference_system
from docxfer.runs.config import Resolved
from docxfer.runs.store import OUTSIDE, READING, TABLES, typed
from docxfer.runs.texts import StoredCorpus
from docxfer.runs.untaught import best_untaught

Row = dict[str, Any]
Records = Mapping[str, Mapping[str, Any]]  # each system's training record


def measured_tables(measured: Measured, parameters: Resolved) -> dict[str, pl.DataFrame]:
    rows: dict[str, Iterable[Row]] = {
        "scores": (
            key._asdict() | asdict(value.score()) for key, value in measured.measurements.items()
        ),
        "comparisons": _comparisons(measured.measurements, reference_system(parameters)),
    }
    by_item = {name: typed(name, parts) for name, parts in measured.rows.items()}
    return _built(rows, parameters) | by_item


def training_tables(
    records: Records, corpus: StoredCorpus, parameters: Resolved
) -> dict[str, pl.DataFrame]:
    codes = list(corpus.languages)
    rows: dict[str, Iterable[Row]] = {
        "curves": (
            {"system": system, "step": step, "measure": measure, "loss": loss}
            for system, record in records.items()
            for step, measure, loss in record["losses"]
        ),
        "mix": (
            pool | {"system": system, "language": codes[pool["language"]]}
            for system, record in records.items()
            for pool in record["pools"]
            if pool["samples"]
        ),
        "dropped": _dropped(corpus, records),
    }
    return _built(rows, parameters) | {"data": corpus.count(parameters.teachers)}


def _built(rows: Mapping[str, Iterable[Row]], parameters: Resolved) -> dict[str, pl.DataFrame]:
    teaches = pl.col("language").is_in(parameters.teachers)
    role = pl.when(teaches).then(pl.lit("teacher")).otherwise(pl.lit("student"))
    tables = {name: pl.DataFrame(list(rows[name]), TABLES[name]) for name in rows}
    return {
        name: table.with_columns(role=role) if "role" in table.columns else table
        for name, table in tables.items()
    }


def _comparisons(measurements: Mapping[Key, Measurement], reference: str) -> list[Row]:
    families: dict[tuple[str, ...], list[Row]] = defaultdict(list)
    added = [*dict.fromkeys(key.system for key in measurements if key.inference == OUTSIDE)]
    for key, measurement in measurements.items():
        opponents = [
            (name, key._replace(system=system, inference=inference))
            for name, system, inference in [
                *_opponents(key, reference),
                *_outside(key, reference, added),
            ]
        ]
        for name, other in [*opponents, *_untaught(key, measurements)]:
            if other not in measurements:
                continue
            test = "sign" if name == "sign_test" else "bootstrap"
            row = key._asdict() | asdict(paired(measurements[other], measurement, test))
            row |= {"comparison": name, "against": other.system}
            row |= {"against_inference": other.inference}
            row["reading"] = other.condition.removeprefix(READING) if name == "untaught" else None
            # An added system is a family of its own, so that it changes none of the run's figures.
            own = [f"{x}/{key.language}" for x in added if x in (key.system, other.system)]
            families[name, key.split, *own].append(row)
    return [
        row | {"p_holm": adjusted}
        for family in families.values()
        for row, adjusted in zip(family, holm(row["p_value"] for row in family), strict=True)
    ]


def _untaught(key: Key, measurements: Mapping[Key, Measurement]) -> Iterator[tuple[str, Key]]:
    """Transfer's comparison with the best untaught reference that was measured as it was."""
    if (key.system, key.condition) != ("transfer", "standard"):
        return
    alike = {
        other: measurement
        for other, measurement in measurements.items()
        if other.metric == key.metric
        and other._replace(system=key.system, condition=key.condition) == key
    }
    if best := best_untaught(alike):
        yield "untaught", best


def _opponents(key: Key, reference: str) -> Iterator[tuple[str, str, str]]:
    """Each comparison that a result enters: its name, and the other system and inference."""
    if key.condition != "standard":
        return
    if key.system == "transfer" and key.inference != "sentence":
        yield "gain", reference, "sentence"
    if (key.system, key.inference) == ("transfer", "document"):
        if key.metric == "contrastive_accuracy":
            yield "same_context", reference, "document"
        if key.metric == "bleu_uncased":
            yield "sign_test", "baseline", "sentence"
    if (key.system, key.inference) != ("baseline", "sentence"):
        yield "over_baseline", "baseline", "sentence"
    if key.inference in ("document", "revised"):
        yield "over_sentence", key.system, "sentence"


def _outside(key: Key, reference: str, added: Iterable[str]) -> Iterator[tuple[str, str, str]]:
    """As `_opponents`, for the comparisons that only systems from elsewhere bring."""
    if key.inference == OUTSIDE:
        yield "outside_gain", reference, "sentence"
    elif (key.system, key.condition) == ("transfer", "standard"):
        yield from (("over_outside", system, OUTSIDE) for system in added)


def _dropped(corpus: StoredCorpus, records: Records) -> Iterator[Row]:
    codes = list(corpus.languages)
    for code, data in corpus.languages.items():
        for reason, count in data.dropped.items():
            yield {"language": code, "reason": reason, "count": count}
    for system, kind, limit in (
        ("baseline", "sentence", "max_sentence_tokens"),
        ("transfer", "chunk", "max_chunk_tokens"),
    ):
        for pool in records[system]["pools"]:
            if pool["kind"] == kind and pool["too_long"]:
                code, reason = codes[pool["language"]], f"longer than {limit}"
                yield {"language": code, "reason": reason, "count": pool["too_long"]}
