"""Liu & Zhang's three levels: pair the documents, then link paragraphs, then sentences."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from scipy.sparse import diags_array
from scipy.special import logsumexp

from docxfer.corpus.table import as_corpus_table
from docxfer.support.languages import joined
from docxfer.support.progress import progress
from docxfer.tools.alignment.lattice import Floats
from docxfer.tools.alignment.links import (
    Link,
    balanced,
    best_links,
    best_reading,
    order_evidence,
    stretched,
)
from docxfer.tools.alignment.text_files import Document
from docxfer.tools.alignment.units import UnitPair, as_units, embed

DocumentUnit = Literal["file", "paragraph"]

_LINK_SCHEMA = {
    "file": pl.String,
    "paragraph": pl.Int64,  # counted from 1
    "source_end": pl.Int64,  # how many sentences this link and those before it hold
    "target_end": pl.Int64,
    "shape": pl.String,
    "confidence": pl.Float64,
    "source": pl.String,
    "target": pl.String,
    "kept": pl.Boolean,
}

_SHORTLIST = 5
# Weights of the log-odds that two documents match, set on chapters of the Bible (zh-pt).
_MEANING, _UNRELATED_COSINE, _SPELLING, _LENGTH = 20, 0.45, 10, -3


@dataclass(frozen=True)
class DocumentPair:
    source: Document
    target: Document
    confidence: float
    paragraphs: list[Link]
    sentences: list[Link]


@dataclass(frozen=True)
class _Embedded:
    """A document's sentences and their vectors."""

    sentences: Sequence[str]
    vectors: Floats


def align_documents(
    sources: Sequence[Document], targets: Sequence[Document], model: str
) -> list[DocumentPair]:
    """The documents that have a partner, in the sources' order, with their links."""
    sources, targets = ([each for each in side if each.sentences] for side in (sources, targets))
    embedded = _embedded(sources, model), _embedded(targets, model)
    partners = _find_partners(*embedded)
    if not partners:
        return []
    units = balanced([_unit_pair(embedded[0][i], embedded[1][j]) for i, j in partners])
    pairs = []
    with progress("Linking", len(partners), "documents") as bar:
        for ((i, j), confidence), pair in zip(partners.items(), units, strict=True):
            links = _links(sources[i], targets[j], pair)
            pairs.append(DocumentPair(sources[i], targets[j], confidence, *links))
            bar.update()
    return pairs


def _embedded(documents: Sequence[Document], model: str) -> list[_Embedded]:
    vectors = embed([sentence for each in documents for sentence in each.sentences], model)
    ends = np.cumsum([len(each.sentences) for each in documents[:-1]], dtype=int)
    parts = np.split(vectors, ends)
    return [_Embedded(each.sentences, part) for each, part in zip(documents, parts, strict=True)]


def _links(source: Document, target: Document, units: UnitPair) -> tuple[list[Link], list[Link]]:
    """Link paragraphs, then sentences. The former are only hints, as translators move breaks."""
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
    """A row for each sentence link. `paragraph` counts in the source. An empty side is null.

    A link is `kept` if it has two sides, and it and its document pair reach `min_confidence`.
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
            confident = min(link.confidence, pair.confidence) >= min_confidence
            kept = bool(source and target) and confident
            rows.append((*place, shape, link.confidence, source, target, kept))
    return pl.DataFrame(rows, _LINK_SCHEMA, orient="row")


def corpus_table(links: pl.DataFrame, languages: Sequence[str], unit: DocumentUnit) -> pl.DataFrame:
    """The kept links as a corpus table. Every other link leaves a gap in `position`."""
    document = pl.col("file") if unit == "file" else pl.format("{}#{}", "file", "paragraph")
    rows = links.with_columns(document=document)
    rows = rows.with_columns(position=pl.int_range(pl.len()).over("document"))
    return as_corpus_table(rows.filter("kept"), languages[0], languages[1])


def _unit_pair(source: _Embedded, target: _Embedded) -> UnitPair:
    return as_units(source.sentences, target.sentences, source.vectors, target.vectors)


def _find_partners(
    sources: Sequence[_Embedded], targets: Sequence[_Embedded]
) -> dict[tuple[int, int], float]:
    """Map each pair of matching indices to its confidence. Two lone documents always match.

    Overall similarity gives a shortlist. Articles about one event are similar too, so sentence
    order decides: a translation aligns far better forwards than backwards.
    """
    sentence_lengths = np.array(
        [np.mean([len(s) for text in side for s in text.sentences]) for side in (sources, targets)]
    )
    are_alone = len(sources) == len(targets) == 1
    odds: dict[tuple[int, int], float] = {}
    rivals: dict[tuple[str, int], list[float]] = {}
    with progress("Pairing", len(sources), "documents") as bar:
        for i, similarity in enumerate(_similarity(sources, targets, sentence_lengths)):
            for j in np.argsort(-similarity, kind="stable")[:_SHORTLIST].tolist():
                pair = _unit_pair(sources[i], targets[j])
                whole = stretched(pair, sentence_lengths)
                reading = best_reading(pair, whole) if are_alone else whole
                odds[i, j] = similarity[j] + order_evidence(reading)
                for document in (("source", i), ("target", j)):
                    rivals.setdefault(document, [0.0]).append(odds[i, j])  # 0: no partner
            bar.update()
    partners = {}
    for i, j in sorted(odds, key=odds.__getitem__, reverse=True):
        both = ("source", i), ("target", j)
        # Each must be the other's best match, because second choices are mostly unrelated.
        is_best = all(each in rivals and odds[i, j] == max(rivals[each]) for each in both)
        if is_best or are_alone:
            total = max(logsumexp(rivals.pop(document)) for document in both)
            partners[i, j] = float(np.exp(odds[i, j] - total))
    return dict(sorted(partners.items()))


def _similarity(
    sources: Sequence[_Embedded], targets: Sequence[_Embedded], sentence_lengths: Floats
) -> Iterator[Floats]:
    """For each source document, the log-odds that each target document translates it."""
    texts = [[" ".join(text.sentences) for text in side] for side in (sources, targets)]
    means = [np.array([text.vectors.mean(axis=0) for text in side]) for side in (sources, targets)]
    source, target = stretched(as_units(texts[0], texts[1], *means), sentence_lengths)
    meanings, spellings = (
        [diags_array(1 / np.sqrt((rows * rows).sum(axis=1)).clip(1e-6)) @ rows for rows in both]
        for both in ((source.meaning, target.meaning), (source.spelling, target.spelling))
    )
    for i, length in enumerate(source.length):
        similarity = _LENGTH * np.abs(np.log(target.length / length))
        spelling = spellings[1] @ spellings[0][[i]].toarray()[0]
        similarity += _SPELLING * (spelling - np.median(spelling))  # related languages overlap
        if source.is_embedded:
            similarity += _MEANING * (meanings[1] @ meanings[0][i] - _UNRELATED_COSINE)
        yield similarity
