"""The loss: label-smoothed cross-entropy, with a weight for each token."""

from contextlib import nullcontext

import torch
from torch import Tensor, nn

from docxfer.method.batches.batch import Batch
from docxfer.method.model.transformer import Transformer
from docxfer.method.speed.fused_loss import SmoothedLoss, block_rows
from docxfer.method.speed.linear import product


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
        losses: tuple[Tensor, Tensor] = SmoothedLoss.apply(  # type: ignore[no-untyped-call]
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
