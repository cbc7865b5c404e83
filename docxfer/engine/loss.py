"""The output layer and the loss in one step, a block of rows at a time.

All logits together would be the largest tensor of a training step. Here each block's gradients
are worked out at once, while its logits are still in the processor's cache, and it is let go.
"""

from typing import Any

import torch
from torch import Tensor, nn

from docxfer.data.batch import NO_LABEL, Batch
from docxfer.models.linear import product, weight_gradient
from docxfer.models.protocol import Model


def block_rows(weight: Tensor) -> int:
    """How many rows' logits to hold at once."""
    logits = 2**22 if weight.is_cpu else 2**29
    return max(256, logits // len(weight) // 64 * 64)


class Objective(nn.Module):
    """A model with its loss, as the one module that DistributedDataParallel wraps."""

    def __init__(self, model: Model, label_smoothing: float, bf16: bool) -> None:
        super().__init__()
        self.model, self.label_smoothing, self.bf16 = model, label_smoothing, bf16

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The smoothed loss to descend and the plain one to report, each summed over tokens."""
        weight, bias = self.model.output_layer()
        if self.bf16:
            with torch.autocast(weight.device.type, torch.bfloat16):
                states = self.model(batch).bfloat16()
        else:
            states = self.model(batch)
        losses: tuple[Tensor, Tensor] = _SmoothedLoss.apply(  # type: ignore[no-untyped-call]
            states, weight, bias, batch.labels, self.label_smoothing
        )
        return losses


class _SmoothedLoss(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        states: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        labels: Tensor,
        smoothing: float,
    ) -> tuple[Tensor, Tensor]:
        real = (labels != NO_LABEL)[:, None]  # (rows, 1)
        states, labels = states * real, labels.clamp_min(0)[:, None]
        to_states, to_weight = torch.empty_like(states), torch.zeros_like(weight)
        to_bias = torch.zeros_like(bias) if bias is not None and ctx.needs_input_grad[2] else None
        plain, above_mean = weight.new_empty(2, len(states), 1)
        mean_logit = states.float() @ weight.mean(0)[:, None] + (0 if bias is None else bias.mean())
        weight, bias = weight.to(states.dtype), None if bias is None else bias.to(states.dtype)
        size = block_rows(weight)
        for rows in (slice(first, first + size) for first in range(0, len(states), size)):
            logits = product(states[rows], weight, bias)  # (block, vocabulary)
            above_mean[rows] = logits.gather(1, labels[rows]) - mean_logit[rows]
            error = logits.softmax(1)
            right = error.gather(1, labels[rows]).float()
            plain[rows] = -right.clamp_min(1e-37).log()
            # The gradient of the logits is the model's distribution less the smoothed labels'.
            each = torch.arange(len(error), device=error.device)[:, None]
            error[each, labels[rows]] = (right - (1 - smoothing)).to(error.dtype)
            error -= smoothing / len(weight)
            to_states[rows] = product(error, weight.T) * real[rows]
            to_weight += weight_gradient(error, states[rows])
            if to_bias is not None:
                to_bias += (error * real[rows]).sum(0)
        ctx.gradients = to_states, to_weight, to_bias
        total = (plain * real).sum()
        ctx.mark_non_differentiable(total)
        return total + smoothing * (above_mean * real).sum(), total

    @staticmethod
    def backward(ctx: Any, scale: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        return *(None if one is None else one.mul_(scale) for one in ctx.gradients), None, None
