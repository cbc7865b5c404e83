"""Searching for a text's translation, with one output for each sentence, in any context."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import torch

from docxfer.method.batches.chunks import chunk_sizes, context_sizes
from docxfer.method.batches.ragged import Array, Ragged, offsets_of, ranges
from docxfer.method.batches.samples import Samples, by_budget, join, split
from docxfer.method.model.states import EncoderState
from docxfer.method.search.beam import Hypothesis, beam_search
from docxfer.method.search.limits import Limits, limits_of
from docxfer.method.search.output import OutputLayer, frozen
from docxfer.method.search.preferences import Reader
from docxfer.method.search.revising import Reviser
from docxfer.method.settings import Context, Search, SearchedInference
from docxfer.method.speed.encoder_cache import Encodings
from docxfer.method.speed.memory import in_batches, search_bytes
from docxfer.method.system import System
from docxfer.support.errors import InputError
from docxfer.support.progress import progress

_MAX_SOURCE_TOKENS = 4096  # This bounds a sentence, since search time grows with length squared.
_NONE = Ragged.of([])

# Another engine's `Decoder.search` for single sentences. It takes the sources, the tokens that each
# translation must begin with, the first and the last length limits, and a progress bar's label.
# Unlike those of `Limits`, these limits count the given beginning.
SentenceSearch = Callable[[Ragged, Ragged, Array, Array, str], list[Hypothesis]]


@dataclass(frozen=True)
class Translations:
    """One entry for each source sentence."""

    texts: list[str]
    chunk_positions: Array  # the sentence's position in its chunk, counted from 1
    fallbacks: Array  # whether its chunk failed, so that it was translated alone
    cut: Array  # whether the search reached its last limit, so that the text may lack its end


class _Written(NamedTuple):
    text: str = ""
    cut: bool = False


class Decoder:
    """Translates one language with one system. An `engine` writes its single sentences."""

    def __init__(
        self,
        system: System,
        language: int,
        search: Search,
        batch_tokens: int,
        engine: SentenceSearch | None = None,
    ) -> None:
        self._engine = engine
        self.vocabulary, self._language, self._search = system.vocabulary, language, search
        self._symbols, self._batch_tokens = system.vocabulary.symbols, batch_tokens
        self._system, self._model = system, frozen(system.model, fast=search.fast)
        self._packer = self._model.packer(self._symbols)
        shortlist = system.shortlists[language] if search.fast else None
        self._output = OutputLayer(self._model, self._symbols, shortlist, fast=search.fast)

    @torch.inference_mode()
    def translate(
        self,
        sentences: Ragged,
        follows: Array,
        inference: SearchedInference,
        context: Context,
        known: Ragged = _NONE,
    ) -> Translations:
        """Translate `sentences`, of which those marked in `follows` continue a document.

        Row i of `known`, if it exists and is not empty, is a given translation of sentence i. Only
        a document's first sentences may have one. Later sentences see it in place of the model's
        own, and the caller should ignore what is returned for sentence i.
        """
        self.check_lengths(sentences)
        rows, lengths = np.arange(len(sentences)), sentences.lengths[:, None]
        known = Ragged.concatenate([known, _blank(len(rows) - len(known))])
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

    def reviser(self, sentences: Ragged, follows: Array, context: Context) -> Reviser:
        """What revises or reviews given translations of `sentences`."""
        encodings = Encodings(self._model, self._symbols.end)
        reader = Reader(
            self._model,
            self._output,
            encodings,
            self._symbols,
            self._language,
            context.kind,
            self._batch_tokens,
            self._search.revising.least_probability,
        )
        return Reviser(
            sentences,
            follows,
            self._system.capped(context),
            self.vocabulary,
            reader.preferences,
            partial(self._finish, encodings),
            self._search.revising,
        )

    @torch.inference_mode()
    def search(
        self,
        sentences: Ragged,
        sizes: Array,
        context: Ragged | None = None,
        *,
        constrained: bool = True,
        begun: Ragged | None = None,
        encodings: Encodings | None = None,
        label: str = "Translating",
    ) -> list[Hypothesis]:
        """Join runs of `sizes` sentences into chunks, and find the best hypothesis for each.

        `begun` holds the tokens that each chunk's translation must begin with, [SEN] included.
        They are neither scored nor returned.
        """
        begun = begun or _blank(len(sizes))
        limits = self._limits(sentences, sizes, np.repeat(sizes > 1, sizes), begun)
        if self._engine and context is None and constrained and (sizes == 1).all():
            given = begun.lengths
            return self._engine(sentences, begun, given + limits.first, given + limits.last, label)
        samples = self._samples(sentences, sizes, begun, context)
        found: dict[int, Hypothesis] = {}

        def search(rows: Array) -> None:
            batch, state = self._packer.pack_in_order(samples.take(rows)), EncoderState(self._model)
            encoded = encodings.encode(batch, samples.source.take(rows)) if encodings else None
            state.encode(batch, encoded)
            best = self._best(state, limits.take(rows), constrained)
            found.update(zip(rows.tolist(), best, strict=True))

        tokens, steps = replace(samples, target=None).tokens, begun.lengths + limits.last
        self._in_batches(search, label, sizes, tokens, tokens, steps, np.zeros_like(sizes))
        return [found[row] for row in range(len(sizes))]

    def _alone(self, sentences: Ragged, context: Ragged | None = None) -> list[_Written]:
        hypotheses = self.search(sentences, np.ones(len(sentences), np.int64), context)
        return [self._texts(hypothesis)[0] for hypothesis in hypotheses]

    def _finish(
        self, encodings: Encodings, sentences: Ragged, begun: Ragged
    ) -> list[list[int] | None]:
        ones = np.ones(len(sentences), np.int64)
        found = self.search(sentences, ones, begun=begun, encodings=encodings, label="Rewriting")
        return [best.tokens[:-1] if best.finished else None for best in found]

    def _anchored(
        self, sentences: Ragged, sizes: Array, reach: int, known: Ragged
    ) -> list[_Written]:
        """Translate many anchored chunks at once: all first sentences, then all second ones."""
        starts, texts = offsets_of(sizes)[:-1], [_Written()] * len(sentences)
        is_known, singly = known.lengths > 0, np.ones(len(sentences), np.int64)
        limits = self._limits(sentences, singly, np.repeat(sizes > 1, sizes), _blank(len(singly)))

        def search(chunks: Array) -> None:
            chunks = chunks[np.argsort(-sizes[chunks], kind="stable")]
            encoder_state, depth = EncoderState(self._model, reach), sizes[chunks[0]]
            for position in range(depth):
                rows = starts[chunks[sizes[chunks] > position]] + position
                sources, ones = sentences.take(rows), np.ones_like(rows)
                samples = self._samples(sources, ones, _blank(len(rows)))
                encoder_state.encode(self._packer.pack_in_order(samples))
                if not is_known[rows].all():
                    best = self._best(encoder_state, limits.take(rows))
                    for row, hypothesis in zip(rows, best, strict=True):
                        texts[row] = self._texts(hypothesis)[0]
                if position + 1 < depth:
                    # The text is encoded anew, as a caller's `target_context` would be. The search
                    # may have spelt it in other tokens.
                    own = self.vocabulary.encode([texts[row].text for row in rows], target=True)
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
            return search_bytes(self._model.architecture, source, steps, self._search.beam, earlier)

        with progress(label, int(sizes.sum()), "sentences") as bar:
            batches = by_budget(costs, self._batch_tokens)
            in_batches(batches, counted, item_bytes, self._packer.device)

    def _chunks(
        self, sentences: Ragged, starts: Array, sizes: Array, known: Ragged
    ) -> list[list[_Written | None]]:
        """Translate concatenated chunks. A chunk that hits its limit gives None for each sentence.

        Unconstrained output has no sentence alignment, so its first sentence gets all of the text.
        """
        done, prefixes = [], []  # Each chunk's number of known sentences, and their tokens.
        for start, size in zip(starts.tolist(), sizes.tolist(), strict=True):
            given = list(takewhile(len, (known[row] for row in range(start, start + size))))
            done.append(len(given))
            prefixes.append([x for tokens in given for x in (*tokens, self._symbols.separator)])
        left, constrained = np.flatnonzero(sizes > np.array(done, int)), self._search.constrained
        found = self.search(
            sentences.take(ranges(starts[left], sizes[left])),
            sizes[left],
            constrained=constrained,
            begun=Ragged.of(prefixes).take(left),
        )
        chunks: list[list[_Written | None]] = [[_Written()] * count for count in done]
        for chunk, hypothesis in zip(left, found, strict=True):
            texts, size = self._texts(hypothesis), sizes[chunk] - done[chunk]
            if not constrained:
                whole = " ".join(part.text for part in texts if part.text)
                chunks[chunk] += [_Written(whole, not hypothesis.finished)]
                chunks[chunk] += [_Written()] * (size - 1)
            else:
                chunks[chunk] += texts if hypothesis.finished else [None] * size
        return chunks

    def _samples(
        self, sentences: Ragged, sizes: Array, begun: Ragged, context: Ragged | None = None
    ) -> Samples:
        """Chunks to translate, with the beginnings of their translations as their targets."""
        source = join(sentences, sizes, self._symbols)
        target = join(begun, np.ones_like(sizes), self._symbols)
        return Samples(np.full(len(sizes), self._language), source, target, context)

    def _limits(self, sentences: Ragged, sizes: Array, guarded: Array, begun: Ragged) -> Limits:
        search, symbols, most = self._search, self._symbols, self._model.max_tokens
        return limits_of(sentences.lengths, sizes, guarded, begun, search, symbols, most)

    def _best(
        self, encoder_state: EncoderState, limits: Limits, constrained: bool = True
    ) -> list[Hypothesis]:
        first, last, bounds = limits
        held = bounds if constrained else None
        return beam_search(encoder_state, self._output, self._search, first, held, last)

    def _texts(self, hypothesis: Hypothesis) -> list[_Written]:
        sentences = split(hypothesis.tokens, self._symbols)
        return [
            _Written(self.vocabulary.decode(tokens), not hypothesis.finished)
            for tokens in sentences
        ]

    def check_lengths(self, sentences: Ragged) -> None:
        limit = self._model.max_tokens or _MAX_SOURCE_TOKENS
        for row in np.flatnonzero(sentences.lengths >= limit)[:1]:
            beginning = self.vocabulary.decode(sentences[row][:12].tolist())
            raise InputError(
                f"The sentence that begins {beginning!r} has {len(sentences[row])} tokens, and "
                f"this model takes {limit - 1} at most. Split it into shorter ones."
            )


def _blank(count: int) -> Ragged:
    return Ragged.of([()] * count)
