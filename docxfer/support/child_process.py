"""Work in a process of its own, which ends with its parent even if that is killed."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Thread
from typing import Any


@contextmanager
def child_process(
    work: Callable[[], object], *arguments: str, **options: Any
) -> "Iterator[subprocess.Popen[bytes]]":
    """Call `work` in a process that ends with the block at the latest. `options` go to `Popen`."""
    command = [sys.executable, "-m", __name__, *arguments]
    with subprocess.Popen(command, stdin=subprocess.PIPE, **options) as process:
        assert process.stdin is not None
        pickle.dump(work, process.stdin)
        process.stdin.flush()
        yield process


def _end_with_the_parent() -> None:
    os.read(0, 1)  # This returns when the parent closes the pipe, or is killed.
    os._exit(1)


if __name__ == "__main__":
    received = pickle.load(sys.stdin.buffer)
    Thread(target=_end_with_the_parent, daemon=True).start()
    received()
