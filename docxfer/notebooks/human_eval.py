"""The parameters of notebooks/human_eval.ipynb, and the findings that it puts into words."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field, InstanceOf, field_validator

from docxfer.errors import ParameterError
from docxfer.evaluation.score_files import files_by_name, read_metric
from docxfer.metrics.custom import Metric
from docxfer.notebooks.parameters import read_parameters
from docxfer.ratings.schema import CommaList
from docxfer.report.human_findings import (
    PUBLISHED,
    PUBLISHED_LABEL,
    agreement_verdict,
    metric_verdict,
    published_ratings,
    rating_summary,
    rating_verdict,
)
from docxfer.report.page import Text
from docxfer.validation import Names, Settings

__all__ = [
    "agreement_verdict",
    "check_parameters",
    "metric_verdict",
    "published_ratings",
    "rating_summary",
    "rating_verdict",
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
        except ParameterError as error:  # pydantic adds the name of the parameter.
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
        """The named `metrics` and those in `score_files`, or None for all that apply."""
        if not self.score_files:
            return list(self.metrics) if self.metrics else None
        own = [read_metric(name, *paths) for name, paths in files_by_name(self.score_files).items()]
        return [*(self.metrics or ("bleu", "chrf")), *own]


def check_parameters(namespace: Mapping[str, Any]) -> HumanEvalParameters:
    """The parameters in a notebook's `globals()`, with lists split and switches read."""
    return HumanEvalParameters.parse(read_parameters(namespace, HumanEvalParameters().model_dump()))
