"""The parameters of `human_eval.ipynb`, and the whole report in one call."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import polars as pl
from pydantic import Field, InstanceOf, field_validator

from docxfer import analysis, charts
from docxfer.analysis.labels import capital
from docxfer.errors import ParameterError
from docxfer.evaluation.score_files import files_by_name, read_metric
from docxfer.files import from_root
from docxfer.metrics.custom import Metric
from docxfer.notebooks.parameters import given
from docxfer.progress import say
from docxfer.ratings.importing import read_ratings
from docxfer.ratings.schema import CommaList
from docxfer.report.controls import Explorer, every
from docxfer.report.human_findings import (
    PUBLISHED,
    PUBLISHED_LABEL,
    agreement_verdict,
    metric_verdict,
    published_ratings,
    rating_summary,
    rating_verdict,
)
from docxfer.report.page import Page, Section, Table, Text, as_block
from docxfer.report.wording import counted
from docxfer.validation import Names, Settings

__all__ = [
    "agreement_verdict",
    "check_parameters",
    "metric_verdict",
    "published_ratings",
    "rating_summary",
    "rating_verdict",
    "write_report",
]


class HumanEvalParameters(Settings):
    ratings: CommaList | None = None
    pair: str | None = None
    language: str | None = None
    reference: str | None = None
    baseline: str | None = None
    metrics: tuple[str | InstanceOf[Metric], ...] | Names | None = None
    score_files: CommaList | None = None
    standardise: bool = False
    show_text: bool = False
    credit: str | None = None
    report: Annotated[str, Field(pattern=r"\.html?$")] = "reports/human_eval.html"

    @field_validator("score_files")
    @classmethod
    def _check_named(cls, files: tuple[str, ...] | None) -> tuple[str, ...] | None:
        try:
            files_by_name(files or ())
        except ParameterError as error:  # so that the message names this parameter
            raise ValueError(error) from None
        return files

    @property
    def score(self) -> str:
        return "z_score" if self.standardise else "score"

    @property
    def label(self) -> str:
        """What every export must say of the ratings' origin."""
        return "" if self.ratings else PUBLISHED_LABEL

    @property
    def origin(self) -> Text:
        """Who made the ratings, as far as that is known."""
        return Text(self.credit or "", "note") if self.ratings else Text(PUBLISHED, "warning")

    def read_metrics(self) -> list[str | Metric] | None:
        """`metrics`, and those of `score_files`. None stands for all that apply."""
        if not self.score_files:
            return list(self.metrics) if self.metrics else None
        own = [read_metric(name, *paths) for name, paths in files_by_name(self.score_files).items()]
        return [*(self.metrics or ("bleu", "chrf")), *own]


def check_parameters(namespace: Mapping[str, Any]) -> HumanEvalParameters:
    """The parameters in a notebook's `globals()`, with lists split and switches read."""
    return HumanEvalParameters.parse(given(namespace))


@dataclass(frozen=True)
class _RatingReport:
    answer: Section
    systems: Section
    raters: Section
    correlations: Section
    scatter: Section
    disagreements: Section


def write_report(namespace: Mapping[str, Any]) -> _RatingReport:
    """Analyse the ratings that a notebook's `globals()` name, and write the HTML report.

    The result has its sections: `answer`, `systems`, `raters`, `correlations`, `scatter` and
    `disagreements`.
    """
    chosen = check_parameters(namespace)
    if chosen.ratings:
        rated = read_ratings(*chosen.ratings)
        rated = analysis.choose_ratings(rated, pair=chosen.pair, reference=chosen.reference)
        subtitle, views = rating_summary(rated), _views(rated, chosen)
    else:
        subtitle, views = chosen.label, {"The answer": [chosen.origin]}
        for pair in ("en-de", "cs-en"):
            for title, view in _views(published_ratings(pair), HumanEvalParameters()).items():
                views.setdefault(title, []).extend([Text(pair, "heading"), *view])
    sections = [Section(title, [as_block(view)]) for title, view in views.items()]
    page = Page("Do people see the same gain?", sections, subtitle)
    say(f"Report: {page.write(from_root(chosen.report))}")
    return _RatingReport(*sections)


def _views(rated: pl.DataFrame, chosen: HumanEvalParameters) -> dict[str, list[Any]]:
    means = analysis.system_ratings(rated, score=chosen.score)
    gains = analysis.rating_gains(rated, baseline=chosen.baseline, score=chosen.score)
    points, correlations = analysis.metrics_against_people(
        rated, metrics=chosen.read_metrics(), language=chosen.language, score=chosen.score
    )
    documents = points.filter(level="document").drop_nulls("gap")

    def scatter(metric: str, level: str) -> Any:
        return charts.against_people(points.filter(metric=metric, level=level))

    def disputed(metric: str) -> list[Table]:
        rows = documents.filter(metric=metric).sort(-pl.col("gap").abs()).head(8)
        tables = [Table(rows["document", "system", "value", "human", "gap"], signed=["gap"])]
        for document, system in rows["document", "system"].rows() * chosen.show_text:
            text = rated.filter(document=document, system=system)
            text = text["source", "reference", "hypothesis", "score"]
            tables.append(Table(text, f"Read {document}, by {system}", folded=True))
        return tables

    other = analysis.system_ratings(rated, score="score" if chosen.standardise else "z_score")
    scales, of_metrics = analysis.rater_scales(rated), metric_verdict(correlations)
    credit = [Text(chosen.credit, "note")] if chosen.credit else []
    return {
        "The answer": [*rating_verdict(means, gains), *of_metrics, *credit],
        "The systems": [
            charts.intervals(means, y="system"),
            *(Table(one.drop("metric"), f"Mean {one['metric'][0]}") for one in (means, other)),
            Table(gains.drop("metric"), f"Paired differences in {means['metric'][0]}"),
        ],
        "The raters": [
            agreement_verdict(analysis.rater_agreement(rated)),
            *[Table(scales, counted(scales.height, "rater"), folded=True)] * bool(scales.height),
        ],
        "Which metric tracks people?": [
            Table(analysis.by_coefficient(rows), f"{capital(level)} level", digits=2)
            for (level,), rows in correlations.group_by("level", maintain_order=True)
        ]
        or of_metrics,
        "Scatter plots": [
            Explorer(scatter, points["metric", "level"].unique(maintain_order=True).to_dicts())
        ],
        "Disputed documents": [
            Explorer(disputed, every(metric=documents["metric"].unique(maintain_order=True)))
            if documents.height
            else "This needs the text and the ratings of several documents."
        ],
    }
