"""How people rated each system, how far they agree, and which metric agrees best with them.

Each function takes the table of `docxfer.read_ratings`, for one pair and scale. `score` is the
column that is analysed: `score` or `z_score`. With `shared`, systems are compared on the segments
that all of them were rated on, since some documents are harder than others.
"""

from dataclasses import asdict, replace
from math import inf
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from docxfer.metrics.correlation import COEFFICIENTS, Level, RatedGrid, alpha
from docxfer.metrics.custom import Metric
from docxfer.metrics.measurement import Measurement, ratio
from docxfer.metrics.reference_based import (
    Metrics,
    applicable,
    by_name,
    is_lower_better,
    measure,
    metric_list,
)
from docxfer.metrics.significance import holm, paired
from docxfer.ratings.schema import SCALES, SCHEMA, find_pair, referenced_by, split_pair
from docxfer.support.errors import InputError, ParameterError, one_of
from docxfer.support.progress import progress

_SCORES = ("score", "z_score")
_SEGMENT = ["document", "segment"]
_FIGURES: dict[str, Any] = dict.fromkeys(("value", "low", "high"), pl.Float64)
_LABELS: dict[str, Any] = dict.fromkeys(("metric", "level"), pl.String)
_CORRELATIONS = _LABELS | {"coefficient": pl.String} | _FIGURES
_CORRELATIONS |= {"n": pl.Int64, "left_out": pl.String}
_POINTS = _LABELS | {name: SCHEMA[name] for name in ("system", *_SEGMENT)}
_POINTS |= dict.fromkeys(("value", "human", "gap"), pl.Float64) | {"measure": pl.String}


class MetricsAgainstPeople(NamedTuple):
    """Metrics' scores beside human scores, and their correlations.

    `points` has a row for each `metric`, `level` and scored text, with the metric's `value` and the
    `human` score, which `measure` names. Their `gap`, in standard deviations, is positive where the
    metric is more lenient. `correlations` has a row for each `metric`, `level` and `coefficient`.
    Its `left_out` names the rated systems that the metric has no point for, and says why.
    """

    points: pl.DataFrame
    correlations: pl.DataFrame


def choose_ratings(
    ratings: pl.DataFrame, *, pair: str | None = None, reference: str | None = None
) -> pl.DataFrame:
    """One pair's ratings. `reference` names a rated system that metrics take as the reference."""
    if ratings.is_empty():
        raise InputError("There are no ratings yet in the files given.")
    pairs = ratings["pair"].fill_null("none").str.to_lowercase()
    known = pairs.unique().sort().to_list()
    if pair is None and len(known) > 1:
        raise ParameterError(f"The ratings cover {', '.join(known)}. Set pair to one of them.")
    ratings = ratings.filter(pairs == find_pair(pair or known[0], known))
    if len(scales := ratings["scale"].unique().sort()) > 1:
        raise InputError(
            f"The ratings are on different scales ({', '.join(scales)}), which cannot be averaged. "
            "Analyse one kind at a time."
        )
    if reference is None:
        return ratings
    return referenced_by(ratings, one_of("reference", reference, ratings["system"].unique().sort()))


def system_ratings(
    ratings: pl.DataFrame, *, score: str = "score", shared: bool = True
) -> pl.DataFrame:
    """Each system's mean `value` over `n` segments of some `documents`, best first.

    `own_value` is its mean over all the `own_n` segments that it was rated on.
    """
    score = one_of("score", score, _SCORES)
    segments, bounds, rows = _segments(ratings, score, shared), _bounds(ratings, score), []
    for (system,), rated in segments.group_by("system"):
        compared = rated.filter("shared")
        rows.append(
            {"system": system, **asdict(_mean(compared, "human", bounds).score())}
            | {"documents": compared["document"].drop_nulls().n_unique()}
            | {"raters": ratings.filter(system=system)["rater"].drop_nulls().n_unique() or None}
            | {"own_value": rated["human"].mean(), "own_n": rated.height}
        )
    table = pl.DataFrame(rows, schema_overrides=_FIGURES | {"raters": pl.Int64}).drop("signature")
    table = table.with_columns(metric=pl.lit(_title(ratings, score)))
    return table.sort("value", "system", descending=[True, False])


