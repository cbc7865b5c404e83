"""Revising one long document, against the same lines in many short ones."""

from benchmarks import held
from benchmarks.timing import Ratios, against_best, in_turns
from benchmarks.workloads import SMALL, random_model

_LINES = 400


def measure(rounds: int) -> Ratios:
    print(f"Revising {_LINES} lines with a small anchored model")
    model = random_model(SMALL, "anchored")
    rivals = {
        "one document": held.translation(model, _LINES, "revised", document=_LINES),
        "40 documents": held.translation(model, _LINES, "revised", document=_LINES // 40),
    }
    times = in_turns(rivals, rounds, _LINES * held.TOKENS)
    return {"one_document_vs_many": against_best(times, "one document", "40 documents")}
