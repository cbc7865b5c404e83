"""The whole check of a GPU: its results against the CPU's, and its speed. It writes one JSON file.

A part that fails is recorded, and the others go on. The data is synthetic, and nothing is
downloaded.
"""

import argparse
import json
import sys
import traceback
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch

from benchmarks import gpu_checks, held, workloads
from benchmarks.gpu_checks import KINDS, TINY, Figures, Parts
from benchmarks.timing import seconds
from docxfer.method.devices import choose_device, describe, dtype_for
from docxfer.method.settings import Architecture, ContextKind, Hardware, Inference
from docxfer.method.training.step import Stepper


def time_training(
    hardware: Hardware, shape: Architecture, kind: ContextKind, size: int, steps: int
) -> Figures:
    """Steps alone: drawing batches and writing checkpoints are not timed."""
    device = torch.device(hardware.device)
    drawn = workloads.random_batches(shape, size, kind, steps + 2)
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
    first, *drawn = workloads.random_batches(shape, size, "concat", max(steps // 4, 1) + 1)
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


def parts(device: torch.device, shape: Architecture, size: int, steps: int) -> Parts:
    hardware = Hardware(str(device), 4096 if device.type == "cpu" else 131_072)
    yield from gpu_checks.parts(hardware)
    for kind in KINDS:
        yield f"training, {kind}", partial(time_training, hardware, shape, kind, size, steps)
        for name, inference in (("search", "document"), ("revising", "revised")):
            search = partial(time_search, device, shape, kind, inference, max(size // 20, 1))
            yield f"{name}, {kind}", search
    yield "training, transformers", partial(time_transformers, device, shape, size, steps)
    if device.type == "cuda":
        compiled = replace(hardware, compile=True)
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
    shape = TINY if options.tiny else replace(workloads.BASE, vocab_size=64_000)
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
            for ours in filter(None, (results.get(f"training, {kind}") for kind in KINDS)):
                speeds = [figures["target_tokens_a_second"] for figures in (ours, theirs)]
                ours["vs_transformers"] = speeds[0] / speeds[1]
        options.out.write_text(json.dumps(report, indent=2) + "\n")  # a time limit loses nothing
    sys.exit(bool(report["failures"]))


if __name__ == "__main__":
    main()
