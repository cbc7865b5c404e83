"""One optimiser step, taken in micro-batches so that memory does not grow with the batch."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel

from docxfer.data.batch import Batch, pack
from docxfer.data.samples import Samples, by_budget
from docxfer.engine.devices import processes, rank, uses_bf16
from docxfer.engine.loss import Objective
from docxfer.errors import TrainingError
from docxfer.models.protocol import Model
from docxfer.progress import say
from docxfer.settings import Hardware, Training

_MAX_GRADIENT_NORM = 1.0


@dataclass(frozen=True)
class Prepared:
    """This process's part of a step."""

    samples: Samples  # of all processes
    micro_batches: list[Batch]


class Stepper:
    def __init__(self, model: Model, settings: Training, hardware: Hardware, start: int) -> None:
        weight = model.output_layer()[0]
        self._device = weight.device
        self._start, self._seed, self._budget = start, settings.seed, hardware.micro_batch_tokens
        self._parameters = [one for one in model.parameters() if one.requires_grad]
        self.optimiser = torch.optim.Adam(self._parameters, betas=(0.9, 0.98), eps=1e-9, fused=True)
        if hardware.compile:
            model.compile(dynamic=True)
        bf16 = uses_bf16(settings.precision, self._device, weight.shape[1])
        self._objective: torch.nn.Module = Objective(model, settings.label_smoothing, bf16)
        if processes() > 1:
            self._objective = DistributedDataParallel(self._objective, broadcast_buffers=False)

    def prepare(self, samples: Samples) -> Prepared:
        """Safe to call from another thread while a step runs."""
        if len(samples) < processes():
            raise TrainingError(
                f"batch_size is {len(samples)}, too few for {processes()} processes."
            )
        own = samples.take(np.argsort(samples.tokens, kind="stable")[rank() :: processes()])
        parts = by_budget(own.tokens, self._budget)
        return Prepared(
            samples, [pack(own.take(rows), self._start, self._device) for rows in parts]
        )

    def step(self, prepared: Prepared, number: int, learning_rate: float) -> Tensor:
        """Give this process's part of the mean loss a token, without waiting for the device."""
        while (loss := self._try_gradients(prepared, number)) is None:
            prepared = self._smaller(prepared)
        torch.nn.utils.clip_grad_norm_(self._parameters, _MAX_GRADIENT_NORM, foreach=True)
        self.optimiser.param_groups[0]["lr"] = learning_rate
        self.optimiser.step()
        return loss

    def _try_gradients(self, prepared: Prepared, number: int) -> Tensor | None:
        # Dropout depends on the step alone, so a resumed run needs no stored random state.
        seed = np.random.SeedSequence([self._seed, number, rank()]).generate_state(1)[0]
        torch.manual_seed(int(seed))
        self.optimiser.zero_grad()
        try:
            return torch.stack(list(self._backward(prepared))).sum()
        except torch.OutOfMemoryError:
            return None  # only after leaving the handler is the failed pass's memory free

    def _backward(self, prepared: Prepared) -> Iterator[Tensor]:
        assert prepared.samples.target is not None
        tokens, objective = len(prepared.samples.target.values), self._objective
        for batch in prepared.micro_batches:
            more_follow = batch is not prepared.micro_batches[-1]
            alone = more_follow and isinstance(objective, DistributedDataParallel)
            with objective.no_sync() if alone else nullcontext():  # type: ignore[operator]
                smoothed, plain = objective(batch)
                # Every token of the whole batch weighs the same; processes' gradients are averaged.
                (smoothed * (processes() / tokens)).backward()
            yield plain / tokens

    def _smaller(self, prepared: Prepared) -> Prepared:
        if processes() > 1 or len(prepared.micro_batches) == len(prepared.samples):
            raise TrainingError(
                f"The device ran out of memory with micro_batch_tokens={self._budget}. "
                "Lower that, or max_chunk_tokens, and run again: training will resume."
            )
        self._budget = max(1, self._budget // 2)
        say(f"Out of memory: going on with micro_batch_tokens={self._budget}")
        return self.prepare(prepared.samples)
