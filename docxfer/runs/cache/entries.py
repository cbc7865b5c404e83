"""The cache's entries: each is made once, and shared by every run that needs it."""

import hashlib
import shutil
import time
from collections.abc import Callable, Set
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from uuid import uuid4

from filelock import Timeout

from docxfer.runs.parameters.naming import digest
from docxfer.runs.store.methods import METHODS
from docxfer.support.errors import InputError, StoreError
from docxfer.support.files import read_versioned, write_versioned, writing
from docxfer.support.locks import lock_of, locked
from docxfer.support.progress import say

FORMAT_VERSION = 2  # of stage.json


RECORD = "stage.json"
CHECKPOINT = "checkpoint.safetensors"  # the one file that outlives an interrupted attempt
_DELETED = ".deleted"  # the suffix of a pruned entry, until all its files are gone
_UNFINISHED = "unfinished"  # the folder of the lists of entries that unfinished runs have used


def file_hashes(folder: Path) -> dict[str, str]:
    """The hash of each file that an entry has made, by the file's name."""
    hashes = {}
    for file in sorted(folder.iterdir()):
        if file.is_file() and file.name not in (RECORD, CHECKPOINT):
            with file.open("rb") as content:
                hashes[file.name] = hashlib.file_digest(content, "sha256").hexdigest()
    return hashes


@dataclass(frozen=True)
class Entry:
    kind: str
    key: str  # the digest of exactly what the entry depends on
    label: str  # its name in a run's timings
    cache: "Cache"

    @property
    def name(self) -> str:
        return f"{self.kind}/{self.key}"

    @property
    def folder(self) -> Path:
        return self.cache.folder / self.name

    @property
    def partial_folder(self) -> Path:
        """Where the entry is written until it is whole."""
        return self.folder.with_name(f".{self.key}.partial")

    def make(self, build: Callable[[Path], Any], **origin: Any) -> Any:
        """Have `build` fill the entry's folder, unless it is cached. Return `build`'s result.

        Where `build` only copies earlier work, `origin` gives that work's `maker` and `seconds`.
        """
        if self.name not in self.cache.used:
            self.cache.claim(self.name)
            if (record := self.read_record()) is None:
                with locked(self.folder, self.label):
                    record = self.read_record() or self._build(build, origin)
            self.cache.used[self.name] = record | {"label": self.label}
        return self.cache.used[self.name]["result"]

    def status(self) -> str:
        if self.read_record():
            return "reused"
        return "to resume" if (self.partial_folder / CHECKPOINT).exists() else "to do"

    def read_record(self) -> dict[str, Any] | None:
        """What the entry recorded, if it is there and each of its files is as it was written."""
        try:
            record = read_versioned(self.folder / RECORD, FORMAT_VERSION)
            whole = record["files"].items() <= file_hashes(self.folder).items()
        except (StoreError, OSError, KeyError):
            return None
        return record if whole else None

    def _build(self, build: Callable[[Path], Any], origin: dict[str, Any]) -> dict[str, Any]:
        started = time.monotonic()
        with writing(self.folder):
            if self.folder.exists():
                say(f"The cached {self.label} is damaged or outdated, and is made again")
                _remove(self.folder)
            self.partial_folder.mkdir(exist_ok=True)
            for leftover in set(self.partial_folder.iterdir()) - {self.partial_folder / CHECKPOINT}:
                _remove(leftover)
            result = build(self.partial_folder)
            record = {
                "maker": self.cache.maker,
                "seconds": time.monotonic() - started,
                "files": file_hashes(self.partial_folder),
                "result": result,
            }
            write_versioned(self.partial_folder / RECORD, FORMAT_VERSION, record | origin)
            self.partial_folder.rename(self.folder)
            (self.folder / CHECKPOINT).unlink(missing_ok=True)
        return read_versioned(self.folder / RECORD, FORMAT_VERSION)


@dataclass(frozen=True, eq=False)
class Cache:
    folder: Path
    run: str | None = None  # the unfinished run whose entries must not be pruned
    # It marks the entries that this run has made.
    maker: str = field(default_factory=lambda: uuid4().hex)
    used: dict[str, dict[str, Any]] = field(default_factory=dict)  # records, by the entry's name

    def entry(self, kind: str, *inputs: Any, label: str | None = None) -> Entry:
        return Entry(kind, digest(kind, METHODS[kind], *inputs), label or kind, self)

    def timings(self) -> dict[str, float]:
        """The seconds that the entries used so far took when they were made, by label."""
        totals: dict[str, float] = {}
        for record in self.used.values():
            totals[record["label"]] = round(totals.get(record["label"], 0) + record["seconds"], 2)
        return totals

    def made(self) -> set[str]:
        """The labels of the entries that were not there before."""
        return {record["label"] for record in self.used.values() if record["maker"] == self.maker}

    def claim(self, entry: str) -> None:
        """Note that the unfinished run uses `entry`, so that `docxfer prune` keeps it."""
        if self.run:
            file = self.folder / _UNFINISHED / self.run
            with writing(file):
                file.parent.mkdir(parents=True, exist_ok=True)
                with file.open("a", encoding="utf-8") as claims:
                    claims.write(f"\n{entry}")

    def claimed(self, run: str = "*") -> set[str]:
        """The entries that an unfinished run has used in any process. The default is every run."""
        files = (self.folder / _UNFINISHED).glob(run)
        return {name for file in files for name in file.read_text("utf-8", "replace").split()}

    def release(self) -> None:
        """Give up the run's claims. This is for a stored run, which lists its entries itself."""
        if self.run:
            (self.folder / _UNFINISHED / self.run).unlink(missing_ok=True)

    def unneeded(self, needed: Set[str]) -> list[Path]:
        """The finished entries that no run needs or claims, and what a killed prune has left."""
        kept = needed | self.claimed()
        folders = (file.parent for file in sorted(self.folder.glob(f"[!.]*/[!.]*/{RECORD}")))
        unused = [folder for folder in folders if f"{folder.parent.name}/{folder.name}" not in kept]
        return [*sorted(self.folder.glob(f"[!.]*/.*{_DELETED}")), *unused]

    def delete(self, folder: Path) -> bool:
        """Remove an unneeded entry, unless a run has taken it up meanwhile."""
        with writing(folder):
            if folder.suffix != _DELETED:
                try:
                    with lock_of(folder).acquire(timeout=0):
                        if f"{folder.parent.name}/{folder.name}" in self.claimed():
                            return False
                        # The entry goes in one step, so that no part of it is ever left.
                        folder = folder.rename(folder.with_name(f".{uuid4().hex}{_DELETED}"))
                except Timeout:
                    return False
            _remove(folder)
        return True


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def check_unchanged(what: str, planned: str, found: str) -> None:
    """Call this after files are read, so that nothing is cached under the key of other content."""
    if found != planned:
        raise InputError(f"The files of {what} have changed since the run began. Start it again.")
