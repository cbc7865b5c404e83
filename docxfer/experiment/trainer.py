"""The training stage: a system that is trained once, kept in the cache, and opened on demand."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

from docxfer.config import Parameters
from docxfer.data.samples import Samples
from docxfer.data.schedule import Mix, Schedule, samples_for
from docxfer.engine.devices import from_first, processes, rank
from docxfer.engine.system import System
from docxfer.engine.training import train
from docxfer.experiment.cache import CHECKPOINT, Stage
from docxfer.progress import say
from docxfer.settings import Hardware, Training


@dataclass(frozen=True)
class Lesson:
    """What a training stage starts from, and what it is shown."""

    system: System
    mix: Mix
    dev: Mapping[str, Samples]
    multi_encoder: bool = False


@dataclass(frozen=True)
class Trained:
    """A system that is trained, or taken from the cache, when it is first needed."""

    stage: Stage
    lesson: Callable[[], Lesson]
    settings: Training
    parameters: Parameters
    hardware: Hardware

    @cached_property
    def record(self) -> dict[str, Any]:
        """The training's `losses`, and what it drew from each of its `pools`."""
        if processes() > 1:
            self._train_together()
        return dict(self.stage.make(self._train))

    @cached_property
    def system(self) -> System:
        return self.open()

    def open(self) -> System:
        """A copy of the system, which the caller may train further."""
        _ = self.record
        return System.open(self.stage.folder, torch.device(self.hardware.device))

    def _train_together(self) -> None:
        """Under torchrun the first process holds the stage, and calls the others in to help."""
        device, called = torch.device(self.hardware.device), False

        def lead(folder: Path) -> dict[str, Any]:
            nonlocal called
            called = from_first(True, device)
            return self._train(folder)

        if rank() == 0:
            self.stage.make(lead)
            if not called:
                from_first(False, device)
        elif from_first(False, device):
            self._train(self.stage.aside)

    def _train(self, folder: Path) -> dict[str, Any]:
        torch.manual_seed(self.settings.seed)  # for the weights that the lesson starts anew
        lesson, settings = self.lesson(), self.settings
        system, mix = lesson.system, lesson.mix
        losses, tally = [], [[0, 0]] * len(mix)
        if settings.steps:
            size = self.parameters.batch_size or samples_for(self.parameters.batch_tokens or 1, mix)
            seed = (settings.seed, settings.earlier_steps)
            schedule = Schedule(mix, size, system.vocabulary.symbols, seed, lesson.multi_encoder)
            if rank() == 0:
                say(f"Training {self.stage.label}: {settings.steps:,} steps of {size:,} samples")
            model = system.model.to(self.hardware.device)
            history = train(
                model,
                schedule,
                settings,
                self.hardware,
                folder / CHECKPOINT,
                lesson.dev,
                self.stage.label,
            )
            losses, tally = history.losses, history.tally
        if rank() == 0:
            system.save(folder)
        pools = [
            {"language": pool.pairs.language, "kind": pool.kind, "too_long": pool.too_long}
            | {"samples": samples, "target_tokens": tokens}
            for (pool, _), (samples, tokens) in zip(mix, tally, strict=True)
        ]
        return {"losses": losses, "pools": pools}
