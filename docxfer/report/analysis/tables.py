"""What the tables that stand beside the published ones have in common."""

from collections.abc import Callable
from typing import Any

import polars as pl

from docxfer.report import published, wording
from docxfer.report.analysis.collection import Collection, Study
from docxfer.report.analysis.estimates import means, recommend
from docxfer.report.controls import Explorer, every
from docxfer.report.page import Block, Section

Cells = dict[str, Any]


def by_corpus(
    collection: Collection, title: str, view: Callable[[Study | None], list[Block]]
) -> Section:
    """A view with a menu of the studies. With none, it shows what is published."""
    if not collection.studies:
        return Section(title, view(None))
    explorer = Explorer(
        lambda corpus: Section("", view(collection.studies[corpus])),
        every(corpus=collection.studies),
    )
    return Section(title, [explorer])


def at_chosen_p(study: Study, direction: str, setting: str, documents: str) -> dict[str, Any]:
    """The values that select a row of Table 3: p is chosen on dev, or is the largest under
    `supervised`. Empty if nothing was run."""
    values = {"direction": direction, "setting": setting, "documents": documents}
    rows = study.standard.filter(system="transfer", inference="document", **values)
    if rows.is_empty():
        return {}
    if setting == "supervised":
        return values | {"p": rows["p"].max()}
    rows = rows.filter(role="student")
    choices = (
        recommend(rows.filter(metric=metric)) for metric in wording.headline_metrics(direction)
    )
    choice = next(filter(None, choices), None)
    p = choice.p if choice else rows["p"].mode().min()
    return values | {"p": p, "role": "student"}


def heading(direction: str) -> str:
    return "→".join(map(str.capitalize, direction.split("-")))


def language_mean(rows: pl.DataFrame) -> float | None:
    """Over configurations, then over languages, so that each language counts once."""
    value: float | None = means(rows, ["language", "test_set"]).select(pl.mean("value")).item()
    return value


def as_printed(name: str) -> list[Cells]:
    return [
        {
            key: published.printed(value, relative=row["relative"])
            if isinstance(value, float) and key != "p"
            else value
            for key, value in row.items()
            if key != "relative"
        }
        for row in published.read(name).to_dicts()
    ]


def framed(rows: list[Cells]) -> pl.DataFrame:
    return pl.DataFrame(rows, infer_schema_length=None).rename(
        lambda name: name if name == "p" else wording.capital(name)
    )
