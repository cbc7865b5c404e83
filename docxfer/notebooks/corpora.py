"""What notebooks/corpora.ipynb shows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import altair as alt
import polars as pl

from docxfer.config import Parameters
from docxfer.corpus import catalog as corpus_catalog
from docxfer.corpus.dataset import Corpus, LanguageData
from docxfer.corpus.loading import open_corpus
from docxfer.corpus.table import WORD
from docxfer.metrics.text import PRONOUNS
from docxfer.notebooks.parameters import given
from docxfer.report import published, wording
from docxfer.report.charts import tooltip
from docxfer.report.controls import Explorer
from docxfer.report.page import Block, Chart, Section, Table, Text

__all__ = ["browse", "catalog", "dropped", "given", "lengths", "pronouns", "read", "sizes"]

_SPLITS = ("train", "dev", "test")
_PRONOUNS = {
    "he, she and their forms": PRONOUNS,
    "it, they and their forms": ("it", "its", "itself", "they", "them", "their", "theirs"),
}
_BINS = 30
_MENU = 2_000  # documents of a split in the browser's menu
_PAGE = 200  # sentences shown of a document


@dataclass(frozen=True)
class _Opened:
    """A corpus as a run would get it. In a notebook it shows as a summary."""

    corpus: Corpus
    direction: str

    @cached_property
    def pairs(self) -> dict[str, LanguageData]:
        return {wording.pair(self.direction, x): data for x, data in self.corpus.languages.items()}

    @cached_property
    def words(self) -> dict[str, pl.DataFrame]:
        """For each pair, the length of both sides of every training sentence."""
        lengths = pl.col("source", "target").str.count_matches(WORD)
        return {pair: data.train.select(lengths) for pair, data in self.pairs.items()}

    def _ipython_display_(self) -> None:
        total = sum(data.train.height for data in self.pairs.values())
        loose = [pair for pair, data in self.pairs.items() if not _documents(data.train)]
        text = (
            f"{self.corpus.name} has {wording.counted(total, 'training sentence')} "
            f"in {wording.listing(self.pairs)}. "
        )
        if loose:
            text += f"Without documents, {wording.listing(loose)} can only be taught, not teach."
        else:
            text += "Every pair has documents, so any of them can teach."
        doubts = ["The corpus is synthetic: a program wrote it."] if self.corpus.synthetic else []
        blocks = [Text(doubt, "warning") for doubt in (*doubts, *self.corpus.warnings)]
        Section("", [Text(text, "lead"), *blocks])._ipython_display_()


def catalog() -> Section:
    """The corpora that can be asked for by name."""
    entries = corpus_catalog.entries()
    by_hand = entries.filter(pl.col("to obtain") != "").select("corpus", "to obtain")
    return Section(
        "",
        [
            Table(entries.drop("to obtain"), "Corpora in the catalog", folded=True),
            Table(by_hand, "What cannot be fetched, and where to put it", folded=True),
        ],
    )


def read(**parameters: Any) -> _Opened:
    """The corpus that a run with these parameters would train and test on."""
    chosen = Parameters.parse(parameters)
    return _Opened(open_corpus(chosen).load(), chosen.direction)


def sizes(opened: _Opened) -> Section:
    """Both papers' tables of statistics for this corpus, above the published ones."""
    splits, means, sets = [], [], []
    for pair, data in opened.pairs.items():
        row: dict[str, Any] = {"pair": pair}
        for part in ("train", "monolingual", "dev", "test"):
            table = getattr(data, part)
            row |= {f"{part} sentences": table.height, f"{part} documents": _documents(table)}
        splits.append(row)
        inside, documents = data.train["document"].count(), _documents(data.train)
        means.append(
            {"pair": pair, "sentences": data.train.height, "documents": documents}
            | {"sentences a document": inside / documents if documents else None}
            | {f"{side.name} words": side.mean() for side in opened.words[pair]}
        )
        sets += [
            {"pair": pair, "set": each.name, "split": each.split, "items": each.items.height}
            | {"context sentences": each.items["source_context"].list.len().mean()}
            for each in data.contrastive
        ]
    note = "A word lies between spaces, or is one Chinese or Japanese character."
    blocks = [
        Table(pl.DataFrame(splits), "Splits, as in Zhang et al.'s Table 6"),
        Table(
            pl.DataFrame(means), "Training data and its means, as in Liu & Zhang's Table 1", note, 1
        ),
    ]
    if sets:
        blocks.append(Table(pl.DataFrame(sets), "Contrastive sets", digits=1))
    for name, caption in {
        "zhang_table6": "Published: Zhang et al.'s Table 6",
        "liu_table1": "Published: Liu & Zhang's Table 1",
    }.items():
        rows = published.read(name).rename(lambda column: column.replace("_", " "))
        blocks.append(Table(rows, caption, digits=1, folded=True))
    return Section("Sizes", blocks)


