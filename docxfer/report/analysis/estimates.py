"""Means and differences over configurations, with intervals, and the choice of p on dev."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt

import polars as pl

from docxfer.metrics.text import LOWER_IS_BETTER
from docxfer.report.wording import Row, side

METHOD = (
    "An interval is the wider of two at 95%: Student's t over the units that are averaged, and "
    "the mean of their own test-set intervals."
)


def means(rows: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """The mean `value` and `noise` of each group. Results that share a test set share its
    noise, so averaging is not taken to reduce it."""
    return rows.group_by(by, maintain_order=True).agg(pl.mean("value", "noise"))


def estimate(units: pl.DataFrame) -> Row | None:
    """The mean `value` of some units, with `low`, `high` and `n`. None without units."""
    from scipy.special import stdtrit

    if units.is_empty():
        return None
    value, deviation, noise = units.select(
        pl.mean("value"), pl.std("value").alias("deviation"), pl.mean("noise")
    ).row(0)
    count = len(units)
    margins = [] if noise is None else [noise]
    if count > 1:
        margins.append(float(stdtrit(count - 1, 0.975)) * deviation / sqrt(count))
    low, high = (value - max(margins), value + max(margins)) if margins else (None, None)
    return {"value": value, "low": low, "high": high, "n": count}


def contrast(first: pl.DataFrame, second: pl.DataFrame, on: Sequence[str]) -> Row | None:
    """`first` minus `second`, paired by the units `on` that both have."""
    both = means(first, on).join(means(second, on), on)
    return estimate(
        both.select(
            value=pl.col("value") - pl.col("value_right"),
            noise=(pl.col("noise") ** 2 + pl.col("noise_right") ** 2).sqrt(),
        )
    )


@dataclass(frozen=True)
class Recommendation:
    p: float
    compared: list[float]
    level: list[float]  # other values that the evidence cannot separate from `p`
    configurations: int


def recommend(rows: pl.DataFrame) -> Recommendation | None:
    """The best p by the dev rows of one metric. None unless two values of p can be compared.

    Values are compared on the same configurations, so that an unfinished sweep favours none.
    """
    rows = rows.filter(split="dev")
    if rows.is_empty():
        return None
    units = means(rows.with_columns(value=_merit(rows["metric"][0])), ["p", "configuration"])
    by_p = {p: group for (p,), group in units.sort("p").group_by("p", maintain_order=True)}
    covered = {p: frozenset(group["configuration"]) for p, group in by_p.items()}
    blocks = {
        shared: [p for p in covered if shared <= covered[p]]
        for shared in (one & other for one in covered.values() for other in covered.values())
    }
    blocks = {shared: values for shared, values in blocks.items() if shared and len(values) > 1}
    if not blocks:
        return None
    shared = max(blocks, key=lambda block: len(block) * len(blocks[block]))
    kept = {p: by_p[p].filter(pl.col("configuration").is_in(shared)) for p in blocks[shared]}
    best = max(kept, key=lambda p: kept[p]["value"].sum())
    leads = {p: contrast(kept[best], kept[p], ["configuration"]) for p in kept if p != best}
    level = [p for p, lead in leads.items() if lead and side(lead) == 0]
    return Recommendation(best, list(kept), level, len(shared))


def _merit(metric: str) -> pl.Expr:
    """A score turned so that more is better."""
    if metric == "length_ratio":
        return -(pl.col("value") - 1).abs()
    return -pl.col("value") if metric in (*LOWER_IS_BETTER, "fallback_rate") else pl.col("value")
