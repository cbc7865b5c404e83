"""The state from which training resumes, and the average of its last checkpoints."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from torch import Tensor, nn

from docxfer.method.model.weights import read_tensors, set_weights, write_tensors


@dataclass
class History:
    """What training has done so far."""

    step: int = 0
    losses: list[tuple[int, str, float]] = field(default_factory=list)  # step, measure, loss
    tally: list[list[int]] = field(default_factory=list)  # each pool's samples and target tokens
    averaged: int = 0  # the number of checkpoints in the running sum


class TrainingState:
    """A model, its optimiser, its history, and the sum of the checkpoints to be averaged."""

    def __init__(self, model: nn.Module, optimiser: torch.optim.Optimizer) -> None:
        self.model, self.optimiser, self.history = model, optimiser, History()
        self._sums: dict[str, Tensor] = {}

    def add_to_average(self) -> None:
        for name, weight in self._trained().items():
            self._sums[name] = weight.cpu() + self._sums.get(name, 0)
        self.history.averaged += 1

    def take_average(self) -> None:
        set_weights(
            self.model, {name: total / self.history.averaged for name, total in self._sums.items()}
        )

    def save(self, file: Path) -> None:
        parts = {"weights": self._trained(), "sums": self._sums}
        parts |= self.optimiser.state_dict()["state"]  # Adam's moments, by the parameter's index
        tensors = {f"{part}/{name}": parts[part][name] for part in parts for name in parts[part]}
        write_tensors(file, tensors, json.dumps(asdict(self.history)))

    def restore(self, file: Path) -> None:
        tensors, note = read_tensors(file, "Delete it to train this stage from its start.")
        parts: dict[str, dict[str, Tensor]] = {"sums": {}}
        for key, tensor in tensors.items():
            part, name = key.split("/", 1)
            parts.setdefault(part, {})[name] = tensor.clone()
        set_weights(self.model, parts.pop("weights"))
        self._sums = parts.pop("sums")
        moments = {int(index): moment for index, moment in parts.items()}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})
        self.history = History(**json.loads(note))
        self.history.losses = [(step, name, loss) for step, name, loss in self.history.losses]

    def _trained(self) -> dict[str, Tensor]:
        """Frozen weights are neither stored nor averaged, so they stay the same to the last bit."""
        named = self.model.named_parameters()
        return {name: weight.detach() for name, weight in named if weight.requires_grad}