def lengths(opened: _Opened) -> Section:
    """How long the training sentences and documents are."""
    sentences = {(pair, side.name): side for pair, words in opened.words.items() for side in words}
    blocks = [_distribution(sentences, "Words in a sentence", "sentences")]
    documents = {
        (pair, "both"): data.train["document"].drop_nulls().unique_counts()
        for pair, data in opened.pairs.items()
        if _documents(data.train)
    }
    if documents:
        blocks.append(_distribution(documents, "Sentences in a document", "documents"))
    return Section("Lengths", blocks)


def pronouns(opened: _Opened) -> Section:
    """How often the English side has pronouns whose translation may need context."""
    rows = []
    for pair, data in opened.pairs.items():
        sides = [
            x for x in ("source", "target") if data.train[f"{x}_language"][0][:3] in ("en", "en-")
        ]
        for split in _SPLITS if sides else ():
            text = getattr(data, split)[sides[0]]
            words = text.str.count_matches(WORD).sum()
            for kind, forms in _PRONOUNS.items():
                count = text.str.count_matches(rf"(?i)\b(?:{'|'.join(forms)})\b").sum()
                density = 1000 * count / max(1, words)
                rows.append(
                    {"pair": pair, "split": split, "kind": kind, "count": count, "density": density}
                )
    if not rows:
        return Section("Pronouns", [Text("Pronouns are counted in English, which no pair has.")])
    chart = (
        alt.Chart(pl.DataFrame(rows), width=300, height=42 * len(opened.pairs))
        .mark_bar()
        .encode(
            x=alt.X("density:Q", title="Pronouns in 1,000 English words"),
            y=alt.Y("pair:N", title=None, sort=[*opened.pairs]),
            yOffset=alt.YOffset("split:N", sort=_SPLITS),
            color=alt.Color("split:N", title=None, scale=alt.Scale(domain=_SPLITS)),
            column=alt.Column("kind:N", title=None),
            tooltip=tooltip("pair:N", "split:N", "count:Q", "density:Q"),
        )
    )
    return Section("Pronouns", [Chart(chart)])


def dropped(opened: _Opened) -> Section:
    """What was left out or repaired, by reason."""
    rows = [
        {"pair": pair, "reason": reason, "count": count}
        for pair, data in opened.pairs.items()
        for reason, count in data.dropped.items()
    ]
    block = Table(pl.DataFrame(rows)) if rows else Text("Nothing was dropped or repaired.")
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

    choices = [
        {"pair": pair, "split": split, "document": document}
        for pair, data in opened.pairs.items()
        for split in _SPLITS
        for document in getattr(data, split)["document"].unique(maintain_order=True).head(_MENU)
    ]
    return Explorer(view, choices)


def _documents(table: pl.DataFrame) -> int:
    return table["document"].drop_nulls().n_unique()


def _distribution(values: dict[tuple[str, str], pl.Series], title: str, unit: str) -> Chart:
    """One histogram for each pair, with a line for each side. The last bin holds the long tail."""
    top = max(int(series.quantile(0.99) or 0) for series in values.values())
    width = top // _BINS + 1
    frames = []
    for (pair, side), series in values.items():
        starts = (series.clip(upper_bound=top) // width * width).cast(pl.Int64)
        shares = starts.alias("from").value_counts(normalize=True, name="share")
        bins = pl.DataFrame({"from": range(0, top + 1, width)}).join(shares, "from", "left")
        frames.append(bins.fill_null(0).with_columns(pair=pl.lit(pair), side=pl.lit(side)))
    rows = pl.concat(frames)
    legend = alt.Legend(title=None) if rows["side"].n_unique() > 1 else None
    chart = (
        alt.Chart(rows, width=190, height=120)
        .mark_line(interpolate="step-after", point=alt.OverlayMarkDef(opacity=0))
        .encode(
            x=alt.X("from:Q", title=title, axis=alt.Axis(tickMinStep=1)),
            y=alt.Y("share:Q", title=f"Share of {unit}", axis=alt.Axis(format="%")),
            color=alt.Color("side:N", legend=legend),
            facet=alt.Facet("pair:N", title=None, columns=4, sort=[x for x, _ in values]),
            tooltip=tooltip("pair:N", "from:Q", "share:Q"),
        )
        .resolve_axis(x="independent")
        .resolve_scale(x="independent")
    )
    return Chart(
        chart, f"Training {unit}, in steps of {width}. The last step holds all longer ones."
    )
