"""What notebooks/corpora.ipynb reads, and its views as one call each."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import altair as alt
import polars as pl

from docxfer import charts
from docxfer.analysis import labels, read_published
from docxfer.corpus.catalog import entries
from docxfer.corpus.lookup import open_corpus
from docxfer.corpus.table import WORD, Corpus, LanguageData
from docxfer.metrics.reference_based import PRONOUNS
from docxfer.notebooks.parameters import given
from docxfer.report import wording
from docxfer.report.controls import Explorer
from docxfer.report.page import Block, Chart, Section, Table, Text
from docxfer.report.paper_counts import beside_published
from docxfer.runs.config import Parameters

__all__ = ["browse", "catalog", "dropped", "given", "lengths", "pronouns", "read", "sizes"]

_DOCUMENTS = pl.col("document").drop_nulls().n_unique()
_BINS = 30
_MENU = 2_000  # documents of a split in the browser's menu
_PAGE = 200  # sentences shown of a document


@dataclass(frozen=True)
class _Opened:
    """A corpus as a run would get it, as tables. In a notebook it shows as a summary."""

    corpus: Corpus
    direction: str

    @cached_property
    def pairs(self) -> dict[str, LanguageData]:
        return {labels.pair(self.direction, x): data for x, data in self.corpus.languages.items()}

    @cached_property
    def sentences(self) -> pl.DataFrame:
        """The corpus table with `pair`, `split`, `source_words` and `target_words`."""
        words = pl.col("source", "target").str.count_matches(WORD).name.suffix("_words")
        return pl.concat(
            table.select(pl.lit(pair).alias("pair"), pl.lit(split).alias("split"), pl.all(), words)
            for pair, data in self.pairs.items()
            for split, table in (("train", data.train), ("dev", data.dev), ("test", data.test))
        )

    @property
    def extras(self) -> pl.DataFrame:
        """The sizes of the monolingual text and of the contrastive and generative sets."""
        rows: list[tuple[str, str, str, int, int | None, Any]] = []
        for pair, data in self.pairs.items():
            if size := data.monolingual.height:
                documents = data.monolingual.select(_DOCUMENTS).item()
                rows.append((pair, "monolingual text", "train", size, documents, None))
            for each in data.contrastive:
                context = each.items["source_context"].list.len().mean()
                rows.append((pair, each.name, each.split, each.items.height, None, context))
        schema = dict.fromkeys(("pair", "set", "split"), pl.String())
        numbers = {"sentences": pl.Int64(), "documents": pl.Int64(), "context": pl.Float64()}
        return pl.DataFrame(rows, {**schema, **numbers}, orient="row")

    @property
    def dropped(self) -> pl.DataFrame:
        """What was left out or repaired, by reason."""
        rows = [(pair, *x) for pair, data in self.pairs.items() for x in data.dropped.items()]
        return pl.DataFrame(rows, {"pair": str, "reason": str, "count": int}, orient="row")

    @property
    def readings(self) -> pl.DataFrame:
        """A line for each file, on how it was read."""
        return pl.DataFrame({"reading": self.corpus.readings}, {"reading": str})

    @property
    def published(self) -> pl.DataFrame:
        """The counts of a catalog corpus beside its paper's. Other corpora have no rows."""
        return beside_published(self.corpus)

    def _ipython_display_(self) -> None:
        total = sum(data.train.height for data in self.pairs.values())
        loose = [pair for pair, data in self.pairs.items() if not data.train["document"].count()]
        text = (
            f"{self.corpus.name} has {wording.counted(total, 'training sentence')} "
            f"in {wording.listing(self.pairs)}. "
        )
        if loose:
            text += f"Without documents, {wording.listing(loose)} can only be taught, not teach."
        else:
            text += "Every pair has documents, so any of them can teach."
        doubts = ["The corpus is synthetic: a program wrote it."] if self.corpus.synthetic else []
        blocks: list[Block] = [Text(x, "warning") for x in (*doubts, *self.corpus.warnings)]
        if files := self.readings.height:
            blocks.append(Table(self.readings, "How each file was read", folded=files > 12))
        Section("", [Text(text, "lead"), *blocks])._ipython_display_()


def read(**parameters: Any) -> _Opened:
    """The corpus that a run with these parameters would train and test on.

    Its tables are `.sentences`, `.extras`, `.dropped`, `.readings` and `.published`.
    """
    chosen = Parameters.parse(parameters)
    return _Opened(open_corpus(chosen).load(), chosen.direction)


def catalog() -> Section:
    """The corpora that can be asked for by name, and the papers' tables of their sizes."""
    corpora = entries()
    tables = {
        "Corpora in the catalog": corpora.drop("to obtain"),
        "What cannot be fetched, and where to put it": (
            corpora.filter(pl.col("to obtain") != "").select("corpus", "to obtain")
        ),
        "Published sizes: Zhang et al.'s Table 6": read_published("zhang_table6"),
        "Published sizes: Liu & Zhang's Table 1": read_published("liu_table1"),
    }
    return Section("", [Table(x, caption, digits=1, folded=True) for caption, x in tables.items()])


