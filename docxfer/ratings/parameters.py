"""The parameters of `rate.ipynb` and `human_eval.ipynb`."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from docxfer.config import Count, Seed
from docxfer.validation import Names, Settings


def _at_commas(value: Any) -> list[str]:
    items = value if isinstance(value, list | tuple) else str(value).split(",")
    return [text for item in items if (text := str(item).strip())]


Items = Annotated[tuple[str, ...], BeforeValidator(_at_commas)]  # which may hold spaces


class RateParameters(Settings):
    study: Annotated[str, Field(pattern=r"^\w[\w .-]{0,99}$")] = "study"
    rater: str | None = None

    run: str | None = None
    pair: str | None = None
    systems: Names | None = None
    outputs: Items | None = None
    source: str | None = None
    reference: str | None = None
    document_ids: str | None = None

    documents: Count = 50
    raters_per_document: Count = 1
    documents_per_rater: Count = 6
    seed: Seed = 1

    send: Items | None = None
    sheet_format: Literal["xlsx", "csv"] = "xlsx"
    receive: Items | None = None
    release: Items | None = None
    workdir: str = "."


class HumanEvalParameters(Settings):
    ratings: Items | None = None
    pair: str | None = None
    language: str | None = None
    reference: str | None = None
    baseline: str | None = None
    metrics: Names | None = None
    standardise: bool = False
    show_text: bool = False
    credit: str | None = None
    report: Annotated[str, Field(pattern=r"\.html?$")] = "reports/human_eval.html"
