"""`docxfer.load`: one system of a run or of an exported folder, ready to translate and score."""

import os
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import pairwise, takewhile
from typing import Any, get_args

import numpy as np
import polars as pl

from docxfer.corpus.preprocessing import Preprocessing
from docxfer.errors import InputError, ParameterError, one_of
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

_KEPT_DECODERS = 2  # Each decoder serves one language, and holds a packed copy of the weights.


@dataclass(frozen=True)
class _Request:
    """The sentences of a call, preceded by as much of its context as the first of them can see."""

    language: str
    inference: Inference
    first: int  # the index of the first sentence after the context
    sources: list[str]
    known: list[str]  # the translations of the context, or an empty list
    follows: Array


@dataclass(frozen=True, repr=False)
class Translator:
    """A system, as `docxfer.load` returns it. `translate`, `review` and `score` are public."""

    parameters: Parameters
    system: System
    _decoders: dict[str, Decoder] = field(default_factory=dict, init=False, compare=False)

    def __repr__(self) -> str:
        languages = ", ".join(self.parameters.languages or ())
        return f"<Translator {self.parameters.direction}: {languages}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Translator, (self.parameters, self.system)  # Packed weights cannot be pickled.

    def translate(
        self,
        sentences: Iterable[str],
        *,
        language: str,
        inference: Inference = "revised",
        document_ids: Iterable[Any] | None = None,
        context: Iterable[str] | None = None,
        target_context: Iterable[str] | None = None,
    ) -> list[str]:
        """One translation for each of `sentences`. `language` is paired with the pivot.

        The sentences are one document, in order. Context stops where `document_ids` changes, and
        at a blank sentence, whose translation is "". `context` holds the source sentences that
        come just before, and `target_context` their translations, if you have them.
        """
        request = self._request(
            ("sentences", sentences), language, inference, document_ids, context, target_context
        )
        return self._translations(request)[request.first :]

    def review(
        self,
        sources: Iterable[str],
        translations: Iterable[str],
        *,
        language: str,
        document_ids: Iterable[Any] | None = None,
    ) -> pl.DataFrame:
        """The words that context objects to in any system's `translations`, or in references.

        Each has a row of the table: the index of its sentence as `row`, the `word`, a `suggestion`,
        and the strength of the objection in `nats`.
        """
        request = self._request(("sources", sources), language, "revised", document_ids, None, None)
        texts = self._preprocess("translations", translations, request.language, side=1)
        _check_counts("sources", len(request.sources), "translations", len(texts))
        decoder, source = self._decoder(request.language), self._encode(request.sources)
        decoder.check_lengths(source)
        decoder.check_lengths(self._encode(texts, target=True))
        found = decoder.reviser(source, request.follows, self._context).review(texts)
        rows = [(row, *revision) for row, revisions in enumerate(found) for revision in revisions]
        schema = {"row": pl.Int64, "word": pl.String, "suggestion": pl.String, "nats": pl.Float64}
        return pl.DataFrame(rows, schema, orient="row")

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
        texts = self._preprocess("targets", targets, request.language, side=1)
        _check_counts("sources", len(request.sources) - first, "targets", len(texts))
        if not texts:
            return []
        earlier = request.known or [""] * first
        if first and not request.known and not shown.multi_encoder:
            sources, follows = request.sources[:first], request.follows[:first]
            earlier = self._translations(replace(request, sources=sources, follows=follows))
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
        same_base = [code for code in codes if base_language(code) == base_language(str(language))]
        wanted = same_base[0] if len(same_base) == 1 else canonical(str(language))
        try:
            return one_of("language", wanted, codes)
        except ParameterError as error:
            raise ParameterError(
                f"{error} This model translates {self.parameters.direction}, and `language` is "
                "the language that is paired with the pivot."
            ) from None

    @property
    def _context(self) -> Context:
        return self.system.capped(self.parameters.document_context())

    @property
    def _batch_tokens(self) -> int:
        return self.parameters.hardware(self.parameters.device).micro_batch_tokens

    def _index(self, language: str) -> int:
        return (self.parameters.languages or ()).index(language)

    def _decoder(self, language: str) -> Decoder:
        """A language's decoder. Making one takes longer than a chat's turn, so some are kept."""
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

    def _preprocess(
        self, name: str, texts: Iterable[Any], language: str, side: int = 0
    ) -> list[str]:
        """Preprocess the texts of the argument `name` as in training. Blank ones become ""."""
        lines = [_line(name, text, number) for number, text in enumerate(listed(name, texts), 1)]
        steps = Preprocessing.parse(self.parameters.preprocess)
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
        inference = one_of("inference", inference, get_args(Inference))
        texts = self._preprocess(*named, code)
        ids = [""] * len(texts) if document_ids is None else listed("document_ids", document_ids)
        _check_counts(named[0], len(texts), "document_ids", len(ids))
        before, known = [] if context is None else self._preprocess("context", context, code), []
        if target_context is not None:
            known = self._preprocess("target_context", target_context, code, side=1)
            _check_counts("sentences of context", len(before), "of target_context", len(known))
        reach = self._context.preceding if texts and inference != "sentence" else 0
        if inference != "revised":
            count = self._visible_context(before, known, texts[:1], reach)
        else:  # Context that must be translated first depends on all that comes before it.
            count = _since_blank(before[-reach:] if known else before) if reach else 0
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
        sizes = context_sizes(follows, np.stack(lengths, 1), reach, self._context.max_tokens)
        return int(sizes[-1])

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
    run, chosen = read_run(path), choose_device(device)
    machine = {"fast": fast, "device": str(chosen), "micro_batch_tokens": None}
    parameters = Parameters.parse(run.settings.model_dump() | machine)
    return Translator(parameters, open_system(run.system_folder(system), chosen))


def _follows(sentences: list[str], documents: list[Any]) -> Array:
    """Whether each sentence continues a document. A blank one, or one without an id, does not."""
    names = [
        str(name) if text and name is not None else None
        for text, name in zip(sentences, documents, strict=True)
    ]
    return np.array(
        [name is not None and name == last for last, name in pairwise([None, *names])], bool
    )


def _since_blank(sentences: list[str]) -> int:
    """The number of sentences after the last blank one."""
    return len(list(takewhile(bool, reversed(sentences))))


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
            f"{name}: Sentence {number} holds half a character, a lone surrogate. Read it as UTF-8."
        ) from None
    return "" if is_blank(text) else unicodedata.normalize("NFC", one_line(text))
