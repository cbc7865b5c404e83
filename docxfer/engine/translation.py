"""Sentences in, one translation each out, under sentence, document or sliding inference."""

from dataclasses import dataclass

import numpy as np

from docxfer.data.chunks import chunk_sizes, context_sizes
from docxfer.data.ragged import Array, Ragged, ranges
from docxfer.data.samples import Samples, by_budget, join, split
from docxfer.engine.output import frozen, output_layer
from docxfer.engine.search import Hypothesis, beam_search
from docxfer.engine.system import System
from docxfer.errors import InputError
from docxfer.progress import progress
from docxfer.settings import Context, Inference, Search

_SPARE_TOKENS = 10  # added to each sentence's length limit, which short ones need
_MAX_SOURCE_TOKENS = 4096  # in one sentence: the search's time grows with its square


@dataclass(frozen=True)
class Translations:
    """One entry for each source sentence."""

    texts: list[str]
    chunk_positions: Array  # 1 for a sentence that had none before it
    fallbacks: Array  # whether its chunk failed, so that it was translated alone


class Decoder:
    """Translates one language with one system."""

    def __init__(self, system: System, language: int, search: Search, batch_tokens: int) -> None:
        self._vocabulary, self._language, self._search = system.vocabulary, language, search
        self._symbols, self._batch_tokens = system.vocabulary.symbols, batch_tokens
        self._model = frozen(system.model, fast=search.fast)
        shortlist = system.shortlists[language] if search.fast else None
        self._output = output_layer(
            self._model, self._symbols, fast=search.fast, shortlist=shortlist
        )

    def translate(
        self, sentences: Ragged, follows: Array, inference: Inference, context: Context
    ) -> Translations:
        """`follows` says which sentences come straight after the one before, in its document."""
        self._check_lengths(sentences)
        rows, lengths = np.arange(len(sentences)), sentences.lengths[:, None]
        limit = min(context.max_tokens, self._model.max_tokens or context.max_tokens)
        before = context_sizes(follows, lengths, context.preceding, limit)
        if inference == "sentence":
            return Translations(
                self._alone(sentences), np.ones_like(rows), np.zeros(len(rows), bool)
            )
        if context.multi_encoder:
            earlier = join(sentences.take(ranges(rows - before, before)), before, self._symbols)
            return Translations(
                self._alone(sentences, earlier), before + 1, np.zeros(len(rows), bool)
            )
        if inference == "sliding":
            positions = before + 1
            windows = self._chunks(sentences.take(ranges(rows - before, positions)), positions)
            texts = [window[-1] for window in windows]
        else:
            sizes = chunk_sizes(follows, lengths, context.sentences, limit)
            positions = ranges(1, sizes)
            texts = [text for chunk in self._chunks(sentences, sizes) for text in chunk]
        fallbacks = np.array([text is None for text in texts], bool)
        again = iter(self._alone(sentences.take(rows[fallbacks])))
        return Translations(
            [next(again) if text is None else text for text in texts], positions, fallbacks
        )

    def search(
        self,
        sentences: Ragged,
        sizes: Array,
        context: Ragged | None = None,
        *,
        constrained: bool = True,
    ) -> list[Hypothesis]:
        """The best hypothesis for each chunk of `sizes` sentences."""
        source = join(sentences, sizes, self._symbols)
        samples = Samples(np.full(len(sizes), self._language), source, context=context)
        bounds = self._bounds(sentences, sizes)
        limits = bounds[1].sum(axis=1).clip(max=self._model.max_tokens)
        found: dict[int, Hypothesis] = {}
        with progress("Translating", len(sentences), "sentences") as bar:
            for rows in by_budget(samples.tokens, self._batch_tokens):
                part = bounds[:, rows] if constrained else None
                best = beam_search(
                    self._model, self._output, samples.take(rows), self._search, limits[rows], part
                )
                found.update(zip(rows.tolist(), best, strict=True))
                bar.update(int(sizes[rows].sum()))
        return [found[row] for row in range(len(sizes))]

    def _alone(self, sentences: Ragged, context: Ragged | None = None) -> list[str]:
        hypotheses = self.search(sentences, np.ones(len(sentences), np.int64), context)
        return [self._texts(hypothesis)[0] for hypothesis in hypotheses]

    def _chunks(self, sentences: Ragged, sizes: Array) -> list[list[str] | list[None]]:
        """Each chunk's sentences, or as many times None where it ran into its length limit.

        Unconstrained output has no sentence alignment, so all of it stands at the first sentence.
        """
        constrained = self._search.constrained
        chunks: list[list[str] | list[None]] = []
        for hypothesis, size in zip(
            self.search(sentences, sizes, constrained=constrained), sizes.tolist(), strict=True
        ):
            texts = self._texts(hypothesis)
            if not constrained:
                chunks.append([" ".join(filter(None, texts))] + [""] * (size - 1))
            else:
                chunks.append(texts if hypothesis.finished else [None] * size)
        return chunks

    def _texts(self, hypothesis: Hypothesis) -> list[str]:
        return [self._vocabulary.decode(one) for one in split(hypothesis.tokens, self._symbols)]

    def _bounds(self, sentences: Ragged, sizes: Array) -> Array:
        """Each sentence's minimum, which keeps a chunk from skipping through it, and its limit."""
        guarded = np.repeat(sizes > 1, sizes) * self._search.min_length_ratio * sentences.lengths
        limits = self._search.max_length_ratio * (sentences.lengths + 1) + _SPARE_TOKENS
        bounds = np.zeros((2, len(sizes), sizes.max(initial=1)), np.int64)
        chunks = np.repeat(np.arange(len(sizes)), sizes)
        bounds[:, chunks, ranges(0, sizes)] = np.maximum(guarded, 1), limits
        return bounds

    def _check_lengths(self, sentences: Ragged) -> None:
        limit = self._model.max_tokens or _MAX_SOURCE_TOKENS
        for row in np.flatnonzero(sentences.lengths >= limit)[:1]:
            beginning = self._vocabulary.decode(sentences[row][:12].tolist())
            raise InputError(
                f"The sentence that begins {beginning!r} has {len(sentences[row])} tokens, and "
                f"this model takes {limit - 1} at most. Split it into shorter ones."
            )
