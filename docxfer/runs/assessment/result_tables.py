"""A run's tables, from what was measured and what training recorded."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from typing import Any

import polars as pl

from docxfer.metrics.measurement import Measurement
from docxfer.metrics.significance import paired
from docxfer.runs.assessment.assessment import Key, Measured, gain_baseline
from docxfer.runs.assessment.no_document import best_no_document
from docxfer.runs.cache.corpus import StoredCorpus
from docxfer.runs.parameters.definitions import Resolved
from docxfer.runs.store.folder import RunFolder
from docxfer.runs.store.tables import OUTSIDE, READING, TABLES, typed

Row = dict[str, Any]
Tables = dict[str, pl.DataFrame]
Records = Mapping[str, Mapping[str, Any]]  # each system's training record
_FIGURES = ("scores", "comparisons")


def measured_tables(measured: Measured, parameters: Resolved) -> Tables:
    found = measured.measurements
    scores = (key._asdict() | asdict(value.score()) for key, value in found.items())
    comparisons = _comparisons(found, gain_baseline(parameters))
    return {
        "scores": _table("scores", scores, parameters),
        "comparisons": _table("comparisons", comparisons, parameters),
    } | {name: typed(name, parts) for name, parts in measured.rows.items()}


def training_tables(
    records: Records, corpus: StoredCorpus, parameters: Resolved, untranslatable: Mapping[str, int]
) -> Tables:
    curves = (
        {"system": system, "step": step, "measure": measure, "loss": loss}
        for system, record in records.items()
        for step, measure, loss in record["losses"]
    )
    mix = (
        pool | {"system": system, "language": parameters.languages[pool["language"]]}
        for system, record in records.items()
        for pool in record["pools"]
        if pool["samples"]
    )
    too_long = (
        {"language": code, "reason": "too long to back-translate (monolingual)", "count": count}
        for code, count in untranslatable.items()
        if count
    )
    return {
        "curves": _table("curves", curves, parameters),
        "mix": _table("mix", mix, parameters),
        "dropped": _table("dropped", [*_dropped(corpus, records), *too_long], parameters),
        "data": corpus.count(parameters.teachers),
    }


def add_results(run: RunFolder, tables: Tables, changes: Row, *stale: Mapping[str, str]) -> None:
    """Add rows to a finished run, as `Run.merged` does, and `changes` to its `run.json`."""
    filled = {name: rows for name, rows in tables.items() if len(rows) or name in _FIGURES}
    run.write(run.info | changes, run.merged(filled, *stale))


def _table(name: str, rows: Iterable[Row], parameters: Resolved) -> pl.DataFrame:
    teaches = pl.col("language").is_in(parameters.teachers)
    role = pl.when(teaches).then(pl.lit("teacher")).otherwise(pl.lit("student"))
    table = pl.DataFrame(list(rows), TABLES[name])
    return table.with_columns(role=role) if "role" in table.columns else table


def _comparisons(measurements: Mapping[Key, Measurement], baseline: str) -> Iterator[Row]:
    added = [*dict.fromkeys(key.system for key in measurements if key.inference == OUTSIDE)]
    for key, measurement in measurements.items():
        if key.condition != "standard":
            continue
        opponents = [
            (name, key._replace(system=system, inference=inference))
            for name, system, inference in _opponents(key, baseline, added)
        ]
        if key.system == "transfer" and (best := _best_no_document_like(key, measurements)):
            opponents.append(("untaught", best))
        for name, other in opponents:
            if other in measurements:
                test = "sign" if name == "sign_test" else "bootstrap"
                row = key._asdict() | asdict(paired(measurements[other], measurement, test))
                yield row | {
                    "comparison": name,
                    "against": other.system,
                    "against_inference": other.inference,
                    "reading": other.condition.partition(READING)[2] or None,
                }


def _best_no_document_like(key: Key, measurements: Mapping[Key, Measurement]) -> Key | None:
    """The best no-document baseline that was measured as `key` was."""
    alike = {
        other: measurement
        for other, measurement in measurements.items()
        if other.metric == key.metric
        and other._replace(system=key.system, condition=key.condition) == key
    }
    return best_no_document(alike)


def _opponents(key: Key, baseline: str, added: Iterable[str]) -> Iterator[tuple[str, str, str]]:
    """Each comparison that a result enters: its name, and the other system and inference."""
    if key.system == "transfer" and key.inference != "sentence":
        yield "gain", baseline, "sentence"
    if (key.system, key.inference) == ("transfer", "document"):
        if key.metric == "contrastive_accuracy":
            yield "same_context", baseline, "document"
        if key.metric == "bleu_uncased":
            yield "sign_test", "baseline", "sentence"
    if (key.system, key.inference) != ("baseline", "sentence"):
        yield "over_baseline", "baseline", "sentence"
    if key.inference in ("document", "revised"):
        yield "over_sentence", key.system, "sentence"
    if key.inference == OUTSIDE:
        yield "outside_gain", baseline, "sentence"
    if key.system == "transfer":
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
