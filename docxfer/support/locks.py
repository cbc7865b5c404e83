"""Locks that keep two processes from writing one folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from docxfer.support.files import writing
from docxfer.support.progress import say


def lock_of(path: Path) -> FileLock:
    return FileLock(path.with_name(f".{path.name}.lock"))


@contextmanager
def locked(folder: Path, what: str) -> Iterator[None]:
    """Keep other processes from making `folder` meanwhile. The lock dies with its process."""
    lock = lock_of(folder)
    with writing(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(timeout=5)
        except Timeout:
            say(f"Waiting for another process that is making {what}")
            lock.acquire()
    try:
        yield
    finally:
        lock.release()
