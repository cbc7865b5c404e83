import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from docxfer.method.batches.ragged import Ragged
from docxfer.method.batches.samples import by_budget, join, split
from docxfer.method.batches.vocabulary import Symbols

SYMBOLS = Symbols(start=1, end=2, separator=3)


def test_join_separates_and_closes():
    joined = join(Ragged.of([[7, 8], [9], [], [5]]), np.array([2, 0, 2]), SYMBOLS)
    assert joined.tolist() == [[7, 8, 3, 9, 2], [2], [3, 5, 2]]


@given(st.lists(st.lists(st.lists(st.integers(4, 9), max_size=4), min_size=1, max_size=4)))
def test_split_undoes_join(chunks):
    sentences = Ragged.of([sentence for chunk in chunks for sentence in chunk])
    joined = join(sentences, np.array([len(chunk) for chunk in chunks], int), SYMBOLS)
    assert [split(tokens, SYMBOLS) for tokens in joined.tolist()] == chunks


@given(st.lists(st.integers(1, 50), max_size=40), st.integers(1, 200))
def test_parts_hold_every_row_once_within_the_budget(costs, budget):
    costs = np.array(costs, int)
    parts = by_budget(costs, budget)
    assert sorted(row for part in parts for row in part) == list(range(len(costs)))
    assert all(costs[part[:-1]].sum() <= budget for part in parts)


def test_stored_sequences_are_mapped_and_not_read(tmp_path):
    Ragged.write(tmp_path / "x", [Ragged.of([[1, 2], []]), Ragged.of([[70_000]])])
    stored = Ragged.open(tmp_path / "x")
    assert stored.tolist() == [[1, 2], [], [70_000]]
    assert isinstance(stored.values.base, np.memmap)


def test_joined_sentences_have_nothing_between_them():
    joined = join(Ragged.of([[5, 6], [7], [8]]), np.array([2, 0, 1]), SYMBOLS, "joined")
    assert joined.tolist() == [[5, 6, 7, 2], [2], [8, 2]]
