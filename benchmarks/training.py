"""A training step against transformers, in float32 and, where the processor has it, in bf16."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from benchmarks import peers, workloads
from benchmarks.timing import Ratios, against_best, in_turns
from docxfer.data.ragged import Ragged
from docxfer.data.samples import Samples
from docxfer.engine.devices import uses_bf16
from docxfer.engine.step import Stepper
from docxfer.settings import Hardware, Precision

_BATCH_SIZE = 48
_MICRO_BATCH_SIZES = (6, 12)  # the peer is timed at each, and its best counts


def measure(rounds: int) -> Ratios:
    precisions: dict[str, Precision] = {"": "fp32"}
    if uses_bf16("auto", torch.device("cpu"), workloads.SMALL.width):
        precisions["_bf16"] = "bf16"
    # Each round has a new batch, as in real training, where new shapes cost new kernels.
    schedule = workloads.news_schedule(_BATCH_SIZE)
    batches = [schedule.draw(step).samples for step in range(rounds + 1)]
    tokens = round(np.mean([len(batch.target.values) for batch in batches[1:]]))
    ratios = {}
    for suffix, precision in precisions.items():
        print(f"Training in {precision}")
        theirs = _their_step(precision)
        steps = {
            "docxfer": _our_step(precision),
            "transformers, padded": partial(theirs, _BATCH_SIZE),
        }
        steps |= {
            f"transformers, sorted in {size}s": partial(theirs, size) for size in _MICRO_BATCH_SIZES
        }
        rivals = {name: map(step, batches).__next__ for name, step in steps.items()}
        times = in_turns(rivals, rounds, tokens)
        for name in ("padded", "sorted"):
            ratios[f"train_vs_{name}{suffix}"] = against_best(
                times, "docxfer", f"transformers, {name}"
            )
    return ratios


def _our_step(precision: Precision) -> Callable[[Samples], object]:
    model = workloads.random_model(workloads.SMALL).train()
    stepper = Stepper(
        model, workloads.training(precision), Hardware("cpu", 4096), workloads.SYMBOLS.start
    )
    return lambda samples: stepper.step(stepper.prepare(samples), 1, 1e-4)


def _their_step(precision: Precision) -> Callable[[int, Samples], None]:
    model = peers.marian(workloads.SMALL).train()
    optimiser = torch.optim.Adam(model.parameters(), 1e-4, (0.9, 0.98), fused=True)

    def step(size: int, samples: Samples) -> None:
        order, tokens = np.argsort(samples.tokens), len(samples.target.values)
        optimiser.zero_grad()
        for first in range(0, len(order), size):
            part = samples.take(order[first : first + size])
            source, target = _padded(part.source), _padded(part.target)
            inputs = model.prepare_decoder_input_ids_from_labels(target)
            with torch.autocast("cpu", torch.bfloat16, enabled=precision == "bf16"):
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

    return step


def _padded(sequences: Ragged) -> torch.Tensor:
    return pad_sequence(list(map(torch.tensor, sequences.tolist())), True, workloads.PAD)
