"""Forced scoring: the log-probability that a model gives to known targets, always in float32."""

import numpy as np
import torch

from docxfer.method.batches.batch import common_prefixes, to_device
from docxfer.method.batches.ragged import Array, Ragged, offsets_of, ranges
from docxfer.method.batches.samples import Samples, by_budget
from docxfer.method.batches.vocabulary import Symbols
from docxfer.method.model.linear import product
from docxfer.method.model.transformer import Transformer
from docxfer.method.search.memory import in_batches, scoring_bytes
from docxfer.method.training.loss import block_rows
from docxfer.progress import progress


@torch.no_grad()
def token_scores(
    model: Transformer,
    samples: Samples,
    symbols: Symbols,
    batch_tokens: int,
    *,
    skip: Array | int = 0,
    candidates: Array | None = None,
) -> Ragged:
    """The log-probability of each target token after the first `skip` of its sample.

    `candidates` counts the samples of each item, which are consecutive and share their source.
    That source, and the common prefix of their targets, are computed only once.
    """
    assert samples.target is not None
    counts = np.ones(len(samples), np.int64) if candidates is None else candidates
    firsts = offsets_of(counts)[:-1]
    skips = np.broadcast_to(skip, len(samples))
    offsets = offsets_of(samples.target.lengths - skips)
    scores = np.empty(offsets[-1], np.float32)
    costs, weight = samples.tokens[firsts], model.output_layer()[0]

    def score(items: Array) -> None:
        rows = ranges(firsts[items], counts[items])
        indices = ranges(offsets[rows], offsets[rows + 1] - offsets[rows])
        leads = _leads(counts[items])
        scores[indices] = _score(model, samples.take(rows), leads, skips[rows], symbols)
        bar.update(len(items))

    def item_bytes(items: Array) -> int:
        return int(counts[items].max()) * scoring_bytes(model.architecture, int(costs[items].max()))

    with progress("Scoring", len(counts), "items") as bar:
        logits = 3 * 4 * block_rows(weight) * len(weight)
        in_batches(by_budget(costs, batch_tokens), score, item_bytes, weight.device, logits)
    return Ragged(scores, offsets)


def candidate_scores(
    model: Transformer, samples: Samples, candidates: Array, symbols: Symbols, batch_tokens: int
) -> Array:
    """Each candidate's log-probability, without the prefix that all its rivals share with it."""
    assert samples.target is not None
    common = common_prefixes(samples.target, _leads(candidates))
    skip = np.repeat(np.minimum.reduceat(common, offsets_of(candidates)[:-1]), candidates)
    return token_scores(
        model, samples, symbols, batch_tokens, skip=skip, candidates=candidates
    ).sums()


def _leads(candidates: Array) -> Array:
    return np.repeat(offsets_of(candidates)[:-1], candidates)


def _score(
    model: Transformer, samples: Samples, leads: Array, skips: Array, symbols: Symbols
) -> Array:
    target = samples.target
    assert target is not None
    weight, bias = model.output_layer()
    batch, rows = model.packer(symbols).pack_candidates(samples, leads)
    wanted = ranges(target.offsets[:-1] + skips, target.lengths - skips)
    # A shared row's logits are computed once, so candidates that are the same tie exactly.
    needed, state_indices = np.unique(rows[wanted], return_inverse=True)
    states = model(batch)[to_device(needed, weight.device)]
    labels = target.values[wanted].astype(np.int64)
    scores, size = weight.new_empty(len(wanted)), block_rows(weight)
    for first in range(0, len(needed), size):
        log_probabilities = product(states[first : first + size], weight, bias).log_softmax(1)
        here = np.flatnonzero(state_indices // size == first // size)
        into, row, label = to_device(
            np.stack([here, state_indices[here] - first, labels[here]]), weight.device
        )
        scores[into] = log_probabilities[row, label]
    return scores.cpu().numpy()
