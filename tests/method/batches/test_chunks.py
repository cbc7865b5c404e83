import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from docxfer.method.batches.chunks import chunk_sizes, context_sizes

ROWS = st.lists(st.tuples(st.booleans(), st.integers(1, 12), st.integers(1, 12)), max_size=30)


def columns(rows):
    table = np.array(rows, int).reshape(-1, 3)
    return (table[:, 0] > 0) & (np.arange(len(rows)) > 0), table[:, 1:]


def fits(lengths, limit):
    return (lengths + 1).sum(axis=0).max() <= limit


def test_a_long_chunk_passes_whole_sentences_on():
    follows = np.array([0, 1, 1, 1, 1, 1, 0, 1], bool)
    lengths = np.array([[4], [4], [4], [30], [1], [1], [1], [1]])
    assert chunk_sizes(follows, lengths, 3, 10).tolist() == [2, 1, 1, 2, 2]


@given(ROWS, st.integers(1, 5), st.integers(1, 40))
def test_chunks_match_a_plain_loop(rows, sentences, limit):
    follows, lengths = columns(rows)
    sizes = []
    for row in range(len(rows)):
        if (
            follows[row]
            and sizes[-1] < sentences
            and fits(lengths[row - sizes[-1] : row + 1], limit)
        ):
            sizes[-1] += 1
        else:
            sizes.append(1)
    assert chunk_sizes(follows, lengths, sentences, limit).tolist() == sizes


@given(ROWS, st.integers(0, 4), st.integers(1, 40))
def test_contexts_match_a_plain_loop(rows, sentences, limit):
    follows, lengths = columns(rows)
    sizes = []
    for row in range(len(rows)):
        size = 0
        while (
            size < sentences
            and follows[row - size]
            and fits(lengths[row - size - 1 : row + 1], limit)
        ):
            size += 1
        sizes.append(size)
    assert context_sizes(follows, lengths, sentences, limit).tolist() == sizes
