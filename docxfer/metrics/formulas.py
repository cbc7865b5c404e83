"""Corpus scores from summed statistics, for a whole array of resamples at once.

Each formula takes (..., statistics) and returns (...). BLEU, chrF and TER take sacreBLEU's
statistics, and give its scores. `meteor_statistics` counts the statistics of METEOR.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import takewhile

import numpy as np

from docxfer.metrics.resampling import Array, divide


def bleu(sums: Array, *, effective_order: bool = False) -> Array:
    """BLEU, from both lengths, the matches of four orders, and the n-gram counts of four orders.

    `effective_order` leaves out the orders that a short segment does not have.
    """
    length, reference_length = sums[..., 0], sums[..., 1]
    matches, ngrams = sums[..., 2:6], sums[..., 6:10]
    smoothed = np.where(matches > 0, matches, 0.5 ** np.cumsum(matches == 0, axis=-1))
    orders = (ngrams > 0).sum(axis=-1)
    precision = divide(np.log(divide(smoothed, ngrams, 1)).sum(axis=-1), orders)
    brevity = np.minimum(0, 1 - divide(reference_length, length))
    scored = matches.any(axis=-1) & ((orders == 4) | effective_order)
    return np.where(scored, 100 * np.exp(precision + brevity), 0)


def chrf(sums: Array) -> Array:
    """chrF, from the hypothesis's, the reference's and the matching n-grams of each order."""
    ngrams, reference_ngrams, matches = sums[..., 0::3], sums[..., 1::3], sums[..., 2::3]
    orders = ((ngrams > 0) & (reference_ngrams > 0)).sum(axis=-1)
    precision = divide(divide(matches, ngrams, 0).sum(axis=-1), orders, 0)
    recall = divide(divide(matches, reference_ngrams, 0).sum(axis=-1), orders, 0)
    return 100 * divide(5 * precision * recall, 4 * precision + recall, 0)


def ter(sums: Array) -> Array:
    """TER, from the number of edits and the mean reference length."""
    edits, length = sums[..., 0], sums[..., 1]
    return 100 * np.where(length > 0, divide(edits, length), edits > 0)


def meteor(sums: Array) -> Array:
    """METEOR (Banerjee and Lavie, 2005), from the matches, their runs, and both lengths."""
    matches, runs, length, reference_length = np.moveaxis(sums, -1, 0)
    harmonic_mean = divide(10 * matches, length + 9 * reference_length, 0)
    return np.asarray(100 * harmonic_mean * (1 - 0.5 * divide(runs, matches, 0) ** 3))


def f1(sums: Array) -> Array:
    """F1, from the matches and the counts in the hypothesis and in the reference."""
    return 100 * divide(2 * sums[..., 0], sums[..., 1] + sums[..., 2])


def quotient(sums: Array) -> Array:
    """The first sum over the second, as in a mean or in the length ratio."""
    return divide(sums[..., 0], sums[..., 1])


def meteor_statistics(
    hypothesis: Sequence[str], reference: Sequence[str], stem: Callable[[str], str]
) -> tuple[int, int, int, int]:
    """Count what `meteor` takes. Identical words are linked first, then words with equal stems."""
    links: dict[int, int] = {}
    _link(hypothesis, reference, links)
    _link([stem(word) for word in hypothesis], [stem(word) for word in reference], links)
    runs = sum(links.get(index - 1) != partner - 1 for index, partner in links.items())
    return len(links), runs, len(hypothesis), len(reference)


def _link(hypothesis: Sequence[str], reference: Sequence[str], links: dict[int, int]) -> None:
    """Link each unlinked word to an equal unlinked word, preferring links that make long runs."""
    taken = set(links.values())
    free: dict[str, list[int]] = defaultdict(list)
    for partner, word in enumerate(reference):
        if partner not in taken:
            free[word].append(partner)

    def merit(index: int, partner: int) -> tuple[bool, int, int]:
        ahead = zip(hypothesis[index : index + 8], reference[partner : partner + 8], strict=False)
        run = len(list(takewhile(lambda pair: pair[0] == pair[1], ahead)))
        return links.get(index - 1) == partner - 1, run, -abs(partner - index)

    for index, word in enumerate(hypothesis):
        if index not in links and free[word]:
            links[index] = max((merit(index, partner), partner) for partner in free[word])[1]
            free[word].remove(links[index])
