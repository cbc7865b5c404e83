"""What people made of each system, and how far they agree, from one pair's ratings."""

from dataclasses import asdict

import numpy as np
import polars as pl

from docxfer.metrics.correlation import alpha
from docxfer.metrics.measurement import Measurement, Score, ratio
from docxfer.metrics.significance import holm, paired

_PLACE = ["document", "segment"]


def by_segment(ratings: pl.DataFrame) -> pl.DataFrame:
    """One row for each system and segment, with the mean over its raters."""
    return (
        ratings.group_by("system", *_PLACE)
        .agg(
            pl.col("score", "z_score").mean(),
            pl.col("source", "hypothesis", "reference").drop_nulls().first(),
        )
        .sort("system", *_PLACE)
    )


def mean(segments: pl.DataFrame, column: str) -> Measurement:
    """The mean of a column, to be resampled by document."""
    ones = np.ones(segments.height)
    return ratio("rating", segments[column], ones, segments["document"], scale=1, signature="")


def systems(ratings: pl.DataFrame, column: str) -> pl.DataFrame:
    """Each system's mean of `column` over segments, with its interval, best first."""
    rows = [
        {"system": system, "raters": group["rater"].drop_nulls().n_unique() or None}
        | asdict(mean(by_segment(group), column).score())
        for (system,), group in ratings.group_by("system")
    ]
    table = pl.DataFrame(rows, schema_overrides={"low": pl.Float64, "high": pl.Float64})
    return table.drop("signature").sort("value", "system", descending=[True, False])


def differences(ratings: pl.DataFrame, column: str, baseline: str) -> pl.DataFrame:
    """Each other system minus `baseline` on the segments rated for both, with Holm's p-values."""
    segments = by_segment(ratings)
    base = segments.filter(system=baseline).select(*_PLACE, baseline=column)
    rows = []
    for (system,), own in segments.group_by("system", maintain_order=True):
        if system != baseline:
            both = own.join(base, on=_PLACE, nulls_equal=True).sort(_PLACE)
            rows.append(
                {"system": system} | asdict(paired(mean(both, "baseline"), mean(both, column)))
            )
    figures = dict.fromkeys(("difference", "low", "high", "p_value"), pl.Float64())
    table = pl.DataFrame(rows, schema={"system": pl.String(), **figures, "n": pl.Int64()})
    table = table.with_columns(p_holm=pl.Series(holm(table["p_value"])).fill_nan(None))
    return table.sort("difference", descending=True, nulls_last=True)


def raters(ratings: pl.DataFrame) -> pl.DataFrame:
    """Each named rater's count, mean and standard deviation: what their z-scores take out."""
    return (
        ratings.drop_nulls("rater")
        .group_by("rater")
        .agg(
            ratings=pl.len(),
            documents=pl.col("document").drop_nulls().n_unique(),
            mean=pl.col("score").mean(),
            deviation=pl.col("score").std(),
        )
        .sort("rater")
    )


def agreement(ratings: pl.DataFrame, column: str) -> Score:
    """Krippendorff's alpha over the translations that two or more named raters scored."""
    own = ratings.drop_nulls("rater").group_by("system", *_PLACE, "rater").agg(pl.mean(column))
    units = (
        own.group_by("system", *_PLACE)
        .agg(count=pl.len(), mean=pl.mean(column), variance=pl.var(column))
        .filter(pl.col("count") > 1)
        .sort("system", *_PLACE)
    )
    counts, means, variances = units.select("count", "mean", "variance").to_numpy().T
    return alpha(counts, means, variances, units["document"]).score()