def rating_gains(
    ratings: pl.DataFrame, *, baseline: str | None = None, score: str = "score", shared: bool = True
) -> pl.DataFrame:
    """Each other system minus `baseline`, which defaults to control, baseline or the best system.

    Without `shared`, or if no segment was rated for all systems, each system is compared with the
    baseline on the segments that those two have in common.
    """
    score = one_of("score", score, _SCORES)
    segments, bounds = _segments(ratings, score, shared), _bounds(ratings, score)
    if segments["shared"].any():
        segments = segments.filter("shared")
    means = segments.group_by("system").agg(pl.mean("human"))
    ranked = means.sort("human", "system", descending=[True, False])["system"]
    usual = next(name for name in ("control", "baseline", *ranked) if name in ranked)
    baseline = str(one_of("baseline", baseline or usual, ranked.sort()))
    base, rows = segments.filter(system=baseline).select(*_SEGMENT, base="human"), []
    for system in ranked.filter(ranked != baseline):
        both = segments.filter(system=system).join(base, on=_SEGMENT, nulls_equal=True)
        both = both.sort(_SEGMENT)
        gain = paired(_mean(both, "base", bounds), _mean(both, "human", bounds))
        rows.append({"system": system, "baseline": baseline, **asdict(gain)})
    figures = dict.fromkeys(("difference", "low", "high", "p_value"), pl.Float64())
    names = dict.fromkeys(("system", "baseline"), pl.String())
    table = pl.DataFrame(rows, schema={**names, **figures})
    return table.with_columns(
        p_holm=pl.Series(holm(table["p_value"]), dtype=pl.Float64),
        n=pl.Series([row["n"] for row in rows], dtype=pl.Int64),
        metric=pl.lit(_title(ratings, score)),
    ).sort("difference", descending=True, nulls_last=True, maintain_order=True)


def rater_scales(ratings: pl.DataFrame) -> pl.DataFrame:
    """Each named rater's count, and the mean and standard deviation that z-scores remove."""
    raters = choose_ratings(ratings).drop_nulls("rater").group_by("rater")
    return raters.agg(
        ratings=pl.len(),
        documents=pl.col("document").drop_nulls().n_unique(),
        mean=pl.mean("score"),
        standard_deviation=pl.std("score"),
    ).sort("rater")


def rater_agreement(ratings: pl.DataFrame) -> pl.DataFrame:
    """Krippendorff's alpha, for each `score`, over the `n` translations with two raters or more."""
    named, rows = choose_ratings(ratings).drop_nulls("rater"), []
    for score in _SCORES:
        means_by_rater = named.group_by("system", *_SEGMENT, "rater").agg(pl.mean(score))
        units = means_by_rater.group_by("system", *_SEGMENT).agg(
            count=pl.len(), mean=pl.mean(score), variance=pl.var(score)
        )
        units = units.filter(pl.col("count") > 1).sort("system", *_SEGMENT)
        counts, means, variances = units.select("count", "mean", "variance").to_numpy().T
        result = alpha(counts, means, variances, units["document"]).score()
        rows.append({"score": score, **asdict(result), "raters": named["rater"].n_unique()})
    return pl.DataFrame(rows, schema_overrides=_FIGURES).drop("signature")


def metrics_against_people(
    ratings: pl.DataFrame,
    *,
    metrics: Metrics | None = None,
    language: str | None = None,
    score: str = "score",
    shared: bool = True,
) -> MetricsAgainstPeople:
    """Score the rated translations, and correlate at the `system`, `document` and `segment` level.

    A metric is a built-in one's name, a `docxfer.Metric`, or the name of a numeric column that was
    added to `ratings`. The default is all that apply. `language` is that of the translations.
    """
    score = one_of("score", score, _SCORES)
    segments = _segments(ratings, score, shared)
    texts = segments.drop_nulls(["hypothesis", "reference"])
    texts = texts.filter((pl.col("hypothesis") != pl.col("reference")).any().over("system"))
    if texts.height and not language:
        if "-" not in (pair := ratings["pair"][0] or ""):
            raise ParameterError("The ratings name no pair. Set language to the target language.")
        language = split_pair(pair)[1]
    columns = [name for name in _added_columns(ratings) if segments[name].count()]
    chosen = _metrics(metrics, columns, texts, language or "")
    points, correlations = [], []
    with progress("Scoring", len(chosen), "metrics") as bar:
        for name, metric in chosen.items():
            is_column = name in columns
            rows = segments.drop_nulls(name) if is_column else texts
            measured = _mean(rows, name) if is_column else _measure(metric, rows, language or "")
            grid = RatedGrid(rows["system"], rows["document"], rows["segment"], rows["shared"])
            direction = -1 if is_lower_better(name, measured.signature) else 1
            levels = [*grid.correlate(measured, _mean(rows, "human"), direction)]
            left_out = _left_out(segments, levels, from_texts=not is_column)
            for level in levels:
                label = {"metric": name, "level": level.name}
                points.append(_points(label, level, direction, _title(ratings, score)))
                result = level.correlation
                figures = zip(COEFFICIENTS, result.values, result.low, result.high, strict=True)
                correlations += [(name, level.name, *x, result.points, left_out) for x in figures]
            bar.update()
    return MetricsAgainstPeople(
        pl.concat([pl.DataFrame(schema=_POINTS), *points]),
        pl.DataFrame(correlations, _CORRELATIONS, orient="row").fill_nan(None),
    )


