"""The training stages of Zhang et al., section 3, and the control that docxfer adds to them.

1. `StageOne` trains one sentence model, the *baseline*, on the sentences of every language.
2. `StageTwo` goes on from the baseline. A share p of its samples are chunks of the teachers'
   documents, and the rest are the students' single sentences. The result is the *transfer* model.
3. `Control` is stage two without context, which shows what the extra training alone is worth.

Where a teacher has only monolingual documents, a `StageOne` of the reverse direction gives them a
source side, by back-translating each sentence alone.

`train` carries out any of the stages. `docxfer.runs` adds the corpus, the cache and the results.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from docxfer.method.batches.ragged import Array
from docxfer.method.batches.samples import Samples
from docxfer.method.batches.vocabulary import Vocabulary
from docxfer.method.devices import place, rank
from docxfer.method.model.transformer import Transformer
from docxfer.method.schedule import (
    Documents,
    Mix,
    Pool,
    Schedule,
    by_size,
    document_pool,
    sentence_pool,
    supervised_mix,
    transfer_mix,
)
from docxfer.method.settings import Batching, Context, ContextKind, Hardware, Training
from docxfer.method.system import System
from docxfer.method.training import loop
from docxfer.method.training.checkpoints import History
from docxfer.support.errors import ParameterError
from docxfer.support.progress import say

_DEV_BATCHES = 4  # With so many batches of sentences, a dev loss costs about one training step.


@dataclass(frozen=True)
class LanguagePair:
    """The encoded parallel text of one language and the pivot, in the direction of the study."""

    source: str
    target: str
    train: Documents
    dev: Documents

    def __str__(self) -> str:
        return f"{self.source}-{self.target}"

    @property
    def is_trained(self) -> bool:
        """False for a student that is only tested, since a pretrained model knows its language."""
        return len(self.train.member) > 0


@dataclass(frozen=True)
class StageOne:
    """A multilingual sentence model. Each language is drawn by its number of sentences."""

    pairs: Sequence[LanguagePair]
    vocabulary: Vocabulary
    batching: Batching
    training: Training
    make_model: Callable[[], Transformer]  # It gives an untrained model, or a pretrained one.

    def starting_system(self) -> System:
        return System(self.make_model(), self.vocabulary)

    def schedule(self) -> Schedule:
        pools = [self.sentences(pair.train) for pair in self.pairs if pair.is_trained]
        mix = by_size(pools, self.batching.sampling)
        return Schedule.of(mix, self.batching, self.vocabulary.symbols, self.training)

    def dev_samples(self) -> dict[str, Samples]:
        """The samples of each dev loss, by its name."""
        limit = self.batching.max_sentence_tokens
        pools = [sentence_pool(pair.dev.pairs, limit) for pair in self.pairs]
        return self.spread_samples("dev sentences", pools)

    def sentences(self, text: Documents) -> Pool:
        """The single sentences of `text`, with no trace of its documents."""
        limit = self.batching.max_sentence_tokens
        if not len(pool := sentence_pool(text.pairs, limit)):
            raise ParameterError(
                f"No {self.pairs[text.pairs.language]} training pair fits in "
                f"max_sentence_tokens={limit}. Raise it."
            )
        return pool

    def spread_samples(
        self, name: str, pools: Sequence[Pool], kind: ContextKind = "concat"
    ) -> dict[str, Samples]:
        """A few evenly spaced samples of each pool, under `name`. Empty pools give no entry."""
        wanted = _DEV_BATCHES * max(self.batching.samples or 256, 32)
        parts = []
        for pool in filter(len, pools):
            stride = -(-pool.sentences * len(pools) // wanted)
            rows = np.arange(0, len(pool), stride)
            parts.append(pool.samples(rows, self.vocabulary.symbols, kind))
        return {name: Samples.concatenate(parts)} if parts else {}


@dataclass(frozen=True)
class StageTwo:
    """The baseline learns to use context, from the documents of the teachers alone."""

    stage_one: StageOne
    load_baseline: Callable[[], System]  # It gives a copy of the result of stage one.
    # Each teacher's documents, genuine or back-translated, by its index in `stage_one.pairs`.
    # Every other language is a student.
    teachers: Mapping[int, Documents]
    context: Context
    p: float
    training: Training
    adapter_rank: int = 0  # Above 0, adapters are trained, and the baseline's weights are frozen.
    # A researcher's recipe may vary p with the step, and may weight the target tokens in the loss.
    p_at_step: Callable[[int], float] | None = None
    token_weights: Callable[[Samples], Array] | None = None

    def starting_system(self) -> System:
        return self.load_baseline().with_context(self.context).with_adapters(self.adapter_rank)

    def mix(self, p: float) -> Mix:
        """The share of a batch that each pool gets. This is where p is applied."""
        mix = transfer_mix if self._students else supervised_mix
        return mix(self._chunks, self._sentences, p, self.stage_one.batching.sampling)

    def schedule(self) -> Schedule:
        stage_one, p_at_step = self.stage_one, self.p_at_step
        mix = [(pool, share) for pool, share in self.mix(self.p) if share or p_at_step]
        schedule = Schedule.of(mix, stage_one.batching, stage_one.vocabulary.symbols, self.training)
        schedule = replace(schedule, kind=self.context.kind, weights=self.token_weights)
        schedule = replace(schedule, draws_variants=self.training.ranking_weight > 0)
        if p_at_step is None:
            return schedule
        return replace(schedule, mix_at_step=lambda step: self.mix(p_at_step(step)))

    def dev_samples(self) -> dict[str, Samples]:
        stage_one = self.stage_one
        pools = [document_pool(pair.dev, self.context) for pair in stage_one.pairs]
        return stage_one.dev_samples() | stage_one.spread_samples(
            "dev chunks", pools, self.context.kind
        )

    @cached_property
    def _chunks(self) -> list[Pool]:
        """The chunks of each teacher."""
        pools = [document_pool(documents, self.context) for documents in self.teachers.values()]
        for pool in pools:
            if not len(pool):
                raise ParameterError(
                    f"No sentence of the {self.stage_one.pairs[pool.pairs.language]} documents "
                    f"fits in max_chunk_tokens={self.context.max_tokens}. Raise it."
                )
        return pools

    @property
    def _students(self) -> list[LanguagePair]:
        """The students that have sentences to train on."""
        pairs = enumerate(self.stage_one.pairs)
        return [pair for index, pair in pairs if index not in self.teachers and pair.is_trained]

    @cached_property
    def _sentences(self) -> list[Pool]:
        """The sentences of each student or, if no student has any, those of each teacher."""
        teachers = [self.stage_one.pairs[index] for index in self.teachers]
        return [self.stage_one.sentences(pair.train) for pair in self._students or teachers]


class Control(StageTwo):
    """Stage two with the very same batches, in which no sentence sees another.

    Everything in which the control differs from the transfer model is in this class.
    """

    def starting_system(self) -> System:
        return self.load_baseline().with_adapters(self.adapter_rank)

    def schedule(self) -> Schedule:
        """Chunks are cut into sentences, and a sentence loses the context that came with it."""
        kind: ContextKind = "anchored" if self.context.kind == "anchored" else "concat"
        return replace(super().schedule(), kind=kind, isolate_sentences=True)

    def dev_samples(self) -> dict[str, Samples]:
        return self.stage_one.dev_samples()


def train(
    stage: StageOne | StageTwo,
    hardware: Hardware,
    name: str = "model",
    checkpoint: Path | None = None,
    on_checkpoint: Callable[[History], None] | None = None,
) -> tuple[System, Schedule, History]:
    """Carry out a stage. Give `checkpoint` if an interrupted training should be able to resume."""
    schedule, settings = stage.schedule(), stage.training
    torch.manual_seed(settings.seed)  # This seeds the weights that are made anew.
    system = stage.starting_system()
    if not settings.steps:  # A pretrained model can be the baseline as it is.
        return system, schedule, History(tally=[[0, 0]] * len(schedule.mix))
    if rank() == 0:
        say(f"Training {name}: {settings.steps:,} steps of {schedule.batch_size:,} samples")
    model, dev = place(system.model, hardware.device), stage.dev_samples()
    history = loop.train(model, schedule, settings, hardware, checkpoint, dev, name, on_checkpoint)
    return system, schedule, history
