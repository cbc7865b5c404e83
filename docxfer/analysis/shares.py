"""Each metric against p, the share of documents, and the choice of p on dev."""

from itertools import product

import polars as pl

from docxfer.analysis import labels
from docxfer.analysis.estimates import (
    CONFIGURATION,
    contrast,
    means,
    over_seeds,
    side,
    within_scale,
)
from docxfer.metrics.reference_based import LOWER_IS_BETTER
from docxfer.support.errors import ParameterError

_SUPERVISED = pl.col("setting") == "supervised"
_FIXED = pl.col("recipe").is_null()
_BEST_P_COLUMNS = pl.Schema(
    {"runs": pl.String(), "p": pl.Float64(), "outcome": pl.String(), "difference": pl.Float64()}
    | {"low": pl.Float64(), "high": pl.Float64()}
    | dict.fromkeys(("as_good", "compared"), pl.List(pl.Float64()))
    | {"configurations": pl.Int64(), "metric": pl.String()}
)


def p_curves(
    scores: pl.DataFrame, *, role: str = "student", inference: str = "document"
) -> pl.DataFrame:
    """Zhang et al.'s Figures 2 to 7, from `Results.scores` of one study, direction and metric.

    There is a row for each kind of `runs`, `series` and `p`, with the mean over configurations, its
    95% interval, and the `sd` that the paper draws. The baseline, the supervised ceiling and a
    recipe that was run at one p have no `p`, and are drawn as horizontal lines. The role
    `supervised` selects the runs that have no student.
    """
    rows = _in_panels(scores, role, inference)
    test_set = ["language", "test_set"]
    # The baseline and the ceiling average each panel's languages. One seed's runs share a baseline.
    baseline = rows.filter(system="baseline").unique(["runs", *CONFIGURATION, *test_set])
    ceiling = _in_panels(scores, "supervised", inference)
    ceiling = ceiling.filter(_FIXED, system="transfer", documents="genuine")
    ceiling = means(ceiling.filter(pl.col("p") == pl.max("p")), test_set)
    ceiling = baseline.filter(~_SUPERVISED).drop("value", "low", "high").join(ceiling, test_set)
    recipes = rows.filter(~_FIXED, system="transfer").with_columns(
        series=labels.recipe_text(),
        p=pl.when(pl.n_unique("p").over("runs", "recipe") > 1).then("p"),
    )
    parts = [
        rows.filter(_FIXED, pl.col("system").is_in(["control", "transfer"])),
        baseline.with_columns(p=None),
        ceiling.with_columns(p=None, system=pl.lit("supervised")),
    ]
    lines = [*(part.with_columns(series="system") for part in parts), recipes]
    keys = ["order", "runs", "series", "p"]
    columns = [*keys, *CONFIGURATION, "language", "metric", "value", "low", "high"]
    points = over_seeds(pl.concat((line[columns] for line in lines), how="vertical_relaxed"), keys)
    return points.sort(keys).drop("order")


def best_p(
    dev_scores: pl.DataFrame, *, role: str = "student", inference: str = "document"
) -> pl.DataFrame:
    """For each kind of `runs`, the `p` to use, from `Results.dev_scores` as for `p_curves`.

    `difference` is the best p's gain over the baseline, with its interval. `as_good` lists the
    values of p that the evidence cannot separate from it. `p` is null if none can be recommended.
    """
    if "test" in dev_scores["split"]:
        raise ParameterError("p is chosen on dev, never on test: give Results.dev_scores.")
    rows = _in_panels(dev_scores, role, inference).filter(_FIXED).sort("order", maintain_order=True)
    groups = rows.partition_by("runs", maintain_order=True)
    return within_scale(pl.DataFrame([_recommendation(group) for group in groups], _BEST_P_COLUMNS))


