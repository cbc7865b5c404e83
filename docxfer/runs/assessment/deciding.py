"""The metric on which a run's verdict rests, chosen from its sets and references alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from docxfer.corpus.tags import matching
from docxfer.metrics.custom import Metric
from docxfer.metrics.discourse import is_generative, is_rankable
from docxfer.metrics.reference_based import ACCURACIES, METRICS
from docxfer.metrics.words import WORD_METRICS, cannot_tell, discourse_metrics
from docxfer.runs.cache.corpus import StoredCorpus, StoredLanguage
from docxfer.runs.parameters.definitions import Resolved
from docxfer.runs.store.tables import DOCUMENTS
from docxfer.support.errors import ParameterError, one_of

_CONTRASTIVE, _GENERATIVE, _ = ACCURACIES
# A length ratio is best at 1, so a gain in it means nothing.
_CAN_DECIDE = (*ACCURACIES, *(name for name in METRICS if name != "length_ratio"))


@dataclass(frozen=True)
class Deciding:
    """What one verdict rests on. `run.json` lists these under `deciding`."""

    language: str
    metric: str
    test_set: str
    cannot_tell: str | None = None  # why the references cannot show whether context helps


def choose_deciding(
    parameters: Resolved, corpus: StoredCorpus, own_metrics: Sequence[Metric] = ()
) -> list[Deciding]:
    """The deciding metric of each student, or of each teacher if there are no students.

    A language has a `Deciding` for each test set with that metric, and none without test data.
    """
    own = {metric.name: metric for metric in own_metrics}
    wanted = parameters.decide_on
    if wanted and wanted not in own:
        wanted = one_of("decide_on", wanted, [*_CAN_DECIDE, *own])
    chosen = []
    for code in parameters.students or parameters.teachers:
        data, target = corpus.languages[code], parameters.pair(code)[1]
        names = [wanted] if wanted else _preferred(parameters.direction, target)
        metrics = [own.get(name, name) for name in names]
        found = [x for metric in metrics for x in _on_sets(metric, parameters, code, data)]
        if wanted and not found:
            raise ParameterError(
                f"decide_on cannot be {wanted!r}: {code} has {_lack(wanted, target)}. "
                "Leave it out, and the run chooses a metric."
            )
        # A metric that cannot tell decides only if no other can. The verdict then says so.
        best = min(found, key=lambda x: x.cannot_tell is not None, default=None)
        chosen += [x for x in found if best and x.metric == best.metric]
    return chosen


def _preferred(direction: str, target: str) -> list[str]:
    """The metrics in order of preference. Into the pivot, Zhang et al.'s choice comes first."""
    words = discourse_metrics(target)
    first = words[:1] if direction.startswith("xx-") else []
    return [*dict.fromkeys([*first, _CONTRASTIVE, _GENERATIVE, *(words or ["doc_bleu"])])]


def _on_sets(
    metric: str | Metric, parameters: Resolved, code: str, data: StoredLanguage
) -> Iterator[Deciding]:
    """One for each of a language's test sets on which `metric` can be measured."""
    name = metric if isinstance(metric, str) else metric.name
    if name in ACCURACIES:
        for (split, test_set), items in data.items.items():
            has_metric = is_rankable if name == _CONTRASTIVE else is_generative
            if split == "test" and items.rows > 0 and has_metric(items.read()):
                yield Deciding(code, name, test_set)
    elif data.splits["test"].rows and not _lacks_words(name, parameters.pair(code)[1]):
        doubt = why_not(metric, data.splits["test"].read(), parameters, code)
        yield Deciding(code, name, DOCUMENTS, doubt)


def why_not(
    metric: str | Metric, text: pl.DataFrame, parameters: Resolved, code: str
) -> str | None:
    """Why the references of `text` that are scored cannot tell whether context helps, if so."""
    references = text.filter(matching(text, parameters.score_only))["target"]
    return cannot_tell(metric, references, language=parameters.pair(code)[1])


def _lacks_words(metric: str, target: str) -> bool:
    return metric in WORD_METRICS and metric not in discourse_metrics(target)


def _lack(metric: str, target: str) -> str:
    if metric in ACCURACIES:
        return f"no {'contrastive' if metric == _CONTRASTIVE else 'generative'} test set"
    return f"no word list for {target}" if _lacks_words(metric, target) else "no test documents"
