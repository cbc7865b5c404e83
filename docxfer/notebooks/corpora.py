"""What notebooks/corpora.ipynb reads."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import polars as pl

from docxfer.analysis import labels, read_published
from docxfer.corpus.catalog import entries
from docxfer.corpus.lookup import open_corpus
from docxfer.corpus.sampling import TooFewDocumentsError
from docxfer.corpus.table import WORD, Corpus, LanguageData
from docxfer.report import wording
from docxfer.report.page import Block, Section, Table, Text
from docxfer.report.paper_counts import beside_published
from docxfer.runs.parameters.definitions import Parameters

__all__ = ["catalog", "read"]


@dataclass(frozen=True)
class _Opened:
    """A corpus as a run would get it, as tables. In a notebook it shows as a summary."""

    corpus: Corpus
    direction: str
    antecedent: str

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
                documents = data.monolingual["document"].drop_nulls().n_unique()
                rows.append((pair, "monolingual text", "train", size, documents, None))
            for test in data.contrastive:
                context = test.items["source_context"].list.len().mean()
                rows.append((pair, test.name, test.split, test.items.height, None, context))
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
        students = [pair for pair, x in self.pairs.items() if not x.train["document"].count()]
        text = (
            f"{self.corpus.name} has {wording.counted(total, 'training sentence')} "
            f"in {wording.listing(self.pairs)}. "
        )
        if students:
            text += f"Without documents, {wording.listing(students)} cannot teach."
        else:
            text += "Every pair has documents, so any of them can teach."
        notices = ["The corpus is synthetic: a program wrote it."] if self.corpus.synthetic else []
        if notices and (self.corpus.name, self.antecedent) == ("stories", "topic"):
            notices.append(labels.BUILT_FOR_EFFECT)
        blocks: list[Block] = [Text(x, "warning") for x in (*notices, *self.corpus.warnings)]
        if files := self.readings.height:
            blocks.append(Table(self.readings, "How each file was read", folded=files > 12))
        Section("", [Text(text, "lead"), *blocks])._ipython_display_()


def read(**parameters: Any) -> _Opened:
    """The corpus that a run with these parameters would train and test on.

    Its tables are `.sentences`, `.extras`, `.dropped`, `.readings` and `.published`. A corpus
    that is too small for a run is shown undivided, with a warning.
    """
    chosen = Parameters.parse(parameters)
    source = open_corpus(chosen)
    try:
        corpus = source.load()
    except TooFewDocumentsError as error:
        assert source.manifest is not None
        undivided = replace(
            source.manifest, is_divided=False, warnings=(*source.warnings, str(error))
        )
        corpus = replace(source, manifest=undivided).load()
    return _Opened(corpus, chosen.direction, chosen.antecedent)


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
