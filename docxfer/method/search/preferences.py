"""Reading given translations, to find the token that a model prefers at each position.

The *margin* of a token is its log-probability less that of the token which stands in its place.
Each array has an entry for each token that `forced_pass` wants.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from docxfer.method.batches.batch import to_device
from docxfer.method.batches.ragged import Array
from docxfer.method.batches.samples import Samples
from docxfer.method.search.scoring import Visitor, forced_pass, wanted_tokens
from docxfer.method.search.searcher import Searcher
from docxfer.method.speed.encoder_cache import EncoderCache
from docxfer.method.speed.top_k import top_k


@dataclass(frozen=True)
class Reader:
    """Reads with the weights of a `searcher`, and at its precision."""

    searcher: Searcher
    encoder_cache: EncoderCache | None

    def best_tokens(self, samples: Samples, skip: Array) -> tuple[Array, Array, Array]:
        """The likeliest tokens, their probabilities, and their margins."""
        written = wanted_tokens(samples, skip).astype(np.int64)
        best, (probabilities, margins) = written.copy(), np.zeros((2, len(written)))

        def visit(states: Tensor, indices: Array, rows: Array) -> None:
            scores, tokens = top_k(self.searcher.output.log_probabilities(states), 1)
            best[indices] = tokens.cpu().numpy()[rows, 0]
            probabilities[indices] = scores.exp().cpu().numpy()[rows, 0]
            margins[indices] = self._margins(states, rows, best[indices], written[indices])

        self._read(samples, skip, visit, "Reading in context")
        return best, probabilities, margins

    def margins(self, samples: Samples, skip: Array, tokens: Array) -> Array:
        """The margins of these `tokens`."""
        written, margins = wanted_tokens(samples, skip).astype(np.int64), np.zeros(len(tokens))

        def visit(states: Tensor, indices: Array, rows: Array) -> None:
            margins[indices] = self._margins(states, rows, tokens[indices], written[indices])

        self._read(samples, skip, visit, "Reading alone")
        return margins

    def _read(self, samples: Samples, skip: Array, visit: Visitor, label: str) -> None:
        searcher, symbols = self.searcher, self.searcher.system.vocabulary.symbols
        forced_pass(
            searcher.model,
            samples,
            symbols,
            searcher.batch_tokens,
            visit,
            skip=skip,
            encoder_cache=self.encoder_cache,
            label=label,
        )

    @torch.no_grad()
    def _margins(self, states: Tensor, rows: Array, tokens: Array, others: Array) -> Array:
        """log p(token) - log p(other). The softmax cancels out, so two logits are enough."""
        weight, bias = self.searcher.model.output_layer()
        row, token, other = to_device(np.stack([rows, tokens, others]), weight.device)
        margins = (states[row].float() * (weight[token] - weight[other]).float()).sum(1)
        return (margins if bias is None else margins + bias[token] - bias[other]).cpu().numpy()
