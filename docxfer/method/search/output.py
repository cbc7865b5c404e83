"""The output layer of a search, which gives no probability to tokens that may not be written."""

import torch
from torch import Tensor

from docxfer.method.batches.vocabulary import Symbols
from docxfer.method.model.transformer import Transformer
from docxfer.method.speed.linear import FrozenLinear

_CPU_LOGITS = 2**21  # A CPU computes this many logits at once, so that they stay in its cache.
_CPU_ROWS = 128  # It takes at least this many rows at once, since smaller products are slow.


def has_untrained_separator(bias: Tensor | None, symbols: Symbols) -> bool:
    """Whether [SEN] is barred from the softmax, as it is in a checkpoint that never learned it.

    Such a model scores a sentence exactly as transformers does. Where it is given a chunk all the
    same, [SEN] is taken to be as likely as the end symbol.
    """
    return bias is not None and bool(bias[symbols.separator].isneginf())


class OutputLayer:
    """A model's output layer, whose product is computed in `dtype`."""

    def __init__(
        self, model: Transformer, symbols: Symbols, dtype: torch.dtype = torch.float32
    ) -> None:
        weight, bias = model.output_layer()
        self.symbols, self._size = symbols, len(weight)
        self._separator_as_end = has_untrained_separator(bias, symbols)
        self._logits = FrozenLinear(weight, bias, dtype)
        self._unused, self.blank = (
            torch.tensor(tokens, dtype=torch.int64, device=weight.device)
            for tokens in (symbols.unused, symbols.blank)
        )

    def log_probabilities(self, states: Tensor, out: Tensor | None = None) -> Tensor:
        """(rows, vocabulary), in float32. They are written to `out`, if that is given."""
        shape = len(states), self._size
        scores = states.new_empty(shape, dtype=torch.float32) if out is None else out
        size = max(_CPU_ROWS, _CPU_LOGITS // self._size) if states.is_cpu else len(states)
        for rows, block in zip(states.split(size), scores.split(size), strict=True):
            torch.log_softmax(self._logits(rows), 1, torch.float32, out=block)
        if self._separator_as_end:
            scores[:, self.symbols.separator] = scores[:, self.symbols.end]
        return scores.index_fill_(1, self._unused, -torch.inf)
