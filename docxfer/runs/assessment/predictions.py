"""The decoding and scoring stages: what one system makes of one language's test data."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, starmap
from typing import Any, Literal

import numpy as np
import polars as pl

from docxfer.corpus.sentences import sentences_as_written
from docxfer.inference.fast_drafts import engine_key, open_decoder
from docxfer.inference.text_decoder import Output, TextDecoder, by_row
from docxfer.method.batches.passages import Passages, other_documents
from docxfer.method.batches.ragged import Array, Ragged, offsets_of, ranges
from docxfer.method.search.decoder import Decoder
from docxfer.method.search.scoring import candidate_scores, token_scores
from docxfer.method.settings import Context, Hardware, Inference, ReadingKind
from docxfer.method.system import System
from docxfer.metrics.discourse import margins
from docxfer.runs.cache.corpus import follows, table_digest
from docxfer.runs.cache.entries import Cache, Stage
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
    # The system that stands for `model` without context, if it is stored apart. Under `gates_only`
    # that is the baseline, whose results are then computed only once.
    sentence_model: StoredModel | None = None
    reverse_pair: tuple[str, str] | None = None  # the languages of a model that back-translates

    @property
    def alone(self) -> "Predictor":
        return replace(self, model=self.sentence_model or self.model)

    def changed(self, **values: Any) -> "Predictor":
        return replace(self, parameters=self.parameters.model_copy(update=values))

    def reading(self, kind: ReadingKind) -> "Predictor":
        """The same model, which is shown as many earlier sentences in another way."""
        return self.changed(context=kind, doc_sentences=self._context.preceding + 1)

    def decoding_stage(self, inference: Inference, *inputs: Any) -> Stage:
        in_context = (
            Affects(0) if inference == "sentence" else Affects.CHUNK_SEARCH | Affects.CONTEXT
        )
        return self._stage("decoding", Affects.SEARCH | in_context, inference, *inputs)

    def scoring_stage(self, in_context: bool, *inputs: Any) -> Stage:
        return self._stage("scoring", Affects.CONTEXT if in_context else Affects(0), *inputs)

    def translate(self, table: pl.DataFrame, inference: Inference) -> pl.DataFrame:
        """The `TRANSLATION` columns for each row of a corpus table."""
        return self._translate(table["source"], follows(table), inference)

    def translate_items(self, items: pl.DataFrame, inference: Inference) -> pl.DataFrame:
        """Translate each item's last sentence, alone or after its source context.

        The context on the target side is the model's own translation, and never the reference.
        """
        if inference == "sentence":
            return self._translate(items["source"], np.zeros(len(items), bool), inference)
        windows = [
            self._window(context, source, inference)
            for context, source in items["source_context", "source"].iter_rows()
        ]
        sizes = np.array([len(window) for window in windows])
        sources = pl.Series([text for window in windows for text in window])
        # An item is one chunk, unless it is too long. Then it is cut so that it ends a chunk.
        source, goes_on = self._encode(sources), ranges(0, sizes) > 0
        passages = Passages.within(source, source, goes_on, self._context)
        passages = passages.take(offsets_of(sizes)[1:] - 1)
        sizes = passages.context_sizes + 1
        found = self._translate(
            sources.gather(passages.window_rows()), ranges(0, sizes) > 0, inference
        )
        return found[offsets_of(sizes)[1:] - 1]

    def score_items(self, items: pl.DataFrame, shown: Shown) -> pl.Series:
        """By how much each item's reference beats its best variant.

        The result is empty if another item's context is asked for, and all items share one.
        """

        def compute() -> pl.DataFrame:
            passages, candidates = self._candidates(items, shown)
            if passages is None:
                return pl.DataFrame(schema={"margin": pl.Float64})
            system = self._system()
            symbols, budget = system.vocabulary.symbols, self.hardware.micro_batch_tokens
            samples, _ = passages.samples(self.language, symbols, self._context.kind)
            scores = candidate_scores(system.model, samples, candidates, symbols, budget)
            return pl.DataFrame({"margin": margins(scores, candidates)})

        stage = self.scoring_stage(shown != "none", shown, table_digest(items))
        return _cached(stage, compute, _CONDITIONS[shown])["margin"]

    def score_tokens(self, table: pl.DataFrame, shown: Shown) -> pl.DataFrame:
        """The log-probabilities, as `scores`, of the reference of each `row` that has context.

        Without context it gives every row, with its `tokens`, and runs of any context share that
        stage. It is empty where another document's context is asked for, and there is none.
        """

        def compute() -> pl.DataFrame:
            system, budget = self._system(), self.hardware.micro_batch_tokens
            symbols = system.vocabulary.symbols
            source = self._encode(table["source"])
            target = self._encode(table["target"], target=True)
            passages = Passages.within(source, target, follows(table), self._context)
            if shown != "none":
                passages = passages.take(passages.context_sizes > 0)
            documents = table["document"].rle_id().to_numpy()[passages.rows]
            if (chosen := _showing(passages, shown, documents)) is None or not len(chosen.rows):
                return pl.DataFrame(schema={"row": pl.Int64})
            samples, skip = chosen.samples(self.language, symbols, self._context.kind)
            scores = token_scores(system.model, samples, symbols, budget, skip=skip).tolist()
            found = {"row": chosen.rows, "scores": pl.Series(scores, dtype=pl.List(pl.Float32))}
            if shown == "none":
                pieces = system.vocabulary.pieces
                found["tokens"] = [[*pieces(target[row].tolist()), ""] for row in chosen.rows]
            return pl.DataFrame(found)

        stage = self.scoring_stage(shown != "none", "tokens", shown, table_digest(table))
        return _cached(stage, compute, _CONDITIONS[shown])

    def _window(self, context: list[str], source: str, inference: Inference) -> list[str]:
        """An item's source, after as many sentences of its context as it can see."""
        split = partial(sentences_as_written, language=self._pair[0])
        before = [sentence for text in context for sentence in split(text)]
        # In a chunk, each further sentence of the source takes the place of one of the context.
        taken = len(split(source)[1:]) if inference == "document" else 0
        return [*before[max(len(before) - self._context.preceding + taken, 0) :], source]

    def _translate(self, sources: pl.Series, goes_on: Array, inference: Inference) -> pl.DataFrame:
        rows = by_row(self._sentences(sources, goes_on, inference), len(sources), self._pair[1])
        return _table(rows).drop("row")

    def _sentences(self, sources: pl.Series, goes_on: Array, inference: Inference) -> list[Output]:
        """The translation of each sentence of the rows `sources`."""
        if inference == "sentence" and self.model is not self.alone.model:
            return self.alone._sentences(sources, goes_on, inference)

        def compute() -> pl.DataFrame:
            decoder = TextDecoder(self.open_decoder(), self._context, self._pair)
            if inference in ("document", "sliding") and self._is_unconstrained:
                # Such output has no sentence alignment, so the model gets the rows as they are.
                source = self._encode(sources)
                found = decoder.decoder.translate(source, goes_on, inference, self._context)
                columns = found.chunk_positions, found.fallbacks, found.cut
                return _table(map(Output, count(), found.texts, *(x.tolist() for x in columns)))
            parts = decoder.parts(sources, goes_on)
            if inference == "revised":  # The drafts are the cached translations by sentence.
                return _table(decoder.revise(parts, self._sentences(sources, goes_on, "sentence")))
            return _table(decoder.translate(parts, inference))

        text = pl.DataFrame({"source": sources, "follows": goes_on & (inference != "sentence")})
        stage = self.decoding_stage(inference, self._pair, table_digest(text))
        free = inference == "document" and self._is_unconstrained
        condition = f"unconstrained D={self._context.sentences}" if free else inference
        return list(starmap(Output, _cached(stage, compute, condition).iter_rows()))

    @property
    def _is_unconstrained(self) -> bool:
        return self.parameters.context == "concat" and not self.parameters.constrained

    @property
    def _pair(self) -> tuple[str, str]:
        return self.reverse_pair or self.parameters.pair(self.parameters.languages[self.language])

    @property
    def _context(self) -> Context:
        return self.parameters.document_context()

    def _stage(self, kind: str, affects: Affects, *inputs: Any) -> Stage:
        values = self.parameters.affecting(affects)
        values |= engine_key(values.get("fast", False), self.hardware.device)
        return self.cache.stage(kind, self.model.digest, self.language, values, inputs)

    def _system(self) -> System:
        return self.model.shared(self.hardware.device)

    def open_decoder(self) -> Decoder:
        search, budget = self.parameters.search(), self.hardware.micro_batch_tokens
        return open_decoder(self._system(), self.language, search, budget)

    def _encode(self, texts: pl.Series, *, target: bool = False) -> Ragged:
        return self._system().vocabulary.encode(texts.to_list(), target=target)

    def _candidates(self, items: pl.DataFrame, shown: Shown) -> tuple[Passages | None, Array]:
        """One passage for each candidate, the reference first, and each item's number of them."""
        candidates = items["variants"].list.len().to_numpy().astype(np.int64) + 1
        sizes = items["source_context"].list.len().to_numpy().astype(np.int64)
        rows = items.select(
            pl.concat_list(
                "source_context", pl.col("source").repeat_by(pl.Series(candidates))
            ).alias("source"),
            pl.concat_list("target_context", "target", "variants").alias("target"),
        ).explode("source", "target")
        source, target = self._encode(rows["source"]), self._encode(rows["target"], target=True)
        references = offsets_of(sizes + candidates)[:-1] + sizes
        within = Passages.within(source, target, ranges(0, sizes + candidates) > 0, self._context)
        contexts = items["source_context"].list.join("\n").rank("dense").to_numpy()
        if (passages := _showing(within.take(references), shown, contexts)) is None:
            return None, candidates
        passages = passages.take(np.repeat(np.arange(len(items)), candidates))
        return replace(passages, rows=ranges(references, candidates)), candidates


def _showing(passages: Passages, shown: Shown, documents: Array) -> Passages | None:
    """The passages with the context `shown`, or None if that needs a second document."""
    if shown != "other":
        return passages.without_context() if shown == "none" else passages
    donors = other_documents(documents, seed=0)
    return None if donors is None else passages.with_context_of(donors)


def _table(outputs: Iterable[Output]) -> pl.DataFrame:
    rows = [output._asdict() | {"revisions": list(output.revisions)} for output in outputs]
    return pl.DataFrame(rows, {"row": pl.Int64} | TRANSLATION)


def _cached(stage: Stage, compute: Callable[[], pl.DataFrame], condition: str) -> pl.DataFrame:
    with working_on(condition):
        stage.make(lambda folder: write_table(compute(), folder / "table.parquet"))
    return read_table(stage.folder / "table.parquet")
