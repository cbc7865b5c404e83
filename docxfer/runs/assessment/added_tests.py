"""One more test set for a finished run, which needs nothing but the run's own folder."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import polars as pl

from docxfer.corpus import catalog
from docxfer.corpus.evaluation_sets import EvaluationSet, read_evaluation_set
from docxfer.corpus.lookup import open_corpus
from docxfer.corpus.sampling import sample_documents, sample_rows
from docxfer.corpus.tags import check_matching, matching
from docxfer.method.devices import choose_device, threads
from docxfer.metrics.custom import Metric
from docxfer.metrics.reference_based import Metrics, sort_metrics
from docxfer.runs.assessment.assessment import Assessment, Measured
from docxfer.runs.assessment.predictions import Predictor
from docxfer.runs.assessment.rescoring import rescore
from docxfer.runs.assessment.result_tables import add_results, measured_tables
from docxfer.runs.cache.corpus import corpus_entry, stored_training_text, table_digest
from docxfer.runs.cache.entries import Cache
from docxfer.runs.cache.models import StoredModel
from docxfer.runs.parameters.definitions import Resolved
from docxfer.runs.store.folder import RunFolder
from docxfer.runs.store.methods import METHODS
from docxfer.runs.store.tables import DOCUMENTS
from docxfer.support.errors import DocxferError, ParameterError, StoreError
from docxfer.support.io.streams import PathLike
from docxfer.support.locks import locked
from docxfer.support.progress import say, working_on


def read_test(
    run: RunFolder,
    paths: Sequence[PathLike],
    language: str | None,
    document_ids: PathLike | Iterable[str | None] | None,
    name: str | None,
    sample: int | None,
) -> EvaluationSet:
    """Read the set in `paths`, in the run's direction and with its preprocessing."""
    if run.is_export:
        raise StoreError(f"{run.path} is an exported model. Test the run that it came from.")
    if sample is not None and not (isinstance(sample, int) and sample > 0):
        raise ParameterError(f"sample cannot be {sample!r}. Give a count of items or documents.")
    parameters = run.settings
    pairs = {code: parameters.pair(code) for code in parameters.languages}
    test = read_evaluation_set(
        paths,
        pairs,
        language=language,
        document_ids=document_ids,
        name=name,
        preprocess=parameters.preprocess,
    )
    for warning in test.warnings:
        say(f"Warning: {warning}")
    draw = sample_documents if test.kind == "documents" else sample_rows
    if sample and len(part := draw(test.table, sample, parameters.corpus_seed)) < len(test.table):
        test = replace(test, table=part, name=name or f"{test.name} (sample of {sample})")
    if test.kind == "documents" and not matching(test.table, parameters.score_only).any():
        check_matching(test.table, parameters.score_only, test.name)
    what = "sentences" if test.kind == "documents" else f"{test.kind} items"
    say(f"Testing on {test.name}: {len(test.table):,} {'-'.join(pairs[test.language])} {what}")
    return test


def add_test(run: RunFolder, test: EvaluationSet, metrics: Metrics, device: str) -> None:
    """Evaluate every system of `run` on the set, and add the rows to its tables."""
    built_in, own = sort_metrics(metrics)
    # These are the run's parameters on this machine, without the diagnostics that cost decoding.
    machine = {"device": str(choose_device(device)), "threads": None, "micro_batch_tokens": None}
    rows = {"metrics": (*run.settings.metrics, *built_in), "sliding": False, "diagnostics": False}
    parameters = run.settings.model_copy(update=machine | rows)
    _check_name(run, test)
    if methods := run.outdated_methods:
        say(
            f"The method of this run's {' and '.join(methods)} has changed. Every system is "
            "measured anew on this set. To renew the other results too, repeat the run."
        )
    cache = Cache(run.workdir / "cache")
    overlap = _overlap(run, test, cache)
    tables = measured_tables(_assess(run, test, parameters, own, cache), parameters)
    if scored_before := [metric for metric in own if metric.name in run.table("scores")["metric"]]:
        rescore(run, scored_before)
    with locked(run.path, run.path.name):
        _check_name(run, test)  # Another process may have added a set meanwhile.
        added = run.info.get("added_tests", {})
        languages = added.setdefault(test.name, {})
        # The set's rows of another method all go, even for metrics that are not measured now.
        same_methods = languages.get(test.language, {}).get("methods") == METHODS
        stale = [] if same_methods else [{"test_set": test.name, "language": test.language}]
        about = {"kind": test.kind, "n": len(test.table), "digest": table_digest(test.table)}
        languages[test.language] = about | {"overlap": overlap, "methods": METHODS}
        entries = sorted({*run.info.get("stages", ()), *cache.used})
        add_results(run, tables, {"added_tests": added, "stages": entries}, *stale)


def _check_name(run: RunFolder, test: EvaluationSet) -> None:
    """Refuse a name under which the run holds the results of another text."""
    added = run.info.get("added_tests", {})
    own = {DOCUMENTS, *run.table("scores")["test_set"]} - added.keys()
    before = added.get(test.name, {}).get(test.language)
    if test.name in own or (before and before["digest"] != table_digest(test.table)):
        raise ParameterError(
            f"The run has another test set named {test.name!r}. Give this one its own name."
        )


def _overlap(run: RunFolder, test: EvaluationSet, cache: Cache) -> int | None:
    fingerprint = run.info["corpus"]["fingerprint"]
    cached = stored_training_text(corpus_entry(fingerprint, cache))
    training = cached or _read_again(run, fingerprint)
    if training is None:
        say("Overlap with the training data: unknown, since that data is no longer at hand")
        return None
    count, unit = test.overlap(training), "sentences" if test.kind == "documents" else "items"
    say(f"Overlap with the training data: {count:,} of {len(test.table):,} {unit}")
    return count


def _read_again(run: RunFolder, fingerprint: str) -> list[pl.DataFrame] | None:
    """The training text from the corpus's own files, or None if they have changed."""
    parameters = run.settings
    if parameters.corpus.lower() in catalog.names():  # Reading it could start a download.
        return None
    try:
        source = open_corpus(parameters)
        if source.fingerprint() != fingerprint:
            return None
        languages = source.load().languages.values()
    except DocxferError:
        return None
    return [table for data in languages for table in (data.train, data.monolingual)]


def _assess(
    run: RunFolder, test: EvaluationSet, parameters: Resolved, own: list[Metric], cache: Cache
) -> Measured:
    models = {system: StoredModel.at(run.system_folder(system)) for system in parameters.systems}
    index = parameters.languages.index(test.language)
    measured, hardware = Measured(), parameters.hardware(parameters.device)
    for system, model in models.items():
        say(f"Evaluating {system}")
        alone = models["baseline"] if parameters.keeps_baseline else model
        predictor = Predictor(model, index, parameters, hardware, cache, alone)
        assessment = Assessment(
            system, predictor, test.language, "test", own, measured, test.name, True
        )
        with threads(parameters.torch_threads), working_on(system, test.language, test.name):
            if test.kind == "documents":
                assessment.assess_documents(test.table)
            else:
                assessment.assess_items(test.table)
    return measured
