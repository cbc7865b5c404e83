"""From a loaded model to the translator of each of its language pairs."""

import copy
from dataclasses import dataclass, field, replace

import langcodes

from docxfer.corpus.options import CorpusOptions
from docxfer.inference.ctranslate2_model import open_model
from docxfer.inference.model import Model
from docxfer.inference.prompted_model import INSTRUCTION, PromptedModel
from docxfer.inference.transformer_model import TransformerModel
from docxfer.inference.translating import PairTranslator
from docxfer.method.settings import Context, Inference, Search
from docxfer.method.system import System
from docxfer.models.language_model import LanguageModel
from docxfer.models.pretrained.tags import tags_for
from docxfer.models.pretrained.tokeniser import PretrainedVocabulary
from docxfer.support.errors import ParameterError, one_of
from docxfer.support.languages import base_language, canonical

_KEPT_PAIRS = 2  # The model of each language pair holds a packed copy of the weights.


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
    prompt: str | None = None  # the instruction for a decoder-only model


@dataclass(frozen=True)
class TransformerPairs:
    """The language pairs of one of our Transformers."""

    setup: Setup
    system: System
    _models: dict[tuple[str, int], TransformerModel] = field(default_factory=dict)
    _retagged: dict[str, System] = field(default_factory=dict)

    def code_of(self, language: str) -> str:
        """The model's own code for a language, or an error if it does not know the language."""
        codes, corpus = self._languages, self.setup.corpus
        same_base = [code for code in codes if base_language(code) == base_language(language)]
        wanted, is_pretrained = canonical(language), self.system.model.architecture.tagged
        # A checkpoint may know the very script or region that is asked for, as in zh-TW.
        if len(same_base) == 1 and not (is_pretrained and wanted != base_language(wanted)):
            wanted = same_base[0]
        if is_pretrained and wanted != corpus.pivot:
            self._system(wanted)  # This fails if the checkpoint does not know the language.
            return wanted
        try:
            return one_of("language", wanted, codes)
        except ParameterError as error:
            raise _unknown(str(error) if codes else "", wanted, corpus) from None

    def open(self, language: str, beam: int, inference: Inference) -> PairTranslator:
        """Opening a pair takes longer than a chat's turn, so the last few are kept."""
        setup = self.setup
        if (model := self._models.pop((language, beam), None)) is None:
            search = replace(setup.search, constrained=True, beam=beam)
            model = open_model(*self._system(language), search, setup.context, setup.batch_tokens)
        self._models[language, beam] = model
        for oldest in [*self._models][:-_KEPT_PAIRS]:
            self._models.pop(oldest, None)
        if inference == "revised" and not setup.reads_context:
            model = replace(model, reading=Context(1, setup.context.max_tokens))
        return PairTranslator(model, setup.corpus.pair(language), setup.search.revising)

    @property
    def _languages(self) -> tuple[str, ...]:
        """The languages of the model's run."""
        return self.setup.corpus.languages or ()

    def _system(self, language: str) -> tuple[System, int]:
        """The system that translates a language, and the language's index in it."""
        if language in self._languages:
            return self.system, self._languages.index(language)
        if language not in self._retagged:
            pairs = [self.setup.corpus.pair(code) for code in (*self._languages, language)]
            self._retagged[language] = _retagged(self.system, pairs)
        return self._retagged[language], 0


@dataclass(frozen=True)
class PromptedPairs:
    """The language pairs of a decoder-only model, which can be asked for any language by name."""

    setup: Setup
    model: LanguageModel

    def code_of(self, language: str) -> str:
        wanted = canonical(language)
        if wanted == self.setup.corpus.pivot or not langcodes.tag_is_valid(wanted):
            raise _unknown("", wanted, self.setup.corpus)
        return wanted

    def open(self, language: str, beam: int, inference: Inference) -> PairTranslator:
        setup, pair = self.setup, self.setup.corpus.pair(language)
        instruction = INSTRUCTION if setup.prompt is None else setup.prompt
        sizes = setup.context.sentences, beam, setup.batch_tokens
        model: Model = PromptedModel(self.model, pair, instruction, *sizes)
        # Unlike a sentence model, it has been trained on long texts.
        revising = replace(setup.search.revising, reach=self.model.positions)
        return PairTranslator(model, pair, revising)


def _unknown(cause: str, language: str, corpus: CorpusOptions) -> ParameterError:
    return ParameterError(
        f"{cause or f'language cannot be {language!r}.'} This model translates "
        f"{corpus.direction}, and `language` is the language that is paired with the pivot."
    )


def _retagged(system: System, pairs: list[tuple[str, str]]) -> System:
    """A pretrained system with the same weights, and the tags of the last of `pairs` alone."""
    assert isinstance(system.vocabulary, PretrainedVocabulary)
    tags = tags_for(system.vocabulary.checkpoint, pairs)[-1]
    model = copy.copy(system.model)
    shape = replace(model.architecture, source_tags=[tags.source], target_tags=[tags.target])
    model.architecture = shape
    model.max_tokens = shape.max_positions and shape.max_positions - len(tags.source)
    return System(model, system.vocabulary)
