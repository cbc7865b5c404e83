"""Forced scoring: the log-probability that a model gives to known targets."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from docxfer.method.batches.batch import common_prefixes, to_device
from docxfer.method.batches.ragged import Array, Ragged, offsets_of, ranges
from docxfer.method.batches.samples import Samples, by_budget
from docxfer.method.batches.vocabulary import Symbols
from docxfer.method.model.transformer import Transformer
from docxfer.method.search.output import has_untrained_separator
from docxfer.method.speed.fused_loss import block_rows
from docxfer.method.speed.linear import product
from docxfer.method.speed.memory import in_batches, scoring_bytes
from docxfer.support.progress import progress

# It is called as visit(states, indices, rows), for one block of decoder states at a time. The
# wanted token `indices[i]`, counted through all the samples, is predicted by `states[rows[i]]`.
Visitor = Callable[[Tensor, Array, Array], None]


@torch.no_grad()
def forced_pass(
    model: Transformer,
    samples: Samples,
    symbols: Symbols,
    batch_tokens: int,
    visit: Visitor,
    *,
    skip: Array | int = 0,
    candidates: Array | None = None,
    label: str = "Scoring",
) -> None:
    """Run the model over known targets. The tokens after a sample's first `skip` are wanted.

    `candidates` counts the samples of each item, which are consecutive and share their source.
    That source, and the common prefix of their targets, are computed only once.
    """
    assert samples.target is not None
    counts = np.ones(len(samples), np.int64) if candidates is None else candidates
    firsts, skips = offsets_of(counts)[:-1], np.broadcast_to(skip, len(samples))
    lengths = samples.target.lengths - skips
    offsets, costs, weight = offsets_of(lengths), samples.tokens[firsts], model.output_layer()[0]
    size = block_rows(weight)

    def run(items: Array) -> None:
        rows = ranges(firsts[items], counts[items])
        chosen = samples.take(rows)
        assert chosen.target is not None
        batch, token_rows = model.packer(symbols).pack_candidates(
            chosen, _first_candidates(counts[items])
        )
        wanted = token_rows[ranges(chosen.target.offsets[:-1] + skips[rows], lengths[rows])]
        # A shared row's logits are computed once, so candidates that are the same tie exactly.
        needed, state_indices = np.unique(wanted, return_inverse=True)
        states = model(batch)[to_device(needed, weight.device)]
        indices = ranges(offsets[rows], lengths[rows])
        for first in range(0, len(needed), size):
            here = state_indices // size == first // size
            visit(states[first : first + size], indices[here], state_indices[here] - first)
        bar.update(len(items))

    def item_bytes(items: Array) -> int:
        return int(counts[items].max()) * scoring_bytes(model.architecture, int(costs[items].max()))

    with progress(label, len(counts), "items") as bar:
        logits = 3 * 4 * size * len(weight)
        in_batches(by_budget(costs, batch_tokens), run, item_bytes, weight.device, logits)


def wanted_tokens(samples: Samples, skip: Array | int) -> Array:
    """The target tokens after each sample's first `skip`, all in one array."""
    assert samples.target is not None
    target = samples.target
    tokens: Array = target.values[ranges(target.offsets[:-1] + skip, target.lengths - skip)]
    return tokens


def token_scores(
    model: Transformer,
    samples: Samples,
    symbols: Symbols,
    batch_tokens: int,
    *,
    skip: Array | int = 0,
    candidates: Array | None = None,
) -> Ragged:
    """The log-probability of each token that `forced_pass` wants, by sample."""
    weight, bias = model.output_layer()
    labels = wanted_tokens(samples, skip)
    if has_untrained_separator(bias, symbols):
        labels = np.where(labels == symbols.separator, symbols.end, labels)
    scores = np.empty(len(labels), np.float32)

    def score(states: Tensor, indices: Array, rows: Array) -> None:
        row, label = to_device(np.stack([rows, labels[indices]]), weight.device)
        log_probabilities = product(states, weight, bias).log_softmax(1, torch.float32)
        scores[indices] = log_probabilities[row, label].cpu().numpy()

    forced_pass(model, samples, symbols, batch_tokens, score, skip=skip, candidates=candidates)
    assert samples.target is not None
    return Ragged(scores, offsets_of(samples.target.lengths - skip))


def candidate_scores(
    model: Transformer, samples: Samples, candidates: Array, symbols: Symbols, batch_tokens: int
) -> Array:
    """Each candidate's log-probability, without the prefix that all its rivals share with it."""
    assert samples.target is not None
    common = common_prefixes(samples.target, _first_candidates(candidates))
    skip = np.repeat(np.minimum.reduceat(common, offsets_of(candidates)[:-1]), candidates)
    return token_scores(
        model, samples, symbols, batch_tokens, skip=skip, candidates=candidates
    ).sums()


def _first_candidates(candidates: Array) -> Array:
    """For each sample, the index of the first candidate of its item."""
    return np.repeat(offsets_of(candidates)[:-1], candidates)
