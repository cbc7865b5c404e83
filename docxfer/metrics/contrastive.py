"""Whether a model prefers, or itself writes, the translation that the context calls for."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from docxfer.languages import UNSPACED
from docxfer.metrics.resampling import Array

_WORD = re.compile(f"[{UNSPACED}]|[^\\W{UNSPACED}]+")


def margins(scores: ArrayLike, candidates: ArrayLike) -> Array:
    """Each item's reference score minus its best variant's. An item is correct above zero.

    `scores` holds the `candidates[i]` scores of each item in turn, the reference first.
    """
    flat, counts = np.array(scores, dtype=np.float64), np.asarray(candidates, dtype=np.int64)
    if counts.sum() != len(flat) or (counts < 2).any():
        raise ValueError("Each item needs the scores of a reference and of at least one variant.")
    starts = np.cumsum(counts) - counts
    references = flat[starts]
    flat[starts] = -np.inf
    return np.asarray(references - np.maximum.reduceat(flat, starts))


def generated_expected(
    hypothesis: str, expected: str | None, target: str, variants: Iterable[str]
) -> bool:
    """Whether `hypothesis` has the word that sets the reference `target` apart from `variants`.

    Without `expected`, that is whatever all variants lack. The word may also stand elsewhere in
    the sentence (French "la"), so it fails if a variant's word took one of its places.
    """
    written, reference = _words(hypothesis), _words(target)
    others = [_words(variant) for variant in variants]
    distinctive = [
        word for word in reference if all(other[word] < reference[word] for other in others)
    ]
    wanted = list(_words(expected or "")) or distinctive
    if not wanted or not all(written[word] for word in wanted):
        return False
    rivals = {word for other in others for word in other - reference}
    displaced = any(written[word] < reference[word] for word in wanted)
    return not (displaced and rivals & (written - reference).keys())


def _words(text: str) -> Counter[str]:
    return Counter(_WORD.findall(text.casefold()))
