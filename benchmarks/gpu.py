"""The paper's stage two, and beam search, on a GPU. Needs only the engine's dependencies.

The data is synthetic: random tokens, in sentences of about Europarl's length.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import workloads
from benchmarks.timing import in_turns, seconds
from docxfer.data.ragged import Ragged, offsets_of
from docxfer.engine.devices import choose_device
from docxfer.engine.training import train
from docxfer.settings import Hardware

_PAPER_STEPS = 20_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--batch-size", type=int, default=1280)
    parser.add_argument("--micro-batch-tokens", type=int, default=131_072)
    parser.add_argument("--compile", action="store_true")
    options = parser.parse_args()
    device = choose_device(options.device)
    hardware = Hardware(str(device), options.micro_batch_tokens, options.compile)
    architecture = replace(workloads.BASE, vocab_size=64_000)
    model = workloads.random_model(architecture).to(device)

    random = np.random.default_rng(0)
    offsets = offsets_of(random.gamma(4, 8, 100_000).astype(int) + 1)
    text = Ragged(random.integers(4, architecture.vocab_size, offsets[-1]), offsets)
    schedule = workloads.schedule(text, text, np.arange(len(text)) % 50 > 0, options.batch_size)

    def run(steps: int) -> None:
        with TemporaryDirectory() as folder:
            settings = replace(workloads.training("auto"), steps=steps)
            train(model, schedule, settings, hardware, Path(folder) / "checkpoint", {})

    run(max(1, options.steps // 10))  # to warm up, and to compile
    step = seconds(lambda: run(options.steps)) / options.steps
    print(f"Stage two: {step:.3f} s a step, so {step * _PAPER_STEPS / 60:.0f} minutes in all")
    for name, sentences in (("sentences", 1), ("chunks", 5)):
        items = max(1, options.batch_size // sentences)
        search = workloads.held_search(model, items, sentences, None)
        in_turns({f"Beam search on {name}": search}, 1, items * sentences * 28)


if __name__ == "__main__":
    main()
