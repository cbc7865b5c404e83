"""Searches with random weights, held to the work that a trained model would do.

Every translation has as many tokens as its source. In revising, one sentence in five is also read
alone, rewritten from its middle, and read again with the sentences that see it.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from benchmarks.workloads import SYMBOLS
from docxfer.inference.fast_drafts import FastDrafts
from docxfer.method.batches.passages import Passages
from docxfer.method.batches.ragged import Array, Ragged
from docxfer.method.model.transformer import Transformer
from docxfer.method.search.beam import Hypothesis
from docxfer.method.search.decoder import Decoder
from docxfer.method.search.limits import Limits
from docxfer.method.search.preferences import Preference
from docxfer.method.search.revising import Reviser
from docxfer.method.settings import Context, Inference, Search
from docxfer.method.system import System

TOKENS = 28  # in a sentence, with the symbol that closes it
CHUNK = 5  # sentences
# What `python -m benchmarks.shortlist` finds for the neediest language of a 32,000-token model.
SHORTLIST = 10_348
_MIDDLE, _CORRECTION = TOKENS // 2, 4  # Context wants this token at this position.


def sentences(count: int, vocab_size: int) -> Ragged:
    random = np.random.default_rng(0)
    return Ragged.of(random.integers(_CORRECTION + 1, vocab_size, (count, TOKENS - 1)).tolist())


def translation(
    model: Transformer,
    count: int,
    inference: Inference,
    *,
    document: int = CHUNK,
    fast: bool = False,
) -> Callable[[], None]:
    """The whole decoder on `count` sentences, in documents of `document` sentences."""
    shape, on_cpu = model.architecture, model.words.weight.is_cpu
    text, follows = sentences(count, shape.vocab_size), np.arange(count) % document > 0
    context = Context(CHUNK, 512, "anchored" if shape.gate_reach else "concat")
    system = System(model, _Numbers(), [np.arange(SHORTLIST)])
    search = Search(4, 0.6, 0.0, 2.0, constrained=True, fast=fast)
    engine = FastDrafts(system, 0, search) if fast and on_cpu else None
    decoder = _HeldDecoder(system, 0, search, 4096 if on_cpu else 131_072, engine)

    def translate() -> None:
        if inference == "document" and context.kind == "concat":  # It may never write [SEN].
            found = decoder.search(text, np.full(count // CHUNK, CHUNK))
            assert {len(hypothesis.tokens) for hypothesis in found} == {CHUNK * TOKENS}
            return
        searched = "sentence" if inference == "revised" else inference
        texts = decoder.translate(text, follows, searched, context).texts
        if inference == "revised":
            reviser = decoder.reviser(text, follows, context)
            texts, revisions = reviser.revise(texts, np.zeros(count, bool))
            assert sum(map(len, revisions)) == count // CHUNK
        assert {len(written.split()) for written in texts} <= {TOKENS - 1, TOKENS}

    return translate


class _Numbers:
    """A vocabulary in which each token is written as its number."""

    symbols = SYMBOLS

    def encode(self, texts: list[str], *, target: bool = False) -> Ragged:
        return Ragged.of([list(map(int, text.split())) for text in texts])

    def decode(self, tokens: list[int]) -> str:
        return " ".join(map(str, tokens))


class _HeldDecoder(Decoder):
    def search(self, *arguments: Any, **options: Any) -> list[Hypothesis]:
        return [replace(found, finished=True) for found in super().search(*arguments, **options)]

    def reviser(self, sentences: Ragged, follows: Array, context: Context) -> Reviser:
        """All of the reading and rewriting is done, and then its results are replaced."""
        real = super().reviser(sentences, follows, context)
        reader, rests = real.read.__self__, {}

        def read(passages: Passages) -> list[list[Preference]]:
            real.read(passages)
            chunks, positions = np.divmod(passages.context_ends, CHUNK)
            targets = passages.target.take(passages.rows).tolist()
            is_wrong = np.array([target[_MIDDLE] != _CORRECTION for target in targets])
            objects = is_wrong & (positions == 1 + chunks % (CHUNK - 1))
            if objects.any():
                reader._read(passages.take(objects).without_context(), lambda *_: None, "Reading")
            for row, target in zip(passages.context_ends, targets, strict=True):
                rests[sentences[row].tobytes()] = target[_MIDDLE + 1 :]
            return [[Preference(_MIDDLE, _CORRECTION, 2.0, -1.0)] if x else [] for x in objects]

        def finish(sources: Ragged, begun: Ragged) -> list[list[int]]:
            real.finish(sources, begun)
            return [rests[sources[row].tobytes()] for row in range(len(sources))]

        return replace(real, read=read, finish=finish)

    def _limits(self, sentences: Ragged, sizes: Array, guarded: Array, begun: Ragged) -> Limits:
        limits = sizes * TOKENS - begun.lengths
        bounds = np.empty((2, len(sizes), sizes.max(initial=1)), np.int64)
        bounds[0], bounds[1] = TOKENS - 1 - begun.lengths[:, None], limits[:, None] + 1
        return Limits(limits, limits, bounds)
