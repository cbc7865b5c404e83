"""The stages of `docxfer.method.stages`, each with its key in the cache.

Each `Cached` class has an `entry`, which is cheap to work out, and a verb that does the slow work
unless the cache already holds its result.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import polars as pl
import torch

from docxfer.inference.ctranslate2_model import engine_key
from docxfer.method import stages
from docxfer.method.batches.vocabulary import Vocabulary
from docxfer.method.devices import from_first, processes, rank
from docxfer.method.model.transformer import Transformer
from docxfer.method.settings import Hardware, reverse_model_size
from docxfer.method.training.checkpoints import History
from docxfer.models.stored import open_system, save_system
from docxfer.runs.assessment.predictions import Predictor
from docxfer.runs.cache.corpus import StoredLanguage, StoredText, open_text, write_text
from docxfer.runs.cache.entries import CHECKPOINT, Cache, Entry
from docxfer.runs.cache.models import StoredModel
from docxfer.runs.parameters.definitions import Affects, Resolved
from docxfer.runs.parameters.naming import digest
from docxfer.runs.parameters.recipes import Recipe
from docxfer.runs.pipeline import starts
from docxfer.runs.pipeline.tokenising import Tokeniser, learn_vocabulary, vocabulary_entry
from docxfer.runs.store.methods import METHODS
from docxfer.support.errors import ParameterError
from docxfer.support.progress import working_on

# At each checkpoint, a watcher gets the training's name and its losses as (step, measure, loss).
Watcher = Callable[[str, Sequence[tuple[int, str, float]]], None]
# Preparing a stage encodes its text, so that is put off until the cache is known to lack it.
Prepare = Callable[[], stages.StageOne | stages.StageTwo]


@dataclass(frozen=True)
class Trainer:
    """Trains a stage into the cache, in one process or under torchrun."""

    hardware: Hardware
    watcher: Watcher | None = None
    _models: dict[str, StoredModel] = field(default_factory=dict)

    def train(self, entry: Entry, prepare: Prepare) -> StoredModel:
        """Train a model, unless the cache holds it. Under torchrun every process must call this."""
        if entry.name not in self._models:
            if processes() > 1:
                self._train_together(entry, prepare)
            record = entry.make(lambda folder: self._train(entry.label, prepare, folder))
            files = entry.cache.used[entry.name]["files"]
            self._models[entry.name] = StoredModel(entry.folder, digest(files), record)
        return self._models[entry.name]

    def _train_together(self, entry: Entry, prepare: Prepare) -> None:
        """The first process holds the entry's lock, and tells the others whether to help."""
        device, called = torch.device(self.hardware.device), False

        def train_first(folder: Path) -> dict[str, Any]:
            nonlocal called
            called = from_first(True, device)
            return self._train(entry.label, prepare, folder)

        if rank() == 0:
            entry.make(train_first)
            if not called:
                from_first(False, device)
        elif from_first(False, device):
            self._train(entry.label, prepare, entry.partial_folder)

    def _train(self, name: str, prepare: Prepare, folder: Path) -> dict[str, Any]:
        def watch(history: History) -> None:
            if self.watcher:
                self.watcher(name, history.losses)

        system, schedule, history = stages.train(
            prepare(), self.hardware, name, folder / CHECKPOINT, watch
        )
        if rank() == 0:
            save_system(system, folder)
        pools = [
            {"language": pool.pairs.language, "kind": pool.kind, "too_long": pool.too_long}
            | {"samples": samples, "target_tokens": tokens}
            for (pool, _), (samples, tokens) in zip(schedule.mix, history.tally, strict=True)
        ]
        return {"losses": history.losses, "pools": pools}


@dataclass(frozen=True)
class StoredPair:
    languages: tuple[str, str]  # source and target
    train: StoredText
    dev: StoredText


