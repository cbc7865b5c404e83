"""`docxfer.load`: one system of a run or of an exported folder, ready to translate and score."""

import os
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from docxfer.corpus.preprocessing import Pipeline
from docxfer.errors import InputError, ParameterError
from docxfer.languages import base_language, canonical
from docxfer.method.batches.chunks import chunk_sizes, context_sizes
from docxfer.method.batches.passages import Passages
from docxfer.method.batches.ragged import Array, Ragged, ranges
from docxfer.method.batches.vocabulary import one_line
from docxfer.method.devices import choose_device
from docxfer.method.search.decoder import Decoder
from docxfer.method.search.scoring import token_scores
from docxfer.method.settings import Context, Inference
from docxfer.method.system import System
from docxfer.metrics.segments import listed
from docxfer.runs.config import Parameters
from docxfer.runs.run import read_run
from docxfer.runs.stored_models import open_system
from docxfer.translation.layout import is_blank
from docxfer.validation import Settings

_KEPT_DECODERS = 2  # each holds a packed copy of the weights, for one language


class _Options(Settings):
    inference: Inference


@dataclass(frozen=True)
class _Request:
    """A call's sentences, after as much of its context as the first of them can see."""

    language: str
    inference: Inference
    first: int  # the row at which the context ends
    sources: list[str]
    known: list[str]  # the context's translations, or none
    follows: Array


@dataclass(frozen=True, repr=False)
class Translator:
    """`translate` and `score` are public."""

    parameters: Parameters
    system: System
    _decoders: dict[str, Decoder] = field(default_factory=dict, init=False, compare=False)

    def __repr__(self) -> str:
        languages = ", ".join(self.parameters.languages or ())
        return f"<Translator {self.parameters.direction}: {languages}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Translator, (self.parameters, self.system)  # packed weights cannot be copied

    def translate(
        self,
        sentences: Iterable[str],
        *,
        language: str,
        inference: Inference = "document",
        document_ids: Iterable[Any] | None = None,
        context: Iterable[str] | None = None,
        target_context: Iterable[str] | None = None,
    ) -> list[str]:
        """One translation for each of `sentences`. `language` is the one beside the pivot.

        The sentences are one document, in order. Context stops where `document_ids` changes, and
        at a blank sentence, whose translation is "". `context` holds the source sentences that
        come just before, and `target_context` their translations, if you have them.
        """
        request = self._request(
            ("sentences", sentences), language, inference, document_ids, context, target_context
        )
        return self._translations(request)[request.first :]

    def score(
        self,
        sources: Iterable[str],
        targets: Iterable[str],
        *,
        language: str,
        inference: Inference = "document",
        document_ids: Iterable[Any] | None = None,
        context: Iterable[str] | None = None,
        target_context: Iterable[str] | None = None,
    ) -> list[float]:
        """The log-probability of each target, in nats: the sum over its tokens and its end.

        The pairs are one document, and each is scored after the earlier pairs that `translate`
        would show it. Without `target_context`, the model first translates `context` itself.
        """
        request = self._request(
            ("sources", sources), language, inference, document_ids, context, target_context
        )
        first, shown = request.first, self._context
        texts = self._tidy("targets", targets, request.language, side=1)
        _check_counts("sources", len(request.sources) - first, "targets", len(texts))
        if not texts:
            return []
        earlier = request.known or [""] * first
        if first and not request.known and not shown.multi_encoder:
            alone = replace(
                request, sources=request.sources[:first], follows=request.follows[:first]
            )
            earlier = self._translations(alone)
        source, target = self._encode(request.sources), self._encode(earlier + texts, target=True)
        decoder = self._decoder(request.language)
        decoder.check_lengths(source)
        decoder.check_lengths(target)
        passages = Passages.within(source, target, request.follows, shown)
        if request.inference == "sentence":
            passages = passages.without_context()
        elif request.inference == "document" and not shown.multi_encoder:
            lengths = source.lengths[:, None]
            chunks = chunk_sizes(request.follows, lengths, shown.sentences, shown.max_tokens)
            sizes = np.minimum(passages.context_sizes, ranges(0, chunks))
            passages = replace(passages, context_sizes=sizes)
        symbols = self.system.vocabulary.symbols
        samples, skip = passages.take(np.arange(first, len(source))).samples(
            self._index(request.language), symbols, shown.kind
        )
        scores = token_scores(self.system.model, samples, symbols, self._batch_tokens, skip=skip)
        return [float(score) for score in scores.sums()]

    def language(self, language: str | None) -> str:
        """The model's own code for a language. None stands for its first student."""
        codes = self.parameters.languages or ()
        if language is None:
            return (self.parameters.students or codes)[0]
        matches = [code for code in codes if code == canonical(str(language))] or [
            code for code in codes if base_language(code) == base_language(str(language))
        ]
        if len(matches) != 1:
            raise ParameterError(
                f"language cannot be {language!r}: this model translates "
                f"{self.parameters.direction}, and language names the xx. "
                f"Choose from: {', '.join(codes)}."
            )
        return matches[0]

    @property
    def _context(self) -> Context:
        return self.system.capped(self.parameters.document_context())

    @property
    def _batch_tokens(self) -> int:
        return self.parameters.hardware(self.parameters.device).micro_batch_tokens

    def _index(self, language: str) -> int:
        return (self.parameters.languages or ()).index(language)

    def _decoder(self, language: str) -> Decoder:
        """Packing the weights takes longer than a chat's turn, so the latest ones are kept."""
        search = replace(self.parameters.search(), constrained=True)
        decoder = self._decoders.pop(language, None) or Decoder(
            self.system, self._index(language), search, self._batch_tokens
        )
        self._decoders[language] = decoder
        for oldest in [*self._decoders][:-_KEPT_DECODERS]:
            self._decoders.pop(oldest, None)
        return decoder

    def _encode(self, texts: list[str], *, target: bool = False) -> Ragged:
        return self.system.vocabulary.encode(texts, target=target)

    def _tidy(self, name: str, texts: Iterable[Any], language: str, side: int = 0) -> list[str]:
        """The texts of the argument `name` as training saw them. A blank one is ""."""
        lines = [_line(name, text, number) for number, text in enumerate(listed(name, texts), 1)]
        steps = Pipeline.parse(self.parameters.preprocess)
        code = self.parameters.pair(language)[side]
        return steps.texts(pl.Series(lines, dtype=pl.String), code).to_list()

    def _request(
        self,
        named: tuple[str, Iterable[str]],
        language: str,
        inference: Inference,
        document_ids: Iterable[Any] | None,
        context: Iterable[str] | None,
        target_context: Iterable[str] | None,
    ) -> _Request:
        code = self.language(language)
        inference = _Options.parse({"inference": inference}).inference
        texts = self._tidy(*named, code)
        ids = [""] * len(texts) if document_ids is None else listed("document_ids", document_ids)
        _check_counts(named[0], len(texts), "document_ids", len(ids))
        before, known = [] if context is None else self._tidy("context", context, code), []
        if target_context is not None:
            known = self._tidy("target_context", target_context, code, side=1)
            _check_counts("sentences of context", len(before), "of target_context", len(known))
        reach = self._context.preceding if texts and inference != "sentence" else 0
        count = self._visible_context(before, known, texts[:1], reach)
        before, known = before[len(before) - count :], known[len(known) - count :]
        if not all(known):
            raise InputError("target_context has a blank translation. Give all of them, or none.")
        sources, ids = before + texts, ids[:1] * count + ids
        return _Request(code, inference, count, sources, known, _follows(sources, ids))

    def _visible_context(
        self, before: list[str], known: list[str], first: list[str], reach: int
    ) -> int:
        """How many sentences of the context fit before the `first` sentence."""
        if not (before and reach):
            return 0
        sources = before[-reach:] + first
        lengths = [self._encode(sources).lengths]
        if known:
            lengths.append(self._encode(known[-reach:] + first, target=True).lengths)
        follows = _follows(sources, [""] * len(sources))
        return int(
            context_sizes(follows, np.stack(lengths, 1), reach, self._context.max_tokens)[-1]
        )

    def _translations(self, request: _Request) -> list[str]:
        rows = [row for row, text in enumerate(request.sources) if text]
        found = self._decoder(request.language).translate(
            self._encode([request.sources[row] for row in rows]),
            request.follows[rows],
            request.inference,
            self._context,
            self._encode(request.known, target=True),
        )
        by_row = dict(zip(rows, found.texts, strict=True))
        return [by_row.get(row, "") for row in range(len(request.sources))]


