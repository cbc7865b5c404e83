"""A system from elsewhere, put beside a finished run's own. It needs no model, and no torch."""

import warnings
from collections.abc import Iterable
from os import PathLike

import polars as pl

from docxfer.corpus.lookup import open_corpus
from docxfer.corpus.names import choose_language
from docxfer.corpus.outputs import read_system
from docxfer.corpus.preprocessing import Preprocessing
from docxfer.errors import DocxferWarning, InputError, ParameterError, StoreError
from docxfer.metrics.custom import Metric
from docxfer.metrics.reference_based import METRICS, Metrics, by_name, measure
from docxfer.metrics.segments import listed_hypotheses
from docxfer.runs.assessment import Key, Measured, reference_system
from docxfer.runs.cache import Cache, locked
from docxfer.runs.result_tables import measured_tables
from docxfer.runs.run import Run
from docxfer.runs.store import DOCUMENTS, OUTSIDE, typed
from docxfer.runs.texts import store_corpus

_TAKEN = ("baseline", "control", "transfer", "backtranslator", "reference")
_SENTENCE = ["document", "position", "source", "reference"]


def add_system(
    run: Run,
    name: str,
    hypotheses: Iterable[str] | str | PathLike[str],
    language: str,
    metrics: Metrics | None,
) -> str:
    """Store the system's rows in place of its earlier ones, and give the language's code."""
    if not (run.path / "translations.parquet").exists():
        raise StoreError(f"{run.path} is an exported model. Add to the run that it came from.")
    _check_name(run, name)
    parameters = run.settings
    language = choose_language("language", language, parameters.languages)
    stored = run.table("translations").filter(split="test", language=language)
    rows = stored.filter(system="transfer", inference="sentence").select(_SENTENCE)
    if rows.is_empty():
        raise InputError(f"The run has no test sentences in {language}, so no system can be added.")
    given = hypotheses if isinstance(hypotheses, str | PathLike) else listed_hypotheses(hypotheses)
    texts, merged = read_system(given, rows["document"].to_list())
    if merged:
        cause = f"The lines of {name} do not match the test sentences within a document"
        warnings.warn(f"{cause}, so only doc_bleu is computed.", DocxferWarning, stacklevel=3)
    # The references are as `preprocess` left them, so the hypotheses must be too.
    steps, target = Preprocessing.parse(parameters.preprocess), parameters.pair(language)[1]
    labels = {"system": name, "inference": OUTSIDE, "language": language, "split": "test"}
    rows = rows.with_columns(
        hypothesis=steps.texts(pl.Series(texts), target),
        **{column: pl.lit(value) for column, value in labels.items()},
    )
    measured = _measure(run, rows, stored, by_name(metrics or ()), merged)
    tables = measured_tables(measured, parameters) | {"translations": rows}
    _store(run, name, language, tables)
    return language


def _check_name(run: Run, name: str) -> None:
    if not isinstance(name, str) or not name.strip() or not name.isprintable():
        raise ParameterError(f"name cannot be {name!r}. Give the system a name, such as 'online'.")
    own = run.table("scores").filter(pl.col("inference") != OUTSIDE)["system"]
    # A rating study writes one of our systems under another inference as `transfer:sentence`.
    if name.strip().lower().partition(":")[0] in {*_TAKEN, *own}:
        raise ParameterError(f"{name!r} names one of the run's own systems. Give yours another.")


def _measure(
    run: Run, rows: pl.DataFrame, stored: pl.DataFrame, more: dict[str, str | Metric], merged: bool
) -> Measured:
    """Measure the new system's `rows`, and the `stored` outputs that it is compared with."""
    parameters, language = run.settings, rows["language"][0]
    scores = run.table("scores").filter(
        language=language, split="test", test_set=DOCUMENTS, condition="standard"
    )
    ours = scores.filter(pl.col("inference") != OUTSIDE)
    metrics = by_name([name for name in METRICS if name in ours["metric"]]) | more
    rivals = stored.filter(
        (pl.col("system") == "transfer")
        | pl.col("system")
        .is_in(["baseline", reference_system(parameters)])
        .and_(pl.col("inference") == "sentence")
    )
    one_reference = ours.filter(metric="bleu")["signature"].str.contains("nrefs:1|", literal=True)
    references = rows["reference"] if one_reference.all() else _all_references(run, rows)
    measured = Measured()
    outputs = typed("translations", [rivals, rows])
    for (system, inference), output in outputs.group_by("system", "inference", maintain_order=True):
        # Only output that has one sentence for each source sentence has a BLEU score.
        aligned = inference == OUTSIDE or len(
            ours.filter(system=system, inference=inference, metric="bleu")
        )
        for name in metrics if aligned and not merged else ["doc_bleu"]:
            key = Key(system, inference, language, "test", DOCUMENTS, "standard", name)
            measured.measurements[key] = measure(
                metrics.get(name, name),
                output["hypothesis"],
                references,
                language=parameters.pair(language)[1],
                document_ids=output["document"],
                sources=output["source"],
            )
    return measured


def _all_references(run: Run, rows: pl.DataFrame) -> list[list[str]]:
    """A run stores each sentence's first reference alone, so the others come from its corpus."""
    source = open_corpus(run.settings)
    corpus = store_corpus(source, source.fingerprint(), Cache(run.workdir / "cache"))
    test = corpus.languages[rows["language"][0]].splits["test"].read()
    test = test.rename({"target": "reference"}).unique(_SENTENCE, keep="first")
    found = rows.join(test, _SENTENCE, nulls_equal=True, maintain_order="left")
    if len(found) != len(rows):
        raise InputError(
            f"The run was scored on several references, but the test set of {source.name} has "
            "changed since. Restore its files, or repeat the run."
        )
    others = pl.col("other_references").fill_null([])
    return found.select(pl.concat_list("reference", others)).to_series().to_list()


def _store(run: Run, name: str, language: str, new: dict[str, pl.DataFrame]) -> None:
    is_its_own = pl.any_horizontal(pl.col("^(system|against)$") == name)
    is_replaced = is_its_own & (pl.col("language") == language)
    with locked(run.path, run.path.name):
        tables = {
            table: typed(
                table, [run.table(table).remove(is_replaced), new[table].filter(is_its_own)]
            )
            for table in ("scores", "comparisons", "translations")
        }
        names = dict.fromkeys([*run.info.get("added_systems", ()), name])
        run.write(run.info | {"added_systems": [*names]}, tables)
