"""A training step against transformers, in float32."""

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
from docxfer.method.settings import Architecture, Hardware
from docxfer.method.training.step import Stepper

_BATCH_SIZE = 48
_SIZES = (6, 12)  # of the peer's micro-batches: it is timed at each, and its best counts
_CPU, _HARDWARE = torch.device("cpu"), Hardware("cpu", 4096)


def measure(rounds: int) -> Ratios:
    print(f"Training on {_BATCH_SIZE} samples of NTREX a step")
    # Each round has a new batch, as in real training, where new shapes cost new kernels.
    schedule = workloads.news_schedule(_BATCH_SIZE)
    batches = [schedule.draw(step).samples for step in range(rounds + 1)]
    theirs = their_step(SMALL, _CPU, torch.float32)
    steps = {"docxfer": _our_step()}
    steps |= {f"transformers, sorted in {size}s": partial(theirs, size) for size in _SIZES}
    rivals = {name: map(step, batches).__next__ for name, step in steps.items()}
    times = in_turns(rivals, rounds, round(np.mean([len(x.target.values) for x in batches[1:]])))
    return {"train_vs_sorted": against_best(times, "docxfer", "transformers")}


def _our_step() -> Callable[[Samples], float]:
    model = workloads.random_model(SMALL).train()
    stepper = Stepper(model, workloads.training("fp32"), _HARDWARE, workloads.SYMBOLS)
    return lambda samples: stepper.step(stepper.prepare(samples), 1, 1e-4).item()


def their_step(
    shape: Architecture, device: torch.device, dtype: torch.dtype
) -> Callable[[int, Samples], None]:
    model = peers.marian(shape).to(device).train()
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
