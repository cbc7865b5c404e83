"""A training step against transformers, in float32 and, where the processor has it, in bf16."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial

import numpy as np
import torch
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from benchmarks import peers, workloads
from benchmarks.timing import Ratios, against_best, in_turns
from benchmarks.workloads import SMALL
from docxfer.method.batches.ragged import Ragged
from docxfer.method.batches.samples import Samples
from docxfer.method.devices import dtype_for
from docxfer.method.settings import Architecture, ContextKind, Hardware, Precision
from docxfer.method.speed.linear import Linear
from docxfer.method.training.step import Stepper

_BATCH_SIZE = 48
_SIZES = (6, 12)  # of the peer's micro-batches: it is timed at each, and its best counts
_CPU, _HARDWARE = torch.device("cpu"), Hardware("cpu", 4096)


def measure(rounds: int) -> Ratios:
    precisions: dict[str, Precision] = {"": "fp32"}
    if dtype_for("auto", _CPU, SMALL) == torch.bfloat16:
        precisions["_bf16"] = "bf16"
    # Each round has a new batch, as in real training, where new shapes cost new kernels.
    schedules = {
        kind: workloads.news_schedule(_BATCH_SIZE, kind) for kind in ("concat", "anchored")
    }
    batches, anchored = (
        [schedule.draw(step).samples for step in range(rounds + 1)]
        for schedule in schedules.values()
    )
    tokens = round(np.mean([len(batch.target.values) for batch in batches[1:]]))
    ratios = {}
    for suffix, precision in precisions.items():
        print(f"Training in {precision}")
        dtype = dtype_for(precision, _CPU, SMALL)
        theirs = their_step(SMALL, _CPU, dtype)
        steps = {
            "docxfer": our_step(SMALL, _HARDWARE, precision),
            "transformers, padded": partial(theirs, _BATCH_SIZE),
        }
        steps |= {f"transformers, sorted in {size}s": partial(theirs, size) for size in _SIZES}
        if precision == "fp32":
            alike = their_step(SMALL, _CPU, dtype, our_products=True)
            steps |= {f"transformers, same_backend in {n}s": partial(alike, n) for n in _SIZES}
        rivals = {name: map(step, batches).__next__ for name, step in steps.items()}
        rivals["anchored"] = map(
            our_step(SMALL, _HARDWARE, precision, "anchored"), anchored
        ).__next__
        times = in_turns(rivals, rounds, tokens)
        for name in ("padded", "sorted", "same_backend")[: 3 if precision == "fp32" else 2]:
            against = against_best(times, "docxfer", f"transformers, {name}")
            ratios[f"train_vs_{name}{suffix}"] = against
        ratios[f"anchored_train_vs_concat{suffix}"] = against_best(times, "anchored", "docxfer")
        rate = workloads.product_rate(_CPU, dtype)
        print(f"  a large product: {rate / 1e9:.0f} billion operations a second")
        ratios[f"train_ceiling_share{suffix}"] = [
            workloads.training_operations(SMALL, batch) / taken / rate
            for batch, taken in zip(batches[1:], times["docxfer"], strict=True)
        ]
    return ratios


def our_step(
    shape: Architecture, hardware: Hardware, precision: Precision, kind: ContextKind = "concat"
) -> Callable[[Samples], float]:
    model = workloads.random_model(shape, kind).to(hardware.device).train()
    stepper = Stepper(model, workloads.training(precision), hardware, workloads.SYMBOLS)
    return lambda samples: stepper.step(stepper.prepare(samples), 1, 1e-4).item()


def their_step(
    shape: Architecture, device: torch.device, dtype: torch.dtype, *, our_products: bool = False
) -> Callable[[int, Samples], None]:
    """`our_products` sends its linear layers to the back end that ours go to."""
    model = peers.marian(shape).to(device).train()
    for layer in model.modules() if our_products else ():
        if isinstance(layer, torch.nn.Linear):
            layer.__class__ = Linear
    optimiser = torch.optim.Adam(model.parameters(), 1e-4, (0.9, 0.98), fused=True)

    def step(size: int, samples: Samples) -> None:
        order, tokens = np.argsort(samples.tokens), len(samples.target.values)
        optimiser.zero_grad()
        for first in range(0, len(order), size):
            part = samples.take(order[first : first + size])
            source, target = _padded(part.source).to(device), _padded(part.target).to(device)
            inputs = model.prepare_decoder_input_ids_from_labels(target)
            with torch.autocast(device.type, dtype) if dtype != torch.float32 else nullcontext():
                logits = model(source, source != workloads.PAD, inputs, use_cache=False).logits
                loss = cross_entropy(
                    logits.flatten(0, 1),
                    target.flatten(),
                    ignore_index=workloads.PAD,
                    label_smoothing=0.1,
                    reduction="sum",
                )
            (loss / tokens).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
        optimiser.step()
        loss.item()  # waits for the device

    return step


def _padded(sequences: Ragged) -> torch.Tensor:
    return pad_sequence(list(map(torch.tensor, sequences.tolist())), True, workloads.PAD)
