"""Which teachers help which students, and how kinds of context and recipes compare."""

from collections.abc import Iterable
from itertools import pairwise

import polars as pl

from docxfer.analysis import labels
from docxfer.analysis.estimates import framed, over_seeds, p_below
from docxfer.support.errors import ParameterError


def natural_threshold(sizes: Iterable[int]) -> int | None:
    """The size just above the largest ratio between successive sizes. None if all are equal."""
    steps = list(pairwise(sorted(set(sizes))))
    return max(steps, key=lambda step: step[1] / max(step[0], 1))[1] if steps else None


def thresholds(sizes: pl.DataFrame, first: int | None = None) -> pl.DataFrame:
    """List each `threshold` that divides a study's languages differently, from `Results.sizes`.

    The list starts with `first`, which by default lies at the largest ratio between two sizes.
    """
    if first is not None and (type(first) is not int or first < 1):
        raise ParameterError(f"threshold cannot be {first!r}: it should be a count of sentences.")
    rows = []
    for (study, direction), group in sizes.group_by("study", "direction", maintain_order=True):
        steps = sorted(set(group["sentences"]))
        opening = first or natural_threshold(steps) or steps[0]
        rows += [(study, direction, size) for size in dict.fromkeys([opening, *steps[1:]])]
    schema = {"study": pl.String, "direction": pl.String, "threshold": pl.Int64}
    return pl.DataFrame(rows, schema, orient="row")


def resource_groups(gains: pl.DataFrame, threshold: int) -> dict[str, pl.DataFrame]:
    """The gains from single teachers, grouped by the teacher's and by the student's resources."""
    teacher, student = pl.col("teacher_sentences") >= threshold, pl.col("sentences") >= threshold
    conditions = {"High→": teacher, "Low→": ~teacher, "→High": student, "→Low": ~student}
    return {
        name: gains.filter(condition, teacher_count=1) for name, condition in conditions.items()
    }


def by_resources(gains: pl.DataFrame, threshold: int) -> pl.DataFrame:
    """Zhang et al.'s Table 2: the mean of students' `Results.all_gains` from single teachers.

    `High→` and `Low→` group the students by their teacher's number of training sentences, and
    `→High` and `→Low` by their own. A high-resource language has at least `threshold` sentences.
    """
    order = labels.headline_metrics(gains["direction"][0] if len(gains) else "")
    keys = [labels.rank("metric", order), labels.rank("documents", labels.DOCUMENTS), "inference"]
    rows = []
    for metric_gains in gains.sort(keys).partition_by("metric", "documents", "inference"):
        row = metric_gains["metric", "documents", "inference"].row(0, named=True)
        row["relative"] = True
        for name, group in resource_groups(metric_gains, threshold).items():
            row |= {name: group["difference"].mean(), f"{name} p_below": p_below(group)}
            row |= {f"{name} not_run": True} if group.is_empty() else {}
        rows.append(row)
    return framed(rows)


def by_teacher_count(gains: pl.DataFrame) -> pl.DataFrame:
    """Each student's gain by the number of its `teachers`, and their mean with its interval.

    The mean includes only students that were run with every number of teachers, so that its slope
    does not come from a change of students.
    """
    gains = gains.drop("setting").sort("teacher_count", "language")
    by_student = over_seeds(gains, ["teacher_count", "language"])
    counts = pl.n_unique("teacher_count")
    complete = by_student.filter(counts.over("language") == counts)
    mean = over_seeds(complete, ["teacher_count"], units=["language"])
    lines = [
        by_student.with_columns(low=None, high=None),
        mean.with_columns(language=pl.lit("mean")),
    ]
    table = pl.concat(lines, how="diagonal_relaxed").drop("units", "sd", "mean_of", strict=False)
    return table.rename({"teacher_count": "teachers"})


def variants(gains: pl.DataFrame) -> pl.DataFrame:
    """Students' gains in the runs that have a counterpart in another study or with another recipe.

    Counterparts share their corpus, direction, setting, teachers and documents. `variant` gives
    each run's kind of context, its p or recipe, and whatever else its study changes.
    """
    shared = ["corpus", "direction", "setting", "teachers", "documents"]
    rows = gains.filter(labels.JUDGED)
    rows = rows.filter(pl.struct("study", "recipe").n_unique().over(shared) > 1)
    share = pl.col("p").cast(pl.String).str.strip_suffix(".0")
    schedule = pl.coalesce(labels.recipe_text(), pl.format("p = {}", share))
    changes = pl.col("study").str.split(" · ").list.slice(1)
    changes = changes.list.eval(pl.element().filter(~pl.element().str.starts_with("context=")))
    variant = pl.concat_list("context", schedule, changes).list.join(", ")
    runs = pl.format(
        "{} from {}, {}", "setting", "teachers", pl.col("documents").replace(labels.DOCUMENTS)
    )
    rows = rows.with_columns(variant=variant, runs=runs)
    return rows.sort(labels.rank("metric", labels.METRIC_NAMES), "context", "variant")
