"""The decoding and scoring stages: what one system makes of one language's test data."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import polars as pl

from docxfer.data.passages import Passages, other_documents
from docxfer.data.ragged import Array, Ragged, offsets_of, ranges
from docxfer.engine.scoring import candidate_scores, token_scores
from docxfer.engine.translation import Decoder
from docxfer.experiment.store import read_table, write_table
from docxfer.experiment.texts import Text, follows
from docxfer.experiment.trainer import Trained
from docxfer.metrics.contrastive import margins
from docxfer.settings import Context, Inference, Search

Shown = Literal["none", "own", "other"]  # whose context a sentence is given


@dataclass(frozen=True)
class Predictor:
    trained: Trained
    language: int

    @property
    def sentence_search(self) -> Search:
        """The search without the settings that only chunks feel."""
        return replace(self.trained.parameters.search(), min_length_ratio=0.0, constrained=True)

    def translate_sentences(self, texts: pl.Series) -> pl.Series:
        decoder, alone = self._decoder(self.sentence_search), np.zeros(len(texts), bool)
        return pl.Series(
            decoder.translate(self._encode(texts), alone, "sentence", self._context).texts
        )

    def translations(
        self, text: Text, inference: Inference, *, unconstrained: int | None = None
    ) -> pl.DataFrame:
        """`hypothesis`, `chunk_position` and `fallback` for each row of `text`.

        `unconstrained` asks for chunks of that many sentences, with the constraint off.
        """
        search, context = self.trained.parameters.search(), self._context
        if inference == "sentence":
            search, context = self.sentence_search, Context(1, 1)
        elif unconstrained:
            search, context = (
                replace(self.sentence_search, constrained=False),
                Context(unconstrained, context.max_tokens),
            )
        elif inference == "sliding":
            search = replace(search, constrained=True)

        def compute() -> pl.DataFrame:
            table = text.read()
            found = self._decoder(search).translate(
                self._encode(table["source"]), follows(table), inference, context
            )
            return pl.DataFrame(
                {
                    "hypothesis": found.texts,
                    "chunk_position": found.chunk_positions,
                    "fallback": found.fallbacks,
                }
            )

        return self._cached("decoding", (text.digest, inference, search, context), compute)

    def margins(self, items: Text, shown: Shown) -> pl.DataFrame:
        """By how much each item's reference beats its best variant. Empty if it cannot be told."""

        def compute() -> pl.DataFrame:
            table = items.read()
            passages, candidates = self._candidates(table, shown)
            if passages is None:
                return pl.DataFrame(schema={"margin": pl.Float64})
            system = self.trained.system
            symbols = system.vocabulary.symbols
            samples, _ = passages.samples(
                self.language, symbols, self._context.multi_encoder and shown != "none"
            )
            scores = candidate_scores(
                system.model, samples, candidates, symbols, self._batch_tokens
            )
            return pl.DataFrame({"margin": margins(scores, candidates)})

        return self._cached(
            "scoring", (items.digest, shown, shown != "none" and self._context), compute
        )

    def item_translations(self, items: Text, inference: Inference) -> pl.DataFrame:
        """The translation of each item's last sentence, made together with its context or alone."""
        search = replace(self.trained.parameters.search(), constrained=True)

        def compute() -> pl.DataFrame:
            passages, candidates = self._candidates(
                items.read(), "none" if inference == "sentence" else "own"
            )
            assert passages is not None
            passages = passages.take(offsets_of(candidates)[:-1])
            sentences, sizes = (
                passages.source.take(passages.window_rows()),
                passages.context_sizes + 1,
            )
            together = replace(self._context, sentences=int(sizes.max()))
            found = self._decoder(search).translate(
                sentences, ranges(0, sizes) > 0, inference, together
            )
            return pl.DataFrame({"hypothesis": found.texts})[offsets_of(sizes)[1:] - 1]

        return self._cached(
            "decoding", (items.digest, "items", inference, search, self._context), compute
        )

    def context_gains(self, text: Text) -> pl.DataFrame:
        """For each `row` that has context: its reference's `tokens`, and their log-probability
        `gains` from its own context and, if there is another document, `other_gains`."""

        def compute() -> pl.DataFrame:
            table, vocabulary = text.read(), self.trained.system.vocabulary
            source, target = (
                self._encode(table["source"]),
                self._encode(table["target"], target=True),
            )
            passages = Passages.within(source, target, follows(table), self._context)
            passages = passages.take(passages.context_sizes > 0)
            donors = other_documents(table["document"].rle_id().to_numpy()[passages.rows], seed=0)
            alone = self._token_scores(passages.without_context())

            def gains(shown: Passages) -> list[list[float]]:
                return Ragged(
                    self._token_scores(shown).values - alone.values, alone.offsets
                ).tolist()

            columns = {
                "row": passages.rows,
                "tokens": [[*vocabulary.pieces(target[row].tolist()), ""] for row in passages.rows],
                "gains": gains(passages),
                "other_gains": [None] * len(alone)
                if donors is None
                else gains(passages.with_context_of(donors)),
            }
            numbers = pl.List(pl.Float32)
            return pl.DataFrame(
                columns,
                {
                    "row": pl.Int64,
                    "tokens": pl.List(pl.String),
                    "gains": numbers,
                    "other_gains": numbers,
                },
            )

        return self._cached("scoring", (text.digest, "gains", self._context), compute)

    @property
    def _context(self) -> Context:
        return self.trained.parameters.document_context()

    @property
    def _batch_tokens(self) -> int:
        return self.trained.hardware.micro_batch_tokens

    def _decoder(self, search: Search) -> Decoder:
        return Decoder(self.trained.system, self.language, search, self._batch_tokens)

    def _encode(self, texts: pl.Series, *, target: bool = False) -> Ragged:
        return self.trained.system.vocabulary.encode(texts.to_list(), target=target)

    def _token_scores(self, passages: Passages) -> Ragged:
        system = self.trained.system
        samples, skip = passages.samples(
            self.language, system.vocabulary.symbols, self._context.multi_encoder
        )
        return token_scores(
            system.model, samples, system.vocabulary.symbols, self._batch_tokens, skip=skip
        )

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
        within = Passages.within(
            source, target, ranges(0, sizes + candidates) > 0, self._context
        ).take(references)
        passages = within.without_context() if shown == "none" else within
        if shown == "other":
            contexts = items["source_context"].list.join("\n").rank("dense").to_numpy()
            if (donors := other_documents(contexts, seed=0)) is None:
                return None, candidates
            passages = passages.with_context_of(donors)
        passages = passages.take(np.repeat(np.arange(len(items)), candidates))
        return replace(passages, rows=ranges(references, candidates)), candidates

    def _cached(self, kind: str, inputs: Any, compute: Callable[[], pl.DataFrame]) -> pl.DataFrame:
        model = self.trained.stage
        stage = model.cache.stage(kind, model.key, self.language, inputs)
        _ = self.trained.record  # so that training does not count as this stage's time
        stage.make(lambda folder: write_table(compute(), folder / "table.parquet"))
        return read_table(stage.folder / "table.parquet")
