"""Sentences in, one translation each out, under sentence, document or sliding inference."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch

from docxfer.errors import InputError
from docxfer.method.batches.chunks import chunk_sizes, context_sizes
from docxfer.method.batches.ragged import Array, Ragged, offsets_of, ranges
from docxfer.method.batches.samples import Samples, by_budget, join, split
from docxfer.method.model.protocol import Reading
from docxfer.method.search.beam import Hypothesis, beam_search
from docxfer.method.search.memory import in_batches, search_bytes
from docxfer.method.search.output import frozen, output_layer
from docxfer.method.settings import Context, Inference, Search
from docxfer.method.system import System
from docxfer.progress import progress

_SPARE_TOKENS = 10  # added to each sentence's length limit, which short ones need
_MAX_SOURCE_TOKENS = 4096  # in one sentence: the search's time grows with its square
_NONE = Ragged.of([])


@dataclass(frozen=True)
class Translations:
    """One entry for each source sentence."""

    texts: list[str]
    chunk_positions: Array  # 1 for a sentence that had none before it
    fallbacks: Array  # whether its chunk failed, so that it was translated alone
    cut: Array  # whether it ends only because it came to its length limit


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
        self._output = output_layer(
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
        """`follows` says which sentences come straight after the one before, in its document.

        `known` holds the translations of the first sentences, which later ones are to see in
        place of the model's own. What is returned for those first sentences means nothing.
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
            if inference == "sliding":  # the cache runs on through the whole document
                sizes = np.diff(np.flatnonzero(before == 0), append=len(rows))
            texts = self._anchored(sentences, sizes, context.preceding, known)
        elif inference == "sliding":
            texts = [one[-1] for one in self._chunks(sentences, rows - before, positions, known)]
        else:
            chunks = self._chunks(sentences, offsets_of(sizes)[:-1], sizes, known)
            texts = [text for chunk in chunks for text in chunk]
        fallbacks = np.array([text is None for text in texts], bool)
        again = iter(self._alone(sentences.take(rows[fallbacks])))
        whole = [text or next(again) for text in texts]
        cut = np.array([one.cut for one in whole], bool)
        return Translations([one.text for one in whole], positions, fallbacks, cut)

    @torch.inference_mode()
    def search(
        self,
        sentences: Ragged,
        sizes: Array,
        context: Ragged | None = None,
        *,
        constrained: bool = True,
    ) -> list[Hypothesis]:
        """The best hypothesis for each `sizes` sentences, joined into one sequence."""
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
        """Many chunks side by side, each one sentence after another."""
        starts, texts = offsets_of(sizes)[:-1], [_Written()] * len(sentences)

        def search(chunks: Array) -> None:
            chunks = chunks[np.argsort(-sizes[chunks], kind="stable")]
            reading, depth = self._model.reading(reach), sizes[chunks[0]]
            for place in range(depth):
                rows = starts[chunks[sizes[chunks] > place]] + place
                sources, ones = sentences.take(rows), np.ones_like(rows)
                samples = self._samples(sources, ones)
                self._read(samples, reading)
                if rows.max() >= len(known):
                    best = self._best(reading, self._bounds(sources, ones))
                    for row, hypothesis in zip(rows, best, strict=True):
                        texts[row] = self._texts(hypothesis)[0]
                if place + 1 < depth:
                    # As text is cut into tokens, which the search need not have done.
                    own = self.vocabulary.encode([texts[row].text for row in rows], target=True)
                    chosen = np.where(rows < len(known), rows, len(known) + np.arange(len(rows)))
                    targets = Ragged.concatenate([known, own]).take(chosen)
                    samples = replace(samples, target=join(targets, ones, self._symbols))
                    reading.remember(self._packer.pack_in_order(samples))

        if len(sizes):
            lengths = sentences.lengths + 1
            mean, longest = (
                np.add.reduceat(lengths, starts) // sizes,
                np.maximum.reduceat(lengths, starts),
            )
            earlier = 3 * np.minimum(sizes - 1, reach) * mean  # a translation may be twice as long
            self._in_batches(search, sizes, mean, longest, self._limits(longest - 1), earlier)
        return texts

    def _in_batches(
        self, search: Callable[[Array], None], sizes: Array, costs: Array, *needs: Array
    ) -> None:
        """`needs` holds each item's source tokens, steps and earlier tokens."""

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
        """Each concatenated chunk's sentences, or None for each where it ran into its limit.

        Unconstrained output has no sentence alignment, so all of it stands at the first sentence.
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
                whole = " ".join(one.text for one in texts if one.text)
                chunks.append(
                    [_Written(whole, not hypothesis.finished)] + [_Written()] * (size - 1)
                )
            else:
                chunks.append(texts if hypothesis.finished else [None] * size)
        return chunks

    def _continued(
        self, sentences: Ragged, known: Ragged, rows: Array
    ) -> Sequence[_Written | None]:
        """One concatenated chunk, whose first sentences have their translations."""
        done, left = rows[rows < len(known)], rows[rows >= len(known)]
        if not len(left):
            return [_Written()] * len(done)
        prefix = [token for row in done for token in (*known[row], self._symbols.separator)]
        reading = self._read(self._samples(sentences.take(rows), np.array([len(rows)])))
        bounds = self._bounds(sentences.take(left), np.array([len(left)]))
        [best] = self._best(reading, bounds, prefix=prefix)
        rest = self._texts(best) if best.finished else [None] * len(left)
        return [*[_Written()] * len(done), *rest]

    def _samples(self, sentences: Ragged, sizes: Array, context: Ragged | None = None) -> Samples:
        source = join(sentences, sizes, self._symbols)
        return Samples(np.full(len(sizes), self._language), source, context=context)

    def _read(self, samples: Samples, reading: Reading | None = None) -> Reading:
        reading = reading or self._model.reading()
        reading.encode(self._packer.pack_in_order(samples))
        return reading

    def _best(
        self, reading: Reading, bounds: Array, constrained: bool = True, prefix: Sequence[int] = ()
    ) -> list[Hypothesis]:
        limits = bounds[1].sum(axis=1).clip(max=self._model.max_tokens)
        held = bounds if constrained else None
        return beam_search(reading, self._output, self._search, limits, held, prefix)

    def _texts(self, hypothesis: Hypothesis) -> list[_Written]:
        sentences = split(hypothesis.tokens, self._symbols)
        return [_Written(self.vocabulary.decode(x), not hypothesis.finished) for x in sentences]

    def _bounds(self, sentences: Ragged, sizes: Array) -> Array:
        """Each sentence's minimum, which keeps a chunk from skipping through it, and its limit."""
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
