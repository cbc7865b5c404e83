"""How time and peak memory grow with the input. Each case runs in a process of its own.

The large corpora are synthetic: NTREX's words, drawn at random into sentences of 20 on average.
"""

import multiprocessing
import resource
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl
import torch

from benchmarks import workloads
from benchmarks.timing import seconds
from docxfer.method.search.searcher import Searcher
from docxfer.method.settings import Architecture, Context, Hardware, Search
from docxfer.method.system import System
from docxfer.method.training.step import Stepper
from docxfer.runs.cache.corpus import store_corpus
from docxfer.runs.cache.entries import Cache
from docxfer.runs.pipeline.plan import Plan
from docxfer.runs.pipeline.tokenising import Tokeniser, learn_vocabulary, vocabulary_entry

Times = dict[str, float]


def training_step(batch_size: int) -> Times:
    schedule, model = workloads.news_schedule(batch_size), workloads.random_model(workloads.SMALL)
    settings, hardware = workloads.training("auto"), Hardware("cpu", 4096)
    stepper = Stepper(model.train(), settings, hardware, workloads.SYMBOLS)
    # Equally many samples at any size, since the allocator and oneDNN keep more as they see more.
    for step in range(1, 2560 // batch_size + 1):
        prepared = stepper.prepare(schedule.draw(step).samples)
        taken = seconds(lambda: stepper.step(prepared, 1, 1e-4))  # noqa: B023
    return {"step": taken, "drawing": seconds(lambda: stepper.prepare(schedule.draw(2).samples))}


def corpus(folder: Path) -> Times:
    plan = Plan.of({"corpus": folder, "setting": "supervised", "workdir": folder})
    cache = Cache(folder / "cache")
    train = store_corpus(plan.corpus, plan.fingerprint, cache).languages["de"].splits["train"]
    entry = vocabulary_entry([train], plan.parameters, cache)
    Tokeniser(learn_vocabulary(entry, [train], 32_000), entry.key, cache).encode(train, 0)
    return cache.timings()


def document(sentences: int) -> Times:
    vocabulary = workloads.news_vocabulary()
    architecture = Architecture(vocabulary.size, 1, 2, 64, 4, True, 0.0, 0.0)
    system = System(workloads.random_model(architecture), vocabulary)
    searcher = Searcher(system, 0, Search(4, 0.6, 0.0, 1.0, True, False), 4096)
    text = vocabulary.encode(workloads.lines("newstest2019-src.eng.txt")[:100] * (sentences // 100))
    follows = np.arange(sentences) > 0
    return {
        "translating": seconds(
            lambda: searcher.translate(text, follows, "document", Context(5, 512))
        )
    }


def write_corpus(folder: Path, pairs: int) -> None:
    random, block = np.random.default_rng(0), 50_000
    sides = [
        pl.Series(" ".join(workloads.lines(f"newstest2019-{side}.txt")).split())
        for side in ("ref.deu", "src.eng")
    ]
    with (folder / "large.de-en.tsv").open("wb") as file:
        for first in range(0, pairs, block):
            rows = first + np.repeat(np.arange(block), random.integers(10, 31, block))
            words = {
                str(index): side[random.integers(len(side), size=len(rows))]
                for index, side in enumerate(sides)
            }
            table = (
                pl.DataFrame(words)
                .group_by(pl.Series("row", rows), maintain_order=True)
                .agg(pl.all().str.join(" "))
            )
            table.select("0", "1", pl.col("row") // 50).write_csv(
                file, include_header=False, separator="\t", quote_style="never"
            )


def _measured(case: Callable[[Any], Times], argument: Any) -> tuple[Times, float]:
    torch.set_num_threads(1)
    times = case(argument)
    return times, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10


def show(label: str, case: Callable[[Any], Times], argument: Any) -> None:
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        times, peak = pool.submit(_measured, case, argument).result()
    parts = ", ".join(f"{name} {taken:.3g} s" for name, taken in times.items())
    print(f"{label}: {parts}; peak {peak:,.0f} MiB", flush=True)


def main() -> None:
    for size in (128, 1280):
        show(f"A batch of {size:,} samples", training_step, size)
    for sentences in (200, 2000):
        show(f"A document of {sentences:,} sentences", document, sentences)
    for pairs in (200_000, 2_000_000):
        with TemporaryDirectory() as folder:
            write_corpus(Path(folder), pairs)
            show(f"A corpus of {pairs:,} pairs", corpus, Path(folder))


if __name__ == "__main__":
    main()
