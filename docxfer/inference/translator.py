"""`Translator`: a model that is ready to translate, review and score text."""

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, get_args

import numpy as np
import polars as pl
import torch

from docxfer.corpus.preprocessing import Preprocessing
from docxfer.inference.masking import Masked
from docxfer.inference.numbers import may_lack_a_number
from docxfer.inference.opening import PromptedPairs, Setup, TransformerPairs
from docxfer.inference.request import Earlier, Request, Side, check_counts
from docxfer.inference.sentences import Sentence, by_row, follows_of
from docxfer.inference.translating import PairTranslator
from docxfer.inference.windows import windows_of, with_needed_context
from docxfer.inference.words import Edit, carried_over, edited
from docxfer.method.search.translation import Translation
from docxfer.method.settings import Edits, Inference
from docxfer.method.system import System
from docxfer.metrics.discourse import is_rankable
from docxfer.metrics.segments import listed
from docxfer.models.language_model import LanguageModel
from docxfer.support.errors import InputError, ParameterError, one_of, warn
from docxfer.support.validation import Count, Ratio, Settings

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


@dataclass(frozen=True, repr=False)
class Translator:
    """A model, as `docxfer.load` returns it.

    `translate`, `revisions`, `review`, `revise`, `score`, `score_items` and `module` are public.
    Each method takes a `language`, which is the one that is paired with the pivot.
    """

    setup: Setup
    system: System | LanguageModel

    def __repr__(self) -> str:
        languages = ", ".join(self.setup.corpus.languages or ()) or self.setup.name
        return f"<Translator {self.setup.corpus.direction}: {languages}>"

    @property
    def module(self) -> torch.nn.Module:
        """The network, to be looked at. A change of its weights may not reach the translations."""
        return self.system.model if isinstance(self.system, System) else self.system.module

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
        only_reads = self.setup.context.only_reads and isinstance(self.system, System)
        if only_reads and inference in ("document", "sliding"):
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

    def score_items(
        self, items: pl.DataFrame, *, language: str, inference: Inference = "document"
    ) -> list[float]:
        """The `score` of each candidate of `read_contrastive`'s items, for `evaluate_items`.

        Under `sentence` inference, the items' context is not shown.
        """
        if not is_rankable(items):
            raise InputError("These items have no wrong variants to score. Translate them instead.")
        rows = []
        for item in items.iter_rows(named=True):
            candidates = item["variants"]
            candidates.insert(item["reference_index"], item["target"])
            rows += [(item, target) for target in candidates]
        context, target_context = (
            {number: item[side] for number, (item, _) in enumerate(rows) if item[side]}
            for side in ("source_context", "target_context")
        )
        return self.score(
            [item["source"] for item, _ in rows],
            [target for _, target in rows],
            language=language,
            inference=inference,
            document_ids=range(len(rows)),
            context=context,
            target_context=target_context,
        )

    def pair(self, language: str) -> tuple[str, str]:
        """The source and the target language."""
        return self.setup.corpus.pair(language)

    def language(self, language: str | None) -> str:
        """The model's own code for a language. None stands for its first student."""
        if (language := self.setup.default_language if language is None else language) is None:
            raise ParameterError("This checkpoint has no default language. Name one, as in -l fr.")
        return self._pairs.code_of(str(language))

    @cached_property
    def _pairs(self) -> TransformerPairs | PromptedPairs:
        if isinstance(self.system, System):
            return TransformerPairs(self.setup, self.system)
        return PromptedPairs(self.setup, self.system)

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
        own = self.setup.search.beam
        beam = own if beam is None else _SearchOptions.parse({"beam": beam}).beam
        return self._pairs.open(language, beam, inference)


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
