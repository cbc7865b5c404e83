"""Each metric beside people's scores, at system, document and segment level."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from docxfer.metrics.correlation import COEFFICIENTS, Correlation, across_items, across_systems
from docxfer.metrics.measurement import Measurement
from docxfer.metrics.resampling import Array, draw_counts, number_documents
from docxfer.metrics.text import LOWER_IS_BETTER, measure, segment_scores
from docxfer.progress import progress
from docxfer.ratings.summary import by_segment, mean

LEVELS = ("system", "document", "segment")


@dataclass(frozen=True, eq=False)
class MetaEvaluation:
    """`points` has a row for each `metric`, `level` and thing scored, with `value` and `human`.

    `correlations` has one for each `metric`, `level` and `coefficient`.
    """

    points: pl.DataFrame
    correlations: pl.DataFrame

    def disagreements(self, metric: str, count: int = 8) -> pl.DataFrame:
        """The translated documents whose standardised scores differ most. Above zero, `gap`
        means that the metric likes a translation more than people do."""
        ours, theirs = _direction(metric) * pl.col("value"), pl.col("human")
        gap = (ours - ours.mean()) / ours.std() - (theirs - theirs.mean()) / theirs.std()
        rows = self.points.filter(metric=metric, level="document").with_columns(gap=gap)
        rows = rows.filter(pl.col("gap").is_finite())
        return rows.sort(pl.col("gap").abs(), descending=True, maintain_order=True).head(count)


def scorable(ratings: pl.DataFrame) -> pl.DataFrame:
    """The rated segments that have both texts, without the system that is itself the reference."""
    segments = by_segment(ratings).drop_nulls(["hypothesis", "reference"])
    return segments.filter((pl.col("hypothesis") != pl.col("reference")).any().over("system"))


def correlate(
    segments: pl.DataFrame, column: str, metrics: list[str], language: str
) -> MetaEvaluation:
    """Score `scorable` segments with each metric, and set the result against `column`."""
    places = segments.select("document", "segment").unique().sort("document", "segment")
    places = places.with_row_index("item").with_columns(
        number=number_documents(places["document"], places.height)
    )
    rows = segments.join(places, on=["document", "segment"], nulls_equal=True).sort(
        "system", "item"
    )
    grid = _Grid(rows, places["number"].to_numpy())
    human = grid.levels(mean(rows, column))
    points, correlations = [], []
    with progress("Scoring", len(metrics), "metrics") as bar:
        for metric in metrics:
            scores = grid.levels(_measure(metric, rows, language))
            for level in _levels(metric, rows):
                label = {"metric": pl.lit(metric), "level": pl.lit(level)}
                points.append(grid.points(level, scores[level], human[level]).with_columns(**label))
                result = grid.correlation(level, scores, human, _direction(metric))
                correlations.append(tabulate(result).with_columns(**label))
            bar.update()
    return MetaEvaluation(pl.concat(points), pl.concat(correlations))


def tabulate(result: Correlation) -> pl.DataFrame:
    """A row for each coefficient."""
    columns = {"value": result.values, "low": result.low, "high": result.high}
    return pl.DataFrame({"coefficient": COEFFICIENTS, **columns, "n": result.points}).fill_nan(None)


def _direction(metric: str) -> int:
    return -1 if metric in LOWER_IS_BETTER else 1


def _levels(metric: str, rows: pl.DataFrame) -> Iterable[str]:
    absent = {"document": rows["document"].is_null().all(), "segment": metric == "doc_bleu"}
    return (level for level in LEVELS if not absent.get(level))


def _measure(metric: str, rows: pl.DataFrame, language: str) -> Measurement:
    translated = rows.select("system", "number").rows()  # doc_bleu must not join two systems
    hypotheses, references = rows["hypothesis"], rows["reference"]
    return measure(metric, hypotheses, references, language=language, document_ids=translated)


class _Grid:
    """Lays a measurement of `rows` out as (items, systems) arrays."""

    def __init__(self, rows: pl.DataFrame, documents: Array) -> None:
        self.rows, self.documents = rows, documents  # a document's number for each item
        self.systems = rows["system"].unique(maintain_order=True)
        self.columns = number_documents(rows["system"], rows.height)
        self.names = rows.unique("number").sort("number")["document"]

    def levels(self, measurement: Measurement) -> dict[str, Array]:
        """The scores at each level, and the systems' scores on `resampled` documents."""
        segments = np.full((len(self.documents), len(self.systems)), np.nan)
        segments[self.rows["item"].to_numpy(), self.columns] = segment_scores(measurement)
        # (documents, systems, statistics), with a count of segments as one more statistic
        counted = np.column_stack([measurement.statistics, np.ones(len(measurement))])
        sums = np.zeros((len(self.names), len(self.systems), counted.shape[1]))
        np.add.at(sums, (self.rows["number"].to_numpy(), self.columns), counted)

        def score(totals: Array) -> Array:
            return np.where(totals[..., -1] > 0, measurement.formula(totals[..., :-1]), np.nan)

        resampled = [score(np.tensordot(counts, sums, 1)) for counts in draw_counts(len(sums))]
        return {
            "system": score(sums.sum(axis=0, keepdims=True)),
            "document": score(sums),
            "segment": segments,
            "resampled": np.concatenate(resampled),
        }

    def correlation(
        self, level: str, metric: dict[str, Array], human: dict[str, Array], direction: int
    ) -> Correlation:
        ours, theirs = direction * metric[level], human[level]
        if level == "system":
            resampled = (direction * metric["resampled"], human["resampled"])
            return across_systems(ours[0], theirs[0], resampled)
        documents = self.documents if level == "segment" else np.arange(len(ours))
        return across_items(ours, theirs, documents)

    def points(self, level: str, metric: Array, human: Array) -> pl.DataFrame:
        items, systems = np.nonzero(np.isfinite(metric) & np.isfinite(human))
        return pl.DataFrame(
            {
                "system": self.systems.gather(systems),
                "document": self.names.gather(items) if level == "document" else None,
                "value": metric[items, systems],
                "human": human[items, systems],
            },
            schema_overrides={"document": pl.String},
        )
