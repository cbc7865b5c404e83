"""Means and differences over runs, with their intervals.

A 95% interval covers two sources of noise, whose margins are added in squares: Student's t over the
units that are averaged, such as seeds, and the mean of those units' test-set intervals. Results on
one test set share its noise, so averaging them is not assumed to reduce that noise.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from docxfer.analysis.labels import NEVER_NEGATIVE, OUT_OF_100, as_text, value_column
from docxfer.runs.store.run_parameters import NAMES, NEUTRAL
from docxfer.support.errors import one_of

Row = Mapping[str, Any]

CONFIGURATION = ("teachers", "seed")

# Rows that differ in one of these columns measure different things.
_KEPT_APART = (
    *("study", "recipe", "recipe_version", "metric", "split", "condition", "system", "inference"),
    *("role", "comparison", "against"),
    *(name for name in NAMES if name not in {*NEUTRAL, *CONFIGURATION}),
)

_FIGURES = pl.col("value", "low", "high")
# Where one member of a group has no figure or no interval, the group has none.
_MEAN = pl.when(~_FIGURES.has_nulls()).then(_FIGURES.mean())


def over_seeds(
    table: pl.DataFrame, by: Sequence[str], *, units: Sequence[str] = CONFIGURATION
) -> pl.DataFrame:
    """The mean `value` or `difference` for each `by`, with `low`, `high`, `sd` and `units`.

    Each of the `units`, by default a choice of teachers with a seed, counts once. Rows of different
    metrics, systems or parameters are never averaged: any column that tells them apart is kept.
    If the means cover different languages or teachers, `mean_of` and `taught_by` name those.
    """
    by = [one_of("by", name, table.columns) for name in ([by] if isinstance(by, str) else by)]
    units = [one_of("units", name, table.columns) for name in units]
    # `Results` keeps added test sets in a separate table, but the store's tables still hold them.
    apart = [*_KEPT_APART, *([] if "study" in table else ["test_set"])]
    kept = [
        name
        for name in dict.fromkeys(apart)
        if name in table and name not in (*by, *units, "students")
        if name == "metric" or table[name].n_unique() > 1
    ]
    value, keys = value_column(table), [*by, *kept]
    rows = table.rename({value: "value"}).drop_nulls("value")
    found = estimates(means(rows, [*keys, *(name for name in units if name not in keys)]), keys)
    if "metric" in found:
        found = within_scale(found, is_difference=value == "difference")
    return found.hstack(_coverage(rows, keys)).rename({"value": value})


def within_scale(rows: pl.DataFrame, *, is_difference: bool = True) -> pl.DataFrame:
    """Cut each interval to the values that its `metric` allows, which few seeds can far exceed."""
    is_bounded = pl.col("metric").is_in(OUT_OF_100)
    lowest = pl.when(is_bounded | pl.col("metric").is_in(NEVER_NEGATIVE)).then(0)
    lowest = pl.when(is_bounded).then(-100) if is_difference else lowest
    return rows.with_columns(pl.col("low", "high").clip(lowest, pl.when(is_bounded).then(100)))


def _coverage(rows: pl.DataFrame, keys: Sequence[str]) -> list[pl.Series]:
    """The languages and the teachers behind each group's mean, where the groups differ in them."""
    columns = {"mean_of": ("language", ", ")}
    if "teacher_count" not in keys:  # Otherwise the teachers are meant to differ.
        columns["taught_by"] = ("teachers", " / ")
    found = rows.group_by(keys, maintain_order=True).agg(
        as_text(rows, column).unique().sort().str.join(separator).alias(name)
        for name, (column, separator) in columns.items()
        if column in rows and column not in keys and name not in keys
    )
    return [series for series in found.drop(keys) if series.n_unique() > 1]


def means(rows: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """The mean `value` of each group, with an interval of its members' mean width."""
    return rows.group_by(by, maintain_order=True).agg(_MEAN)


def estimates(units: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """The `means` of each group, with an interval that also covers the spread of its rows."""
    from scipy.special import stdtrit

    groups = units.group_by(by or pl.lit(0), maintain_order=True)
    found = groups.agg(_MEAN, sd=pl.std("value"), units=pl.len().cast(pl.Int64))
    quantile = pl.Series(stdtrit(found["units"].to_numpy() - 1, 0.975)).fill_nan(None)
    between = quantile * pl.col("sd") / pl.col("units").sqrt()

    def widened(end: str, sign: int) -> pl.Expr:
        margin = ((pl.col(end) - pl.col("value")) ** 2 + between**2).sqrt()
        return pl.coalesce(pl.col("value") + sign * margin, end).alias(end)

    return found.select(*by, "value", widened("low", -1), widened("high", 1), "sd", "units")


def estimate(rows: pl.DataFrame, units: Sequence[str]) -> Row | None:
    """The mean of `rows` over `units`, with its interval. It is None if there are no rows."""
    return None if rows.is_empty() else estimates(means(rows, units), []).row(0, named=True)


def contrast(first: pl.DataFrame, second: pl.DataFrame, units: Sequence[str]) -> Row | None:
    """`first` minus `second`, paired by the `units` that both have."""
    both = means(first, units).join(means(second, units), units)
    value = pl.col("value") - pl.col("value_right")
    widths = [pl.col(f"high{end}") - pl.col(f"low{end}") for end in ("", "_right")]
    margin = (widths[0] ** 2 + widths[1] ** 2).sqrt() / 2  # assumes independent errors
    return estimate(both.with_columns(value=value, low=value - margin, high=value + margin), units)


def side(row: Row | None) -> int:
    """1 if the interval lies above zero, -1 if below, and 0 if it holds zero or is undefined."""
    return 0 if row is None or row["low"] is None else (row["low"] > 0) - (row["high"] < 0)


def language_mean(rows: pl.DataFrame) -> float | None:
    """Average over configurations and then over languages, so that each language counts once."""
    by_language = rows.group_by("language", "test_set").agg(pl.mean(value_column(rows)))
    mean: float | None = by_language.select(pl.mean(value_column(rows))).item()
    return mean


def p_below(comparisons: pl.DataFrame) -> float | None:
    """0.01 or 0.05 if every comparison is significant at that level, and all have one sign."""
    p_values = comparisons["p_holm"].to_list()
    if not p_values or None in p_values or comparisons["difference"].sign().n_unique() > 1:
        return None
    return next((level for level in (0.01, 0.05) if max(p_values) < level), None)


def mean_difference(comparisons: pl.DataFrame) -> dict[str, float | None]:
    """The `language_mean` of comparisons, with an interval that covers their configurations."""
    mean = language_mean(comparisons)
    found = estimate(comparisons.rename({"difference": "value"}), CONFIGURATION)
    if mean is None or found is None or found["low"] is None:
        return {"difference": mean, "low": None, "high": None}
    return {"difference": mean} | {x: found[x] + mean - found["value"] for x in ("low", "high")}


def cell(column: str, comparisons: pl.DataFrame) -> dict[str, float | None]:
    """A mean of comparisons as a table's `column`, with the level of its significance.

    Comparisons that are each significant get no mark if the interval of their mean holds zero.
    """
    mean = mean_difference(comparisons)
    holds_zero = mean["low"] is not None and not side(mean)
    level = None if holds_zero else p_below(comparisons)
    return {column: mean["difference"], f"{column} p_below": level}


def framed(rows: Sequence[Row]) -> pl.DataFrame:
    """Build a table from rows. A column that holds only nulls gets the type of numbers."""
    table = pl.DataFrame(rows, infer_schema_length=None)
    return table.with_columns(pl.col(pl.Null).cast(pl.Float64))
