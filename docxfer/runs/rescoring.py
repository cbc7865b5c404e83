"""A user's own metrics on a finished run, scored from the translations that it stores."""

from collections.abc import Sequence

import polars as pl

from docxfer.metrics.custom import Metric
from docxfer.metrics.reference_based import measure
from docxfer.metrics.significance import holm
from docxfer.runs.assessment import Key, Measured
from docxfer.runs.cache import locked
from docxfer.runs.result_tables import measured_tables
from docxfer.runs.run import Run
from docxfer.runs.store import OUTSIDE, typed

_OUTPUT = ["system", "inference", "language", "split", "test_set"]


def rescore(run: Run, metrics: Sequence[Metric]) -> None:
    """Score every test set anew, so that a metric's name never stands for two functions."""
    with locked(run.path, run.path.name):
        tables = measured_tables(_measure(run, metrics), run.settings)
        is_replaced = pl.col("metric").is_in([metric.name for metric in metrics])
        tables = {
            name: typed(name, [run.table(name).remove(is_replaced), tables[name]])
            for name in ("scores", "comparisons")
        }
        tables["comparisons"] = _corrected(tables["comparisons"], run.info.get("added_tests", {}))
        own = [*run.info.get("own_metrics", ()), *(metric.name for metric in metrics)]
        changes = {"own_metrics": list(dict.fromkeys(own)), "reused": list(run.info["timings"])}
        run.write(run.info | changes, tables)


def _measure(run: Run, metrics: Sequence[Metric]) -> Measured:
    # Only output that has one sentence for each source sentence has a BLEU score.
    aligned = run.table("scores").filter(metric="bleu", condition="standard")
    outputs = run.translations.join(aligned, _OUTPUT, "semi", maintain_order="left")
    measured, parameters = Measured(), run.settings
    for values, rows in outputs.partition_by(_OUTPUT, as_dict=True).items():
        output = dict(zip(_OUTPUT, values, strict=True))
        for metric in parameters.scored_by(metrics, output["language"], output["split"]):
            measured.measurements[Key(**output, condition="standard", metric=metric.name)] = (
                measure(
                    metric,
                    rows["hypothesis"],
                    rows["reference"],
                    language=parameters.pair(output["language"])[1],
                    document_ids=rows["document"],
                    sources=rows["source"],
                )
            )
    return measured


def _corrected(comparisons: pl.DataFrame, added_sets: Sequence[str]) -> pl.DataFrame:
    """Holm's correction over old and new rows together. Each addition is a family of its own."""
    is_added = pl.col("test_set").is_in(list(added_sets))
    added = pl.when(is_added).then(pl.format("{}/{}", "test_set", "language"))
    outside = pl.coalesce(
        pl.when(inference=OUTSIDE).then(pl.format("{}/{}", "system", "language")),
        pl.when(against_inference=OUTSIDE).then(pl.format("{}/{}", "against", "language")),
    )
    adjusted = pl.col("p_value").map_batches(
        lambda p_values: pl.Series(holm(p_values), dtype=pl.Float64), pl.Float64
    )
    return comparisons.with_columns(p_holm=adjusted.over("comparison", "split", added, outside))
