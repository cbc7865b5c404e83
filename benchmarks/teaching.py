"""The lead in items ranked right over several seeds, and two checks that it comes from context.

`python -m benchmarks.teaching params/real-text.yaml --seeds 1 2 3` does only the part of the runs
that these figures need, and shares their cache. The checks use the first seed.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from scipy import stats

from docxfer.runs.assessment.no_document import best_no_document
from docxfer.runs.assessment.predictions import Shown, other_documents
from docxfer.runs.cache.corpus import open_text, write_text
from docxfer.runs.cache.entries import Cache
from docxfer.runs.pipeline.pipeline import Pipeline
from docxfer.runs.pipeline.plan import Plan
from docxfer.runs.store.tables import READING
from docxfer.support.validation import read_yaml


def pipeline_of(values: dict[str, object]) -> Pipeline:
    plan = Plan.of(values)
    return Pipeline(plan, Cache(plan.workdir / "cache"))


def taught_by(values: dict[str, object], table: pl.DataFrame) -> Pipeline:
    """The study of `values`, with `table` in place of its one teacher's training text."""
    pipeline = pipeline_of(values)
    [teacher] = pipeline.teachers
    entry = pipeline.cache.entry("backtranslation", table.write_ndjson(), label="teacher's text")
    record = entry.make(lambda folder: write_text(table, folder / "documents.parquet"))
    pipeline.teachers = {teacher: open_text(entry.folder, record)}
    # It is another corpus now, so the models of a stored run of `values` are not its own.
    pipeline.plan = replace(pipeline.plan, fingerprint=entry.key)
    return pipeline


def with_another_context(passages: pl.DataFrame) -> pl.DataFrame:
    """Each passage's last sentence, after the context of another passage."""
    is_last = pl.col("document").is_last_distinct()
    own, contexts = passages.filter(is_last), passages.remove(is_last)
    donors = own["document"].gather(other_documents(np.arange(len(own)), seed=0))
    takers = own.select(taker="document", document=donors)
    given = takers.join(contexts, "document", maintain_order="left_right")
    rows = pl.concat([given.with_columns(document="taker").select(own.columns), own])
    rows = rows.sort("document", maintain_order=True)
    return rows.with_columns(position=pl.int_range(pl.len()).over("document"))


def ranked_right(
    pipeline: Pipeline, system: str, items: pl.DataFrame, shown: Shown = "own", reading: str = ""
) -> np.ndarray:
    """100 for each item that the system ranks right, and 0 for each of the others."""
    parameters = pipeline.parameters
    predictor = pipeline.predictor(system, parameters.students[0])
    predictor = predictor.reading(reading or parameters.context)
    return 100.0 * (predictor.score_items(items, shown) > 0).to_numpy()


def report(label: str, ours: np.ndarray, theirs: np.ndarray) -> None:
    """Print the difference, with Student's 95% interval over the items."""
    low, high = stats.ttest_rel(ours, theirs).confidence_interval()
    scores = f"{ours.mean():.1f} - {theirs.mean():.1f} = {(ours - theirs).mean():+.1f}"
    print(f"{label}: {scores} ({low:+.1f} to {high:+.1f})", flush=True)


def check(values: dict[str, object], items: pl.DataFrame, reference: str, reading: str) -> None:
    """Report the leads over weaker systems, and the lead that is left with the wrong context."""
    study = pipeline_of(values)
    [text] = study.training_of("transfer").read_teachers().values()
    misled = taught_by(values, with_another_context(text.read()))
    ours = ranked_right(study, "transfer", items)
    for label, theirs in {
        "the baseline by sentence": ranked_right(study, "baseline", items, "none"),
        "the baseline in context": ranked_right(study, "baseline", items),
        "adapters taught with another context": ranked_right(misled, "transfer", items),
    }.items():
        report(f"    over {label}", ours, theirs)
    ours = ranked_right(study, "transfer", items, "other")
    theirs = ranked_right(study, reference, items, "other", reading)
    report("    both tested with another context", ours, theirs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("values", nargs="*", metavar="NAME=VALUE")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1])
    parser.add_argument("--no-checks", action="store_true")
    options = parser.parse_args()
    values = read_yaml(options.file) | dict(x.split("=", 1) for x in options.values)
    pipelines = [pipeline_of(values | {"seed": seed}) for seed in options.seeds]
    references = [pipeline.assess_no_document().measurements for pipeline in pipelines]
    first = pipelines[0]
    for deciding in first.deciding:
        name, rows = deciding.test_set, []
        items = first.corpus.languages[deciding.language].items["test", name].read()
        print(f"{name}, {len(items):,} items")
        for seed, pipeline, found in zip(options.seeds, pipelines, references, strict=True):
            on_test = {x: found[x] for x in found if (x.split, x.test_set) == ("test", name)}
            best = best_no_document(on_test)
            system, reading = best.system, best.condition.removeprefix(READING)
            ours = ranked_right(pipeline, "transfer", items)
            rows.append((ours, ranked_right(pipeline, system, items, reading=reading)))
            report(f"  seed {seed}, over the {system} read as {reading}", *rows[-1])
            if pipeline is first and not options.no_checks:
                check(values | {"seed": seed}, items, system, reading)
        report("  mean over the seeds", *np.mean(rows, axis=0))


if __name__ == "__main__":
    main()