def by_coefficient(correlations: pl.DataFrame) -> pl.DataFrame:
    """One level's correlations with a row for each metric, and a column for each coefficient."""
    table = correlations.select("metric", points="n").unique(maintain_order=True)
    for (name,), rows in correlations.group_by("coefficient", maintain_order=True):
        headings = {"value": name, "low": f"{name} low", "high": f"{name} high"}
        table = table.hstack(rows.select(*headings).rename(headings))
    return table


def _segments(ratings: pl.DataFrame, score: str, shared: bool) -> pl.DataFrame:
    """One row for each system and segment, with the `human` mean over its raters."""
    rows = choose_ratings(ratings).group_by("system", *_SEGMENT)
    segments = rows.agg(
        pl.col("source", "hypothesis", "reference").drop_nulls().first(),
        pl.col(_added_columns(ratings)).mean(),
        human=pl.mean(score),
    )
    for_all = pl.len().over(_SEGMENT) == pl.col("system").n_unique()
    return segments.with_columns(shared=for_all | (not shared)).sort("system", *_SEGMENT)


def _added_columns(ratings: pl.DataFrame) -> list[str]:
    """The numeric columns that the user has added to the ratings, which count as metrics."""
    return [
        name for name, kind in ratings.schema.items() if kind.is_numeric() and name not in SCHEMA
    ]


def _mean(
    segments: pl.DataFrame, column: str, bounds: tuple[float, float] = (-inf, inf)
) -> Measurement:
    """The mean of a column, to be resampled by document."""
    ones = np.ones(segments.height)
    mean = ratio("mean", segments[column], ones, segments["document"], scale=1, signature="")
    return replace(mean, bounds=bounds)


def _bounds(ratings: pl.DataFrame, score: str) -> tuple[float, float]:
    """The ends of the scale or, where those are unknown, of the scores that were given."""
    if score == "z_score":
        return -inf, inf
    scores = ratings["score"].to_numpy()
    return SCALES[ratings["scale"][0]].bounds or (float(scores.min()), float(scores.max()))


def _title(ratings: pl.DataFrame, score: str) -> str:
    return SCALES[ratings["scale"][0]].title if score == "score" else "z-score"


def _metrics(
    metrics: Metrics | None, columns: list[str], texts: pl.DataFrame, language: str
) -> dict[str, str | Metric]:
    """The wanted metrics by name, as far as `columns` hold them or `texts` allow them."""
    if metrics is None:
        built_in = applicable(language, has_documents=texts["document"].count() > 0)
        built_in.remove("length_ratio")  # Neither a higher nor a lower ratio is better.
        metrics = [*columns, *built_in]
    wanted = metric_list(metrics)
    computed = by_name(metric for metric in wanted if metric not in columns)
    return {name: name for name in columns if name in wanted} | (computed if texts.height else {})


def _measure(metric: str | Metric, rows: pl.DataFrame, language: str) -> Measurement:
    translated = [  # doc_bleu must not join two systems' texts into one document.
        document and (system, document) for system, document in rows["system", "document"].rows()
    ]
    return measure(
        metric,
        rows["hypothesis"],
        rows["reference"],
        language=language,
        document_ids=translated,
        sources=None if rows["source"].has_nulls() else rows["source"],
    )


def _left_out(segments: pl.DataFrame, levels: list[Level], from_texts: bool) -> str | None:
    """Say which systems have no point at any level, and why. None if all have one, or none has."""
    scored = {
        level.systems[index] for level in levels for index in np.isfinite(level.metric).nonzero()[1]
    }
    reasons = []
    for (system,), rows in segments.group_by("system", maintain_order=True):
        if scored and system not in scored:
            equal = (rows["hypothesis"] == rows["reference"]).drop_nulls()
            if not from_texts or not equal.all():
                reason = "the metric gives it no score"
            elif equal.is_empty():
                reason = "the ratings lack its translations or their references"
            else:
                reason = "its output equals the reference throughout"
            reasons.append(f"{system} is left out of the correlations, because {reason}.")
    return " ".join(reasons) or None


def _points(label: dict[str, str], level: Level, direction: int, title: str) -> pl.DataFrame:
    items, systems = np.nonzero(np.isfinite(level.metric) & np.isfinite(level.human))
    places = pl.DataFrame(level.places, {name: SCHEMA[name] for name in _SEGMENT}, orient="row")
    by_metric, by_people = direction * pl.col("value"), pl.col("human")
    gap = _standardised(by_metric) - _standardised(by_people)
    rows = places[items].with_columns(
        system=pl.Series(level.systems, dtype=pl.String).gather(systems),
        value=level.metric[items, systems],
        human=level.human[items, systems],
        **{name: pl.lit(text) for name, text in (label | {"measure": title}).items()},
    )
    return rows.with_columns(gap=gap.fill_nan(None)).select(*_POINTS)


def _standardised(scores: pl.Expr) -> pl.Expr:
    return (scores - scores.mean()) / scores.std()
