"""Adapters: low-rank updates of the queries and keys, which change only where attention looks.

They are the LoRA of Hu et al. (2022). A model reads context with them, and writes without them.
"""

import copy
from typing import TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from docxfer.method.settings import Architecture

Module = TypeVar("Module", bound=nn.Module)

_SCALE = 4.0  # An update is scaled by this many standard deviations of the matrix that it adapts.


class Adapter(nn.Module):
    """The update `scale * up @ down` of one projection. It starts at zero."""

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        inner, width = shape.heads * shape.head, shape.width
        self.down = nn.Parameter(torch.randn(shape.adapter_rank, width) * width**-0.5)
        self.up = nn.Parameter(torch.zeros(inner, shape.adapter_rank))
        self.scale = nn.Parameter(torch.ones(()), requires_grad=False)

    def fit_scale(self, adapted: Tensor) -> None:
        """Match the size of the `adapted` weights, so that one learning rate suits every matrix."""
        self.scale.data.copy_(_SCALE * adapted.detach().std())

    def forward(self, states: Tensor) -> Tensor:
        return F.linear(F.linear(states, self.down) * self.scale, self.up)


def without_adapters(model: Module) -> Module:
    """A model that shares every layer's weights with `model`, but has no adapters."""
    if not any(isinstance(module, Adapter) for module in model.modules()):
        return model
    # deepcopy puts what its memo holds for an object in the place of that object.
    memo: dict[int, object] = {id(weight): weight for weight in model.parameters()}
    for module in model.modules():
        if isinstance(module, Adapter):
            memo[id(module)] = None
        elif not any(True for _ in module.children()):
            memo[id(module)] = module
    return copy.deepcopy(model, memo)
