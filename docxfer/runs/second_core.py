"""A trick for the `tiny` model, whose operations are too small to share among threads.

It runs on one thread, and a second process meanwhile does the run's work from the other end. That
one only fills the cache: whatever it fails to make, the run makes itself, and reports the error.
docs/performance.md has the gain.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread

import torch

from docxfer.method.devices import processes
from docxfer.runs.config import Resolved
from docxfer.runs.plan import Plan

_WORTH_A_PROCESS = 100  # steps of stage two


@contextmanager
def threads(parameters: Resolved) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(parameters.threads or (1 if parameters.model == "tiny" else before))
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def second_core(plan: Plan, device: str, maker: str) -> Iterator[None]:
    """Have the other process work while the block does, if a core is left over for it."""
    parameters = plan.parameters
    spare = device == "cpu" and processes() == 1 and torch.get_num_threads() > 1
    one_thread = parameters.model == "tiny" and not parameters.threads
    # A recipe's code cannot be handed over.
    if not (spare and one_thread) or plan.recipe or parameters.finetune_steps < _WORTH_A_PROCESS:
        yield
        return
    command = [sys.executable, "-m", __name__, parameters.model_dump_json(), maker]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet):
        yield


def _help(values: str, maker: str) -> None:
    from docxfer.runs.cache import Cache
    from docxfer.runs.pipeline import Stages

    Thread(target=_end_with_the_run, daemon=True).start()
    plan = Plan.of(json.loads(values))
    stages = Stages(plan, Cache(plan.workdir / "cache", plan.name, maker))
    for system in ("control", "baseline", "transfer"):
        if system in plan.parameters.systems:
            stages.assess(system, backwards=True)


def _end_with_the_run() -> None:
    os.read(0, 1)  # returns when the run closes the pipe, or is killed
    os._exit(0)


if __name__ == "__main__":
    _help(*sys.argv[1:])
