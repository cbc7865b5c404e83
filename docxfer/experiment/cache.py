"""Stages: pieces of work that are done once, and shared by every run that needs them."""

import hashlib
import json
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any
from uuid import uuid4

from filelock import FileLock, Timeout

from docxfer.files import read_versioned, write_versioned, writing
from docxfer.progress import say

# Part of every key, so raising it makes every stage anew.
FORMAT_VERSION = 1

CHECKPOINT = "checkpoint.safetensors"  # the one file that outlives an interrupted attempt


def digest(*inputs: Any) -> str:
    """A short hash of JSON values and dataclasses."""
    text = json.dumps([FORMAT_VERSION, *inputs], sort_keys=True, default=asdict)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@contextmanager
def locked(folder: Path, what: str) -> Iterator[None]:
    """Keep other processes from making `folder` meanwhile. A killed holder's lock is let go."""
    lock = FileLock(folder.with_name(f".{folder.name}.lock"))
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


@dataclass(frozen=True)
class Stage:
    kind: str
    key: str  # the digest of exactly what the stage depends on
    label: str  # its name in a run's timings
    cache: "Cache"

    @property
    def folder(self) -> Path:
        return self.cache.folder / self.kind / self.key

    @property
    def aside(self) -> Path:
        """Where the stage is written until it is whole."""
        return self.folder.with_name(f".{self.key}.partial")

    def make(self, build: Callable[[Path], Any]) -> Any:
        """Have `build` fill a folder, unless that was done before, and give what it returned."""
        with locked(self.folder, self.label):
            if not self.folder.exists():
                self._build(build)
        record = read_versioned(self.folder / "stage.json", FORMAT_VERSION)
        reused = record.get("maker") != self.cache.maker
        self.cache.used[self.folder] = (self.label, record["seconds"], reused)
        return record["result"]

    def _build(self, build: Callable[[Path], Any]) -> None:
        started = time.monotonic()
        with writing(self.folder):
            self.aside.mkdir(exist_ok=True)
            for leftover in set(self.aside.iterdir()) - {self.aside / CHECKPOINT}:
                shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink()
            result = build(self.aside)
            record = {
                "maker": self.cache.maker,
                "seconds": time.monotonic() - started,
                "result": result,
            }
            write_versioned(self.aside / "stage.json", FORMAT_VERSION, record)
            self.aside.rename(self.folder)
            (self.folder / CHECKPOINT).unlink(missing_ok=True)


@dataclass(frozen=True, eq=False)
class Cache:
    folder: Path
    maker: str = field(default_factory=lambda: uuid4().hex)  # tells this run's stages from others'
    used: dict[Path, tuple[str, float, bool]] = field(default_factory=dict)

    def stage(self, kind: str, *inputs: Any, label: str | None = None) -> Stage:
        return Stage(kind, digest(kind, *inputs), label or kind, self)

    def timings(self) -> dict[str, float]:
        """The seconds that the stages used so far took when they were made, by label."""
        totals: dict[str, float] = {}
        for label, seconds, _ in self.used.values():
            totals[label] = round(totals.get(label, 0) + seconds, 2)
        return totals

    def reused(self) -> list[str]:
        made = {label for label, _, reused in self.used.values() if not reused}
        return [label for label in self.timings() if label not in made]
