import numpy as np
import pytest

from docxfer.method.batches.ragged import Ragged
from docxfer.method.batches.vocabulary import Symbols
from docxfer.method.schedule import (
    Documents,
    Pairs,
    Schedule,
    document_pool,
    samples_for,
    sentence_pool,
    supervised_mix,
    transfer_mix,
)
from docxfer.method.settings import Context, Sampling

SYMBOLS = Symbols(start=1, end=2, separator=3)
CONTEXT = Context(sentences=5, max_tokens=512)


def documents(language, count):
    """Documents of ten one-token sentences, each token ten more than its row."""
    rows = np.arange(10 * count)
    text = Ragged.of(rows[:, None] + 10)
    return Documents(Pairs(language, text, text, rows), np.ones(len(rows), bool), rows % 10 > 0)


def drawn(mix, steps=200):
    """Each sample's language, and its number of sentences as told from its tokens."""
    schedule = Schedule(mix, 37, SYMBOLS, (1,))
    batches = [schedule.draw(step).samples for step in range(steps)]
    sizes = [tokens.count(3) + 1 for batch in batches for tokens in batch.source.tolist()]
    return np.concatenate([batch.languages for batch in batches]), np.array(sizes)


def transfer(p):
    teachers = [document_pool(documents(0, 30), CONTEXT), document_pool(documents(1, 10), CONTEXT)]
    return transfer_mix(teachers, [sentence_pool(documents(2, 20).pairs, 100)], p, Sampling())


@pytest.mark.parametrize("p", [0, 0.1, 0.3, 0.9, 1])
def test_the_share_of_chunks_is_p(p):
    languages, sizes = drawn(transfer(p))
    assert (sizes > 1).mean() == pytest.approx(p, abs=0.005)
    assert (languages == 0).mean() == pytest.approx(0.75 * p, abs=0.005)
    assert (sizes[languages == 2] == 1).all()
    assert (sizes[languages < 2] == 5).all()


def test_supervised_takes_p_within_each_language():
    both = [documents(0, 30), documents(1, 10)]
    chunks = [document_pool(one, CONTEXT) for one in both]
    languages, sizes = drawn(
        supervised_mix(chunks, [sentence_pool(one.pairs, 9) for one in both], 0.4, Sampling())
    )
    assert (languages == 0).mean() == pytest.approx(0.75, abs=0.005)
    for language in (0, 1):
        assert (sizes[languages == language] > 1).mean() == pytest.approx(0.4, abs=0.02)


def test_a_batch_depends_on_seed_and_step_alone():
    def batch(seed, step):
        return Schedule(transfer(0.3), 16, SYMBOLS, (seed,)).draw(step).samples.source.tolist()

    assert batch(1, 7) == batch(1, 7)
    assert batch(1, 7) != batch(1, 8)
    assert batch(1, 7) != batch(2, 7)


def test_a_pair_beyond_the_limit_is_left_out_and_counted():
    source, target = Ragged.of([[5], [6], [7]]), Ragged.of([[5], [6] * 9, [7]])
    pairs = Pairs(0, source, target, np.arange(3))
    chunks = document_pool(Documents(pairs, np.ones(3, bool), np.arange(3) > 0), Context(5, 9))
    for pool in (sentence_pool(pairs, 9), chunks):
        assert pool.too_long == 1
        assert pool.samples(np.arange(len(pool)), SYMBOLS).source.tolist() == [[5, 2], [7, 2]]


def test_a_multi_encoder_reads_earlier_sentences_of_the_same_document():
    pool = document_pool(documents(0, 2), Context(3, 512, "multi-encoder"))
    samples = pool.samples(np.array([5, 10, 11]), SYMBOLS, "multi-encoder")
    assert samples.context.tolist() == [[12, 3, 13, 3, 14, 2], [2], [20, 2]]
    assert samples.target.tolist() == [[15, 2], [20, 2], [21, 2]]


def test_batch_tokens_become_samples():
    assert samples_for(600, transfer(0.5)) == 100  # chunks have 10 tokens, and sentences 2
