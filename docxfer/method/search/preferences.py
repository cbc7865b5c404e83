"""Reading given translations, to find the token that a model prefers at each position.

The *margin* of a token is its log-probability less that of the token which stands in its place.
Each array has an entry for each token that `forced_pass` wants. The reading is done with the
weights of a `searcher`, and at its precision.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from docxfer.method.batches.batch import to_device
from docxfer.method.batches.ragged import Array, Ragged, ranges
from docxfer.method.batches.samples import Samples
from docxfer.method.model.transformer import Transformer
from docxfer.method.search.scoring import Visitor, forced_pass, wanted_tokens
from docxfer.method.search.searcher import Searcher
from docxfer.method.speed.top_k import top_k


class Preferences(NamedTuple):
    best: Array  # the likeliest token at each position
    probabilities: Array  # of those tokens
    margins: Array  # of those tokens
    rival_margins: Array  # one for each rival that was asked about


def best_tokens(
    searcher: Searcher, samples: Samples, skip: Array, rivals: Ragged, *, in_context: bool = True
) -> Preferences:
    """`rivals` has a row for each position, with the tokens whose margins are wanted there too."""
    written = wanted_tokens(samples, skip).astype(np.int64)
    best, (probabilities, margins) = written.copy(), np.zeros((2, len(written)))
    counts, rival_margins = rivals.lengths, np.zeros(len(rivals.values))

    def visit(states: Tensor, indices: Array, rows: Array) -> None:
        scores, tokens = top_k(searcher.output.log_probabilities(states), 1)
        best[indices] = tokens.cpu().numpy()[rows, 0]
        probabilities[indices] = scores.exp().cpu().numpy()[rows, 0]
        margins[indices] = _margins(searcher, states, rows, best[indices], written[indices])
        asked = ranges(rivals.offsets[indices], counts[indices])
        rows, own = (np.repeat(x, counts[indices]) for x in (rows, written[indices]))
        rival_margins[asked] = _margins(searcher, states, rows, rivals.values[asked], own)

    if in_context:
        _read(searcher, searcher.reader, samples, skip, visit, "Reading in context")
    else:
        _read(searcher, searcher.model, samples, skip, visit, "Reading alone")
    return Preferences(best, probabilities, margins, rival_margins)


def margins_of(searcher: Searcher, samples: Samples, skip: Array, tokens: Array) -> Array:
    """The margins of these `tokens` in samples that have no context."""
    written, margins = wanted_tokens(samples, skip).astype(np.int64), np.zeros(len(tokens))

    def visit(states: Tensor, indices: Array, rows: Array) -> None:
        margins[indices] = _margins(searcher, states, rows, tokens[indices], written[indices])

    _read(searcher, searcher.model, samples, skip, visit, "Reading alone")
    return margins


def _read(
    searcher: Searcher,
    model: Transformer,
    samples: Samples,
    skip: Array,
    visit: Visitor,
    label: str,
) -> None:
    symbols, batch_tokens = searcher.system.vocabulary.symbols, searcher.batch_tokens
    forced_pass(model, samples, symbols, batch_tokens, visit, skip=skip, label=label)


@torch.no_grad()
def _margins(searcher: Searcher, states: Tensor, rows: Array, token: Array, other: Array) -> Array:
    """log p(token) - log p(other). The softmax cancels out, so two logits are enough."""
    weight, bias = searcher.model.output_layer()
    row, first, second = to_device(np.stack([rows, token, other]), weight.device)
    margins = (states[row].float() * (weight[first] - weight[second]).float()).sum(1)
    return (margins if bias is None else margins + bias[first] - bias[second]).cpu().numpy()
