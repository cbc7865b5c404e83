"""The loss: label-smoothed cross-entropy with a weight for each token, and the ranking loss."""

from contextlib import nullcontext

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from docxfer.method.batches.batch import Batch, Ranked
from docxfer.method.model.transformer import Transformer
from docxfer.method.speed.fused_loss import SmoothedLoss, block_rows
from docxfer.method.speed.linear import linear, product


class Objective(nn.Module):
    """A model with its loss, as the one module that DistributedDataParallel wraps."""

    def __init__(
        self, model: Transformer, label_smoothing: float, dtype: torch.dtype, focus: float = 0.0
    ) -> None:
        super().__init__()
        self.model, self.label_smoothing, self.dtype = model, label_smoothing, dtype
        self.focus = focus

    def forward(self, batch: Batch, pair_weight: float = 0.0) -> tuple[Tensor, Tensor]:
        """The loss to train on and the plain cross-entropy to report, summed over tokens.

        The first also holds the ranking loss of each pair, as if that were `pair_weight` tokens.
        """
        states, weights = self._states(batch), batch.weights
        if self.focus and batch.source.most_sentences > 1:
            focused = 1 + self.focus * self._context_gains(batch, states).clamp(0, 1)
            weights = focused if weights is None else weights * focused
        labelled = states if batch.labelled_rows is None else states[batch.labelled_rows]
        smoothed, plain = SmoothedLoss.apply(  # type: ignore[no-untyped-call]
            labelled, *self.model.output_layer(), batch.labels, self.label_smoothing, weights
        )
        if batch.ranked:
            smoothed = smoothed + pair_weight * self._ranking_loss(states, batch.ranked)
        return smoothed, plain

    def _ranking_loss(self, states: Tensor, ranked: Ranked) -> Tensor:
        """The sum of -log softmax(right, wrong), over two sentences' summed log-probabilities."""
        logits = linear(states[ranked.rows].float(), *self.model.output_layer())
        scores = -F.cross_entropy(logits, ranked.tokens, reduction="none")
        sums = scores.new_zeros(2 * ranked.pairs).index_add(0, ranked.sentence_indices, scores)
        return -sums.view(-1, 2).log_softmax(1)[:, 0].sum()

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
