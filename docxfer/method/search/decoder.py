"""Translating a text, with one output for each sentence, under any inference and context."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch

from docxfer.errors import InputError
from docxfer.method.batches.chunks import chunk_sizes, context_sizes
from docxfer.method.batches.ragged import Array, Ragged, offsets_of, ranges
from docxfer.method.batches.samples import Samples, by_budget, join, split
from docxfer.method.model.transformer import EncoderState
from docxfer.method.search.beam import Hypothesis, beam_search
from docxfer.method.search.memory import in_batches, search_bytes
from docxfer.method.search.output import OutputLayer, frozen
from docxfer.method.settings import Context, Inference, Search
from docxfer.method.system import System
from docxfer.progress import progress

_SPARE_TOKENS = 10  # These are added to each length limit, because short sentences need them.
_MAX_SOURCE_TOKENS = 4096  # This bounds a sentence, since search time grows with length squared.
_NONE = Ragged.of([])


@dataclass(frozen=True)
class Translations:
    """One entry for each source sentence."""

    texts: list[str]
    chunk_positions: Array  # the sentence's position in its chunk, counted from 1
    fallbacks: Array  # whether its chunk failed, so that it was translated alone
    cut: Array  # whether the translation was cut off at its length limit


class _Written(NamedTuple):
    text: str = ""
    cut: bool = False


class Decoder:
    """Translates one language with one system."""

    def __init__(self, system: System, language: int, search: Search, batch_tokens: int) -> None:
        self.vocabulary, self._language, self._search = system.vocabulary, language, search
        self._symbols, self._batch_tokens = system.vocabulary.symbols, batch_tokens
        self._system, self._model = system, frozen(system.model, fast=search.fast)
        self._packer = self._model.packer(self._symbols)
        shortlist = system.shortlists[language] if search.fast else None
        self._output = OutputLayer(
            self._model, self._symbols, fast=search.fast, shortlist=shortlist
        )

    @torch.inference_mode()
    def translate(
        self,
        sentences: Ragged,
        follows: Array,
        inference: Inference,
        context: Context,
        known: Ragged = _NONE,
    ) -> Translations:
        """Translate `sentences`, of which those marked in `follows` continue a document.

        `known` holds translations of the first sentences, which later sentences see in place of the
        model's own. The caller should ignore what is returned for those first sentences.
        """
        self.check_lengths(sentences)
        rows, lengths = np.arange(len(sentences)), sentences.lengths[:, None]
        limit = self._system.capped(context).max_tokens
        before = context_sizes(follows, lengths, context.preceding, limit)
        sizes = chunk_sizes(follows, lengths, context.sentences, limit)
        positions = before + 1 if inference == "sliding" else ranges(1, sizes)
        texts: Sequence[_Written | None]
        if inference == "sentence":
            texts, positions = self._alone(sentences), np.ones_like(rows)
        elif context.multi_encoder:
            earlier = join(sentences.take(ranges(rows - before, before)), before, self._symbols)
            texts, positions = self._alone(sentences, earlier), before + 1
        elif context.kind == "anchored":
            if inference == "sliding":  # The cache of context runs on through the whole document.
                sizes = np.diff(np.flatnonzero(before == 0), append=len(rows))
            texts = self._anchored(sentences, sizes, context.preceding, known)
        elif inference == "sliding":
            texts = [
                window[-1] for window in self._chunks(sentences, rows - before, positions, known)
            ]
        else:
            chunks = self._chunks(sentences, offsets_of(sizes)[:-1], sizes, known)
            texts = [text for chunk in chunks for text in chunk]
        fallbacks = np.array([text is None for text in texts], bool)
        retranslated = iter(self._alone(sentences.take(rows[fallbacks])))
        whole = [text or next(retranslated) for text in texts]
        cut = np.array([written.cut for written in whole], bool)
        return Translations([written.text for written in whole], positions, fallbacks, cut)

    @torch.inference_mode()
    def search(
        self,
        sentences: Ragged,
        sizes: Array,
        context: Ragged | None = None,
        *,
        constrained: bool = True,
    ) -> list[Hypothesis]:
        """Join runs of `sizes` sentences into chunks, and find the best hypothesis for each."""
        samples, bounds = self._samples(sentences, sizes, context), self._bounds(sentences, sizes)
        found: dict[int, Hypothesis] = {}
        tokens, limits = samples.tokens, bounds[1].sum(axis=1)

        def search(rows: Array) -> None:
            best = self._best(self._read(samples.take(rows)), bounds[:, rows], constrained)
            found.update(zip(rows.tolist(), best, strict=True))

        self._in_batches(search, sizes, tokens, tokens, limits, np.zeros_like(sizes))
        return [found[row] for row in range(len(sizes))]

    def _alone(self, sentences: Ragged, context: Ragged | None = None) -> list[_Written]:
        hypotheses = self.search(sentences, np.ones(len(sentences), np.int64), context)
        return [self._texts(hypothesis)[0] for hypothesis in hypotheses]

    def _anchored(
        self, sentences: Ragged, sizes: Array, reach: int, known: Ragged
    ) -> list[_Written]:
        """Translate many anchored chunks at once: all first sentences, then all second ones."""
        starts, texts = offsets_of(sizes)[:-1], [_Written()] * len(sentences)

        def search(chunks: Array) -> None:
            chunks = chunks[np.argsort(-sizes[chunks], kind="stable")]
            encoder_state, depth = self._model.encoder_state(reach), sizes[chunks[0]]
            for position in range(depth):
                rows = starts[chunks[sizes[chunks] > position]] + position
                sources, ones = sentences.take(rows), np.ones_like(rows)
                samples = self._samples(sources, ones)
                self._read(samples, encoder_state)
                if rows.max() >= len(known):
                    best = self._best(encoder_state, self._bounds(sources, ones))
                    for row, hypothesis in zip(rows, best, strict=True):
                        texts[row] = self._texts(hypothesis)[0]
                if position + 1 < depth:
                    # The text is encoded anew, as a caller's `target_context` would be. The search
                    # may have spelt it in other tokens.
                    own = self.vocabulary.encode([texts[row].text for row in rows], target=True)
                    chosen = np.where(rows < len(known), rows, len(known) + np.arange(len(rows)))
                    targets = Ragged.concatenate([known, own]).take(chosen)
                    samples = replace(samples, target=join(targets, ones, self._symbols))
                    encoder_state.remember(self._packer.pack_in_order(samples))

        if len(sizes):
            lengths = sentences.lengths + 1
            mean = np.add.reduceat(lengths, starts) // sizes
            longest = np.maximum.reduceat(lengths, starts)
            # Context is a source, and a translation that may be twice as long.
            earlier = 3 * np.minimum(sizes - 1, reach) * mean
            self._in_batches(search, sizes, mean, longest, self._limits(longest - 1), earlier)
        return texts

    def _in_batches(
        self, search: Callable[[Array], None], sizes: Array, costs: Array, *needs: Array
    ) -> None:
        """Run `search` in batches. `needs` is each item's source tokens, steps and context."""

        def counted(rows: Array) -> None:
            search(rows)
            bar.update(int(sizes[rows].sum()))

        def item_bytes(rows: Array) -> int:
            source, steps, earlier = (int(need[rows].max()) for need in needs)
            return search_bytes(self._model.architecture, source, steps, self._search.beam, earlier)

        with progress("Translating", int(sizes.sum()), "sentences") as bar:
            batches = by_budget(costs, self._batch_tokens)
            in_batches(batches, counted, item_bytes, self._packer.device)

    def _chunks(
        self, sentences: Ragged, starts: Array, sizes: Array, known: Ragged
    ) -> list[Sequence[_Written | None]]:
        """Translate concatenated chunks. A chunk that hits its limit gives None for each sentence.

        Unconstrained output has no sentence alignment, so its first sentence gets all of the text.
        """
        begun = int(np.searchsorted(starts, len(known)))
        chunks = [
            self._continued(sentences, known, np.arange(start, start + size))
            for start, size in zip(starts[:begun], sizes[:begun], strict=True)
        ]
        starts, sizes, constrained = starts[begun:], sizes[begun:], self._search.constrained
        found = self.search(sentences.take(ranges(starts, sizes)), sizes, constrained=constrained)
        for hypothesis, size in zip(found, sizes.tolist(), strict=True):
            texts = self._texts(hypothesis)
            if not constrained:
                whole = " ".join(part.text for part in texts if part.text)
                chunks.append(
                    [_Written(whole, not hypothesis.finished)] + [_Written()] * (size - 1)
                )
            else:
                chunks.append(texts if hypothesis.finished else [None] * size)
        return chunks

    def _continued(
        self, sentences: Ragged, known: Ragged, rows: Array
    ) -> Sequence[_Written | None]:
        """Finish one concatenated chunk whose first sentences already have `known` translations."""
        done, left = rows[rows < len(known)], rows[rows >= len(known)]
        if not len(left):
            return [_Written()] * len(done)
        prefix = [token for row in done for token in (*known[row], self._symbols.separator)]
        encoder_state = self._read(self._samples(sentences.take(rows), np.array([len(rows)])))
        bounds = self._bounds(sentences.take(left), np.array([len(left)]))
        [best] = self._best(encoder_state, bounds, prefix=prefix)
        rest = self._texts(best) if best.finished else [None] * len(left)
        return [*[_Written()] * len(done), *rest]

    def _samples(self, sentences: Ragged, sizes: Array, context: Ragged | None = None) -> Samples:
        source = join(sentences, sizes, self._symbols)
        return Samples(np.full(len(sizes), self._language), source, context=context)

    def _read(self, samples: Samples, encoder_state: EncoderState | None = None) -> EncoderState:
        encoder_state = encoder_state or self._model.encoder_state()
        encoder_state.encode(self._packer.pack_in_order(samples))
        return encoder_state

    def _best(
        self,
        encoder_state: EncoderState,
        bounds: Array,
        constrained: bool = True,
        prefix: Sequence[int] = (),
    ) -> list[Hypothesis]:
        limits = bounds[1].sum(axis=1).clip(max=self._model.max_tokens)
        held = bounds if constrained else None
        return beam_search(encoder_state, self._output, self._search, limits, held, prefix)

    def _texts(self, hypothesis: Hypothesis) -> list[_Written]:
        sentences = split(hypothesis.tokens, self._symbols)
        return [
            _Written(self.vocabulary.decode(tokens), not hypothesis.finished)
            for tokens in sentences
        ]

    def _bounds(self, sentences: Ragged, sizes: Array) -> Array:
        """Each sentence's minimum and maximum length, in the form that `SentenceCount` takes."""
        guarded = np.repeat(sizes > 1, sizes) * self._search.min_length_ratio * sentences.lengths
        bounds = np.zeros((2, len(sizes), sizes.max(initial=1)), np.int64)
        chunks = np.repeat(np.arange(len(sizes)), sizes)
        bounds[:, chunks, ranges(0, sizes)] = (
            np.maximum(guarded, 1),
            self._limits(sentences.lengths),
        )
        return bounds

    def _limits(self, lengths: Array) -> Array:
        limits: Array = self._search.max_length_ratio * (lengths + 1) + _SPARE_TOKENS
        return limits

    def check_lengths(self, sentences: Ragged) -> None:
        limit = self._model.max_tokens or _MAX_SOURCE_TOKENS
        for row in np.flatnonzero(sentences.lengths >= limit)[:1]:
            beginning = self.vocabulary.decode(sentences[row][:12].tolist())
            raise InputError(
                f"The sentence that begins {beginning!r} has {len(sentences[row])} tokens, and "
                f"this model takes {limit - 1} at most. Split it into shorter ones."
            )
