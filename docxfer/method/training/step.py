"""One optimiser step, taken in micro-batches so that memory does not grow with the batch."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import Parameter
from torch.nn.parallel import DistributedDataParallel

from docxfer.method.batches.batch import Batch
from docxfer.method.batches.passages import pack_passages
from docxfer.method.batches.samples import Samples, by_budget
from docxfer.method.batches.vocabulary import Symbols
from docxfer.method.devices import dtype_for, processes, rank, tf32
from docxfer.method.model.transformer import Transformer
from docxfer.method.settings import Hardware, Training
from docxfer.method.speed.memory import fits
from docxfer.method.training.loss import Objective
from docxfer.support.errors import ParameterError, TrainingError
from docxfer.support.progress import say

_MAX_GRADIENT_NORM = 1.0


@dataclass(frozen=True)
class Prepared:
    """This process's part of a step."""

    samples: Samples  # the whole batch, which all processes share out
    micro_batches: list[Batch]
    budget: int  # the tokens that a micro-batch was allowed


def _chosen(
    model: Transformer, groups: Sequence[list[Parameter]], trainable: Callable[[str], bool]
) -> list[list[Parameter]]:
    """Each group without the weights whose names a recipe's `trainable` refuses."""
    names = {id(weight): name for name, weight in model.named_parameters()}
    chosen = [[weight for weight in group if trainable(names[id(weight)])] for group in groups]
    if not any(chosen):
        offered = [names[id(weight)] for group in groups for weight in group]
        raise ParameterError(
            "The recipe's trainable chooses no weight that this system trains. Their names are "
            f"like {', '.join(offered[:: len(offered) // 4 + 1])}. `model.module` has them all."
        )
    return chosen


class Stepper:
    """A model's optimiser, together with the way that a batch is cut into micro-batches."""

    def __init__(
        self,
        model: Transformer,
        settings: Training,
        hardware: Hardware,
        symbols: Symbols,
        isolate_sentences: bool = False,
    ) -> None:
        self._packer, self._settings = model.packer(symbols), settings
        self._isolate_sentences = isolate_sentences
        self._budget, self.device = hardware.micro_batch_tokens, self._packer.device
        gates, others = model.gates(), model.adapters()
        if not (others or settings.gates_only):
            others = [weight for weight in model.parameters() if id(weight) not in map(id, gates)]
        if settings.trainable:
            others, gates = _chosen(model, (others, gates), settings.trainable)
        self._parameters = others + gates
        model.requires_grad_(False)
        for weight in self._parameters:
            weight.requires_grad_(True)
        groups = [{"params": others, "rate": 1.0}, {"params": gates, "rate": settings.gate_rate}]
        self.optimiser = torch.optim.Adam(groups, betas=(0.9, 0.98), eps=1e-9, fused=True)
        if hardware.compile:
            model.compile_layers()
        self.dtype = dtype_for(settings.precision, self.device, model.architecture)
        self._scaler = torch.GradScaler(self.device.type, enabled=self.dtype == torch.float16)
        self._objective: torch.nn.Module = Objective(
            model, settings.label_smoothing, self.dtype, settings.focus
        )
        if processes() > 1:
            self._objective = DistributedDataParallel(self._objective)

    def prepare(self, samples: Samples) -> Prepared:
        """Pack this process's micro-batches. Another thread may call this while a step runs."""
        if len(samples) < processes():
            raise TrainingError(
                f"batch_size is {len(samples)}, too few for {processes()} processes."
            )
        own = samples.take(np.argsort(samples.tokens, kind="stable")[rank() :: processes()])
        budget = self._budget
        are_passages = samples.skip is not None or samples.variants is not None
        pack = partial(pack_passages, self._packer) if are_passages else self._packer.pack
        batches = [pack(own.take(rows)) for rows in by_budget(own.tokens, budget)]
        batches = [batch.isolated() if self._isolate_sentences else batch for batch in batches]
        return Prepared(samples, batches, budget)

    def step(self, prepared: Prepared, number: int, learning_rate: float) -> Tensor:
        """Take a step, and return this process's part of the mean loss, still on the device."""
        if prepared.budget > self._budget:  # The step was prepared before memory ran out.
            prepared = self.prepare(prepared.samples)
        losses: list[Tensor] = []
        with tf32(self.device):
            while not fits(self._gradients, prepared, number, losses):
                prepared = self._smaller(prepared)
        self._scaler.unscale_(self.optimiser)
        torch.nn.utils.clip_grad_norm_(self._parameters, _MAX_GRADIENT_NORM)
        for group in self.optimiser.param_groups:
            group["lr"] = learning_rate * group["rate"]
        self._scaler.step(self.optimiser)
        self._scaler.update()
        return torch.stack(losses).sum()

    def _gradients(self, prepared: Prepared, number: int, losses: list[Tensor]) -> None:
        # Dropout depends on the step alone, so a resumed run needs no stored random state.
        seed = np.random.SeedSequence([self._settings.seed, number, rank()]).generate_state(1)[0]
        torch.manual_seed(int(seed))
        self.optimiser.zero_grad()
        losses.clear()
        samples, objective = prepared.samples, self._objective
        tokens = samples.labelled_tokens
        pairs = np.count_nonzero(samples.variants.lengths) if samples.variants else 0
        # The loss is divided by `tokens` below, and this turns the pairs' part into their mean.
        pair_weight = self._settings.ranking_weight * tokens / max(int(pairs), 1)
        for batch in prepared.micro_batches:
            more_follow = batch is not prepared.micro_batches[-1]
            skip_sync = more_follow and isinstance(objective, DistributedDataParallel)
            with objective.no_sync() if skip_sync else nullcontext():  # type: ignore[operator]
                smoothed, plain = objective(batch, pair_weight)
                # All tokens weigh the same. DistributedDataParallel averages over the processes.
                self._scaler.scale(smoothed * (processes() / tokens)).backward()
            losses.append(plain / tokens)

    def _smaller(self, prepared: Prepared) -> Prepared:
        if processes() > 1 or len(prepared.micro_batches) == len(prepared.samples):
            raise TrainingError(
                f"The device ran out of memory with micro_batch_tokens={self._budget}. "
                "Lower that, or max_chunk_tokens, and run again: training will resume."
            )
        self._budget = max(1, min(self._budget, int(prepared.samples.tokens.sum())) // 2)
        say(f"Out of memory: going on with micro_batch_tokens={self._budget}")
        return self.prepare(prepared.samples)
