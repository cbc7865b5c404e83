"""Stage one: a sentence model of several language pairs, trained here or pretrained elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from docxfer.config import Parameters
from docxfer.data.samples import Samples
from docxfer.data.schedule import Documents, Pool, by_size, sentence_pool
from docxfer.engine.system import System, shortlist
from docxfer.errors import ParameterError
from docxfer.experiment.cache import Cache
from docxfer.experiment.encoding import Encoder, joint_encoder
from docxfer.experiment.plan import checkpoint_name
from docxfer.experiment.texts import Text
from docxfer.experiment.trainer import Lesson, Trained
from docxfer.models import pretrained
from docxfer.models.transformer import Transformer
from docxfer.settings import Hardware, Pretrained

_DEV_BATCHES = 4  # of sentences, for each dev loss, which then costs about one training step


@dataclass(frozen=True)
class Pair:
    languages: tuple[str, str]  # source and target
    train: Text
    dev: Text


@dataclass(frozen=True)
class StageOne:
    name: str
    pairs: Sequence[Pair]
    parameters: Parameters
    hardware: Hardware
    cache: Cache

    @cached_property
    def encoder(self) -> Encoder:
        if self.parameters.pretrained:
            name = checkpoint_name(self.parameters)
            key = pretrained.fingerprint(name, [pair.languages for pair in self.pairs])
            return Encoder(key, lambda: pretrained.load_vocabulary(name), self.cache)
        return joint_encoder(
            [pair.train for pair in self.pairs], self.parameters.vocab_size or 0, self.cache
        )

    @cached_property
    def train(self) -> list[Documents]:
        return [self.encoder.documents(pair.train, index) for index, pair in enumerate(self.pairs)]

    @cached_property
    def dev(self) -> list[Documents]:
        return [self.encoder.documents(pair.dev, index) for index, pair in enumerate(self.pairs)]

    @cached_property
    def trained(self) -> Trained:
        given, settings = self.parameters, self.parameters.training(1)
        design = self._pretrained if given.pretrained else given.architecture(0, len(self.pairs))
        data = [(pair.languages, pair.train.digest, pair.dev.digest) for pair in self.pairs]
        batches = (settings, given.batch_size, given.batch_tokens, given.max_sentence_tokens)
        stage = self.cache.stage(
            "model", self.encoder.key, design, data, settings.steps and batches, label=self.name
        )
        return Trained(stage, self._lesson, settings, given, self.hardware)

    def sentences(self, documents: Documents) -> Pool:
        """A language's training sentences, of which there must be some."""
        limit = self.parameters.max_sentence_tokens
        pool = sentence_pool(documents.pairs, limit)
        if not len(pool):
            languages = "-".join(self.pairs[documents.pairs.language].languages)
            raise ParameterError(
                f"No {languages} training pair fits in max_sentence_tokens={limit}. Raise it."
            )
        return pool

    def dev_sentences(self) -> dict[str, Samples]:
        pools = [sentence_pool(one.pairs, self.parameters.max_sentence_tokens) for one in self.dev]
        return self.dev_samples("dev sentences", pools)

    def dev_samples(
        self, measure: str, pools: Sequence[Pool], multi_encoder: bool = False
    ) -> dict[str, Samples]:
        """A few samples from all over each pool, by the name of their loss, if there are any."""
        wanted = _DEV_BATCHES * max(self.parameters.batch_size or 256, 32)
        symbols, parts = self.encoder.vocabulary.symbols, []
        for pool in filter(len, pools):
            rows = np.arange(0, len(pool), -(-pool.sentences * len(pools) // wanted))
            parts.append(pool.samples(rows, symbols, multi_encoder=multi_encoder))
        return {measure: Samples.concatenate(parts)} if parts else {}

    @property
    def _pretrained(self) -> Pretrained:
        given = self.parameters
        return Pretrained(
            [pair.languages for pair in self.pairs],
            given.dropout or 0.0,
            given.attention_dropout or 0.0,
        )

    def _lesson(self) -> Lesson:
        vocabulary = self.encoder.vocabulary
        written = [
            (pair.languages[1], one.pairs.target)
            for pair, one in zip(self.pairs, self.train, strict=True)
        ]
        shortlists = [
            shortlist([text for other, text in written if other == code], vocabulary.size)
            for code, _ in written
        ]
        if self.parameters.pretrained:
            model = pretrained.load_model(checkpoint_name(self.parameters), self._pretrained)
            system = System(self._pretrained, model, vocabulary, shortlists)
        else:
            architecture = self.parameters.architecture(vocabulary.size, len(self.pairs))
            system = System(architecture, Transformer(architecture), vocabulary, shortlists)
        return Lesson(
            system, by_size([self.sentences(one) for one in self.train]), self.dev_sentences()
        )
