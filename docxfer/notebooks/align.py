"""What notebooks/align.ipynb calls."""

import shlex
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import altair as alt
import polars as pl
from pydantic import model_validator

from docxfer.config import Count, Share
from docxfer.corpus import manifest
from docxfer.corpus.alignment.documents import Document, Lines, read_documents
from docxfer.corpus.alignment.embedding import LENGTH, chosen_model
from docxfer.corpus.alignment.example import write_example
from docxfer.corpus.alignment.hierarchy import (
    DocumentPair,
    DocumentUnit,
    align_documents,
    corpus_table,
    link_table,
)
from docxfer.corpus.names import pair_in_name
from docxfer.corpus.writing import write_corpus
from docxfer.errors import InputError
from docxfer.files import from_root, replacing, writing
from docxfer.notebooks.parameters import given
from docxfer.progress import say
from docxfer.report.page import Block, Chart, Page, Section, Table, Text
from docxfer.report.theme import BLUE, GREY, VERMILION, colours
from docxfer.validation import Languages, Settings

__all__ = ["build", "given"]

_KEPT, _UNSURE, _UNMATCHED = "kept", "too uncertain", "no counterpart"
_COLOURS = {_KEPT: BLUE, _UNSURE: VERMILION, _UNMATCHED: GREY}
_PATHS, _POINTS = 6, 400  # a chart takes 5,000 rows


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
    reports = folder / "alignment"
    with writing(folder):  # fail now, and not after an hour of embedding
        reports.mkdir(parents=True, exist_ok=True)
    if not (settings.source and settings.target and settings.languages):
        paths, languages = write_example(reports), ["de", "en"]
    else:
        paths, languages = (Path(settings.source), Path(settings.target)), [*settings.languages]
    sources, targets = (
        read_documents(path, language, settings.lines)
        for path, language in zip(paths, languages, strict=True)
    )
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
    name = "-".join(languages)
    (file,) = write_corpus(corpus, folder / f"aligned.{name}.parquet")
    if is_example:
        _mark_synthetic(file)
    links = links.with_columns(outcome=_outcome())
    result = _Result(
        _summary(corpus, links, file, model, is_example),
        _documents(sources, targets, pairs, links, languages),
        _paths(links, languages),
        _doubts(links, pairs, languages, settings.doubts),
    )
    page = Page(f"Alignment, {name}", list(vars(result).values()))
    say(f"Corpus: {file}\nReport: {page.write(reports / f'{name}.html')}")
    return result


def _mark_synthetic(corpus: Path) -> None:
    """Only a manifest can say so. One that the user wrote stays as it is."""
    path = corpus.with_name(manifest.FILE_NAME)
    if not path.exists():
        with replacing(path) as file:
            languages = f"languages: {{de: {{train: {corpus.name}}}}}"
            file.write_text(f"version: {manifest.VERSION}\nsynthetic: true\n{languages}\n")


def _outcome() -> pl.Expr:
    two_sided = pl.all_horizontal(pl.col("source", "target").is_not_null())
    left_out = pl.when(two_sided).then(pl.lit(_UNSURE)).otherwise(pl.lit(_UNMATCHED))
    return pl.when("kept").then(pl.lit(_KEPT)).otherwise(left_out)


def _summary(
    corpus: pl.DataFrame, links: pl.DataFrame, file: Path, model: str, is_example: bool
) -> Section:
    outcomes = Counter(links["outcome"])
    source, target = corpus["source_language", "target_language"].row(0)
    direction = "en-xx" if source == "en" else f"xx-{target}"
    documents = corpus["document"].n_unique()
    method = "lengths, punctuation and spelling" if model == LENGTH else model
    blocks: list[Block] = [
        Text(f"Segment pairs in the corpus: {corpus.height:,}. Documents: {documents:,}.", "lead"),
        Text(
            f"Aligned with {method}. Links left out: {outcomes[_UNSURE]:,} as too uncertain, and "
            f"{outcomes[_UNMATCHED]:,} with no counterpart. To train on the corpus:"
        ),
        Text(
            "papermill notebooks/transfer.ipynb out.ipynb -p setting supervised "
            f"-p direction {direction} -p corpus {shlex.quote(str(file.parent))}",
            "command",
        ),
    ]
    if is_example:
        blocks.insert(0, Text("Synthetic example. Set source and target for your own.", "warning"))
    if documents < 3:
        advice = 'A run needs documents for train, dev and test. Try document_unit="paragraph".'
        blocks.append(Text(advice, "warning"))
    return Section("Result", blocks)