def load(
    path: str | os.PathLike[str],
    *,
    system: str = "transfer",
    fast: bool = False,
    device: str = "auto",
) -> Translator:
    """Open `baseline`, `control` or `transfer`, to `.translate` and `.score` with it.

    `path` is a `Run`, a run's folder or name, or a folder that `docxfer export` wrote. `fast`
    trades a little quality for speed.
    """
    run, place = read_run(path), choose_device(str(device).lower())
    machine = {"fast": fast, "device": str(place), "micro_batch_tokens": None}
    parameters = Parameters.parse(run.settings.model_dump() | machine)
    return Translator(parameters, open_system(run.system_folder(system), place))


def _follows(sentences: list[str], documents: list[Any]) -> Array:
    """Whether each sentence has the one before it as context. One without a document has none."""
    names = [
        str(one) if text and one is not None else None
        for text, one in zip(sentences, documents, strict=True)
    ]
    return np.array(
        [one is not None and one == last for last, one in pairwise([None, *names])], bool
    )


def _check_counts(name: str, count: int, other_name: str, other_count: int) -> None:
    if count != other_count:
        raise InputError(
            f"There are {count} {name} and {other_count} {other_name}. Give one for each."
        )


def _line(name: str, text: Any, number: int) -> str:
    if not isinstance(text, str):
        raise InputError(
            f"{name}: Sentence {number} is {text!r:.40}, not text. Give '' for a missing one."
        )
    try:
        text.encode()
    except UnicodeError:
        raise InputError(
            f"{name}: Sentence {number} holds half a character. Read it as UTF-8."
        ) from None
    return "" if is_blank(text) else unicodedata.normalize("NFC", one_line(text))
