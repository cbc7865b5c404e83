"""No-document baselines: the baseline and the control, given context in each way they can read.

A gain over a model that reads single sentences may come from seeing the context at all. Only a
lead over the best of these shows that the documents taught something.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import product

from docxfer.method.settings import ContextKind
from docxfer.metrics.custom import Metric
from docxfer.metrics.measurement import Measurement
from docxfer.metrics.reference_based import is_lower_better
from docxfer.runs.assessment.assessment import Assessment, Key
from docxfer.runs.assessment.deciding import Deciding, why_not
from docxfer.runs.cache.corpus import StoredLanguage
from docxfer.runs.store.tables import DOCUMENTS, READING
from docxfer.support.progress import working_on

_READINGS: tuple[ContextKind, ...] = ("joined", "anchored", "concat")


def assess_no_document(
    systems: Iterable[Assessment], deciding: Deciding, metric: str | Metric, data: StoredLanguage
) -> None:
    """Measure every one on dev, and the best on test. `systems` share their `measured`.

    Without a dev set that can tell them apart, all are measured on test. The best of those is then
    at least as strong as the one that dev would have chosen.
    """
    baselines = {
        (system.system, READING + kind): replace(
            system, predictor=system.predictor.reading(kind), test_set=deciding.test_set
        )
        for system, kind in product(systems, _READINGS)
    }
    first = next(iter(baselines.values()))
    is_text, parameters = deciding.test_set == DOCUMENTS, first.predictor.parameters

    def assess(split: str) -> dict[Key, Measurement]:
        text = data.splits[split] if is_text else data.items.get((split, deciding.test_set))
        if not text or not text.rows:
            return {}
        table = text.read()
        if is_text and split == "dev" and why_not(metric, table, parameters, deciding.language):
            return {}
        for (system, condition), baseline in baselines.items():
            with working_on(system, deciding.language, f"{split} {deciding.test_set}", condition):
                replace(baseline, split=split).assess_in_context(table, metric, condition)
        wanted = deciding.language, split, deciding.test_set, deciding.metric
        return {
            key: measurement
            for key, measurement in first.measured.measurements.items()
            if (key.language, key.split, key.test_set, key.metric) == wanted
        }

    is_test_only = isinstance(metric, Metric) and metric.student_test_only
    if not is_test_only and (best := best_no_document(assess("dev"))):
        baselines = {(best.system, best.condition): baselines[best.system, best.condition]}
    assess("test")


def best_no_document(measurements: Mapping[Key, Measurement]) -> Key | None:
    """The no-document baseline with the best score, among measurements of one metric and set."""
    merits = {
        key: -found.value if is_lower_better(key.metric, found.signature) else found.value
        for key, found in measurements.items()
        if key.condition.startswith(READING) and found.value is not None
    }
    return max(merits, key=merits.__getitem__, default=None)
