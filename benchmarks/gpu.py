"""The whole check of a GPU: its results against the CPU's, and its speed. It writes one JSON file.

It needs only the dependencies of `docxfer.method`, and transformers for the ratios to it. A part
that fails is recorded, and the others go on. The data is synthetic: random tokens, in sentences of
about Europarl's length.
"""

import argparse
import json
import sys
import traceback
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from benchmarks import held, workloads
from benchmarks.timing import seconds
from docxfer.method.batches.ragged import Ragged, offsets_of
from docxfer.method.batches.samples import Samples
from docxfer.method.devices import choose_device, describe, dtype_for
from docxfer.method.search.scoring import token_scores
from docxfer.method.settings import Architecture, ContextKind, Hardware, Inference, Precision
from docxfer.method.training.step import Stepper

_KINDS: tuple[ContextKind, ...] = ("concat", "anchored")
_TINY = Architecture(32_000, 1, 2, 64, 2, pre_norm=True, dropout=0.0, attention_dropout=0.0)
_SHAPES = {
    "plain": _TINY,
    "odd heads": replace(_TINY, width=40),  # which FlashAttention refuses
    "relative positions": replace(_TINY, buckets=(32, 128)),
}
Figures = dict[str, float]


def batches(shape: Architecture, size: int, kind: ContextKind, count: int) -> list[Samples]:
    random = np.random.default_rng(0)
    offsets = offsets_of(random.gamma(4, 8, 20_000).astype(int) + 1)
    text = Ragged(random.integers(4, shape.vocab_size, offsets[-1]), offsets)
    schedule = workloads.schedule(text, text, np.arange(len(text)) % 50 > 0, size, kind)
    return [schedule.draw(step).samples for step in range(count)]


def check_scores(device: torch.device, shape: Architecture, kind: ContextKind) -> Figures:
    [samples] = batches(shape, 8, kind, 1)
    models = (workloads.random_model(shape, kind).to(where) for where in ("cpu", device))
    expected, found = (
        token_scores(model, samples, workloads.SYMBOLS, 4096).values for model in models
    )
    error = float(np.abs(found - expected).max())
    assert error < 1e-3, f"scores differ by {error}"
    return {"largest_error": error}


def check_gradients(
    hardware: Hardware, shape: Architecture, kind: ContextKind, precision: Precision
) -> Figures:
    def gradients(hardware: Hardware, precision: Precision) -> torch.Tensor:
        model = workloads.random_model(shape, kind).to(hardware.device).train()
        stepper = Stepper(model, workloads.training(precision), hardware, workloads.SYMBOLS)
        stepper.step(stepper.prepare(batches(shape, 8, kind, 1)[0]), 1, 0.0)
        return torch.cat([weight.grad.flatten().cpu().double() for weight in model.parameters()])

    expected = gradients(Hardware("cpu", 4096), "fp32")
    cosine = torch.cosine_similarity(gradients(hardware, precision), expected, dim=0).item()
    assert cosine > 0.995, f"the gradients' cosine is {cosine}"
    return {"cosine": cosine}


def time_training(
    hardware: Hardware, shape: Architecture, kind: ContextKind, size: int, steps: int
) -> Figures:
    """Steps alone: drawing batches and writing checkpoints are not timed."""
    device, drawn = torch.device(hardware.device), batches(shape, size, kind, steps + 2)
    model = workloads.random_model(shape, kind).to(device).train()
    stepper = Stepper(model, workloads.training("auto"), hardware, workloads.SYMBOLS)
    prepared = list(map(stepper.prepare, drawn))

    def run(part: slice) -> None:
        torch.stack([stepper.step(batch, 1, 1e-4) for batch in prepared[part]]).sum().item()

    run(slice(2))  # to warm up, and to compile
    taken = seconds(partial(run, slice(2, None)))
    operations = sum(workloads.training_operations(shape, batch) for batch in drawn[2:])
    return {
        "target_tokens_a_second": sum(len(batch.target.values) for batch in drawn[2:]) / taken,
        "share_of_product_rate": operations / taken / workloads.product_rate(device, stepper.dtype),
    }


def time_transformers(device: torch.device, shape: Architecture, size: int, steps: int) -> Figures:
    """On the concatenated chunks, in length-sorted micro-batches of the better of two sizes."""
    from benchmarks.training import their_step

    step = their_step(shape, device, dtype_for("auto", device, shape))
    first, *drawn = batches(shape, size, "concat", max(steps // 4, 1) + 1)
    rates = []
    for part in (max(size // 16, 1), max(size // 8, 1)):
        step(part, first)
        taken = sum(seconds(partial(step, part, batch)) for batch in drawn)
        rates.append(sum(len(batch.target.values) for batch in drawn) / taken)
    return {"target_tokens_a_second": max(rates)}


def time_search(
    device: torch.device, shape: Architecture, kind: ContextKind, inference: Inference, items: int
) -> Figures:
    model = workloads.random_model(shape, kind).to(device)
    search = held.translation(model, items * held.CHUNK, inference)
    search()
    return {"target_tokens_a_second": items * held.CHUNK * held.TOKENS / seconds(search)}


def parts(
    device: torch.device, shape: Architecture, size: int, steps: int
) -> Iterator[tuple[str, Callable[[], Figures]]]:
    hardware = Hardware(str(device), 4096 if device.type == "cpu" else 131_072)
    for kind in _KINDS:
        for name, small in _SHAPES.items():
            yield f"scores, {kind}, {name}", partial(check_scores, device, small, kind)
            for precision in ("fp32", "bf16", "fp16"):
                check = partial(check_gradients, hardware, small, kind, precision)
                yield f"gradients, {kind}, {name}, {precision}", check
    for kind in _KINDS:
        yield f"training, {kind}", partial(time_training, hardware, shape, kind, size, steps)
        for name, inference in (("search", "document"), ("revising", "revised")):
            search = partial(time_search, device, shape, kind, inference, max(size // 20, 1))
            yield f"{name}, {kind}", search
    yield "training, transformers", partial(time_transformers, device, shape, size, steps)
    if device.type == "cuda":
        compiled = replace(hardware, compile=True)
        yield "gradients, compiled", partial(check_gradients, compiled, _TINY, "anchored", "auto")
        yield "training, compiled", partial(time_training, compiled, shape, "concat", size, steps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--out", type=Path, default=Path("gpu.json"))
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--batch-size", type=int, default=1280)
    parser.add_argument("--tiny", action="store_true", help="time a tiny model in place of base")
    options = parser.parse_args()
    device = choose_device(options.device)
    shape = _TINY if options.tiny else replace(workloads.BASE, vocab_size=64_000)
    about = describe(device, dtype_for("auto", device, shape), shape)
    report = {"device": about, "torch": torch.__version__, "results": {}, "failures": {}}
    results = report["results"]
    for name, part in parts(device, shape, options.batch_size, options.steps):
        try:
            results[name] = part()
        except Exception:
            report["failures"][name] = traceback.format_exc()
        print(f"{name}: {results.get(name, 'FAILED')}", flush=True)
        if theirs := results.get("training, transformers"):
            for ours in filter(None, (results.get(f"training, {kind}") for kind in _KINDS)):
                speeds = [figures["target_tokens_a_second"] for figures in (ours, theirs)]
                ours["vs_transformers"] = speeds[0] / speeds[1]
        options.out.write_text(json.dumps(report, indent=2) + "\n")  # a time limit loses nothing
    sys.exit(bool(report["failures"]))


if __name__ == "__main__":
    main()