def sizes(opened: _Opened) -> Section:
    """Both papers' tables of statistics for this corpus."""
    splits = pl.DataFrame(
        {"pair": pair}
        | {
            f"{part} {unit}": getattr(data, part).select(count).item()
            for part in ("train", "monolingual", "dev", "test")
            for unit, count in (("sentences", pl.len()), ("documents", _DOCUMENTS))
        }
        for pair, data in opened.pairs.items()
    )
    means = (
        opened.sentences.filter(split="train")
        .group_by("pair", maintain_order=True)
        .agg(
            sentences=pl.len(),
            documents=_DOCUMENTS,
            sentences_a_document=pl.col("document").drop_nulls().unique_counts().mean(),
            source_words=pl.col("source_words").mean(),
            target_words=pl.col("target_words").mean(),
        )
    )
    tables = {
        "Splits, as in Zhang et al.'s Table 6": splits,
        "Training data and its means, as in Liu & Zhang's Table 1": means,
        "Other sets": opened.extras,
        "Beside the published counts": opened.published,
    }
    return Section("Sizes", [Table(x, caption) for caption, x in tables.items() if x.height])


def lengths(opened: _Opened) -> Section:
    """How long the training sentences and documents are."""
    train = opened.sentences.filter(split="train")
    words = train.select("pair", source="source_words", target="target_words")
    documents = train.drop_nulls("document").group_by("pair", "document").len("both")
    tables = {"Words in a sentence": words, "Sentences in a document": documents.drop("document")}
    return Section("Lengths", [_histogram(x, title) for title, x in tables.items() if x.height])


def pronouns(opened: _Opened) -> Section:
    """How often the English side has pronouns whose translation may need context."""
    kinds = {"he, she": "|".join(PRONOUNS), "it, they": "its?|itself|they|them|theirs?"}
    english = pl.coalesce(
        pl.when(pl.col(f"{side}_language").str.contains(r"^en\b")).then(side)
        for side in ("source", "target")
    )
    words = english.str.count_matches(WORD).sum()
    rates = (
        opened.sentences.filter(english.is_not_null())
        .group_by("pair", "split", maintain_order=True)
        .agg(
            (1000 * english.str.count_matches(rf"(?i)\b(?:{forms})\b").sum() / words).alias(kind)
            for kind, forms in kinds.items()
        )
        .unpivot(index=["pair", "split"], value_name="density")
    )
    if rates.is_empty():
        return Section("Pronouns", [Text("Pronouns are counted in English, which no pair has.")])
    chart = charts.intervals(rates, y="pair", x="density", color="split", panel="variable")
    return Section("Pronouns", [Chart(chart, "Pronouns in 1,000 English words.")])


def dropped(opened: _Opened) -> Section:
    """What was left out or repaired, by reason."""
    table = opened.dropped
    block = Table(table) if table.height else Text("Nothing was dropped or repaired.")
    return Section("Dropped", [block])


def browse(opened: _Opened) -> Block:
    """Menus that choose a document, which is shown with its sides next to each other."""

    def view(pair: str, split: str, document: str | None) -> Section:
        table = getattr(opened.pairs[pair], split).filter(pl.col("document").eq_missing(document))
        shown = table.head(_PAGE).select("position", "source", "target")
        gaps = (table["position"].diff() > 1).sum()
        note = f"{wording.counted(table.height, 'sentence')}."
        note += f" The first {_PAGE} are shown." if table.height > _PAGE else ""
        note += f" Dropped pairs left {wording.counted(gaps, 'gap')}." if gaps else ""
        return Section("", [Table(shown, document or "Sentences without a document", note)])

    menus = opened.sentences.select("pair", "split", "document").unique(maintain_order=True)
    first = menus.group_by("pair", "split", maintain_order=True).head(_MENU)
    return Explorer(view, first.to_dicts())


def _histogram(lengths: pl.DataFrame, title: str) -> Chart:
    """A panel for each `pair`, with bars for each other column."""
    rows = lengths.unpivot(index="pair", variable_name="side", value_name="from")
    top = int(rows["from"].quantile(0.99) or 0)
    step = top // _BINS + 1
    bins = rows.group_by("pair", "side", pl.col("from").clip(0, top) // step * step).len()
    share = pl.col("len") / pl.col("len").sum().over("pair", "side")
    chart = alt.Chart(
        bins.with_columns(share=share, to=pl.col("from") + step), width=190, height=120
    )
    bars = chart.mark_bar(opacity=0.6).encode(
        x=alt.X("from:Q", bin="binned", title=title),
        x2="to:Q",
        y=alt.Y("share:Q", title="Share", axis=alt.Axis(format="%"), stack=None),
        color=alt.Color("side:N", title=None),
        facet=alt.Facet("pair:N", title=None, columns=4),
    )
    return Chart(bars, "The last bar holds all that are longer.")
