"""Score and compare the output of any system."""

import re
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import compress

from docxfer.metrics.custom import Metric
from docxfer.metrics.measurement import Measurement, Score
from docxfer.metrics.output_checks import leftovers, out_of_step
from docxfer.metrics.reference_based import (
    applicable,
    by_name,
    check_language,
    measure,
    tokeniser_name,
)
from docxfer.metrics.segments import References, Segments, has_text
from docxfer.metrics.significance import TESTS, Comparison, paired
from docxfer.support.errors import InputError, one_of, warn
from docxfer.support.languages import UNSPACED


def evaluate(
    hypotheses: Iterable[str],
    references: References,
    *,
    language: str,
    document_ids: Iterable[object] | None = None,
    metrics: Iterable[str | Metric] | None = None,
    sources: Iterable[str] | None = None,
) -> dict[str, Score]:
    """Each metric's score, with a 95% interval from resampling documents.

    `language` is that of the text. `references` holds one string, or one list, for each segment,
    and None marks a missing one. A segment whose reference is blank is left out. Without
    `document_ids` each segment is a document. `metrics` defaults to all that apply: `doc_bleu`
    needs documents, and `pronoun_f1` and `formality_f1` need a word list for the language. Only a
    user's own `Metric` reads `sources`.
    """
    systems = {"The output": hypotheses}
    measured = measure_systems(systems, references, language, document_ids, metrics, sources)
    return {metric: measurements[0].score() for metric, measurements in measured.items()}


def compare(
    baseline: Iterable[str],
    system: Iterable[str],
    references: References,
    *,
    language: str,
    document_ids: Iterable[object] | None = None,
    metric: str | Metric = "bleu",
    test: str = "bootstrap",
    sources: Iterable[str] | None = None,
) -> Comparison:
    """`system` minus `baseline`, with a 95% interval and a two-sided p-value.

    `bootstrap` and `permutation` assume independent documents, and `sign` independent segments.
    """
    test = one_of("test", test, TESTS)
    systems = {"The baseline": baseline, "The system": system}
    measured = measure_systems(systems, references, language, document_ids, [metric], sources)
    [(before, after)] = measured.values()
    return paired(before, after, test)


def measure_systems(
    systems: Mapping[str, Iterable[str]],
    references: References,
    language: str,
    document_ids: Iterable[object] | None,
    metrics: Iterable[str | Metric] | None,
    sources: Iterable[str] | None = None,
) -> dict[str, list[Measurement]]:
    """Measure each system with each metric, and warn of any input that looks wrong."""
    check_language(language)
    first, *others = systems.values()
    whole = Segments.check(first, references, document_ids, sources)
    outputs = [whole.hypotheses]
    outputs += [Segments.check(texts, whole.references, None).hypotheses for texts in others]
    scored = [*map(has_text, whole.references)]
    if not any(scored):
        raise InputError("There is nothing to score: the references are empty.")
    segments = whole.select(scored)
    chosen = by_name(applicable(language, _has_documents(segments)) if metrics is None else metrics)
    messages = [*_warnings(segments, language, [*chosen])]
    if blank := scored.count(False):
        messages.append(
            f"Left out, since their reference is blank: {blank:,} of {len(scored):,} segments."
        )
    expected = [texts[0] for _, texts in whole.pairs()]
    for name, texts in zip(systems, outputs, strict=True):
        messages += leftovers(name, texts, expected)
        compared = [
            text if is_scored else "" for text, is_scored in zip(texts, scored, strict=True)
        ]
        messages += out_of_step(name, compared, expected, same_language=True)
    for message in messages:
        warn(message, depth=2)
    measured = partial(
        measure,
        references=segments.references,
        language=language,
        document_ids=segments.documents,
        sources=segments.sources,
    )
    return {
        name: [measured(metric, [*compress(texts, scored)]) for texts in outputs]
        for name, metric in chosen.items()
    }


def _has_documents(segments: Segments) -> bool:
    return len(set(segments.documents)) < len(segments.documents)


def _warnings(segments: Segments, language: str, metrics: list[str]) -> Iterable[str]:
    if len(set(segments.documents)) == 1 < len(segments.documents):
        yield (
            "All segments are in one document, so resampling documents gives no interval. "
            "Without document ids, segments are resampled as if they were independent."
        )
    if "doc_bleu" in metrics and not _has_documents(segments) and len(segments.documents) > 1:
        yield "No two segments share a document id, so doc_bleu is plain bleu."
    sample = "".join(references[0] for _, references in segments.pairs()[:100])
    is_unspaced = len(re.findall(f"[{UNSPACED}]", sample)) > len(sample) / 3
    if is_unspaced and tokeniser_name(language) == "13a":
        yield (
            f"The references are in a script without spaces, but the language {language!r} is "
            "split at spaces. Give the code of the references' language, such as zh or ja."
        )
