"""Searching for a text's translation, with one output for each sentence, in any context."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import takewhile

import numpy as np
import torch

from docxfer.method.batches.chunks import chunk_sizes, context_sizes
from docxfer.method.batches.ragged import Array, Ragged, offsets_of, ranges
from docxfer.method.batches.samples import Samples, by_budget, join, split
from docxfer.method.devices import dtype_for
from docxfer.method.model.adapters import without_adapters
from docxfer.method.model.states import EncoderState
from docxfer.method.model.transformer import Transformer
from docxfer.method.search.beam import Hypothesis, beam_search
from docxfer.method.search.limits import Limits, limits_of
from docxfer.method.search.output import OutputLayer
from docxfer.method.search.translation import Translation
from docxfer.method.settings import Context, Precision, Search, SearchedInference
from docxfer.method.speed.linear import frozen
from docxfer.method.speed.memory import in_batches, search_bytes
from docxfer.method.system import System
from docxfer.support.progress import progress

_NONE = Ragged.of([])


class Searcher:
    """Searches for one language's translations with one system."""

    def __init__(self, system: System, language: int, search: Search, batch_tokens: int) -> None:
        self.system, self.language = system, language
        self.settings, self.batch_tokens = search, batch_tokens
        self._symbols = system.vocabulary.symbols
        self._packer = system.model.packer(self._symbols)
        precision: Precision = "auto" if search.fast else "fp32"
        self._dtype = dtype_for(precision, self._packer.device, system.model.architecture)

    @cached_property
    def reader(self) -> Transformer:
        """The system's model, with a copy of its weights that is laid out for searching."""
        return frozen(self.system.model, self._dtype)

    @cached_property
    def model(self) -> Transformer:
        """The model that writes, which is the `reader` without any adapters."""
        return without_adapters(self.reader)

    @cached_property
    def output(self) -> OutputLayer:
        return OutputLayer(self.model, self._symbols, self._dtype)

    @torch.inference_mode()
    def translate(
        self,
        sentences: Ragged,
        follows: Array,
        inference: SearchedInference,
        context: Context,
        known: Ragged = _NONE,
    ) -> list[Translation]:
        """Translate `sentences`, of which those marked in `follows` continue a document.

        Row i of `known`, if it exists and is not empty, is a given translation of sentence i. Only
        a document's first sentences may have one. Later sentences see it in place of the model's
        own, and the caller should ignore what is returned for sentence i.
        """
        rows, lengths = np.arange(len(sentences)), sentences.lengths[:, None]
        known = Ragged.concatenate([known, Ragged.blank(len(rows) - len(known))])
        limit = self.system.capped(context).max_tokens
        before = context_sizes(follows, lengths, context.preceding, limit)
        sizes = chunk_sizes(follows, lengths, context.sentences, limit)
        positions = before + 1 if inference == "sliding" else ranges(1, sizes)
        texts: Sequence[Translation | None]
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
        failed = np.array([text is None for text in texts], bool)
        fallbacks = (
            text._replace(fallback=True) for text in self._alone(sentences.take(rows[failed]))
        )
        return [
            (text or next(fallbacks))._replace(chunk_position=position)
            for text, position in zip(texts, positions.tolist(), strict=True)
        ]

    @torch.inference_mode()
    def search(
        self,
        sentences: Ragged,
        sizes: Array,
        context: Ragged | None = None,
        *,
        constrained: bool = True,
        prefixes: Ragged | None = None,
        label: str = "Translating",
    ) -> list[Hypothesis]:
        """Join runs of `sizes` sentences into chunks, and find the best hypothesis for each.

        `prefixes` holds the tokens that each chunk's translation must begin with, [SEN] included.
        They are neither scored nor returned.
        """
        prefixes = prefixes or Ragged.blank(len(sizes))
        limits = self.limits(sentences, sizes, np.repeat(sizes > 1, sizes), prefixes)
        samples = self._samples(sentences, sizes, prefixes, context)
        found: dict[int, Hypothesis] = {}

        def search(rows: Array) -> None:
            state = EncoderState(self.model)
            state.encode(self._packer.pack_in_order(samples.take(rows)))
            best = self._best(state, limits.take(rows), constrained)
            found.update(zip(rows.tolist(), best, strict=True))

        tokens, steps = replace(samples, target=None).tokens, prefixes.lengths + limits.last
        self._in_batches(search, label, sizes, tokens, tokens, steps, np.zeros_like(sizes))
        return [found[row] for row in range(len(sizes))]

    def _alone(self, sentences: Ragged, context: Ragged | None = None) -> list[Translation]:
        hypotheses = self.search(sentences, np.ones(len(sentences), np.int64), context)
        return [self._translations(hypothesis)[0] for hypothesis in hypotheses]

    def _anchored(
        self, sentences: Ragged, sizes: Array, reach: int, known: Ragged
    ) -> list[Translation]:
        """Translate many anchored chunks at once: all first sentences, then all second ones."""
        starts, texts = offsets_of(sizes)[:-1], [Translation()] * len(sentences)
        is_known, singly = known.lengths > 0, np.ones(len(sentences), np.int64)
        guarded, no_prefixes = np.repeat(sizes > 1, sizes), Ragged.blank(len(sentences))
        limits = self.limits(sentences, singly, guarded, no_prefixes)

        def search(chunks: Array) -> None:
            chunks = chunks[np.argsort(-sizes[chunks], kind="stable")]
            encoder_state, depth = EncoderState(self.model, reach), sizes[chunks[0]]
            for position in range(depth):
                rows = starts[chunks[sizes[chunks] > position]] + position
                sources, ones = sentences.take(rows), np.ones_like(rows)
                samples = self._samples(sources, ones, Ragged.blank(len(rows)))
                encoder_state.encode(self._packer.pack_in_order(samples))
                if not is_known[rows].all():
                    best = self._best(encoder_state, limits.take(rows))
                    for row, hypothesis in zip(rows, best, strict=True):
                        texts[row] = self._translations(hypothesis)[0]
                if position + 1 < depth:
                    # The text is encoded anew, as a caller's `target_context` would be. The search
                    # may have spelt it in other tokens.
                    written = [texts[row].text for row in rows]
                    own = self.system.vocabulary.encode(written, target=True)
                    given = np.flatnonzero(is_known[rows])
                    targets = own.with_rows(given, known.take(rows[given]))
                    samples = replace(samples, target=join(targets, ones, self._symbols))
                    encoder_state.remember(self._packer.pack_in_order(samples))

        if len(sizes):
            lengths = sentences.lengths + 1
            mean = np.add.reduceat(lengths, starts) // sizes
            longest = np.maximum.reduceat(lengths, starts)
            # Context is a source, and a translation that may be twice as long.
            earlier = 3 * np.minimum(sizes - 1, reach) * mean
            steps = np.maximum.reduceat(limits.last, starts)
            self._in_batches(search, "Translating", sizes, mean, longest, steps, earlier)
        return texts

    def _in_batches(
        self, search: Callable[[Array], None], label: str, sizes: Array, costs: Array, *needs: Array
    ) -> None:
        """Run `search` in batches. `needs` is each item's source tokens, steps and context."""

        def counted(rows: Array) -> None:
            search(rows)
            bar.update(int(sizes[rows].sum()))

        def item_bytes(rows: Array) -> int:
            source, steps, earlier = (int(need[rows].max()) for need in needs)
            return search_bytes(self.model.architecture, source, steps, self.settings.beam, earlier)

        with progress(label, int(sizes.sum()), "sentences") as bar:
            batches = by_budget(costs, self.batch_tokens)
            in_batches(batches, counted, item_bytes, self._packer.device)

    def _chunks(
        self, sentences: Ragged, starts: Array, sizes: Array, known: Ragged
    ) -> list[list[Translation | None]]:
        """Translate concatenated chunks. A chunk that hits its limit gives None for each sentence.

        Unconstrained output has no sentence alignment, so its first sentence gets all of the text.
        """
        done, given_tokens = [], []  # Each chunk's number of known sentences, and their tokens.
        for start, size in zip(starts.tolist(), sizes.tolist(), strict=True):
            given = list(takewhile(len, (known[row] for row in range(start, start + size))))
            done.append(len(given))
            given_tokens.append([x for tokens in given for x in (*tokens, self._symbols.separator)])
        left, constrained = np.flatnonzero(sizes > np.array(done, int)), self.settings.constrained
        found = self.search(
            sentences.take(ranges(starts[left], sizes[left])),
            sizes[left],
            constrained=constrained,
            prefixes=Ragged.of(given_tokens).take(left),
        )
        chunks: list[list[Translation | None]] = [[Translation()] * count for count in done]
        for chunk, hypothesis in zip(left, found, strict=True):
            texts, size = self._translations(hypothesis), sizes[chunk] - done[chunk]
            if not constrained:
                whole = " ".join(part.text for part in texts if part.text)
                chunks[chunk] += [Translation(whole, not hypothesis.finished)]
                chunks[chunk] += [Translation()] * (size - 1)
            else:
                chunks[chunk] += texts if hypothesis.finished else [None] * size
        return chunks

    def _samples(
        self, sentences: Ragged, sizes: Array, prefixes: Ragged, context: Ragged | None = None
    ) -> Samples:
        """Chunks to translate, with their forced prefixes as their targets."""
        source = join(sentences, sizes, self._symbols)
        target = join(prefixes, np.ones_like(sizes), self._symbols)
        return Samples(np.full(len(sizes), self.language), source, target, context)

    def limits(self, sentences: Ragged, sizes: Array, guarded: Array, prefixes: Ragged) -> Limits:
        search, symbols, most = self.settings, self._symbols, self.system.model.max_tokens
        return limits_of(sentences.lengths, sizes, guarded, prefixes, search, symbols, most)

    def _best(
        self, encoder_state: EncoderState, limits: Limits, constrained: bool = True
    ) -> list[Hypothesis]:
        first, last, bounds = limits
        held = bounds if constrained else None
        return beam_search(encoder_state, self.output, self.settings, first, held, last)

    def _translations(self, hypothesis: Hypothesis) -> list[Translation]:
        sentences = split(hypothesis.tokens, self._symbols)
        return [
            Translation(self.system.vocabulary.decode(tokens), not hypothesis.finished)
            for tokens in sentences
        ]
