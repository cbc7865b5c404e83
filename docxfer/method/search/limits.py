"""How short and how long the translation of a sentence may be."""

from typing import NamedTuple

import numpy as np

from docxfer.method.batches.ragged import Array, Ragged, ranges
from docxfer.method.batches.samples import split
from docxfer.method.batches.vocabulary import Symbols
from docxfer.method.settings import Search

_SPARE_TOKENS = 10  # These are added to each length limit, because short sentences need them.
_MORE_ROOM = 3  # A sentence that reaches its length limit may go on to this many times the limit.


class Limits(NamedTuple):
    """What `beam_search` may still write for each chunk, in tokens."""

    first: Array
    last: Array
    bounds: Array  # each sentence's minimum and maximum, in the form that `SentenceCount` takes

    def take(self, chunks: Array) -> "Limits":
        return Limits(self.first[chunks], self.last[chunks], self.bounds[:, chunks])


def limits_of(
    lengths: Array,  # of each source sentence
    sizes: Array,  # the number of sentences in each chunk
    guarded: Array,  # whether `min_length_ratio` holds for each sentence
    prefixes: Ragged,  # the tokens that each chunk's translation begins with, [SEN] included
    search: Search,
    symbols: Symbols,
    max_tokens: int | None,  # the longest target that the model can take
) -> Limits:
    bounds = np.zeros((2, len(sizes), sizes.max(initial=1)), np.int64)
    bounds[:, np.repeat(np.arange(len(sizes)), sizes), ranges(0, sizes)] = (
        np.maximum(guarded * search.min_length_ratio * lengths, 1),
        search.max_length_ratio * (lengths + 1) + _SPARE_TOKENS,
    )
    for chunk in np.flatnonzero(prefixes.lengths).tolist():
        *done, current = split(prefixes[chunk].tolist(), symbols)
        bounds[:, chunk] = np.pad(bounds[:, chunk, len(done) :], [(0, 0), (0, len(done))])
        written = sum(token not in symbols.blank for token in current), len(current)
        bounds[:, chunk, 0] = np.maximum(bounds[:, chunk, 0] - written, (0, _SPARE_TOKENS))
    first = bounds[1].sum(axis=1)
    bounds[1, sizes == 1] *= _MORE_ROOM  # A chunk of several sentences can fall back instead.
    room = max_tokens and np.maximum(max_tokens - prefixes.lengths, 1)
    return Limits(first.clip(max=room), bounds[1].sum(axis=1).clip(max=room), bounds)
