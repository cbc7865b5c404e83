"""A training stage: a system that is trained once, kept in the cache, and opened on demand."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, Self

import torch

from docxfer.method.batches.samples import Samples
from docxfer.method.devices import from_first, processes, rank
from docxfer.method.schedule import Mix, Schedule, samples_for
from docxfer.method.settings import Hardware, Training
from docxfer.method.system import System
from docxfer.method.training.loop import train
from docxfer.progress import say
from docxfer.runs.cache import CHECKPOINT, Stage, digest, file_hashes
from docxfer.runs.config import Resolved

# Told a training's name and its losses so far, as (step, measure, loss), at each checkpoint.
Watcher = Callable[[str, Sequence[tuple[int, str, float]]], None]


class Trainable(Protocol):
    """Stage one, or one system of stage two."""

    @property
    def stage(self) -> Stage: ...

    @property
    def settings(self) -> Training: ...

    def first_system(self) -> System:
        """What the training starts from."""

    def schedule(self) -> Schedule: ...

    def dev_samples(self) -> Mapping[str, Samples]:
        """By the name of their loss."""


@dataclass(frozen=True)
class StoredModel:
    """A trained system's folder, in the cache or in a run."""

    folder: Path
    digest: str  # of its files, so that what it decodes is found again wherever it lies
    record: Mapping[str, Any] = field(default_factory=dict)  # the training's `losses` and `pools`
    _opened: dict[str, System] = field(default_factory=dict)

    @classmethod
    def at(cls, folder: Path) -> Self:
        return cls(folder, digest(file_hashes(folder)))

    def open(self, device: str) -> System:
        """A copy of the system, which the caller may train further."""
        return System.open(self.folder, torch.device(device))

    def shared(self, device: str) -> System:
        """The one copy that all decoding and scoring use."""
        if device not in self._opened:
            self._opened[device] = self.open(device)
        return self._opened[device]


def batch_size(parameters: Resolved, mix: Mix) -> int:
    if parameters.batch_tokens:
        return samples_for(parameters.batch_tokens, mix)
    assert parameters.batch_size is not None
    return parameters.batch_size


@dataclass(frozen=True)
class Trainer:
    hardware: Hardware
    watcher: Watcher | None = None
    _models: dict[str, StoredModel] = field(default_factory=dict)

    def train(self, what: Trainable) -> StoredModel:
        """Train it, unless the cache holds it. Under torchrun every process must call this."""
        stage = what.stage
        if stage.name not in self._models:
            if processes() > 1:
                self._train_together(what)
            record = stage.make(lambda folder: self._train(what, folder))
            files = stage.cache.used[stage.name]["files"]
            self._models[stage.name] = StoredModel(stage.folder, digest(files), record)
        return self._models[stage.name]

    def _train_together(self, what: Trainable) -> None:
        """The first process holds the stage, and calls the others in to help."""
        device, called = torch.device(self.hardware.device), False

        def lead(folder: Path) -> dict[str, Any]:
            nonlocal called
            called = from_first(True, device)
            return self._train(what, folder)

        if rank() == 0:
            what.stage.make(lead)
            if not called:
                from_first(False, device)
        elif from_first(False, device):
            self._train(what, what.stage.aside)

    def _train(self, what: Trainable, folder: Path) -> dict[str, Any]:
        settings, name, schedule = what.settings, what.stage.label, what.schedule()
        torch.manual_seed(settings.seed)  # for the weights that start anew
        system = what.first_system()
        losses, tally = [], [[0, 0]] * len(schedule.mix)
        if settings.steps:
            if rank() == 0:
                say(f"Training {name}: {settings.steps:,} steps of {schedule.batch_size:,} samples")
            history = train(
                system.model.to(self.hardware.device),
                schedule,
                settings,
                self.hardware,
                folder / CHECKPOINT,
                what.dev_samples(),
                name,
                lambda history: self.watcher(name, history.losses) if self.watcher else None,
            )
            losses, tally = history.losses, history.tally
        if rank() == 0:
            system.save(folder)
        pools = [
            {"language": pool.pairs.language, "kind": pool.kind, "too_long": pool.too_long}
            | {"samples": samples, "target_tokens": tokens}
            for (pool, _), (samples, tokens) in zip(schedule.mix, tally, strict=True)
        ]
        return {"losses": losses, "pools": pools}
