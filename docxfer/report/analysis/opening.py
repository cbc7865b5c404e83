"""From an analysis notebook's parameters to the results that it opens on."""

from dataclasses import replace

from docxfer.errors import ParameterError, suggest
from docxfer.files import from_root
from docxfer.report import examples
from docxfer.report.analysis.collection import Collection, corpus_names
from docxfer.report.export import export
from docxfer.report.page import Page


def open_on(workdir: str, **first: str | None) -> Collection:
    """The workdir's results, with menus that open on a `corpus`, `direction` or `metric`."""
    collection = examples.open_results(workdir)
    studies = collection.studies.values()
    known = {
        "corpus": {name for study in studies for name in corpus_names(study)},
        "direction": {name for study in studies for name in study.runs["direction"]},
        "metric": set(collection.tables["scores"]["metric"].unique()),
    }
    chosen = []
    for name, value in first.items():
        if value is None or not collection.runs:
            continue
        spellings = {choice.lower(): choice for choice in sorted(known[name])}
        if value.lower() not in spellings:
            hint = suggest(value, spellings.values())
            raise ParameterError(f"No finished run has the {name} {value!r}. {hint}")
        chosen.append(spellings[value.lower()])
    return replace(collection, first=tuple(chosen)) if chosen else collection


def save(collection: Collection, page: Page, name: str) -> None:
    """Export `page` to the reports of the collection's workdir."""
    export(page, from_root(collection.workdir) / "reports" / f"{name}.html")
