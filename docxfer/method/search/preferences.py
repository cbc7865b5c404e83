"""Reading translations in context, to find the tokens in whose place context prefers another."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from docxfer.method.batches.batch import to_device
from docxfer.method.batches.passages import Passages
from docxfer.method.batches.ragged import Array, offsets_of, ranges
from docxfer.method.batches.samples import join
from docxfer.method.batches.vocabulary import Symbols
from docxfer.method.model.transformer import Transformer
from docxfer.method.search.output import OutputLayer, best_columns
from docxfer.method.search.scoring import Visitor, forced_pass
from docxfer.method.settings import ReadingKind
from docxfer.method.speed.encoder_cache import Encodings


class Preference(NamedTuple):
    """At one position of a translation, the best token in context is not the one that is there."""

    position: int
    token: int
    lead: float  # its log-probability less that of the token that is there, in context
    alone: float  # the same difference without context
    # Whether it is likelier than `least_probability`, and neither ends nor prolongs the sentence.
    is_firm: bool = True

    @property
    def gain(self) -> float:
        """How much of the lead is due to context, in nats."""
        return self.lead - self.alone


@dataclass(frozen=True)
class Reader:
    """Reads the translations of one language, in context and alone."""

    model: Transformer
    output: OutputLayer
    encodings: Encodings
    symbols: Symbols
    language: int
    kind: ReadingKind
    batch_tokens: int
    least_probability: float  # A firm preference has a higher probability in context.

    def preferences(self, passages: Passages) -> list[list[Preference]]:
        """The preferences in each passage's own target, or none if it has no firm one."""
        symbols, count = self.symbols, len(passages.rows)
        targets = join(passages.target.take(passages.rows), np.ones(count, np.int64), symbols)
        written = targets.values.astype(np.int64)
        best, (probability, lead, alone) = written.copy(), np.zeros((3, len(written)))

        def read_in_context(states: Tensor, indices: Array, rows: Array) -> None:
            scores, columns = best_columns(self.output.log_probabilities(states), 1)
            best[indices] = self.output.tokens[columns].cpu().numpy()[rows, 0]
            probability[indices] = scores.exp().cpu().numpy()[rows, 0]
            lead[indices] = self._leads(states, rows, best[indices], written[indices])

        self._read(passages, read_in_context, "Reading in context")
        never = [symbols.end, symbols.separator, *symbols.unused]
        changes_a_word = (lead > 0) & ~np.isin(best, never) & ~np.isin(written, never)
        is_firm = changes_a_word & (probability > self.least_probability)
        owners = np.repeat(np.arange(count), targets.lengths)
        doubted = np.unique(owners[is_firm])
        their_tokens = ranges(targets.offsets[doubted], targets.lengths[doubted])

        def read_alone(states: Tensor, indices: Array, rows: Array) -> None:
            indices = their_tokens[indices]
            alone[indices] = self._leads(states, rows, best[indices], written[indices])

        if len(doubted):
            self._read(passages.take(doubted).without_context(), read_alone, "Reading alone")
        prefers = (lead > 0) & np.isin(owners, doubted)
        columns = ranges(0, targets.lengths), best, lead, alone, is_firm
        found = list(map(Preference, *(column[prefers].tolist() for column in columns)))
        bounds = offsets_of(np.bincount(owners[prefers], minlength=count))
        return [found[first:end] for first, end in pairwise(bounds)]

    def _read(self, passages: Passages, visit: Visitor, label: str) -> None:
        samples, skip = passages.shared_samples(self.language, self.symbols, self.kind)
        forced_pass(
            self.model,
            samples,
            self.symbols,
            self.batch_tokens,
            visit,
            skip=skip,
            encodings=self.encodings,
            label=label,
        )

    @torch.no_grad()
    def _leads(self, states: Tensor, rows: Array, tokens: Array, others: Array) -> Array:
        """log p(token) - log p(other). The softmax cancels out, so two logits are enough."""
        weight, bias = self.model.output_layer()
        row, token, other = to_device(np.stack([rows, tokens, others]), weight.device)
        leads = (states[row].float() * (weight[token] - weight[other]).float()).sum(1)
        return (leads if bias is None else leads + bias[token] - bias[other]).cpu().numpy()
