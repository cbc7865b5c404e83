"""What notebooks/align.ipynb calls."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from pydantic import model_validator

from docxfer.corpus import manifest
from docxfer.corpus.names import pair_in_name
from docxfer.report.page import Page, Section, Text
from docxfer.support.errors import InputError, warn
from docxfer.support.files import from_root, replacing, writing
from docxfer.support.progress import say
from docxfer.support.validation import Count, Languages, Settings, Share
from docxfer.tools.alignment import report_sections as aligned_text
from docxfer.tools.alignment.corpus_folder import REPORTS, add_corpus, report_of
from docxfer.tools.alignment.hierarchy import (
    DocumentUnit,
    align_documents,
    corpus_table,
    link_table,
)
from docxfer.tools.alignment.text_files import Lines, read_documents, seem_swapped, write_example
from docxfer.tools.alignment.units import chosen_model

__all__ = ["PARAMETERS", "build"]


class _Parameters(Settings):
    source: str | None = None
    target: str | None = None
    languages: Languages | None = None
    lines: Lines = "wrapped"
    model: str | None = None
    min_confidence: Share = 0.5
    document_unit: DocumentUnit = "file"
    output: str | None = None
    doubts: Count = 15

    @model_validator(mode="after")
    def _both_sides(self) -> Self:
        if (self.source is None) != (self.target is None):
            raise ValueError("Give both source and target, or neither for the example.")
        codes = self.languages or ()
        if self.source is not None and pair_in_name("-".join(codes)) != codes:
            raise ValueError(
                "languages should be the codes of source and target, such as de,en or zh-TW,pt."
            )
        return self


PARAMETERS = _Parameters().model_dump()


@dataclass(frozen=True)
class _Result:
    summary: Section
    documents: Section
    paths: Section
    doubts: Section


def build(**parameters: Any) -> _Result:
    """Align, then write the corpus and an HTML report into the `output` folder.

    The result has the report's sections: `summary`, `documents`, `paths` and `doubts`.
    """
    settings = _Parameters.parse(parameters)
    is_example = settings.source is None
    folder = from_root(settings.output or f"corpora/{'example' if is_example else 'aligned'}")
    reports = folder / REPORTS
    with writing(folder):  # An unwritable folder should fail before an hour of embedding.
        reports.mkdir(parents=True, exist_ok=True)
    if not (settings.source and settings.target and settings.languages):
        paths, languages = write_example(reports), ["de", "en"]
    else:
        paths, languages = (Path(settings.source), Path(settings.target)), [*settings.languages]
    sources, targets = (
        read_documents(path, language, settings.lines)
        for path, language in zip(paths, languages, strict=True)
    )
    doubts = []
    if not is_example and seem_swapped((sources, targets), languages):
        doubts.append(
            f"The source seems to be in {languages[1]}, and the target in {languages[0]}. If so, "
            "delete this corpus file, swap the two languages, and run again."
        )
        warn(doubts[0])
    model = chosen_model(settings.model)
    pairs = align_documents(sources, targets, model)
    links = link_table(pairs, languages, settings.min_confidence)
    corpus = corpus_table(links, languages, settings.document_unit)
    if corpus.is_empty():
        raise InputError(
            f"No text of {paths[0]} was matched in {paths[1]} with a confidence of "
            f"{settings.min_confidence:g}. Check that they translate each other, or lower "
            "min_confidence. Nothing was written."
        )
    file = add_corpus(folder, corpus, links)
    if is_example:
        _mark_synthetic(file)
    summary = aligned_text.summary(corpus, links, file, model, is_example)
    result = _Result(
        replace(summary, blocks=[*(Text(doubt, "warning") for doubt in doubts), *summary.blocks]),
        aligned_text.documents(sources, targets, pairs, links, languages),
        aligned_text.paths(links, languages),
        aligned_text.doubts(links, pairs, languages, settings.doubts),
    )
    page = Page(f"Alignment, {'-'.join(languages)}", list(vars(result).values()))
    say(f"Corpus: {file}\nReport: {page.write(report_of(file))}")
    return result


def _mark_synthetic(corpus: Path) -> None:
    """Write a manifest that calls the corpus synthetic, unless the user has written one."""
    path = corpus.with_name(manifest.FILE_NAME)
    if not path.exists():
        with replacing(path) as file:
            languages = f"languages: {{de: {{train: {corpus.name}}}}}"
            file.write_text(f"version: {manifest.VERSION}\nsynthetic: true\n{languages}\n")