@dataclass(frozen=True)
class CachedStageOne:
    name: str
    pairs: Sequence[StoredPair]
    parameters: Resolved
    checkpoint: str | None  # the fingerprint of the pretrained model that it starts from
    cache: Cache
    trainer: Trainer

    @property
    def vocabulary_entry(self) -> Entry:
        """This entry is not used where a pretrained model brings its own vocabulary."""
        return vocabulary_entry([pair.train for pair in self.pairs], self.parameters, self.cache)

    @property
    def entry(self) -> Entry:
        parameters = self.parameters
        trains = Affects.STAGE_ONE if parameters.pretrain_steps else Affects(0)
        values = parameters.affecting(Affects.SHAPE | trains)
        values["model"] = self.checkpoint or parameters.model
        data = [(pair.languages, pair.train.digest, pair.dev.digest) for pair in self.pairs]
        start = self._checkpoint_key if self.checkpoint else self.vocabulary_entry.key
        return self.cache.entry("stage-one", start, values, data, label=self.name)

    def train(self) -> StoredModel:
        return self.trainer.train(self.entry, self.prepare)

    def predictor(self, language: int) -> Predictor:
        """The model's outputs for one of its pairs. It is trained, if that is still to do."""
        hardware, pair = self.trainer.hardware, self.pairs[language].languages
        return Predictor(self.train(), language, self.parameters, hardware, self.cache, pair=pair)

    def prepare(self) -> stages.StageOne:
        """Encode the text, and hand it to the method."""
        parameters, tokeniser = self.parameters, self.tokeniser
        pairs = [
            stages.LanguagePair(
                *pair.languages,
                tokeniser.encode(pair.train, index),
                tokeniser.encode(pair.dev, index),
            )
            for index, pair in enumerate(self.pairs)
        ]
        return stages.StageOne(
            pairs,
            tokeniser.vocabulary,
            parameters.batching(),
            parameters.training(1),
            lambda: self._make_model(tokeniser.vocabulary),
        )

    @cached_property
    def tokeniser(self) -> Tokeniser:
        """The first use learns the vocabulary, if that is still to do."""
        if self.checkpoint:
            vocabulary = starts.load_vocabulary(self.parameters)
            starts.check_files(self.parameters, self.checkpoint)
            return Tokeniser(vocabulary, self._checkpoint_key, self.cache)
        assert self.parameters.vocab_size is not None
        entry, texts = self.vocabulary_entry, [pair.train for pair in self.pairs]
        vocabulary = learn_vocabulary(entry, texts, self.parameters.vocab_size)
        return Tokeniser(vocabulary, entry.key, self.cache)

    @property
    def search_key(self) -> dict[str, Any]:
        """What this model's translations of single sentences depend on, apart from the model."""
        engine = engine_key(self.parameters.fast, self.trainer.hardware.device)
        return self.parameters.affecting(Affects.SEARCH) | engine

    @property
    def _checkpoint_key(self) -> str:
        return digest(self.checkpoint, METHODS["pretrained"])

    def _make_model(self, vocabulary: Vocabulary) -> Transformer:
        if not self.checkpoint:
            return Transformer(self.parameters.architecture(vocabulary.size, len(self.pairs)))
        model = starts.load_model(self.parameters, [pair.languages for pair in self.pairs])
        starts.check_files(self.parameters, self.checkpoint)
        return model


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
            name: reverse_model_size(size)
            for name in ("vocab_size", "pretrain_steps")
            if (size := getattr(parameters, name))
        }
        one_language = {"sampling_temperature": 1.0, "language_weights": None}
        source, target = parameters.pair(self.language)
        return replace(
            self.forward,
            name=f"backtranslator {target}-{source}",
            pairs=[StoredPair((target, source), splits["train"].flip(), splits["dev"].flip())],
            parameters=parameters.model_copy(update=sizes | one_language),
        )

    @property
    def entry(self) -> Entry:
        inputs = (
            self.reverse.entry.key,
            self.forward.search_key,
            self.data.splits["monolingual"].digest,
        )
        return self.forward.cache.entry("backtranslation", *inputs)

    def make(self) -> StoredText:
        # The model trains before this entry is locked, since all of torchrun's processes train it.
        predictor = self.reverse.predictor(0)

        def build(folder: Path) -> dict[str, Any]:
            model, parts, text = predictor.open_model(), [], self.data.splits["monolingual"]
            for whole in text.parts():
                part = whole.filter(model.lengths(whole["text"].to_list()) < model.token_limit)
                sources = pl.Series([found.text for found in model.write(part["text"].to_list())])
                parts.append(part.rename({"text": "target"}).with_columns(source=sources))
            record = write_text(pl.concat(parts), folder / "documents.parquet")
            return record | {"too_long": text.rows - record["rows"]}

        with working_on("backtranslator", self.language, "monolingual documents"):
            return open_text(self.entry.folder, self.entry.make(build))


