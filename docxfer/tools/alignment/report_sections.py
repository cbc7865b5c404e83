"""The sections of an alignment's report. `links` is what `link_table` gives."""

import shlex
from collections import Counter
from pathlib import Path

import altair as alt
import polars as pl

from docxfer.charts.theme import BLUE, GREY, VERMILION, colours
from docxfer.report.page import Block, Chart, Section, Table, Text
from docxfer.tools.alignment.hierarchy import DocumentPair
from docxfer.tools.alignment.text_files import Document
from docxfer.tools.alignment.units import LENGTH

_KEPT, _UNSURE, _UNMATCHED = "kept", "too uncertain", "no counterpart"
_COLOURS = {_KEPT: BLUE, _UNSURE: VERMILION, _UNMATCHED: GREY}
_PATHS, _POINTS = 6, 400  # These keep a chart under its limit of 5,000 rows.


def summary(
    corpus: pl.DataFrame, links: pl.DataFrame, file: Path, model: str, is_example: bool
) -> Section:
    outcomes = Counter(links.select(_outcome()).to_series())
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


def documents(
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


def paths(links: pl.DataFrame, languages: list[str]) -> Section:
    by_doubt = links.group_by("file").agg(pl.col("confidence").mean()).sort("confidence", "file")
    files = by_doubt["file"].head(_PATHS).to_list()
    stride = (pl.len() / _POINTS).ceil().cast(pl.Int64)
    points = (
        links.with_columns(outcome=_outcome())
        .filter(pl.col("file").is_in(files))
        .filter((pl.int_range(pl.len()) % stride == 0).over("file", "kept"))
        .sort("kept", descending=True, maintain_order=True)  # Links left out are drawn on top.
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


def doubts(
    links: pl.DataFrame, pairs: list[DocumentPair], languages: list[str], count: int
) -> Section:
    texts = pl.col("source").alias(languages[0]), pl.col("target").alias(languages[1])
    sentences = (
        links.sort("confidence", maintain_order=True).head(count).with_columns(outcome=_outcome())
    )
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


def _outcome() -> pl.Expr:
    two_sided = pl.all_horizontal(pl.col("source", "target").is_not_null())
    left_out = pl.when(two_sided).then(pl.lit(_UNSURE)).otherwise(pl.lit(_UNMATCHED))
    return pl.when("kept").then(pl.lit(_KEPT)).otherwise(left_out)
