"""The training loop: learning rate, dev loss, checkpoints, exact resume and averaging."""

import math
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from docxfer.method.batches.ragged import Array
from docxfer.method.batches.samples import Samples
from docxfer.method.devices import describe, processes, rank
from docxfer.method.model.transformer import Transformer
from docxfer.method.schedule import Schedule
from docxfer.method.search.scoring import token_scores
from docxfer.method.settings import Hardware, Training
from docxfer.method.training.checkpoints import History, TrainingState
from docxfer.method.training.step import Prepared, Stepper
from docxfer.support.errors import TrainingError
from docxfer.support.progress import progress, say

T = TypeVar("T")

_STEPS_BETWEEN_CHECKS = 50  # Each check that the loss is finite waits for the device.


def learning_rate(settings: Training, step: int) -> float:
    """The learning rate at a step, counted from 1: a linear warm-up, and then the decay."""
    warmup = settings.warmup_steps
    if step <= warmup:
        return settings.learning_rate * step / warmup
    if settings.decay == "linear":
        return settings.learning_rate * (settings.steps - step + 1) / (settings.steps - warmup)
    earlier = settings.earlier_steps
    return settings.learning_rate * math.sqrt((earlier + max(warmup, 1)) / (earlier + step))


def train(
    model: Transformer,
    schedule: Schedule,
    settings: Training,
    hardware: Hardware,
    checkpoint: Path | None,
    dev: Mapping[str, Samples],
    name: str = "model",
    on_checkpoint: Callable[[History], None] | None = None,
) -> History:
    """Train `model` in place, and leave it at the average of its last checkpoints.

    If the file `checkpoint` exists, training resumes from it. On a CPU that gives the same weights
    as an uninterrupted training.
    """
    stepper = Stepper(
        model.train(), settings, hardware, schedule.symbols, schedule.isolate_sentences
    )
    state = TrainingState(model, stepper.optimiser)
    if checkpoint and checkpoint.exists():
        state.restore(checkpoint)
        say(f"Resuming {name} after step {state.history.step}")
    history = state.history
    # Checkpoints are counted back from the last step, so that the averaged ones are evenly spaced.
    checkpoints = range(settings.steps, 0, -settings.checkpoint_steps)
    steps = range(history.step + 1, settings.steps + 1)
    tally = np.array(history.tally or [[0, 0]] * len(schedule.mix))
    losses: list[Tensor] = []

    def prepare(step: int) -> tuple[Prepared, Array]:
        draw = schedule.draw(step)
        return stepper.prepare(draw.samples), draw.tally

    if rank() == 0:
        say(f"On {describe(stepper.device, stepper.dtype, model.architecture)}")
    ahead = stepper.device.type == "cuda"
    batches = _one_ahead(prepare, steps, hardware) if ahead else map(prepare, steps)
    with progress(f"Training {name}", settings.steps, "steps", initial=history.step) as bar:
        for step, (prepared, drawn) in zip(steps, batches, strict=True):
            losses.append(stepper.step(prepared, step, learning_rate(settings, step)))
            tally += drawn
            bar.update()
            if step in checkpoints or step % _STEPS_BETWEEN_CHECKS == 0:
                loss = _checked_mean(losses, model, step, history.step)
                bar.set_postfix(loss=f"{loss:.3f}", refresh=False)
            if step in checkpoints:
                losses.clear()
                measured = {"train": loss} | _dev_losses(model, dev, schedule, hardware)
                history.losses += [(step, measure, value) for measure, value in measured.items()]
                history.step, history.tally = step, tally.tolist()
                if step in checkpoints[: settings.average_checkpoints]:
                    state.add_to_average()
                if checkpoint and rank() == 0:
                    state.save(checkpoint)
                if on_checkpoint:
                    on_checkpoint(history)
    state.take_average()
    model.eval().zero_grad()
    return history


def _one_ahead(prepare: Callable[[int], T], steps: range, hardware: Hardware) -> Iterator[T]:
    """Prepare each step on another thread while the GPU works on the one before."""
    with ThreadPoolExecutor(
        1, initializer=torch.cuda.set_device, initargs=(hardware.device,)
    ) as pool:
        pending = [pool.submit(prepare, step) for step in steps[:1]]
        for step in steps[1:]:
            pending.append(pool.submit(prepare, step))
            yield pending.pop(0).result()
        yield from (last.result() for last in pending)


def _checked_mean(losses: list[Tensor], model: Transformer, step: int, saved: int) -> float:
    loss = torch.stack(losses).mean()
    if processes() > 1:
        torch.distributed.all_reduce(loss)
    # A bad gradient reaches the weights one step before it shows in the loss.
    weights = torch.stack([parameter.detach().sum() for parameter in model.parameters()]).sum()
    if not torch.isfinite(loss + weights):
        kept = f"The checkpoint of step {saved} is kept." if saved else "No checkpoint was written."
        raise TrainingError(
            f"The loss is no longer finite by step {step}. {kept} "
            "Lower learning_rate, raise warmup_steps, or set precision to fp32."
        )
    return loss.item()


def _dev_losses(
    model: Transformer, dev: Mapping[str, Samples], schedule: Schedule, hardware: Hardware
) -> dict[str, float]:
    model.eval()
    losses = {}
    for measure, samples in dev.items():
        skip, budget = 0 if samples.skip is None else samples.skip, hardware.micro_batch_tokens
        scores = token_scores(model, samples, schedule.symbols, budget, skip=skip)
        losses[measure] = -float(scores.values.mean())
    model.train()
    return losses
