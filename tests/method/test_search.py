from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch

from docxfer.method.batches.batch import Packer
from docxfer.method.batches.ragged import Ragged
from docxfer.method.batches.samples import Samples, join, split
from docxfer.method.model.states import EncoderState
from docxfer.method.search.beam import beam_search
from docxfer.method.search.output import OutputLayer
from docxfer.method.search.scoring import token_scores
from docxfer.method.search.searcher import Searcher
from docxfer.method.settings import Architecture, Context
from docxfer.method.speed.kernels import cpu_has_bf16
from docxfer.method.speed.linear import frozen
from docxfer.method.speed.top_k import top_k


def search(toy, model, samples, limits, minimums=None, **changes):
    output = OutputLayer(model, toy.symbols)
    bounds = None if minimums is None else np.stack([minimums, 99 * np.sign(minimums)])
    encoder_state = model if isinstance(model, Scripted) else toy.read(model, samples)
    settings = replace(toy.search, **changes)
    return beam_search(encoder_state, output, settings, np.array(limits), bounds)


def forced(toy, model, samples, targets):
    samples = replace(samples, target=Ragged.of(targets))
    penalties = [((5 + len(target)) / 6) ** 0.6 for target in targets]
    return token_scores(model, samples, toy.symbols, 9999).sums() / penalties


@pytest.fixture(autouse=True)
def scripted_models_are_their_own_state(monkeypatch):
    monkeypatch.setattr(
        "docxfer.method.search.searcher.EncoderState",
        lambda model, *reach: model if isinstance(model, Scripted) else EncoderState(model, *reach),
    )


class Scripted(torch.nn.Module):
    """Gives the same probabilities at a step, whatever came before. Token 0 takes the rest."""

    max_tokens, items = None, 1
    architecture = Architecture(16, 1, 1, 16, 1, True, 0.0, 0.0)

    def __init__(self, steps):
        super().__init__()
        self.table = torch.full((len(steps), 16), 1e-9)
        for row, step in zip(self.table, steps, strict=True):
            row[list(step)] = torch.tensor(list(step.values())).float()
            row[0] = 1 - row.sum()

    def packer(self, symbols):
        return Packer(symbols, torch.device("cpu"))

    def output_layer(self):
        return torch.eye(16), None

    def encode(self, batch):
        self.items = len(batch.languages)

    def begin(self, beam, steps):
        self.rows = iter(self.table.log())
        self.first = next(self.rows).repeat(self.items, 1)
        return self

    def step(self, tokens):
        return next(self.rows).repeat(tokens.numel(), 1)

    @property
    def cache(self):
        return self

    def reorder(self, parents): ...


@pytest.mark.parametrize("columns", [1024, 2001])
def test_the_best_columns_are_found_block_by_block(columns):
    scores = torch.randn(5, 3, columns, generator=torch.Generator().manual_seed(0))
    scores[0, 0, -3:] += 9  # all in the last, partial block
    scores[0, 1, 70:74] += 9  # all in one block
    torch.testing.assert_close(top_k(scores, 4), tuple(scores.topk(4)))


def test_a_later_longer_hypothesis_can_win(toy):
    # Ending at length 2 scores -1.0, and ending at length 6 scores -1.2.
    sure = {5: np.exp(-0.04)}
    model = Scripted(
        [{5: 0.999}, {2: np.exp(-1), 5: np.exp(-1)}, sure, sure, sure, {2: np.exp(-0.08)}, sure]
    )
    samples = toy.samples([2])
    assert search(toy, model, samples, [7])[0].tokens == [5, 5, 5, 5, 5, 2]
    assert search(toy, model, samples, [7], length_penalty=0)[0].tokens == [5, 2]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("sentences", [None, 1, 2])
def test_a_wide_beam_finds_what_exhaustive_search_finds(toy, seed, sentences):
    model = toy.model(seed, vocab_size=7)
    samples = Samples(np.zeros(1, int), Ragged.of([[5, 6, 3, 5, 2]]))
    targets = [[*body, 2] for size in range(5) for body in product([3, 4, 5, 6], repeat=size)]
    if sentences:
        parts = [split(target, toy.symbols) for target in targets]
        targets = [
            target
            for target, part in zip(targets, parts, strict=True)
            if len(part) == sentences and all(set(one[:2]) - {4} for one in part)
        ]
    scores = forced(toy, model, samples.take(np.zeros(len(targets), int)), targets)
    minimums = np.ones((1, sentences), int) if sentences else None
    (best,) = search(toy, model, samples, [5], minimums, beam=256)
    assert best.tokens == targets[scores.argmax()]
    assert best.score == pytest.approx(scores.max(), abs=1e-4)


