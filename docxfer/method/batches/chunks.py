"""Dividing documents into chunks, and finding each sentence's context.

Each function takes `follows`, which says for each row whether it is the very next sentence of the
previous row's document. Sentences are never joined across a row where it is false.
"""

import numpy as np

from docxfer.method.batches.ragged import Array, offsets_of


def chunk_sizes(follows: Array, lengths: Array, sentences: int, max_tokens: int) -> Array:
    """Cut the rows into chunks, and give the number of sentences in each.

    `lengths` is (rows, sides). A sentence that would take a side past `max_tokens`, with its
    separator, starts the next chunk. A sentence that is too long by itself stands alone.
    """
    rows = np.arange(len(follows))
    breaks = np.append(np.flatnonzero(~follows), len(rows))
    ends = np.minimum(rows + sentences, breaks[np.searchsorted(breaks, rows, "right")])
    for side in lengths.T:
        tokens = offsets_of(side + 1)
        ends = np.minimum(ends, np.searchsorted(tokens, tokens[:-1] + max_tokens, "right") - 1)
    size_from = np.maximum(ends - rows, 1).tolist()
    sizes, row = [], 0
    while row < len(size_from):
        sizes.append(size_from[row])
        row += size_from[row]
    return np.array(sizes, np.int64)


def context_sizes(follows: Array, lengths: Array, sentences: int, max_tokens: int) -> Array:
    """Count the sentences before each row that serve as its context.

    They are at most `sentences`, and they fit in `max_tokens` together with the row itself.
    """
    rows = np.arange(len(follows))
    starts = np.maximum(rows - sentences, np.maximum.accumulate(np.where(follows, 0, rows)))
    for side in lengths.T:
        tokens = offsets_of(side + 1)
        starts = np.maximum(starts, np.searchsorted(tokens, tokens[1:] - max_tokens))
    sizes: Array = np.maximum(rows - starts, 0)
    return sizes
