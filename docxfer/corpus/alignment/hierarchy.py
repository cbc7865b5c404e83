"""Liu & Zhang's three levels: pair the documents, then link paragraphs, then sentences."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from docxfer.corpus.alignment.documents import Document
from docxfer.corpus.alignment.embedding import embed
from docxfer.corpus.alignment.partners import Embedded, find_partners, sides
from docxfer.corpus.alignment.search import Link, balanced, best_links
from docxfer.corpus.alignment.units import Sides
from docxfer.corpus.table import SCHEMA
from docxfer.languages import joined
from docxfer.progress import progress

DocumentUnit = Literal["file", "paragraph"]

_LINK_SCHEMA = {
    "file": pl.String,
    "paragraph": pl.Int64,  # from 1
    "source_end": pl.Int64,  # how many sentences this link and those before it hold
    "target_end": pl.Int64,
    "shape": pl.String,
    "confidence": pl.Float64,
    "source": pl.String,
    "target": pl.String,
    "kept": pl.Boolean,
}


@dataclass(frozen=True)
class DocumentPair:
    source: Document
    target: Document
    confidence: float
    paragraphs: list[Link]
    sentences: list[Link]


def align_documents(
    sources: Sequence[Document], targets: Sequence[Document], model: str
) -> list[DocumentPair]:
    """The documents that have a partner, in the sources' order, with their links."""
    sources, targets = ([each for each in side if each.sentences] for side in (sources, targets))
    embedded = _embedded(sources, model), _embedded(targets, model)
    partners = find_partners(*embedded)
    if not partners:
        return []
    units = balanced([sides(embedded[0][i], embedded[1][j]) for i, j in partners])
    pairs = []
    with progress("Linking", len(partners), "documents") as bar:
        for ((i, j), confidence), pair in zip(partners.items(), units, strict=True):
            links = _links(sources[i], targets[j], pair)
            pairs.append(DocumentPair(sources[i], targets[j], confidence, *links))
            bar.update()
    return pairs


def _embedded(documents: Sequence[Document], model: str) -> list[Embedded]:
    vectors = embed([sentence for each in documents for sentence in each.sentences], model)
    parts = np.split(
        vectors, np.cumsum([len(each.sentences) for each in documents[:-1]], dtype=int)
    )
    return [Embedded(each.sentences, part) for each, part in zip(documents, parts, strict=True)]


def _links(source: Document, target: Document, units: Sides) -> tuple[list[Link], list[Link]]:
    """Paragraph links attract the sentences' path and do not bind it: translators move breaks."""
    source_bounds, target_bounds = source.paragraph_bounds, target.paragraph_bounds
    paragraphs = best_links(
        units[0].grouped(np.array(source_bounds)), units[1].grouped(np.array(target_bounds))
    )
    anchors = {
        (source_bounds[i], target_bounds[j]): link.confidence
        for link in sorted(paragraphs, key=lambda link: link.confidence)  # the surer neighbour wins
        if link.source and link.target
        for i, j in ((link.source[0], link.target[0]), (link.source[-1] + 1, link.target[-1] + 1))
    }
    return paragraphs, best_links(*units, anchors)


def link_table(
    pairs: Sequence[DocumentPair], languages: Sequence[str], min_confidence: float
) -> pl.DataFrame:
    """A row for each sentence link. `paragraph` is the source's, and an empty side is null.

    A link is `kept` if it has two sides, and both it and its files' pairing are sure enough.
    """

    def text(document: Document, span: tuple[int, ...], language: str) -> str | None:
        return joined((document.sentences[index] for index in span), language) or None

    rows = []
    for pair in pairs:
        used = 0, 0
        for link in pair.sentences:
            paragraph = bisect_right(pair.source.paragraph_bounds[:-1], used[0])
            used = used[0] + len(link.source), used[1] + len(link.target)
            place = pair.source.name, paragraph, *used
            shape = f"{len(link.source)}-{len(link.target)}"
            source = text(pair.source, link.source, languages[0])
            target = text(pair.target, link.target, languages[1])
            kept = (
                bool(source and target) and min(link.confidence, pair.confidence) >= min_confidence
            )
            rows.append((*place, shape, link.confidence, source, target, kept))
    return pl.DataFrame(rows, _LINK_SCHEMA, orient="row")


def corpus_table(links: pl.DataFrame, languages: Sequence[str], unit: DocumentUnit) -> pl.DataFrame:
    """The links that are kept. Any other leaves a gap."""
    document = pl.col("file") if unit == "file" else pl.format("{}#{}", "file", "paragraph")
    return (
        links.with_columns(document=document)
        .with_columns(
            position=pl.int_range(pl.len()).over("document"),
            source_language=pl.lit(languages[0]),
            target_language=pl.lit(languages[1]),
            other_references=pl.lit([], SCHEMA["other_references"]),
            original_language=None,
        )
        .filter("kept")
        .select(SCHEMA.names())
        .cast(SCHEMA)
    )