@pytest.mark.parametrize("compact_steps", [1, 3, 99])
@pytest.mark.parametrize("multi_encoder", [False, True])
def test_cached_scores_are_forced_scores_alone_or_in_a_batch(
    toy, monkeypatch, multi_encoder, compact_steps
):
    monkeypatch.setattr("docxfer.method.model.beam_cache._COMPACT_STEPS", compact_steps)
    model = toy.model(3, multi_encoder=multi_encoder)
    samples = toy.samples([2, 30, 7, 1, 12, 5], context=multi_encoder)
    limits, minimums = [9, 40, 20, 4, 30, 12], np.array([[3], [15], [9], [1], [6], [2]])
    together = search(toy, model, samples, limits, minimums)
    assert len({len(one.tokens) for one in together}) > 3  # so items left the batch one by one
    scores = forced(toy, model, samples, [one.tokens for one in together])
    assert [one.score for one in together] == pytest.approx(scores, abs=1e-4)
    for row, expected in enumerate(together):
        (alone,) = search(
            toy, model, samples.take(np.array([row])), limits[row : row + 1], minimums[[row]]
        )
        assert alone.tokens == expected.tokens


@pytest.mark.parametrize(
    "shape",
    [{}, {"buckets": (8, 12)}, {"target_tags": [[5, 6], [6, 5]], "source_tags": [[7], [8]]}],
    ids=["sinusoids", "relative positions", "tags"],
)
@pytest.mark.parametrize("seed", range(3))
def test_a_search_after_prefixes_scores_as_forced_scoring_does(toy, seed, shape, monkeypatch):
    monkeypatch.setattr("docxfer.method.model.beam_cache._COMPACT_STEPS", 3)
    model, sizes = toy.model(seed, **shape), np.array([3, 1, 1])
    if model.in_target.positions.relative:
        model.in_target.positions.weight.data.normal_()
    sentences = Ragged.of([[5, 6], [7], [8, 9, 10], [11, 12], [13]])
    prefixes = Ragged.of([[7, 9, 3, 12, 3], [], [9, 8]])
    found = Searcher(toy.system(model), 0, toy.search, 999).search(
        sentences, sizes, prefixes=prefixes
    )
    targets = Ragged.of([best.tokens for best in found])
    source = join(sentences, sizes, toy.symbols)
    whole = Samples(np.zeros(3, int), source, targets.prefixed(prefixes))
    expected = token_scores(model, whole, toy.symbols, 9999, skip=prefixes.lengths).sums()
    penalties = ((5 + targets.lengths) / 6) ** 0.6
    assert [best.score for best in found] == pytest.approx(expected / penalties, abs=1e-4)
    assert toy.symbols.separator not in found[0].tokens  # The prefix holds both of the chunk's.


def translate(toy, model, inference, sentences=((5, 6), (7,), (8, 9, 10), (11,)), **changes):
    system = replace(toy.system(toy.model()), model=model)
    searcher = Searcher(system, 0, replace(toy.search, **changes), 999)
    return searcher.translate(
        Ragged.of(sentences), np.arange(len(sentences)) > 0, inference, Context(3, 99)
    )


@pytest.mark.parametrize("inference", ["sentence", "document", "sliding"])
@pytest.mark.parametrize("fast", [False, True])
def test_every_sentence_gets_one_output_that_is_not_empty(toy, inference, fast):
    for seed in range(3):
        found = translate(toy, toy.model(seed), inference, fast=fast)
        assert len(found) == 4
        assert all(text and "3" not in text.split() for text in toy.texts(found))
    places = {"sentence": [1, 1, 1, 1], "document": [1, 2, 3, 1], "sliding": [1, 2, 3, 3]}
    assert [x.chunk_position for x in found] == places[inference]


def test_a_model_that_only_writes_spaces_still_gives_a_word(toy):
    model = Scripted([{4: 0.9, 2: 0.09, 6: 0.001}] * 30)
    assert toy.texts(translate(toy, model, "sentence", [[5]])) == ["6"]


