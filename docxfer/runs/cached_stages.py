"""The stages of `docxfer.method.stages`, each with its key in the cache.

Every class here has a `stage`, which is cheap to work out, and a verb that does the slow work
unless the cache already holds its result.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from docxfer.errors import ParameterError
from docxfer.method import stages
from docxfer.method.batches.vocabulary import Vocabulary
from docxfer.method.model.transformer import Transformer
from docxfer.runs import starts
from docxfer.runs.cache import Cache, Stage
from docxfer.runs.config import Affects, Resolved
from docxfer.runs.encoding import Encoder, learn_vocabulary, vocabulary_stage
from docxfer.runs.predictions import Predictor
from docxfer.runs.recipes import Recipe
from docxfer.runs.stored_models import StoredModel, open_system
from docxfer.runs.texts import StoredLanguage, StoredText, open_text, write_text
from docxfer.runs.trainer import Trainer


@dataclass(frozen=True)
class StoredPair:
    languages: tuple[str, str]  # source and target
    train: StoredText
    dev: StoredText


@dataclass
class CachedStageOne:
    name: str
    pairs: Sequence[StoredPair]
    parameters: Resolved
    checkpoint: str | None  # the fingerprint of the pretrained model that it starts from
    cache: Cache
    trainer: Trainer
    _encoder: Encoder | None = field(default=None, init=False)

    @property
    def vocabulary_stage(self) -> Stage:
        """This stage is not used where a pretrained model brings its own vocabulary."""
        return vocabulary_stage([pair.train for pair in self.pairs], self.parameters, self.cache)

    @property
    def stage(self) -> Stage:
        parameters = self.parameters
        trains = Affects.STAGE_ONE if parameters.pretrain_steps else Affects(0)
        values = parameters.affecting(Affects.SHAPE | trains)
        values["model"] = self.checkpoint or parameters.model
        data = [(pair.languages, pair.train.digest, pair.dev.digest) for pair in self.pairs]
        start = self.checkpoint or self.vocabulary_stage.key
        return self.cache.stage("stage-one", start, values, data, label=self.name)

    def train(self) -> StoredModel:
        return self.trainer.train(self.stage, self.prepare)

    def prepare(self) -> stages.StageOne:
        """Encode the text, and hand it to the method."""
        parameters, encoder = self.parameters, self.open_encoder()
        pairs = [
            stages.LanguagePair(
                *pair.languages, encoder.encode(pair.train, index), encoder.encode(pair.dev, index)
            )
            for index, pair in enumerate(self.pairs)
        ]
        return stages.StageOne(
            pairs,
            encoder.vocabulary,
            parameters.batching(),
            parameters.training(1),
            lambda: self._make_model(encoder.vocabulary),
        )

    def open_encoder(self) -> Encoder:
        """Learn the vocabulary, if that is still to do."""
        if self._encoder is None and self.checkpoint:
            vocabulary = starts.load_vocabulary(self.parameters)
            self._encoder = Encoder(vocabulary, self.checkpoint, self.cache)
        elif self._encoder is None:
            assert self.parameters.vocab_size is not None
            stage, texts = self.vocabulary_stage, [pair.train for pair in self.pairs]
            vocabulary = learn_vocabulary(stage, texts, self.parameters.vocab_size)
            self._encoder = Encoder(vocabulary, stage.key, self.cache)
        return self._encoder

    def _make_model(self, vocabulary: Vocabulary) -> Transformer:
        if self.checkpoint:
            return starts.load_model(self.parameters, [pair.languages for pair in self.pairs])
        return Transformer(self.parameters.architecture(vocabulary.size, len(self.pairs)))


@dataclass(frozen=True)
class CachedBacktranslation:
    """One teacher's monolingual documents, with a source side from the reverse model."""

    forward: CachedStageOne
    language: str
    data: StoredLanguage

    @cached_property
    def reverse(self) -> CachedStageOne:
        parameters, splits = self.forward.parameters, self.data.splits
        sizes = {
            name: stages.reverse_model_size(size)
            for name in ("vocab_size", "pretrain_steps")
            if (size := getattr(parameters, name))
        }
        source, target = parameters.pair(self.language)
        return replace(
            self.forward,
            name=f"backtranslator {target}-{source}",
            pairs=[StoredPair((target, source), splits["train"].flip(), splits["dev"].flip())],
            parameters=parameters.model_copy(update=sizes),
        )

    @property
    def stage(self) -> Stage:
        search = self.forward.parameters.affecting(Affects.SEARCH)
        inputs = self.reverse.stage.key, search, self.data.splits["monolingual"].digest
        return self.forward.cache.stage("backtranslation", *inputs)

    def train_reverse(self) -> Predictor:
        reverse = self.reverse
        hardware = reverse.trainer.hardware
        return Predictor(reverse.train(), 0, reverse.parameters, hardware, reverse.cache)

    def translate(self) -> StoredText:
        # The model trains before this stage is locked, since all of torchrun's processes train it.
        predictor = self.train_reverse()

        def build(folder: Path) -> dict[str, Any]:
            decoder, parts = predictor.open_decoder(), []
            for part in self.data.splits["monolingual"].parts():
                sources = pl.Series(stages.backtranslate(decoder, part["text"].to_list()))
                parts.append(part.rename({"text": "target"}).with_columns(source=sources))
            return write_text(pl.concat(parts), folder / "documents.parquet")

        return open_text(self.stage.folder, self.stage.make(build))


@dataclass(frozen=True)
class CachedStageTwo:
    system: str  # `transfer` or `control`
    one: CachedStageOne
    teachers: Mapping[int, StoredText | CachedBacktranslation]  # by the language's index
    recipe: Recipe | None

    @property
    def stage(self) -> Stage:
        values = self.one.parameters.affecting(Affects.STAGE_TWO | Affects.CONTEXT)
        documents = [
            text.digest if isinstance(text, StoredText) else text.stage.key
            for text in self.teachers.values()
        ]
        inputs = self.one.stage.key, self.system, values, documents
        return self.one.cache.stage("stage-two", *inputs, label=self.system)

    def train(self) -> StoredModel:
        # The earlier stages are made first, so that their time does not count as this stage's.
        self.one.train()
        self.read_teachers()
        return self.one.trainer.train(self.stage, self.prepare)

    def prepare(self) -> stages.StageTwo:
        one, parameters, recipe = self.one, self.one.parameters, self.recipe
        if parameters.recipe and not recipe:
            raise ParameterError(
                f"The recipe {parameters.recipe!r} is code, which no file holds. To train with it, "
                "give docxfer.run the Recipe itself."
            )
        encoder = one.open_encoder()
        stage_two = stages.Control if self.system == "control" else stages.StageTwo
        return stage_two(
            one.prepare(),
            lambda: open_system(one.train().folder, one.trainer.hardware.device),
            {index: encoder.encode(text, index) for index, text in self.read_teachers().items()},
            parameters.document_context(),
            parameters.p,
            parameters.training(2),
            p_at_step=recipe.share_at if recipe and recipe.share else None,
            token_weights=recipe.token_weights(encoder.vocabulary) if recipe else None,
        )

    def read_teachers(self) -> dict[int, StoredText]:
        """The teachers' documents, which are back-translated first if that is still to do."""
        return {
            index: text if isinstance(text, StoredText) else text.translate()
            for index, text in self.teachers.items()
        }
