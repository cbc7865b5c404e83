"""A model made ready for the search, and its output layer over the tokens that may be written."""

import copy

import numpy as np
import torch
from torch import Tensor, nn

from docxfer.method.batches.ragged import Array
from docxfer.method.batches.vocabulary import Symbols
from docxfer.method.devices import dtype_for
from docxfer.method.model.transformer import Transformer
from docxfer.method.speed.linear import FrozenLinear

_BLOCK = 64  # `best_columns` searches the vocabulary in blocks of this many columns.
_CPU_LOGITS = 2**21  # A CPU computes this many logits at once, so that they stay in its cache.
_CPU_ROWS = 128  # It takes at least this many rows at once, since smaller products are slow.


def frozen(model: Transformer, *, fast: bool = False) -> Transformer:
    """A copy of the model for inference, whose weights are laid out for the processor.

    `fast` uses 16 bits on a GPU, and for the products on a CPU that has bf16.
    """
    dtype = _dtype(model, fast)
    if fast and model.output_layer()[0].is_cuda:
        return copy.deepcopy(model).to(dtype).eval()
    twin = copy.deepcopy(model, {id(parameter): parameter for parameter in model.parameters()})
    for parent in list(twin.modules()):
        for name, layer in parent.named_children():
            if isinstance(layer, nn.Linear):
                setattr(parent, name, FrozenLinear(layer.weight, layer.bias, dtype))
    return twin.eval()


def _dtype(model: Transformer, fast: bool) -> torch.dtype:
    device = model.output_layer()[0].device
    return dtype_for("auto", device, model.architecture) if fast else torch.float32


def has_untrained_separator(bias: Tensor | None, symbols: Symbols) -> bool:
    """Whether [SEN] is barred from the softmax, as it is in a checkpoint that never learned it.

    Such a model scores a sentence exactly as transformers does. Where it is given a chunk all the
    same, [SEN] is taken to be as likely as the end symbol.
    """
    return bias is not None and bool(bias[symbols.separator].isneginf())


class OutputLayer:
    """The output layer of a search. Its *columns* are all tokens, or fast mode's shortlist."""

    def __init__(
        self,
        model: Transformer,
        symbols: Symbols,
        shortlist: Array | None = None,
        *,
        fast: bool = False,
    ) -> None:
        weight, bias = model.output_layer()
        self._separator_as_end = has_untrained_separator(bias, symbols)
        tokens = np.arange(len(weight))
        if shortlist is not None:
            tokens = np.union1d(shortlist, [symbols.end, symbols.separator])
            weight, bias = weight[tokens], None if bias is None else bias[tokens]
        self.logits = FrozenLinear(weight, bias, _dtype(model, fast))
        self.tokens = torch.from_numpy(tokens).to(weight.device)  # the token of each column
        # The search works on columns, so the remaining attributes hold columns and not tokens.
        end, separator = np.searchsorted(tokens, [symbols.end, symbols.separator]).tolist()
        self.symbols = Symbols(symbols.start, end, separator)
        self.unused, self.blank = (
            torch.from_numpy(np.flatnonzero(np.isin(tokens, wanted))).to(weight.device)
            for wanted in (symbols.unused, symbols.blank)
        )

    def log_probabilities(self, states: Tensor, out: Tensor | None = None) -> Tensor:
        """(rows, columns), in float32. They are written to `out`, if that is given."""
        shape = len(states), len(self.tokens)
        scores = states.new_empty(shape, dtype=torch.float32) if out is None else out
        size = max(_CPU_ROWS, _CPU_LOGITS // shape[1]) if states.is_cpu else len(states)
        for rows, block in zip(states.split(size), scores.split(size), strict=True):
            torch.log_softmax(self.logits(rows), 1, torch.float32, out=block)
        if self._separator_as_end:
            scores[:, self.symbols.separator] = scores[:, self.symbols.end]
        return scores.index_fill_(1, self.unused, -torch.inf)


def best_columns(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """`scores.topk(k)`. On a CPU it is ten times as fast to find the best blocks first."""
    blocks = scores.shape[-1] // _BLOCK
    if not scores.is_cpu or blocks < 4 * k:
        return scores.topk(k)
    columns = torch.arange(scores.shape[-1], device=scores.device)
    best = scores[..., : blocks * _BLOCK].unflatten(-1, (blocks, _BLOCK)).amax(-1).topk(k)[1]
    rest = columns[blocks * _BLOCK :].expand(*scores.shape[:-1], -1)
    columns = torch.cat([(best[..., None] * _BLOCK + columns[:_BLOCK]).flatten(-2), rest], dim=-1)
    top, chosen = scores.gather(-1, columns).topk(k)
    return top, columns.gather(-1, chosen)