def test_a_chunk_that_hits_its_limit_is_retranslated_and_counted(toy):
    never_separates = Scripted([{5: 0.6, 6: 0.3}, {5: 0.2, 6: 0.1, 2: 0.6}] * 30)
    found = translate(toy, never_separates, "document", [[5], [6]], beam=2)
    assert (toy.texts(found), [x.fallback for x in found]) == (["5", "5"], [True, True])
    found = translate(toy, never_separates, "document", [[5], [6]], beam=2, constrained=False)
    assert (toy.texts(found), [x.fallback for x in found]) == (["5", ""], [False, False])


def test_one_runaway_sentence_ends_its_chunk_at_once(toy):
    model = Scripted([{5: 0.99}] * 99)
    system = replace(toy.system(toy.model()), model=model)
    sentences = Ragged.of([[5], [6] * 30])
    (found,) = Searcher(system, 0, toy.search, 999).search(sentences, np.array([2]))
    assert (found.tokens, found.finished) == ([5] * (2 * 2 + 10), False)


def test_a_sentence_that_reaches_its_limit_gets_more_room(toy):
    words = [5 + step % 11 for step in range(30)]  # The first limit is 2 * 2 + 10 tokens.
    slow = Scripted([{word: 0.99} for word in words] + [{2: 0.99}] * 19)
    found = translate(toy, slow, "sentence", [[5]])
    assert (toy.texts(found), [x.cut for x in found]) == ([" ".join(map(str, words))], [False])


def test_a_loop_gives_way_to_the_best_ending_that_was_seen(toy):
    words = dict.fromkeys([5, 6, 7, 4], 0.2)
    endless = Scripted([words, words, words | {2: 0.01}] + [words] * 11)
    found = translate(toy, endless, "sentence", [[5]], beam=2)
    assert [x.cut for x in found] == [True]
    assert 1 <= len(found[0].text.split()) <= 2


def test_each_item_goes_on_from_its_own_prefix_as_it_would_alone(toy):
    searcher = Searcher(toy.system(toy.model(2)), 0, toy.search, 999)
    sentences, prefixes = Ragged.of([[5, 6, 7], [8], [9, 10]]), Ragged.of([[7] * 40, [], [11, 5]])
    together = searcher.search(sentences, np.ones(3, int), prefixes=prefixes)
    for row, expected in zip(np.arange(3)[:, None], together, strict=True):
        [alone] = searcher.search(sentences.take(row), np.ones(1, int), prefixes=prefixes.take(row))
        assert (alone.tokens, alone.score) == (expected.tokens, pytest.approx(expected.score, 1e-4))


def test_the_length_guard_holds_under_anchored_context(toy):
    model = toy.model(output_bias=True, gate_reach=2)
    model.output_bias.data[toy.symbols.end] = 20  # It ends as soon as it may.
    search = replace(toy.search, min_length_ratio=0.5)
    found = Searcher(toy.system(model), 0, search, 999).translate(
        Ragged.of([[5] * 6, [5] * 4]), np.arange(2) > 0, "document", Context(3, 99, "anchored")
    )
    assert [len(text.split()) for text in toy.texts(found)] == [3, 2]


def test_the_length_guard_holds_for_each_sentence(toy):
    hasty = Scripted([{3: 0.45, 2: 0.45, 5: 0.09}] * 50)
    sentences = [[5] * 6, [5] * 2]
    assert toy.texts(translate(toy, hasty, "document", sentences)) == ["5", "5"]
    guarded = translate(toy, hasty, "document", sentences, min_length_ratio=0.5)
    assert toy.texts(guarded) == ["5 5 5", "5"]


def test_logits_in_blocks_are_those_of_one_product(toy, monkeypatch):
    monkeypatch.setattr("docxfer.method.search.output._CPU_LOGITS", 1)
    model, states = toy.model(), torch.randn(300, 32)
    with torch.inference_mode():
        found = OutputLayer(model, toy.symbols).log_probabilities(states)
        expected = (states @ model.words.weight.T).log_softmax(1)
    torch.testing.assert_close(found[:, 2:], expected[:, 2:])
    assert found[:, :2].isneginf().all()


@pytest.mark.skipif(not cpu_has_bf16(), reason="the processor has no bf16")
def test_fast_mode_multiplies_in_bf16_and_keeps_its_states_in_float32(toy):
    model, batch = toy.model(width=256), toy.pack(toy.samples([9, 4]))
    with torch.inference_mode():
        exact, fast = (frozen(model, dtype)(batch) for dtype in (torch.float32, torch.bfloat16))
    assert fast.dtype == torch.float32
    assert 1e-4 < (fast - exact).abs().max() < 0.1
