"""The check on context: a model that reads its context loses its advantage with the wrong one."""

import polars as pl

from docxfer.analysis.labels import ACCURACY
from docxfer.analysis.one_run import RunResults

NEAR_CHANCE = 10  # points


def context_checks(run: RunResults) -> pl.DataFrame:
    """For each student, accuracy and CXMI with its own context (`value`) and another's (`other`).

    A check `holds` if the score is clearly `above` the `level` that needs no context, and `falls`
    with another document's context: accuracy to at most 10 points above that level, and CXMI by any
    amount. The level is zero for CXMI. For accuracy it is chance, or the model's own accuracy by
    sentence if that is clearly higher, as it is on a set whose answers are unbalanced.
    """
    keys = ["language", "test_set", "metric"]
    other = run.diagnostics.filter(system="transfer", condition="other_context")
    rows = run.scores.filter(pl.col("language").is_in(run.focus), system="transfer")
    alone = rows.filter(pl.col("low") > pl.col("chance"), inference="sentence")
    rows = rows.filter(inference="document")
    rows = rows.join(other.select(*keys, other="value"), keys, maintain_order="left")
    rows = rows.join(alone.select(*keys, level="value"), keys, "left", maintain_order="left")
    rows = rows.with_columns(level=pl.coalesce("level", "chance", 0))
    near = pl.col("other") <= pl.col("level") + NEAR_CHANCE
    rows = rows.with_columns(
        above=(pl.col("low") > pl.col("level")).fill_null(False),
        falls=pl.when(metric=ACCURACY).then(near).otherwise(pl.col("other") < pl.col("value")),
    )
    columns = [*keys, "measure", "value", "low", "high", "other", "chance", "level"]
    columns += ["above", "falls"]
    return rows.select(*columns, holds=pl.col("above") & pl.col("falls"))
