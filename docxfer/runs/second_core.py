"""Using two cores for the `tiny` model, whose operations are too small to share among threads.

Such a run takes one thread, and a second process works on the same run from the other end. That
process only fills the cache. If it fails, the run does the work itself, and reports the error.
docs/performance.md gives the gain.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Thread

import torch

from docxfer.method.devices import processes
from docxfer.runs.config import Resolved

_WORTH_A_PROCESS = 100  # With fewer steps of stage two, starting a process takes too long.


@contextmanager
def threads(parameters: Resolved) -> Iterator[None]:
    """Within the block, torch uses the number of threads that suits the run."""
    before = torch.get_num_threads()
    torch.set_num_threads(parameters.threads or (1 if parameters.model == "tiny" else before))
    try:
        yield
    finally:
        torch.set_num_threads(before)


def has_second_core(parameters: Resolved, device: str) -> bool:
    """Whether the run leaves a core over, and is long enough to gain from it."""
    spare = device == "cpu" and processes() == 1 and torch.get_num_threads() > 1
    one_thread = parameters.model == "tiny" and not parameters.threads
    return spare and one_thread and parameters.finetune_steps >= _WORTH_A_PROCESS


@contextmanager
def second_core(work: Callable[[], None]) -> Iterator[None]:
    """Do `work` in another process, which ends with the block or with this process."""
    command, quiet = [sys.executable, "-m", __name__], subprocess.DEVNULL
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet) as process:
        assert process.stdin is not None
        pickle.dump(work, process.stdin)
        process.stdin.flush()
        yield


def _end_with_the_parent() -> None:
    os.read(0, 1)  # This returns when the parent closes the pipe, or is killed.
    os._exit(0)


if __name__ == "__main__":
    received = pickle.load(sys.stdin.buffer)
    Thread(target=_end_with_the_parent, daemon=True).start()
    received()
