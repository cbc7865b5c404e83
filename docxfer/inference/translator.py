"""`Translator`: a model that is ready to translate, review and score text."""

import copy
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, get_args

import numpy as np
import polars as pl

from docxfer.corpus.options import CorpusOptions
from docxfer.corpus.preprocessing import Preprocessing
from docxfer.inference.ctranslate2_model import open_model
from docxfer.inference.masking import Masked
from docxfer.inference.numbers import may_lack_a_number
from docxfer.inference.request import Earlier, Request, Side, check_counts
from docxfer.inference.sentences import Sentence, by_row, follows_of
from docxfer.inference.transformer_model import TransformerModel
from docxfer.inference.translating import PairTranslator
from docxfer.inference.windows import windows_of, with_needed_context
from docxfer.inference.words import Edit, carried_over, edited
from docxfer.method.search.translation import Translation
from docxfer.method.settings import Context, Edits, Inference, Search
from docxfer.method.system import System
from docxfer.metrics.segments import listed
from docxfer.models.pretrained.tags import tags_for
from docxfer.models.pretrained.tokeniser import PretrainedVocabulary
from docxfer.support.errors import ParameterError, one_of, warn
from docxfer.support.languages import base_language, canonical
from docxfer.support.validation import Count, Ratio, Settings

_KEPT_PAIRS = 2  # The translator of each language pair holds a packed copy of the weights.
_QUOTED = 5  # A warning quotes at most this many sentences.
_INFERENCES: tuple[Inference, ...] = get_args(Inference)
_REVISION = {"row": pl.Int64, "word": pl.String, "suggestion": pl.String, "nats": pl.Float64}
_OBJECTION = _REVISION | {"kind": pl.String, "start": pl.Int64, "end": pl.Int64}


class _SearchOptions(Settings):
    beam: Count


class _RevisingOptions(Settings):
    edits: Edits
    revision_margin: Ratio
    revision_gain: Ratio


@dataclass(frozen=True)
class Setup:
    """How a system is used: as in its run, or by the defaults for a checkpoint."""

    name: str  # the preset or the checkpoint
    corpus: CorpusOptions  # the direction, the run's languages and the preprocessing
    default_language: str | None
    context: Context
    search: Search
    batch_tokens: int
    # A model that saw no documents has learnt no separator and no gates, so it cannot revise.
    reads_context: bool = True