def _recommendation(rows: pl.DataFrame) -> dict[str, object]:
    transfer = rows.filter(system="transfer")
    row = {"runs": rows["runs"][0], "metric": rows["metric"][0]}
    if row["metric"] == "revision_rate":
        return row | {"outcome": "More revisions are neither better nor worse."}
    shares = comparable(transfer)
    if not shares:
        values = transfer["p"].unique().sort().to_list()
        only_one = f"Only p = {values[0]:g} has this result." if len(values) == 1 else None
        outcome = only_one or "No configuration has been run at two values of p."
        return row | {"outcome": outcome, "compared": values}
    (best, top), *others = shares.items()
    as_good = sorted(p for p, other in others if side(contrast(top, other, CONFIGURATION)) == 0)
    baseline = rows.filter(system="baseline").join(top, CONFIGURATION, "semi")
    advantage = contrast(top, _higher_is_better(baseline), CONFIGURATION)
    change = contrast(transfer.filter(p=best), baseline, CONFIGURATION)
    row |= {"compared": sorted(shares), "configurations": len(top)}
    if change:
        row |= {"difference": change["value"], "low": change["low"], "high": change["high"]}
    if advantage and advantage["value"] <= 0:
        return row | {"outcome": "No p helped: none is better than the baseline."}
    outcome = "Best, but others may be as good." if as_good else "Clearly better than the others."
    if advantage and side(advantage) == 0:
        outcome += " It is not clearly better than the baseline."
    return row | {"p": best, "outcome": outcome, "as_good": as_good}


def comparable(rows: pl.DataFrame) -> dict[float, pl.DataFrame]:
    """For each p, best first, every configuration's score in one metric, where higher is better.

    Only configurations that were run at all of these values of p are kept, so that an unfinished
    sweep favours none. The result is empty if no configuration was run at two values.
    """
    units = means(_higher_is_better(rows), ["p", *CONFIGURATION]).sort("p")
    by_p = {group["p"][0]: group for group in units.partition_by("p", maintain_order=True)}
    covered = {p: frozenset(group[list(CONFIGURATION)].rows()) for p, group in by_p.items()}
    # A block is a set of configurations with the values of p at which all of them were run.
    overlaps = (first & second for first, second in product(covered.values(), repeat=2))
    blocks = {shared: [p for p in covered if shared <= covered[p]] for shared in overlaps}
    blocks = {shared: values for shared, values in blocks.items() if shared and len(values) > 1}
    if not blocks:
        return {}
    shared = max(blocks, key=lambda block: len(block) * len(blocks[block]))
    kept = {
        p: by_p[p].filter([row in shared for row in by_p[p][list(CONFIGURATION)].rows()])
        for p in blocks[shared]
    }
    return dict(sorted(kept.items(), key=lambda item: -item[1]["value"].sum()))


def _higher_is_better(rows: pl.DataFrame) -> pl.DataFrame:
    """Transform scores so that higher is always better."""
    value, metric = pl.col("value"), pl.col("metric")
    lower = metric.is_in([*LOWER_IS_BETTER, *labels.FAULT_RATES])
    lower |= pl.col("signature").str.contains("better:lower", literal=True)
    signed = pl.when(lower).then(-value).otherwise(value)
    merit = pl.when(metric == "length_ratio").then(-(value - 1).abs()).otherwise(signed)
    margin = (pl.col("high") - pl.col("low")) / 2
    return rows.with_columns(value=merit, low=merit - margin, high=merit + margin)


def _in_panels(scores: pl.DataFrame, role: str, inference: str) -> pl.DataFrame:
    """Select one role's rows, and add the panel (`runs`) of each, and the panels' `order`."""
    for name in ("study", "direction", "metric"):
        if scores[name].n_unique() > 1:
            raise ParameterError(f"These scores are of more than one {name}. Filter them first.")
    # As in the paper, the models without documents are read sentence by sentence.
    wanted = pl.when(system="transfer").then(pl.lit(inference)).otherwise(pl.lit("sentence"))
    group = _SUPERVISED if role == "supervised" else ~_SUPERVISED & (pl.col("role") == role)
    # Custom runs with different numbers of teachers are different experiments.
    custom = pl.format("custom, {} teaching", "teacher_count")
    setting = pl.when(setting="custom").then(custom).otherwise("setting")
    order = pl.struct(pl.col("documents") != "genuine", -pl.col("teacher_count"), "setting")
    return scores.filter(group, pl.col("inference") == wanted).with_columns(
        runs=pl.format("{} · {} documents", setting, pl.col("documents").replace(labels.DOCUMENTS)),
        order=order.rank("dense"),
    )
