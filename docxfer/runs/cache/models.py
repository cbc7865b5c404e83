"""A trained model in the cache or in a run, known by the content of its files."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from docxfer.method.system import System
from docxfer.models.stored import SHARED, WEIGHTS, open_system
from docxfer.runs.cache.entries import file_hashes
from docxfer.runs.parameters.naming import digest


@dataclass(frozen=True)
class StoredModel:
    folder: Path
    digest: str  # A hash of its files, by which its outputs are found again wherever it lies.
    record: Mapping[str, Any] = field(default_factory=dict)  # the training's `losses` and `pools`
    _opened: dict[str, System] = field(default_factory=dict)

    @classmethod
    def at(cls, folder: Path) -> Self:
        hashes = file_hashes(folder)
        if hashes.pop(SHARED, None):
            hashes[WEIGHTS] = file_hashes(folder.parent / "baseline").get(WEIGHTS, "")
        return cls(folder, digest(hashes))

    def shared(self, device: str) -> System:
        """The one copy of the system that all decoding and scoring use."""
        if device not in self._opened:
            self._opened[device] = open_system(self.folder, device)
        return self._opened[device]
