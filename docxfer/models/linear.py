"""Matrix products, where nearly all the time goes.

On x86, torch multiplies float32 matrices with MKL, which on AMD processors is less than half as
fast as the oneDNN that torch also ships. So float32 products on the CPU are sent to oneDNN.
"""

import platform
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

_ONEDNN = torch.backends.mkldnn.is_available() and platform.machine() in ("x86_64", "AMD64")


def product(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`inputs @ weight.T + bias`, outside autograd."""
    if _suits_onednn(inputs):
        outputs: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
        return outputs
    return F.linear(inputs, weight, bias)


def _suits_onednn(inputs: Tensor) -> bool:
    return _ONEDNN and inputs.is_cpu and inputs.dtype == torch.float32


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        return product(inputs, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        inputs, weight = ctx.saved_tensors
        rows, flat = gradient.flatten(0, -2).contiguous(), inputs.flatten(0, -2)
        return (
            product(rows, weight.T).view_as(inputs),
            weight_gradient(rows, flat),
            rows.sum(0) if ctx.needs_input_grad[2] else None,
        )


def weight_gradient(gradient: Tensor, inputs: Tensor) -> Tensor:
    """`gradient.T @ inputs`. oneDNN copies its left operand, so the narrower one goes there."""
    if _suits_onednn(inputs) and inputs.shape[1] < gradient.shape[1]:
        return product(inputs.T, gradient.T).T
    return product(gradient.T, inputs.T)


class Linear(nn.Linear):
    def forward(self, inputs: Tensor) -> Tensor:
        plain = torch.is_autocast_enabled("cpu") or torch.compiler.is_compiling()
        if plain or not _suits_onednn(inputs):
            return F.linear(inputs, self.weight, self.bias)
        outputs: Tensor = _Product.apply(inputs, self.weight, self.bias)  # type: ignore[no-untyped-call]
        return outputs


class FrozenLinear(nn.Module):
    """A linear layer for inference, whose weight is laid out for the processor once."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.weight = weight.detach()
        self._bias = None if bias is None else bias.detach()
        self._packed = self.weight
        if _suits_onednn(weight):
            self._packed = torch.ops.mkldnn._reorder_linear_weight(self.weight, 128)

    def forward(self, inputs: Tensor) -> Tensor:
        return product(inputs, self._packed, self._bias)


class Int8Linear(nn.Module):
    """A linear layer for fast inference on the CPU.

    Each row of the weight and of the input has its own scale, so that an output does not depend
    on what else is in the batch.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.weight = weight.detach()
        self._bias = weight.new_zeros(len(weight)) if bias is None else bias.detach()
        integers, scales = _quantise(self.weight)
        self._integers, self._scales = integers.T, scales.T

    def forward(self, inputs: Tensor) -> Tensor:
        integers, scales = _quantise(inputs.flatten(0, -2))
        outputs = torch._int_mm(integers, self._integers).float().mul_(scales)
        torch.addcmul(self._bias, outputs, self._scales, out=outputs)
        return outputs.unflatten(0, inputs.shape[:-1])


def _quantise(rows: Tensor) -> tuple[Tensor, Tensor]:
    scales = rows.abs().amax(1, keepdim=True).clamp_min_(1e-12).div_(127)
    return (rows / scales).round_().to(torch.int8), scales
