"""The output layer and the loss, computed together for one block of rows at a time.

All the logits at once would be the largest tensor of a training step. Here a block's gradients are
computed while its logits are still in the processor's cache, and the logits are then freed.
"""

from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn

from docxfer.method.batches.batch import NO_LABEL, Batch
from docxfer.method.model.transformer import Transformer
from docxfer.method.speed.linear import product, weight_gradient


def block_rows(weight: Tensor) -> int:
    """The number of rows whose logits are held at once."""
    logits = 2**22 if weight.is_cpu else 2**27
    return max(256, logits // len(weight) // 64 * 64)


class Objective(nn.Module):
    """A model with its loss, as the one module that DistributedDataParallel wraps."""

    def __init__(
        self, model: Transformer, label_smoothing: float, dtype: torch.dtype, focus: float = 0.0
    ) -> None:
        super().__init__()
        self.model, self.label_smoothing, self.dtype = model, label_smoothing, dtype
        self.focus = focus

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The label-smoothed loss to train on and the plain loss to report, summed over tokens."""
        states, weights = self._states(batch), batch.weights
        if self.focus and batch.source.most_sentences > 1:
            focused = 1 + self.focus * self._context_gains(batch, states).clamp(0, 1)
            weights = focused if weights is None else weights * focused
        losses: tuple[Tensor, Tensor] = _SmoothedLoss.apply(  # type: ignore[no-untyped-call]
            states, *self.model.output_layer(), batch.labels, self.label_smoothing, weights
        )
        return losses

    def _states(self, batch: Batch) -> Tensor:
        mixed = self.dtype != torch.float32
        with torch.autocast(batch.languages.device.type, self.dtype) if mixed else nullcontext():
            states: Tensor = self.model(batch)
        return states.to(self.dtype)

    @torch.no_grad()
    def _context_gains(self, batch: Batch, states: Tensor) -> Tensor:
        """Pointwise CXMI: how much context raises each label's log-probability at this step."""
        has_dropout = self.model.architecture.dropout or self.model.architecture.attention_dropout
        self.model.eval()  # Dropout is turned off, so that the two passes differ only in context.
        both = self._states(batch) if has_dropout else states, self._states(batch.isolated())
        self.model.train()
        assert batch.labels is not None
        weight, bias = self.model.output_layer()
        weight, bias = weight.to(self.dtype), None if bias is None else bias.to(self.dtype)
        size = block_rows(weight)

        def scores(rows: Tensor, labels: Tensor) -> Tensor:
            log_probabilities = product(rows, weight, bias).log_softmax(1, dtype=torch.float32)
            return log_probabilities.gather(1, labels.clamp_min(0)[:, None])[:, 0]

        labels = batch.labels.split(size)
        in_context, alone = (torch.cat([*map(scores, rows.split(size), labels)]) for rows in both)
        return in_context - alone


def _smoothing(
    states: Tensor, weight: Tensor, bias: Tensor | None, smoothing: float
) -> tuple[Tensor | float, Tensor]:
    """Each token's share of `smoothing`, and each row's mean logit. Barred tokens are left out."""
    if bias is None:
        return smoothing / len(weight), states.float() @ weight.mean(0)[:, None]
    uniform = bias.isfinite() / bias.isfinite().sum()
    mean_bias = uniform @ bias.nan_to_num(neginf=0)
    return smoothing * uniform, states.float() @ (uniform @ weight)[:, None] + mean_bias


class _SmoothedLoss(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        states: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        labels: Tensor,
        smoothing: float,
        token_weights: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        real = (labels != NO_LABEL)[:, None]  # (rows, 1)
        counts = real if token_weights is None else real * token_weights[:, None].to(states.dtype)
        labels, counted = labels.clamp_min(0)[:, None], states * counts
        to_states = torch.empty_like(states)
        to_weight = torch.zeros_like(weight) if ctx.needs_input_grad[1] else None
        to_bias = torch.zeros_like(bias) if bias is not None and ctx.needs_input_grad[2] else None
        plain, above_mean = weight.new_empty(2, len(states), 1)
        smoothed, mean_logit = _smoothing(states, weight, bias, smoothing)
        weight, bias = weight.to(states.dtype), None if bias is None else bias.to(states.dtype)
        size = block_rows(weight)
        for rows in (slice(first, first + size) for first in range(0, len(states), size)):
            logits = product(states[rows], weight, bias)  # (block, vocabulary)
            above_mean[rows] = logits.gather(1, labels[rows]) - mean_logit[rows]
            error = logits.softmax(1)
            correct = error.gather(1, labels[rows]).float()
            plain[rows] = -correct.clamp_min(1e-37).log()
            # The gradient of the logits is the model's distribution less the smoothed labels'.
            row_indices = torch.arange(len(error), device=error.device)[:, None]
            error[row_indices, labels[rows]] = (correct - (1 - smoothing)).to(error.dtype)
            error -= smoothed
            to_states[rows] = product(error, weight.T) * counts[rows]
            if to_weight is not None:
                to_weight += weight_gradient(error, counted[rows])
            if to_bias is not None:
                to_bias += (error * counts[rows]).sum(0)
        ctx.gradients = to_states, to_weight, to_bias
        total = (plain * real).sum()
        ctx.mark_non_differentiable(total)
        return ((plain + smoothing * above_mean) * counts).sum(), total

    @staticmethod
    def backward(ctx: Any, scale: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        scaled = (None if gradient is None else gradient.mul_(scale) for gradient in ctx.gradients)
        return *scaled, None, None, None