def _documents(
    sources: list[Document],
    targets: list[Document],
    pairs: list[DocumentPair],
    links: pl.DataFrame,
    languages: list[str],
) -> Section:
    kept = Counter(links.filter("kept")["file"])
    rows = [
        {
            f"{languages[0]} file": pair.source.name,
            f"{languages[1]} file": pair.target.name,
            "confidence": pair.confidence,
            "paragraph links": len(pair.paragraphs),
            "sentence links": len(pair.sentences),
            "kept": kept[pair.source.name],
        }
        for pair in sorted(pairs, key=lambda pair: pair.confidence)
    ]
    paired = {pair.source.name for pair in pairs}, {pair.target.name for pair in pairs}
    alone = [
        {"language": language, "file": document.name, "sentences": len(document.sentences)}
        for language, side, names in zip(languages, (sources, targets), paired, strict=True)
        for document in side
        if document.name not in names
    ]
    tables = {"Pairs, least certain first": rows, "Files with no partner": alone}
    blocks = [
        Table(pl.DataFrame(table), f"{caption} ({len(table):,})", folded=len(table) > 20)
        for caption, table in tables.items()
        if table
    ]
    return Section("Documents", blocks)


def _paths(links: pl.DataFrame, languages: list[str]) -> Section:
    by_doubt = links.group_by("file").agg(pl.col("confidence").mean()).sort("confidence", "file")
    files = by_doubt["file"].head(_PATHS).to_list()
    every = (pl.len() / _POINTS).ceil().cast(pl.Int64)
    points = (
        links.filter(pl.col("file").is_in(files))
        .filter((pl.int_range(pl.len()) % every == 0).over("file", "kept"))
        .sort("kept", descending=True, maintain_order=True)  # links left out are drawn on top
        .with_columns(pl.col("source", "target").str.slice(0, 200).fill_null(""))
    )
    side = 220 if len(files) > 1 else 520
    base = alt.Chart(points, width=side, height=side).encode(
        x=alt.X("source_end:Q", title=f"{languages[0]} (sentences)"),
        y=alt.Y("target_end:Q", title=f"{languages[1]} (sentences)"),
    )
    kept_size = 40 if points.height < 100 * len(files) else 10
    marks = base.mark_point().encode(
        size=alt.condition("datum.kept", alt.value(kept_size), alt.value(60)),
        color=colours("outcome", points["outcome"], _COLOURS),
        tooltip=["shape:N", alt.Tooltip("confidence:Q", format=".2f"), "source:N", "target:N"],
    )
    line = base.mark_line(color=GREY, strokeWidth=1).encode(order=["source_end:Q", "target_end:Q"])
    chart = (
        (line + marks)
        .facet(alt.Facet("file:N", sort=files, title=None), columns=3)
        .resolve_scale(x="independent", y="independent")
    )
    caption = (
        f"Files shown: {len(files)} of {by_doubt.height:,}, least certain first. A point is a "
        f"link, and a long file shows at most {_POINTS} kept links and as many others."
    )
    return Section("Alignment paths", [Chart(chart, caption)])


def _doubts(
    links: pl.DataFrame, pairs: list[DocumentPair], languages: list[str], count: int
) -> Section:
    texts = pl.col("source").alias(languages[0]), pl.col("target").alias(languages[1])
    sentences = links.sort("confidence", maintain_order=True).head(count)
    paragraphs = pl.DataFrame(
        {
            "file": pair.source.name,
            f"{languages[0]} paragraphs": ", ".join(str(index + 1) for index in link.source),
            f"{languages[1]} paragraphs": ", ".join(str(index + 1) for index in link.target),
            "confidence": link.confidence,
        }
        for pair in pairs
        for link in pair.paragraphs
    ).sort("confidence", maintain_order=True)
    return Section(
        "The least certain links",
        [
            Table(sentences.select("file", "confidence", "outcome", *texts), "Sentences"),
            Table(paragraphs.head(count), "Paragraphs", folded=True),
        ],
    )
