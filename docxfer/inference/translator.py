"""`Translator`: a model that is ready to translate, review and score text."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, get_args

import numpy as np
import polars as pl

from docxfer.corpus.preprocessing import Preprocessing
from docxfer.inference.fast_drafts import open_decoder
from docxfer.inference.masking import Masked
from docxfer.inference.request import Earlier, Request, Side, check_counts
from docxfer.inference.text_decoder import Output, Part, TextDecoder, by_row, follows_of
from docxfer.method.batches.chunks import chunk_sizes
from docxfer.method.batches.passages import Passages
from docxfer.method.batches.ragged import ranges
from docxfer.method.search.scoring import token_scores
from docxfer.method.settings import Context, Inference
from docxfer.method.system import System
from docxfer.models.pretrained.tags import tags_for
from docxfer.models.pretrained.tokeniser import PretrainedVocabulary
from docxfer.runs.parameters.definitions import Parameters
from docxfer.support.errors import ParameterError, one_of
from docxfer.support.languages import base_language, canonical

_KEPT_DECODERS = 2  # Each decoder serves one language, and holds a packed copy of the weights.
_INFERENCES: tuple[Inference, ...] = get_args(Inference)
_REVISION = {"row": pl.Int64, "word": pl.String, "suggestion": pl.String, "nats": pl.Float64}


@dataclass(frozen=True, repr=False)
class Translator:
    """A model, as `docxfer.load` returns it.

    `translate`, `revisions`, `review` and `score` are public. Each takes a `language`, which is the
    one that is paired with the pivot.
    """

    parameters: Parameters
    system: System
    joined: bool = False  # whether it is an untaught checkpoint, which reads sentences joined
    _decoders: dict[tuple[str, int], TextDecoder] = field(
        default_factory=dict, init=False, compare=False
    )
    _retagged: dict[str, System] = field(default_factory=dict, init=False, compare=False)

    def __repr__(self) -> str:
        languages = ", ".join(self._languages) or self.parameters.model
        return f"<Translator {self.parameters.direction}: {languages}>"

    def __reduce__(self) -> tuple[Any, ...]:
        # Packed weights cannot be pickled.
        return Translator, (self.parameters, self.system, self.joined)

    def translate(
        self,
        sentences: Iterable[str],
        *,
        language: str,
        inference: Inference = "revised",
        beam: int | None = None,
        document_ids: Iterable[Any] | None = None,
        context: Earlier = None,
        target_context: Earlier = None,
    ) -> list[str]:
        """One translation for each of `sentences`, which may also be whole turns or paragraphs.

        They are one document, in order. Context stops where `document_ids` changes, and at a blank
        sentence, whose translation is "". `context` holds the source texts that come just before,
        and `target_context` their translations, if you have them. For several documents, each is
        a dictionary by document id. `beam` is the run's unless given.
        """
        code, inference = self.language(language), one_of("inference", inference, _INFERENCES)
        if self.joined and inference in ("document", "sliding"):
            raise ParameterError(
                f"inference cannot be {inference!r}: {self.parameters.model} has not been taught "
                "to write several sentences at once. Use 'revised' or 'sentence'."
            )
        sides = self._sides(code)
        request = Request.of("sentences", sentences, sides, document_ids, context, target_context)
        return [row.hypothesis for row in self._translate(request, code, inference, beam)]

    def revisions(
        self, sentences: Iterable[str], *, language: str, document_ids: Iterable[Any] | None = None
    ) -> pl.DataFrame:
        """Translate, and tell what context changed.

        The table is like that of `review`, with each sentence's final `translation`. A sentence
        that was not revised has one row, with nulls.
        """
        code = self.language(language)
        request = Request.of("sentences", sentences, self._sides(code), document_ids)
        rows = [
            {"row": output.row, "translation": output.hypothesis} | revision
            for output in self._translate(request, code, "revised")
            for revision in output.revisions or [{}]
        ]
        return pl.DataFrame(rows, _REVISION | {"translation": pl.String})

    def review(
        self,
        sources: Iterable[str],
        translations: Iterable[str],
        *,
        language: str,
        document_ids: Iterable[Any] | None = None,
    ) -> pl.DataFrame:
        """The words that context objects to in any system's `translations`, or in references.

        Each has a row of the table: the index of its source as `row`, the `word`, a `suggestion`,
        and the strength of the objection in `nats`. A blank translation is passed over.
        """
        code = self.language(language)
        request = Request.of("sources", sources, self._sides(code), document_ids)
        texts = self._sides(code)[1].texts("translations", translations)
        check_counts("sources", len(request.sources), "translations", len(texts))
        found = self._decoder(code).review(request.sources, request.follows, texts)
        rows = [{"row": output.row} | revision for output in found for revision in output.revisions]
        return pl.DataFrame(rows, _REVISION)

    def score(
        self,
        sources: Iterable[str],
        targets: Iterable[str],
        *,
        language: str,
        inference: Inference = "document",
        document_ids: Iterable[Any] | None = None,
        context: Earlier = None,
        target_context: Earlier = None,
    ) -> list[float]:
        """The log-probability of each target, in nats: the sum over its tokens and its end.

        The pairs are one document, and each is scored as it is, without splitting or masking, after
        the earlier pairs that it can see. Without `target_context`, the model first translates
        `context` itself.
        """
        code, inference = self.language(language), one_of("inference", inference, _INFERENCES)
        sides, shown, decoder = self._sides(code), self._context, self._decoder(code)
        request = Request.of("sources", sources, sides, document_ids, context, target_context)
        texts = sides[1].texts("targets", targets)
        check_counts("sources", len(request.own), "targets", len(texts))
        if not texts:
            return []
        own = dict(zip(request.own.tolist(), texts, strict=True))
        whole = map(Masked, request.sources)
        documents = np.cumsum(~request.follows)
        parts = list(map(Part, range(len(documents)), documents, whole, request.known))
        parts = request.needed(parts, inference, shown, decoder.encode)
        unknown = [part for part in parts if part.row not in own and not part.known]
        given = dict(own)
        if unknown and not shown.multi_encoder:
            made = decoder.translate(unknown, "revised" if self.joined else inference)
            given |= {output.row: output.hypothesis for output in made}
        source, follows = decoder.encode([x.sentence.source for x in parts]), follows_of(parts)
        target = decoder.encode([given.get(x.row, x.known) for x in parts], target=True)
        decoder.decoder.check_lengths(source)
        decoder.decoder.check_lengths(target)
        passages = Passages.within(source, target, follows, shown)
        if inference == "sentence":
            passages = passages.without_context()
        elif inference == "document" and not (shown.multi_encoder or self.joined):
            chunks = chunk_sizes(
                follows, source.lengths[:, None], shown.sentences, shown.max_tokens
            )
            sizes = np.minimum(passages.context_sizes, ranges(0, chunks))
            passages = replace(passages, context_sizes=sizes)
        (system, index), symbols = self._system(code), self.system.vocabulary.symbols
        passages = passages.take(np.flatnonzero([part.row in own for part in parts]))
        samples, skip = passages.samples(index, symbols, shown.kind)
        scores = token_scores(system.model, samples, symbols, self._batch_tokens, skip=skip)
        return [float(total) for total in scores.sums()]

    def language(self, language: str | None) -> str:
        """The model's own code for a language. None stands for its first student."""
        codes, direction = self._languages, self.parameters.direction
        if language is None:
            if not codes:
                raise ParameterError("A checkpoint has no default language. Name one, as in -l fr.")
            return (self.parameters.students or codes)[0]
        same_base = [code for code in codes if base_language(code) == base_language(str(language))]
        wanted, is_pretrained = canonical(str(language)), self.system.model.architecture.tagged
        # A checkpoint may know the very script or region that is asked for, as in zh-TW.
        if len(same_base) == 1 and not (is_pretrained and wanted != base_language(wanted)):
            wanted = same_base[0]
        if is_pretrained and wanted != self.parameters.pivot:
            self._system(wanted)  # This fails if the checkpoint does not know the language.
            return wanted
        try:
            return one_of("language", wanted, codes)
        except ParameterError as error:
            raise ParameterError(
                f"{error if codes else f'language cannot be {wanted!r}.'} This model translates "
                f"{direction}, and `language` is the language that is paired with the pivot."
            ) from None

    @property
    def _languages(self) -> tuple[str, ...]:
        """The languages of the model's run."""
        return self.parameters.languages or ()

    @property
    def _context(self) -> Context:
        context = self.system.capped(self.parameters.document_context())
        return replace(context, kind="joined") if self.joined else context

    @property
    def _batch_tokens(self) -> int:
        return self.parameters.hardware(self.parameters.device).micro_batch_tokens

    def _sides(self, language: str) -> tuple[Side, Side]:
        steps = Preprocessing.parse(self.parameters.preprocess)
        source, target = self.parameters.pair(language)
        return Side(steps, source), Side(steps, target)

    def _translate(
        self, request: Request, language: str, inference: Inference, beam: int | None = None
    ) -> list[Output]:
        decoder, target = self._decoder(language, beam), self.parameters.pair(language)[1]
        parts = decoder.parts(request.sources, request.follows, request.known)
        parts = request.needed(parts, inference, self._context, decoder.encode)
        rows = by_row(decoder.translate(parts, inference), len(request.sources), target)
        return [rows[row] for row in request.own]

    def _decoder(self, language: str, beam: int | None = None) -> TextDecoder:
        """A language's decoder. Making one takes longer than a chat's turn, so some are kept."""
        beam = self.parameters.beam if beam is None else Parameters.parse({"beam": beam}).beam
        search = replace(self.parameters.search(), constrained=True, beam=beam)
        decoder = self._decoders.pop((language, beam), None) or TextDecoder(
            open_decoder(*self._system(language), search, self._batch_tokens),
            self._context,
            self.parameters.pair(language),
        )
        self._decoders[language, beam] = decoder
        for oldest in [*self._decoders][:-_KEPT_DECODERS]:
            self._decoders.pop(oldest, None)
        return decoder

    def _system(self, language: str) -> tuple[System, int]:
        """The system that translates a language, and the language's index in it."""
        if language in self._languages:
            return self.system, self._languages.index(language)
        if language not in self._retagged:
            pairs = [self.parameters.pair(code) for code in (*self._languages, language)]
            self._retagged[language] = _retagged(self.system, pairs)
        return self._retagged[language], 0


def _retagged(system: System, pairs: list[tuple[str, str]]) -> System:
    """A pretrained system with the same weights, and the tags of the last of `pairs` alone."""
    assert isinstance(system.vocabulary, PretrainedVocabulary)
    tags = tags_for(system.vocabulary.checkpoint, pairs)[-1]
    model = copy.copy(system.model)
    shape = replace(model.architecture, source_tags=[tags.source], target_tags=[tags.target])
    model.architecture = shape
    model.max_tokens = shape.max_positions and shape.max_positions - len(tags.source)
    return System(model, system.vocabulary, [np.arange(system.vocabulary.size)])
