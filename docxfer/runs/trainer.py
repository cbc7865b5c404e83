"""Training a stage of the method once, into the cache, in one process or under torchrun."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from docxfer.method import stages
from docxfer.method.devices import from_first, processes, rank
from docxfer.method.settings import Hardware
from docxfer.method.training.checkpoints import History
from docxfer.runs.cache import CHECKPOINT, Stage, digest
from docxfer.runs.stored_models import StoredModel, save_system

# At each checkpoint, a watcher gets the training's name and its losses as (step, measure, loss).
Watcher = Callable[[str, Sequence[tuple[int, str, float]]], None]
# Preparing a stage encodes its text, so that is put off until the cache is known to lack it.
Prepare = Callable[[], stages.StageOne | stages.StageTwo]


@dataclass(frozen=True)
class Trainer:
    hardware: Hardware
    watcher: Watcher | None = None
    _models: dict[str, StoredModel] = field(default_factory=dict)

    def train(self, stage: Stage, prepare: Prepare) -> StoredModel:
        """Train a model, unless the cache holds it. Under torchrun every process must call this."""
        if stage.name not in self._models:
            if processes() > 1:
                self._train_together(stage, prepare)
            record = stage.make(lambda folder: self._train(stage.label, prepare, folder))
            files = stage.cache.used[stage.name]["files"]
            self._models[stage.name] = StoredModel(stage.folder, digest(files), record)
        return self._models[stage.name]

    def _train_together(self, stage: Stage, prepare: Prepare) -> None:
        """The first process holds the stage's lock, and tells the others whether to help."""
        device, called = torch.device(self.hardware.device), False

        def lead(folder: Path) -> dict[str, Any]:
            nonlocal called
            called = from_first(True, device)
            return self._train(stage.label, prepare, folder)

        if rank() == 0:
            stage.make(lead)
            if not called:
                from_first(False, device)
        elif from_first(False, device):
            self._train(stage.label, prepare, stage.partial_folder)

    def _train(self, name: str, prepare: Prepare, folder: Path) -> dict[str, Any]:
        def watch(history: History) -> None:
            if self.watcher:
                self.watcher(name, history.losses)

        system, schedule, history = stages.train(
            prepare(), self.hardware, name, folder / CHECKPOINT, watch
        )
        if rank() == 0:
            save_system(system, folder)
        pools = [
            {"language": pool.pairs.language, "kind": pool.kind, "too_long": pool.too_long}
            | {"samples": samples, "target_tokens": tokens}
            for (pool, _), (samples, tokens) in zip(schedule.mix, history.tally, strict=True)
        ]
        return {"losses": history.losses, "pools": pools}
