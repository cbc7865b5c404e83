"""A paired bootstrap of BLEU against sacreBLEU's: 1,000 resamples of 3,000 synthetic segments.

Both start from text and resample single segments, which is the most work for docxfer.
"""

import logging
import random
from collections.abc import Callable
from time import perf_counter

from sacrebleu import BLEU
from sacrebleu.significance import PairedTest

import docxfer

SEGMENTS = 3000


def measure(rounds: int = 5) -> dict[str, list[float]]:
    """Our speed over sacreBLEU's, in each of several alternating runs."""
    logging.getLogger("sacrebleu").setLevel(logging.WARNING)
    # Both share sacreBLEU's cache of tokenised lines, so every run gets text of its own.
    ratios = [
        _seconds(_theirs, 2 * turn) / _seconds(_ours, 2 * turn + 1) for turn in range(rounds + 1)
    ]
    return {"bootstrap_vs_sacrebleu": ratios[1:]}  # the first pays for imports


def _ours(baseline: list[str], system: list[str], references: list[str]) -> None:
    docxfer.compare(baseline, system, references, language="en")


def _theirs(baseline: list[str], system: list[str], references: list[str]) -> None:
    systems = [("baseline", baseline), ("system", system)]
    metrics = {"BLEU": BLEU(references=[references])}
    PairedTest(systems, metrics, references=None, test_type="bs", n_samples=1000)()


def _seconds(compare: Callable[[list[str], list[str], list[str]], None], seed: int) -> float:
    draw = random.Random(seed)
    words = [f"w{number}" for number in range(5000)]
    references = [draw.choices(words, k=draw.randint(5, 40)) for _ in range(SEGMENTS)]
    texts = [
        [
            " ".join(draw.choice(words) if draw.random() < noise else word for word in row)
            for row in references
        ]
        for noise in (0.35, 0.3, 0)
    ]
    start = perf_counter()
    compare(*texts)
    return perf_counter() - start


if __name__ == "__main__":
    print(measure())
