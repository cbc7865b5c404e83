"""What one system makes of one language's test data. The cache keeps each result."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Literal

import numpy as np
import polars as pl

from docxfer.corpus.items import has_context
from docxfer.inference.ctranslate2_model import engine_key, open_model
from docxfer.inference.model import Window
from docxfer.inference.sentences import by_row
from docxfer.inference.transformer_model import TransformerModel
from docxfer.inference.translating import PairTranslator
from docxfer.inference.windows import item_sources, item_windows, windows_of
from docxfer.method.batches.ragged import Array, offsets_of, ranges
from docxfer.method.search.translation import Revision, Translation
from docxfer.method.settings import Context, ContextKind, Hardware, Inference
from docxfer.metrics.discourse import margins
from docxfer.runs.cache.corpus import follows, table_digest
from docxfer.runs.cache.entries import Cache, Entry
from docxfer.runs.cache.models import StoredModel
from docxfer.runs.parameters.definitions import Affects, Resolved
from docxfer.runs.store.tables import TRANSLATION, read_table, write_table
from docxfer.support.progress import working_on

Shown = Literal["none", "own", "other"]  # A sentence gets no context, its own, or another's.
_CONDITIONS = {"none": "no context", "own": "own context", "other": "another's context"}


@dataclass(frozen=True)
class Predictor:
    model: StoredModel
    language: int
    parameters: Resolved
    hardware: Hardware
    cache: Cache
    # The system that stands for `model` without context, if it is stored apart. Where only gates
    # or adapters are trained, that is the baseline, whose results are then computed only once.
    sentence_model: StoredModel | None = None
    # The source and target, which may differ from those in `parameters`, as in back-translation.
    pair: tuple[str, str] | None = None

    @property
    def alone(self) -> "Predictor":
        return replace(self, model=self.sentence_model or self.model)

    def changed(self, **values: Any) -> "Predictor":
        return replace(self, parameters=self.parameters.model_copy(update=values))

    def reading(self, kind: ContextKind) -> "Predictor":
        """The same model, which is shown as many earlier sentences in another way."""
        return self.changed(context=kind, doc_sentences=self._context.preceding + 1)

    def decoding_entry(self, inference: Inference, *inputs: Any) -> Entry:
        context = Affects(0) if inference == "sentence" else Affects.CHUNK_SEARCH | Affects.CONTEXT
        if inference == "revised":  # The key holds every threshold, and not only the parameters.
            inputs = (*inputs, self.parameters.search().revising)
        return self._entry("decoding", Affects.SEARCH | context, inference, *inputs)

    def scoring_entry(self, in_context: bool, *inputs: Any) -> Entry:
        return self._entry("scoring", Affects.CONTEXT if in_context else Affects(0), *inputs)

    def translate(self, table: pl.DataFrame, inference: Inference) -> pl.DataFrame:
        """The `TRANSLATION` columns for each row of a corpus table."""
        return self._translate(table["source"], follows(table), inference)

    def translate_items(self, items: pl.DataFrame, inference: Inference) -> pl.DataFrame:
        """Translate each item's last sentence, alone or after its source context.

        The context on the target side is the model's own translation, and never the reference.
        """
        if inference == "sentence":
            return self._translate(items["source"], np.zeros(len(items), bool), inference)
        texts = _with_context(items, "source")
        passages = item_sources(self.open_model(), texts, inference, self._pair[0])
        sources = pl.Series([text for passage in passages for text in passage])
        sizes = np.array([len(passage) for passage in passages])
        return self._translate(sources, ranges(0, sizes) > 0, inference)[offsets_of(sizes)[1:] - 1]

    def score_items(self, items: pl.DataFrame, shown: Shown) -> pl.Series:
        """By how much each item's reference beats its best variant.

        The result is empty if another item's context is asked for, and all items share one.
        """
        read = items if shown == "none" else self._with_target_context(items)
        translated = pl.col("target_context").list.len()
        read = read.with_columns(pl.col("source_context").list.tail(translated))

        def compute() -> pl.DataFrame:
            model = self.open_model()
            sides = (_with_context(read, side) for side in ("source", "target"))
            contexts = items["source_context"].list.join("\n").rank("dense").to_numpy()
            if not (references := _showing(item_windows(model, *sides), shown, contexts)):
                return pl.DataFrame(schema={"margin": pl.Float64})
            windows = [
                window._replace(target=target)
                for window, variants in zip(references, items["variants"].to_list(), strict=True)
                for target in (window.target, *variants)
            ]
            candidates = items["variants"].list.len().to_numpy().astype(np.int64) + 1
            scores = model.score_candidates(windows, candidates)
            return pl.DataFrame({"margin": margins(scores, candidates)})

        entry = self.scoring_entry(shown != "none", shown, table_digest(read))
        return _cached(entry, compute, _CONDITIONS[shown])["margin"]

    def score_tokens(self, table: pl.DataFrame, shown: Shown) -> pl.DataFrame:
        """The log-probabilities, as `scores`, of the reference of each `row` that has context.

        Without context it gives every row, with its `tokens`, and runs of any context share that
        result. It is empty where another document's context is asked for, and there is none.
        """

        def compute() -> pl.DataFrame:
            model, sources, targets = self.open_model(), table["source"], table["target"]
            windows = windows_of(model, follows(table), sources.to_list(), targets.to_list())
            rows = [row for row, window in enumerate(windows) if window.context or shown == "none"]
            documents = table["document"].rle_id().to_numpy()[rows]
            if not (chosen := _showing([windows[row] for row in rows], shown, documents)):
                return pl.DataFrame(schema={"row": pl.Int64})
            scores = pl.Series(model.score_tokens(chosen).tolist(), dtype=pl.List(pl.Float32))
            found: dict[str, Any] = {"row": rows, "scores": scores}
            if shown == "none":
                found["tokens"] = model.pieces(targets.to_list())
            return pl.DataFrame(found)

        entry = self.scoring_entry(shown != "none", "tokens", shown, table_digest(table))
        return _cached(entry, compute, _CONDITIONS[shown])

    def open_model(self) -> TransformerModel:
        system, budget = self.model.shared(self.hardware.device), self.hardware.micro_batch_tokens
        return open_model(system, self.language, self.parameters.search(), self._context, budget)

    def _with_target_context(self, items: pl.DataFrame) -> pl.DataFrame:
        """The sentence model drafts the target context of a set that has none, like MT-GenEval."""
        if items["target_context"].list.len().sum() or not has_context(items):
            return items
        contexts = items["source_context"].list.tail(self._context.preceding)
        sources = contexts.explode().drop_nulls()
        found = self._translate(sources, np.zeros(len(sources), bool), "sentence")
        drafts = iter(found["hypothesis"])
        targets = [list(islice(drafts, size)) for size in contexts.list.len()]
        return items.with_columns(target_context=pl.Series(targets, dtype=contexts.dtype))

    def _translate(self, sources: pl.Series, goes_on: Array, inference: Inference) -> pl.DataFrame:
        found = self._sentences(sources, goes_on, inference)
        return _table(by_row(found["row"], _translations(found), len(sources), self._pair[1]))

    def _sentences(self, sources: pl.Series, goes_on: Array, inference: Inference) -> pl.DataFrame:
        """The translation of each sentence of the rows `sources`, with its `row`."""
        if inference == "sentence" and self.model is not self.alone.model:
            return self.alone._sentences(sources, goes_on, inference)

        def compute() -> pl.DataFrame:
            model, texts, drafts = self.open_model(), sources.to_list(), None
            if inference in ("document", "sliding") and self._is_unconstrained:
                # Such output has no sentence alignment, so the model gets the rows as they are.
                found = model.write_documents(texts, goes_on, inference, [""] * len(texts))
                return _table(found).with_row_index("row")
            if inference == "revised":  # The cache holds the drafts, as translations by sentence.
                drafts = _translations(self._sentences(sources, goes_on, "sentence"))
            translator = PairTranslator(model, self._pair, self.parameters.search().revising)
            sentences = translator.split(texts, goes_on)
            rows = pl.Series([sentence.row for sentence in sentences], dtype=pl.UInt32)
            return _table(translator.translate(sentences, inference, drafts)).with_columns(row=rows)

        text = pl.DataFrame({"source": sources, "follows": goes_on & (inference != "sentence")})
        entry = self.decoding_entry(inference, self._pair, table_digest(text))
        free = inference == "document" and self._is_unconstrained
        condition = f"unconstrained D={self._context.sentences}" if free else inference
        return _cached(entry, compute, condition)

    @property
    def _is_unconstrained(self) -> bool:
        return self.parameters.context == "concat" and not self.parameters.constrained

    @property
    def _pair(self) -> tuple[str, str]:
        return self.pair or self.parameters.pair(self.parameters.languages[self.language])

    @property
    def _context(self) -> Context:
        return self.parameters.document_context()

    def _entry(self, kind: str, affects: Affects, *inputs: Any) -> Entry:
        values = self.parameters.affecting(affects)
        values |= engine_key(values.get("fast", False), self.hardware.device)
        return self.cache.entry(kind, self.model.digest, self.language, values, inputs)


def _with_context(items: pl.DataFrame, side: str) -> list[list[str]]:
    """Each item's `source` or `target`, after its context."""
    return [[*context, text] for context, text in items[f"{side}_context", side].iter_rows()]