@dataclass(frozen=True)
class CachedCompletion:
    """One teacher's documents, in which the baseline translates the context that has no target."""

    baseline: CachedStageOne
    language: int
    text: StoredText

    @property
    def entry(self) -> Entry:
        inputs = self.baseline.entry.key, self.baseline.search_key, self.text.digest
        return self.baseline.cache.entry("backtranslation", *inputs, label="context of passages")

    def make(self) -> StoredText:
        predictor = self.baseline.predictor(self.language)

        def build(folder: Path) -> dict[str, Any]:
            table = self.text.read()
            rows = (table["target"] == "").arg_true()
            found = predictor.translate(table[rows], "sentence")["hypothesis"]
            table = table.with_columns(table["target"].scatter(rows, found))
            return write_text(table, folder / "documents.parquet")

        with working_on("baseline", predictor.parameters.languages[self.language], "passages"):
            return open_text(self.entry.folder, self.entry.make(build))


class CachedText(Protocol):
    """A teacher's text that a model has a part in: back-translated, completed or mined."""

    @property
    def entry(self) -> Entry: ...

    def make(self) -> StoredText: ...


TeacherText = StoredText | CachedText


@dataclass(frozen=True)
class CachedStageTwo:
    system: str  # `transfer` or `control`
    stage_one: CachedStageOne
    teachers: Mapping[int, TeacherText]  # by the language's index
    recipe: Recipe | None
    recipe_hash: str | None

    @property
    def entry(self) -> Entry:
        values = self.stage_one.parameters.affecting(Affects.STAGE_TWO | Affects.CONTEXT)
        documents = [
            text.digest if isinstance(text, StoredText) else text.entry.key
            for text in self.teachers.values()
        ]
        recipe = [self.recipe_hash] if self.recipe_hash else []
        system = [self.system, METHODS["control"]] if self.system == "control" else self.system
        inputs = self.stage_one.entry.key, system, values, documents, *recipe
        return self.stage_one.cache.entry("stage-two", *inputs, label=self.system)

    def train(self) -> StoredModel:
        # The earlier stages are made first, so that their time does not count as this stage's.
        self.stage_one.train()
        self.read_teachers()
        return self.stage_one.trainer.train(self.entry, self.prepare)

    def prepare(self) -> stages.StageTwo:
        stage_one, parameters, recipe = self.stage_one, self.stage_one.parameters, self.recipe
        if parameters.recipe and not recipe:
            raise ParameterError(
                f"The recipe {parameters.recipe!r} is code, which no file holds. To train with it, "
                "give docxfer.run the Recipe itself."
            )
        tokeniser = stage_one.tokeniser
        stage_two = stages.Control if self.system == "control" else stages.StageTwo
        return stage_two(
            stage_one.prepare(),
            lambda: open_system(stage_one.train().folder, stage_one.trainer.hardware.device),
            {index: tokeniser.encode(text, index) for index, text in self.read_teachers().items()},
            parameters.document_context(),
            parameters.p,
            replace(parameters.training(2), trainable=recipe.trainable if recipe else None),
            parameters.adapter_rank,
            p_at_step=recipe.share_at if recipe and recipe.share else None,
            token_weights=recipe.token_weights(tokeniser.vocabulary) if recipe else None,
        )

    def read_teachers(self) -> dict[int, StoredText]:
        """The teachers' documents, which are made first where necessary."""
        return {
            index: text if isinstance(text, StoredText) else text.make()
            for index, text in self.teachers.items()
        }