@dataclass(frozen=True, repr=False)
class Translator:
    """A model, as `docxfer.load` returns it.

    `translate`, `revisions`, `review`, `revise` and `score` are public. Each takes a `language`,
    which is the one that is paired with the pivot.
    """

    setup: Setup
    system: System
    _pairs: dict[tuple[str, int], PairTranslator] = field(
        default_factory=dict, init=False, compare=False
    )
    _retagged: dict[str, System] = field(default_factory=dict, init=False, compare=False)

    def __repr__(self) -> str:
        languages = ", ".join(self._languages) or self.setup.name
        return f"<Translator {self.setup.corpus.direction}: {languages}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Translator, (self.setup, self.system)  # Packed weights cannot be pickled.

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
        edits: Edits | None = None,
        revision_margin: float | None = None,
        revision_gain: float | None = None,
    ) -> list[str]:
        """One translation for each of `sentences`, which may also be whole turns or paragraphs.

        They are one document, in order. Context stops where `document_ids` changes, and at a blank
        sentence, whose translation is "". `context` holds the source texts that come just before,
        and `target_context` their translations, if you have them. For several documents, each is
        a dictionary by document id. `beam` and the parameters of revising are the run's unless
        given.

        A warning quotes the sentences whose translation may lack one of their numbers.
        """
        code, inference = self.language(language), one_of("inference", inference, _INFERENCES)
        if self.setup.context.only_reads and inference in ("document", "sliding"):
            raise ParameterError(
                f"inference cannot be {inference!r}: {self.setup.name} has not been taught "
                "to write several sentences at once. Use 'revised' or 'sentence'."
            )
        sides = self._sides(code)
        request = Request.of("sentences", sentences, sides, document_ids, context, target_context)
        translator = _with_revising(
            self._pair_translator(code, beam, inference), edits, revision_margin, revision_gain
        )
        return [row.text for row in _translate(translator, request, inference)]

    def revisions(
        self,
        sentences: Iterable[str],
        *,
        language: str,
        document_ids: Iterable[Any] | None = None,
        edits: Edits | None = None,
        revision_margin: float | None = None,
        revision_gain: float | None = None,
    ) -> pl.DataFrame:
        """Translate, and tell what context changed.

        Each change has a row of the table: the index of its sentence as `row`, the `word`, the
        `suggestion` that took its place, in `nats` how much context added to the odds of that, and
        the final `translation`. A sentence that was not revised has one row, with nulls.
        """
        code = self.language(language)
        request = Request.of("sentences", sentences, self._sides(code), document_ids)
        translator = _with_revising(
            self._pair_translator(code), edits, revision_margin, revision_gain
        )
        rows = [
            {"row": row, "translation": found.text} | revision
            for row, found in enumerate(_translate(translator, request, "revised"))
            for revision in [revision._asdict() for revision in found.revisions] or [{}]
        ]
        return pl.DataFrame(rows, _REVISION | {"translation": pl.String})

    def review(
        self,
        sources: Iterable[str],
        translations: Iterable[str],
        *,
        language: str,
        document_ids: Iterable[Any] | None = None,
        edits: Edits = "grammar",
        revision_margin: float | None = None,
        revision_gain: float | None = None,
    ) -> pl.DataFrame:
        """The words that have the wrong form in any system's `translations`, or in references.

        Each has a row of the table: the index of its source as `row`, the `word`, a `suggestion`,
        its `kind`, and the `start` and `end` of the word in its translation. `nats` is the natural
        logarithm of how many times likelier the suggestion is. A blank translation is passed over.
        """
        revising = edits, revision_margin, revision_gain
        found = self._review(sources, translations, language, document_ids, revising, correct=False)
        rows = [
            {"row": row, "end": edit.end} | edit._asdict()
            for row, (_, objections) in enumerate(found)
            for edit in objections
        ]
        return pl.DataFrame(rows, _OBJECTION)

    def revise(
        self,
        sources: Iterable[str],
        translations: Iterable[str],
        *,
        language: str,
        document_ids: Iterable[Any] | None = None,
        edits: Edits = "grammar",
        revision_margin: float | None = None,
        revision_gain: float | None = None,
    ) -> list[str]:
        """Any system's `translations`, with the words that `review` lists corrected.

        The words that must agree with those change too, and every other character stays. Where
        agreement cannot be mended, the word stays as it is.
        """
        revising = edits, revision_margin, revision_gain
        found = self._review(sources, translations, language, document_ids, revising, correct=True)
        return [edited(text, changed) for text, changed in found]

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
        sides, translator = self._sides(code), self._pair_translator(code, None, inference)
        request = Request.of("sources", sources, sides, document_ids, context, target_context)
        texts, model = sides[1].texts("targets", targets), translator.model
        check_counts("sources", len(request.own), "targets", len(texts))
        if not texts:
            return []
        given = dict(zip(request.own, texts, strict=True))
        own, documents = set(given), np.cumsum(~request.follows)
        whole = map(Masked, request.sources)
        rows = list(map(Sentence, range(len(documents)), documents, whole, request.known))
        rows = with_needed_context(model, rows, own, inference)
        unknown = [row for row in rows if row.row not in own and not row.known]
        if unknown and not model.context.multi_encoder:
            writing: Inference = "revised" if model.context.only_reads else inference
            made = translator.translate(unknown, writing)
            given |= {row.row: found.text for row, found in zip(unknown, made, strict=True)}
        pairs = [x.masked.source for x in rows], [given.get(x.row, x.known) for x in rows]
        windows = windows_of(model, follows_of(rows), *pairs, inference)
        return model.score([x for row, x in zip(rows, windows, strict=True) if row.row in own])

    def pair(self, language: str) -> tuple[str, str]:
        """The source and the target language."""
        return self.setup.corpus.pair(language)

    def language(self, language: str | None) -> str:
        """The model's own code for a language. None stands for its first student."""
        codes, direction = self._languages, self.setup.corpus.direction
        if language is None:
            if self.setup.default_language is None:
                raise ParameterError(
                    "This checkpoint has no default language. Name one, as in -l fr."
                )
            language = self.setup.default_language
        same_base = [code for code in codes if base_language(code) == base_language(str(language))]
        wanted, is_pretrained = canonical(str(language)), self.system.model.architecture.tagged
        # A checkpoint may know the very script or region that is asked for, as in zh-TW.
        if len(same_base) == 1 and not (is_pretrained and wanted != base_language(wanted)):
            wanted = same_base[0]
        if is_pretrained and wanted != self.setup.corpus.pivot:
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
        return self.setup.corpus.languages or ()

    def _sides(self, language: str) -> tuple[Side, Side]:
        steps = Preprocessing.parse(self.setup.corpus.preprocess)
        source, target = self.pair(language)
        return Side(steps, source), Side(steps, target)

    def _review(
        self,
        sources: Iterable[str],
        translations: Iterable[str],
        language: str,
        document_ids: Iterable[Any] | None,
        revising: tuple[Edits, float | None, float | None],
        *,
        correct: bool,
    ) -> list[tuple[str, list[Edit]]]:
        """Each translation exactly as it was given, with its objections or its corrections."""
        code, given = self.language(language), listed("translations", translations)
        request = Request.of("sources", sources, self._sides(code), document_ids)
        texts = self._sides(code)[1].texts("translations", given)
        check_counts("sources", len(request.sources), "translations", len(texts))
        translator = _with_revising(self._pair_translator(code), *revising)
        found = translator.review(request.sources, request.follows, texts, correct=correct)
        read = (found.get(row, ("", [])) for row in range(len(given)))
        return [
            (x, carried_over(edits, text, x)) for x, (text, edits) in zip(given, read, strict=True)
        ]

    def _pair_translator(
        self, language: str, beam: int | None = None, inference: Inference = "revised"
    ) -> PairTranslator:
        """Making one takes longer than a chat's turn, so the last few are kept."""
        setup = self.setup
        beam = setup.search.beam if beam is None else _SearchOptions.parse({"beam": beam}).beam
        if (translator := self._pairs.pop((language, beam), None)) is None:
            search = replace(setup.search, constrained=True, beam=beam)
            model = open_model(*self._system(language), search, setup.context, setup.batch_tokens)
            translator = PairTranslator(model, self.pair(language), search.revising)
        self._pairs[language, beam] = translator
        for oldest in [*self._pairs][:-_KEPT_PAIRS]:
            self._pairs.pop(oldest, None)
        if inference == "revised" and not setup.reads_context:
            assert isinstance(translator.model, TransformerModel)
            alone = Context(1, setup.context.max_tokens)
            return replace(translator, model=replace(translator.model, reading=alone))
        return translator

    def _system(self, language: str) -> tuple[System, int]:
        """The system that translates a language, and the language's index in it."""
        if language in self._languages:
            return self.system, self._languages.index(language)
        if language not in self._retagged:
            pairs = [self.pair(code) for code in (*self._languages, language)]
            self._retagged[language] = _retagged(self.system, pairs)
        return self._retagged[language], 0