def _showing(windows: Sequence[Window], shown: Shown, documents: Array) -> list[Window]:
    """The windows with the context `shown`. There are none if that needs a second document."""
    if shown != "other":
        return [window._replace(context=()) if shown == "none" else window for window in windows]
    donors = other_documents(documents, seed=0)
    return [x._replace(context=windows[y].context) for x, y in zip(windows, donors, strict=False)]


def other_documents(documents: Array, seed: int) -> list[int]:
    """For each row, draw a row of another document. The list is empty if there is no other."""
    order = np.argsort(documents, kind="stable")
    first, after = (np.searchsorted(documents[order], documents, x) for x in ("left", "right"))
    others = len(documents) - (after - first)
    if not len(others) or not others.all():
        return []
    return [*order[(after + np.random.default_rng(seed).integers(others)) % len(documents)]]


def _table(translations: Iterable[Translation]) -> pl.DataFrame:
    rows = [
        x._asdict() | {"hypothesis": x.text, "revisions": [*map(Revision._asdict, x.revisions)]}
        for x in translations
    ]
    return pl.DataFrame(rows, TRANSLATION)


def _translations(table: pl.DataFrame) -> list[Translation]:
    rows = table.select("hypothesis", "cut", "chunk_position", "fallback", "revisions").iter_rows()
    return [
        Translation(text, cut, position, fallback, tuple(Revision(**x) for x in revisions))
        for text, cut, position, fallback, revisions in rows
    ]


def _cached(entry: Entry, compute: Callable[[], pl.DataFrame], condition: str) -> pl.DataFrame:
    with working_on(condition):
        entry.make(lambda folder: write_table(compute(), folder / "table.parquet"))
    return read_table(entry.folder / "table.parquet")
