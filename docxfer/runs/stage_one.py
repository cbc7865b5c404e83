"""Stage one: a sentence model of several language pairs, trained here or pretrained elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from docxfer.errors import ParameterError
from docxfer.method.batches.samples import Samples
from docxfer.method.model.transformer import Transformer
from docxfer.method.schedule import Documents, Pool, Schedule, by_size, sentence_pool
from docxfer.method.settings import ContextKind, Training
from docxfer.method.system import System, shortlist
from docxfer.runs import starts
from docxfer.runs.cache import Cache, Stage
from docxfer.runs.config import Affects, Resolved
from docxfer.runs.encoding import Encoder, learn_vocabulary, vocabulary_stage
from docxfer.runs.texts import StoredText
from docxfer.runs.trainer import batch_size

_DEV_BATCHES = 4  # of sentences, for each dev loss, which then costs about one training step


@dataclass(frozen=True)
class Pair:
    languages: tuple[str, str]  # source and target
    train: StoredText
    dev: StoredText


@dataclass
class StageOne:
    name: str
    pairs: Sequence[Pair]
    parameters: Resolved
    checkpoint: str | None  # the fingerprint of the model that it starts from
    cache: Cache
    _encoder: Encoder | None = field(default=None, init=False)

    @property
    def vocabulary_stage(self) -> Stage:
        """Unused where a pretrained model brings its own."""
        return vocabulary_stage([pair.train for pair in self.pairs], self.parameters, self.cache)

    @property
    def stage(self) -> Stage:
        parameters = self.parameters
        trains = Affects.STAGE_ONE if parameters.pretrain_steps else Affects(0)
        values = parameters.affecting(Affects.SHAPE | trains)
        values["model"] = self.checkpoint or parameters.model  # by its content, wherever it lies
        data = [(pair.languages, pair.train.digest, pair.dev.digest) for pair in self.pairs]
        start = self.checkpoint or self.vocabulary_stage.key
        return self.cache.stage("stage-one", start, values, data, label=self.name)

    @property
    def settings(self) -> Training:
        return self.parameters.training(1)

    def first_system(self) -> System:
        vocabulary = self.open_encoder().vocabulary
        written = [
            (pair.languages[1], one.pairs.target)
            for pair, one in zip(self.pairs, self.encode("train"), strict=True)
        ]
        shortlists = [
            shortlist([text for other, text in written if other == code], vocabulary.size)
            for code, _ in written
        ]
        if self.checkpoint:
            model = starts.load_model(self.parameters, [pair.languages for pair in self.pairs])
        else:
            model = Transformer(self.parameters.architecture(vocabulary.size, len(self.pairs)))
        return System(model, vocabulary, shortlists)

    def schedule(self) -> Schedule:
        mix = by_size([self.sentences(one) for one in self.encode("train")])
        symbols = self.open_encoder().vocabulary.symbols
        return Schedule(mix, batch_size(self.parameters, mix), symbols, (self.parameters.seed, 0))

    def dev_samples(self) -> dict[str, Samples]:
        limit = self.parameters.max_sentence_tokens
        pools = [sentence_pool(one.pairs, limit) for one in self.encode("dev")]
        return self.sample_dev("dev sentences", pools)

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

    def encode(self, split: str) -> list[Documents]:
        """Each pair's `train` or `dev` text."""
        encoder = self.open_encoder()
        return [encoder.encode(getattr(x, split), place) for place, x in enumerate(self.pairs)]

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

    def sample_dev(
        self, measure: str, pools: Sequence[Pool], kind: ContextKind = "concat"
    ) -> dict[str, Samples]:
        """A few samples from all over each pool, by the name of their loss, if there are any."""
        wanted = _DEV_BATCHES * max(self.parameters.batch_size or 256, 32)
        symbols, parts = self.open_encoder().vocabulary.symbols, []
        for pool in filter(len, pools):
            rows = np.arange(0, len(pool), -(-pool.sentences * len(pools) // wanted))
            parts.append(pool.samples(rows, symbols, kind))
        return {measure: Samples.concatenate(parts)} if parts else {}