def _with_revising(
    translator: PairTranslator, edits: Edits | None, margin: float | None, gain: float | None
) -> PairTranslator:
    """A value of None stands for the run's own."""
    own = translator.revising
    values = {
        "edits": own.edits if edits is None else edits,
        "revision_margin": own.least_margin if margin is None else margin,
        "revision_gain": own.least_gain if gain is None else gain,
    }
    asked = _RevisingOptions.parse(values)
    revising = replace(
        own, edits=asked.edits, least_margin=asked.revision_margin, least_gain=asked.revision_gain
    )
    return replace(translator, revising=revising)


def _translate(
    translator: PairTranslator, request: Request, inference: Inference
) -> list[Translation]:
    own = set(request.own)
    sentences = translator.split(request.sources, request.follows, request.known)
    sentences = with_needed_context(translator.model, sentences, own, inference)
    found = translator.translate(sentences, inference)
    asked = [(x.masked, y.text) for x, y in zip(sentences, found, strict=True) if x.row in own]
    _warn_of_numbers(asked, translator.pair)
    rows = by_row((x.row for x in sentences), found, len(request.sources), translator.pair[1])
    return [rows[row] for row in request.own]


def _retagged(system: System, pairs: list[tuple[str, str]]) -> System:
    """A pretrained system with the same weights, and the tags of the last of `pairs` alone."""
    assert isinstance(system.vocabulary, PretrainedVocabulary)
    tags = tags_for(system.vocabulary.checkpoint, pairs)[-1]
    model = copy.copy(system.model)
    shape = replace(model.architecture, source_tags=[tags.source], target_tags=[tags.target])
    model.architecture = shape
    model.max_tokens = shape.max_positions and shape.max_positions - len(tags.source)
    return System(model, system.vocabulary)


def _warn_of_numbers(translations: Sequence[tuple[Masked, str]], pair: tuple[str, str]) -> None:
    doubtful = [
        [textwrap.shorten(text, 200) for text in (masked.restore_words(masked.source), translation)]
        for masked, translation in translations
        if may_lack_a_number(masked.source, masked.hide(translation), pair)
    ]
    if doubtful:
        lines = [f"  {source} → {translation}" for source, translation in doubtful[:_QUOTED]]
        lines += [f"  and {len(doubtful) - _QUOTED:,} more"] if doubtful[_QUOTED:] else []
        heading = "A number may be lost, or only written in another way, in:"
        warn("\n".join([heading, *lines]), depth=3)
