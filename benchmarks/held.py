"""Searches with random weights, held to the work that a trained model would do.

Every translation has as many tokens as its source. In revising, one sentence in five is also read
alone, rewritten from its middle, and read again with the sentences that see it.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from benchmarks.workloads import Numbers
from docxfer.inference.ctranslate2_model import CTranslate2Model
from docxfer.inference.model import Alternative, Reading, Window
from docxfer.inference.revising import Reviser
from docxfer.inference.transformer_model import TransformerModel
from docxfer.method.batches.ragged import Array, Ragged
from docxfer.method.model.transformer import Transformer
from docxfer.method.search.beam import Hypothesis
from docxfer.method.search.limits import Limits
from docxfer.method.search.preferences import best_tokens, margins_of
from docxfer.method.search.scoring import wanted_tokens
from docxfer.method.search.searcher import Searcher
from docxfer.method.search.translation import Translation
from docxfer.method.settings import Context, Inference, Revising, Search
from docxfer.method.system import System

TOKENS = 28  # in a sentence, with the symbol that closes it
CHUNK = 5  # sentences
_MIDDLE, _CORRECTION = TOKENS // 2, 4  # Context wants this token at this position.


def sentences(count: int, vocab_size: int) -> Ragged:
    random = np.random.default_rng(0)
    return Ragged.of(random.integers(_CORRECTION + 1, vocab_size, (count, TOKENS - 1)).tolist())


def translation(
    model: Transformer,
    count: int,
    inference: Inference,
    *,
    fast: bool = False,
) -> Callable[[], None]:
    """The whole of inference on `count` sentences, in documents of one chunk each."""
    shape, on_cpu = model.architecture, model.words.weight.is_cpu
    text, follows = sentences(count, shape.vocab_size), np.arange(count) % CHUNK > 0
    context = Context(CHUNK, 512, "anchored" if shape.gate_reach else "concat")
    search = Search(4, 0.6, 0.0, 2.0, constrained=True, fast=fast)
    searcher = _HeldSearcher(System(model, Numbers()), 0, search, 4096 if on_cpu else 131_072)
    writer = (CTranslate2Model if fast and on_cpu else TransformerModel)(searcher, context)
    sources = [*map(Numbers().decode, text.tolist())]

    def translate() -> None:
        if inference == "document" and context.kind == "concat":  # It may never write [SEN].
            found = searcher.search(text, np.full(count // CHUNK, CHUNK))
            assert {len(hypothesis.tokens) for hypothesis in found} == {CHUNK * TOKENS}
            return
        if inference == "document":
            written = searcher.translate(text, follows, inference, context)
        else:
            written = writer.write(sources)
        if inference == "revised":
            held, drafts = _HeldRevising(writer, sources), [draft.text for draft in written]
            # Every word is a number here, and for this pair the reviser compares no numbers.
            reviser = Reviser(held, sources, follows, ("zh", "ja"), Revising("any"))
            written = reviser.revise(drafts, np.zeros(count, bool))
            assert sum(len(found.revisions) for found in written) == count // CHUNK
        assert {len(found.text.split()) for found in written} <= {TOKENS - 1, TOKENS}

    return translate


class _HeldRevising:
    """A model that does all of the reading and rewriting, and then replaces its results."""

    def __init__(self, model: TransformerModel, sources: list[str]) -> None:
        self._model, self._rests = model, {}
        self._rows = {source: row for row, source in enumerate(sources)}
        self.context, self.lengths = model.context, model.lengths

    def read(self, windows: list[Window], *_: object) -> list[Reading]:
        searcher = self._model.searcher
        samples, skip = self._model._shared_samples(windows)
        best_tokens(searcher, samples, skip, Ragged.blank(len(wanted_tokens(samples, skip))))
        found, alone = [], []
        for window in windows:
            words = window.target.split()
            chunk, position = divmod(self._rows[window.source], CHUNK)
            self._rests[window.source] = words[_MIDDLE + 1 :]
            is_wrong = words[_MIDDLE] != str(_CORRECTION) and position == 1 + chunk % (CHUNK - 1)
            start = " ".join(words[:_MIDDLE])
            alternative = Alternative(
                window.target, len(start), f"{start} {_CORRECTION}", 2.0, -1.0
            )
            found.append(Reading([alternative] if is_wrong else [], []))
            alone += [window._replace(context=())] if is_wrong else []
        if alone:
            samples, skip = self._model._samples(alone)
            margins_of(searcher, samples, skip, np.zeros(len(samples.target.values), np.int64))
        return found

    def write(self, sources: list[str], prefixes: list[str]) -> list[Translation]:
        self._model.write(sources, prefixes)
        pairs = zip(sources, prefixes, strict=True)
        return [Translation(" ".join([prefix, *self._rests[source]])) for source, prefix in pairs]


class _HeldSearcher(Searcher):
    def search(self, *arguments: Any, **options: Any) -> list[Hypothesis]:
        return [replace(found, finished=True) for found in super().search(*arguments, **options)]

    def limits(self, sentences: Ragged, sizes: Array, guarded: Array, prefixes: Ragged) -> Limits:
        limits = sizes * TOKENS - prefixes.lengths
        bounds = np.empty((2, len(sizes), sizes.max(initial=1)), np.int64)
        bounds[0], bounds[1] = TOKENS - 1 - prefixes.lengths[:, None], limits[:, None] + 1
        return Limits(limits, limits, bounds)
