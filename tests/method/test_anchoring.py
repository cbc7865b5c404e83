"""Anchored context, against the sentence model and against attention written out key by key."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from docxfer.method.batches.ragged import Ragged
from docxfer.method.batches.samples import Samples, join
from docxfer.method.model.anchoring import Gate, attend_in_chunks
from docxfer.method.model.states import EncoderState
from docxfer.method.model.weights import weights_of
from docxfer.method.schedule import Documents, Pairs, Schedule, document_pool, sentence_pool
from docxfer.method.search.beam import beam_search
from docxfer.method.search.output import OutputLayer
from docxfer.method.search.scoring import candidate_scores, token_scores
from docxfer.method.search.searcher import Searcher
from docxfer.method.settings import Architecture, Context
from docxfer.method.training.loop import train
from docxfer.method.training.loss import Objective

ANCHORED = Context(4, 999, "anchored")
SOURCES = [[5, 6, 7], [8], [9, 10, 11, 12, 13], [14, 5], [6] * 70, [7, 8], [9, 9, 9]]
TARGETS = [[7, 7], [9, 5, 6], [10], [11, 12, 13, 14], [5] * 70, [15], [6, 7]]
SIZES = [4, 1, 2]
# Relative positions and tags on both sides, as pretrained models have them.
TAGGED = {"buckets": (8, 20), "source_tags": [[5, 6], [7]], "target_tags": [[8], [9]]}


def chunks(toy, sizes=SIZES, sources=SOURCES, targets=TARGETS, language=0):
    sides = (
        join(Ragged.of(side), np.array(sizes), toy.symbols, "anchored")
        for side in (sources, targets)
    )
    return Samples(np.full(len(sizes), language), *sides)


def scores(toy, model, *arguments, **options):
    return token_scores(model, chunks(toy, *arguments, **options), toy.symbols, 9999).values


@pytest.fixture(params=[{}, TAGGED], ids=["absolute", "relative"])
def sentence_model(toy, request):
    model = toy.model(**request.param)
    for stack in (model.in_source, model.in_target):
        for weight in stack.positions.parameters():
            weight.data.normal_()
    return model


@pytest.fixture
def model(toy, sentence_model):
    """With gates that differ by head and distance, and that depend on the query."""
    anchored = toy.system(sentence_model).with_context(ANCHORED).model
    for weight in anchored.gates():
        weight.data.normal_()
    return anchored


def test_a_sentence_alone_scores_as_under_the_sentence_model(toy, sentence_model, model):
    assert np.array_equal(scores(toy, model, [1] * 7), scores(toy, sentence_model, [1] * 7))


def test_with_gates_shut_a_chunk_scores_as_its_sentences_do(toy, sentence_model, model):
    alone = scores(toy, sentence_model, [1] * 7)
    assert scores(toy, model) != pytest.approx(alone, abs=1e-2)
    batch = model.packer(toy.symbols).pack(chunks(toy))
    apart, real = model(batch.isolated()), slice(len(alone))
    for gate in (*model.in_source.gates, *model.in_target.gates):
        gate.bias.data.fill_(-100)
    assert scores(toy, model) == pytest.approx(alone, abs=1e-4)
    torch.testing.assert_close(model(batch)[real], apart[real], atol=1e-4, rtol=0)


def test_the_decoders_last_bucket_cannot_force_a_gate_open(toy):
    """t5-small has +48 there. Within its own long sentence, a token still gets it."""
    sentence = toy.model(buckets=(8, 20))
    long = [SOURCES[4], SOURCES[0]], [TARGETS[4], TARGETS[0]]
    untouched = scores(toy, sentence, [1, 1], *long)
    sentence.in_target.positions.weight.data[-1] = 48
    alone, model = scores(toy, sentence, [1, 1], *long), toy.system(sentence).with_context(ANCHORED)
    for weight in model.model.gates()[::2]:
        weight.data.fill_(-25)
    assert scores(toy, model.model, [2], *long) == pytest.approx(alone, abs=1e-4)
    assert alone != pytest.approx(untouched, abs=1e-2)


def test_a_sentence_model_in_context_has_the_gates_that_training_starts_from(toy, sentence_model):
    starting = toy.system(sentence_model).with_context(ANCHORED).model
    assert scores(toy, sentence_model) == pytest.approx(scores(toy, starting), abs=1e-5)


def test_later_sentences_and_other_chunks_change_nothing_earlier(toy, model):
    sources = [*SOURCES[:2], [15, 15], [6], [7], [8], [9]]
    targets = [*TARGETS[:2], [12] * 5, [6], [7], [8], [9]]
    first_two = 3 + 4
    before, after = scores(toy, model), scores(toy, model, SIZES, sources, targets)
    assert after[:first_two] == pytest.approx(before[:first_two], abs=1e-5)
    changed = scores(toy, model, SIZES, [[15, 15, 15], *SOURCES[1:]])
    assert changed[3:first_two] != pytest.approx(before[3:first_two], abs=1e-3)


def test_the_gate_is_added_to_the_logits_and_opening_it_moves_attention(toy):
    side = toy.pack(chunks(toy, [3], SOURCES[:3], TARGETS[:3])).source
    places = [0] * 4 + [1] * 2 + [2] * 6
    torch.manual_seed(0)
    queries, keys_values = torch.randn(len(side.tokens), 2, 16), torch.randn(64, 2, 2, 16)
    keys_values[:, 1, :, 0] = (side.sentence_indices < 2)[
        :, None
    ]  # so output 0 is the context's share
    gate = Gate(Architecture(16, 2, 2, 32, 2, True, 0.0, 0.0, gate_reach=2))
    gate.direction.data.normal_()

    def last_output():
        options = {"side": side, "gate": gate, "causal": False, "dropout": 0.0, "biases": []}
        return attend_in_chunks(queries, keys_values, **options)[11, 16:]

    query, logits = queries[11, 1], []
    for key, place in zip(keys_values[:12, 0, 1], places, strict=True):
        back = 2 - place
        added = gate.bias[1, back - 1] + query @ gate.direction[1, :, back - 1] / 4 if back else 0
        logits.append(query @ key / 4 + added)
    before = last_output()
    torch.testing.assert_close(before, torch.stack(logits).softmax(0) @ keys_values[:12, 1, 1])
    gate.bias.data += 3
    odds = [share / (1 - share) for share in (before[0].item(), last_output()[0].item())]
    assert odds[1] / odds[0] == pytest.approx(np.exp(3), rel=1e-3)


def test_candidates_that_share_their_context_score_as_alone(toy, model):
    sources, targets = SOURCES[:3] * 2, [*TARGETS[:2], [5, 6], *TARGETS[:2], [5, 7, 8]]
    samples = chunks(toy, [3, 3], sources, targets)
    shared = candidate_scores(model, samples, np.array([2]), toy.symbols, 999)
    whole = token_scores(model, samples, toy.symbols, 999).sums()
    assert shared[0] - shared[1] == pytest.approx(whole[0] - whole[1], abs=1e-4)


@torch.no_grad()
def test_cached_search_equals_forced_scoring(toy, model, monkeypatch):
    monkeypatch.setattr("docxfer.method.model.beam_cache._COMPACT_STEPS", 3)
    documents = [SOURCES[:4], [SOURCES[6], [6] * 9, SOURCES[1]], SOURCES[5:6]]
    encoder_state, packer, written = EncoderState(model, 3), model.packer(toy.symbols), [[], [], []]
    for place in range(4):
        sources = [document[place] for document in documents if len(document) > place]
        ones, limits = [1] * len(sources), np.array([4 + 2 * len(one) for one in sources])
        samples = chunks(toy, ones, sources, [[]] * len(sources), language=1)
        encoder_state.encode(packer.pack_in_order(samples))
        bounds = np.stack([limits - 3, limits])[:, :, None]
        found = beam_search(
            encoder_state, OutputLayer(model, toy.symbols), toy.search, limits, bounds
        )
        assert len(found) == len(limits) > 0
        for document, targets, best in zip(documents, written, found, strict=False):
            targets.append([token for token in best.tokens if token != toy.symbols.end])
            forced = scores(toy, model, [place + 1], document[: place + 1], targets, language=1)
            own = forced[-len(targets[-1]) - 1 :][: len(best.tokens)]
            assert best.score == pytest.approx(own.sum() / ((5 + len(own)) / 6) ** 0.6, abs=1e-4)
        latest = [targets[-1] for targets in written[: len(sources)]]
        encoder_state.remember(packer.pack_in_order(chunks(toy, ones, sources, latest, language=1)))


@pytest.mark.parametrize("kind", ["anchored", "concat"])
def test_known_translations_are_what_the_rest_goes_on_from(toy, model, kind):
    searcher = Searcher(toy.system(model), 0, replace(toy.search, beam=1), 99)

    def texts(*known):
        context, follows = replace(ANCHORED, kind=kind), np.arange(3) > 0
        found = searcher.translate(
            Ragged.of(SOURCES[:3]), follows, "document", context, Ragged.of(known)
        )
        return toy.texts(found)

    own = texts()
    assert len(own) == 3
    assert all(own)
    if kind == "anchored":
        assert texts(*(list(map(int, text.split())) for text in own[:2]))[2] == own[2]
    assert texts([5, 6], [7])[:2] == ["", ""]
    assert texts([5, 6], [7])[2]


def test_sliding_keeps_only_the_sentences_within_reach(toy):
    """With one layer, a key does not depend on earlier sentences, so windows are the reference."""
    model = toy.system(toy.model(layers=1)).with_context(ANCHORED).model
    for gate in model.in_target.gates:
        gate.bias.data.fill_(3)
    model.in_source.gates[0].bias.data.fill_(-100)
    searcher, context = Searcher(toy.system(model), 0, toy.search, 99), Context(2, 99, "anchored")
    sources = [*SOURCES[:4], *SOURCES[5:]]
    follows = np.array([0, 1, 1, 1, 0, 1], bool)
    found = searcher.translate(Ragged.of(sources), follows, "sliding", context)
    assert [x.chunk_position for x in found] == [1, 2, 2, 2, 1, 2]
    for row in np.flatnonzero(follows):
        known = searcher.system.vocabulary.encode([found[row - 1].text])
        window = Ragged.of(sources[row - 1 : row + 1])
        assert (
            searcher.translate(window, follows[:2], "document", context, known)[1].text
            == found[row].text
        )


def test_training_the_gates_alone_keeps_the_sentence_model_to_the_last_bit(toy, tmp_path):
    sentence = toy.model()
    model = toy.system(sentence).with_context(ANCHORED).model
    schedule = replace(toy.copying(), kind="anchored")
    train(model, schedule, replace(toy.training, gates_only=True), toy.hardware, tmp_path / "c", {})
    after = weights_of(model)
    assert all(torch.equal(after[name], weight) for name, weight in weights_of(sentence).items())
    assert all(gate.direction.any() for gate in model.in_target.gates)


def test_focus_weights_each_token_by_what_context_gains_it(toy, model):
    def loss(samples, focus):
        batch = model.packer(toy.symbols).pack_in_order(samples)
        return Objective(model, 0.0, torch.float32, focus)(batch)[0].item()

    shown, alone = scores(toy, model), scores(toy, model, [1] * 7)
    expected = -(shown * (1 + 4 * np.clip(shown - alone, 0, 1))).sum()
    assert loss(chunks(toy), 4) == pytest.approx(expected, rel=1e-4)
    assert loss(chunks(toy), 0) == pytest.approx(-shown.sum(), rel=1e-4)
    assert expected > -1.01 * shown.sum()


def test_a_student_learns_to_use_context_from_a_teachers_documents(toy, tmp_path):
    """The pronoun 15 is translated by the gender of the latest noun: 10 or 11.

    Two of the eight nouns have the other gender in the student's language, so it cannot pass by
    copying the teacher. Its sentences show the rule within a sentence, and it sees no document.
    """
    nouns, random = np.array([5, 6, 7, 8, 9, 12, 13, 14]), np.random.default_rng(0)
    masculine = [{5, 6, 7, 8}, {5, 6, 7, 9}]

    def story(noun, language):
        gender = noun in masculine[language]
        return [([noun], [3 + gender, noun]), ([15], [10 + gender])]  # with an article

    def pairs(language, sentences):
        source, target = (Ragged.of(side) for side in zip(*sentences, strict=True))
        return Pairs(language, source, target, np.arange(len(source)))

    def sentences(language):
        stories = [story(noun, language) for noun in random.choice(nouns, 400)]
        joined = [(a + c, b + d) for (a, b), (c, d) in stories]
        return sentence_pool(pairs(language, joined + [one for two in stories for one in two]), 99)

    rows = np.arange(800)
    told = pairs(0, [one for noun in random.choice(nouns, 400) for one in story(noun, 0)])
    documents = document_pool(Documents(told, rows >= 0, rows % 2 > 0), ANCHORED)
    settings = replace(toy.training, steps=150, learning_rate=5e-3, checkpoint_steps=150)
    system = toy.system(toy.model())
    for stage, teacher in enumerate([sentences(0), documents]):
        system = system.with_context(ANCHORED) if stage else system
        schedule = Schedule(
            [(teacher, 0.5), (sentences(1), 0.5)], 32, toy.symbols, (1,), "anchored"
        )
        train(system.model, schedule, settings, toy.hardware, tmp_path / str(stage), {})

    def accuracy(sizes):
        right = []
        for noun in nouns:
            sources, targets = zip(*story(noun, 1), strict=True)
            wrong = [targets[0], [21 - targets[1][0]]]
            both = [scores(toy, system.model, sizes, sources, one, 1) for one in (targets, wrong)]
            right.append(both[0].sum() > both[1].sum())
        return np.mean(right)

    assert (accuracy([1, 1]), accuracy([2])) == (0.5, 1.0)


@pytest.mark.parametrize("inference", ["sentence", "document"])
@pytest.mark.parametrize("ends", [True, False])
def test_a_translation_that_runs_into_its_limit_is_marked(toy, inference, ends):
    model = toy.model(output_bias=True)
    model.output_bias.data[toy.symbols.end] = 50 if ends else -50
    searcher = Searcher(toy.system(model), 0, toy.search, 99)
    found = searcher.translate(Ragged.of(SOURCES[:2]), np.arange(2) > 0, inference, ANCHORED)
    assert [x.cut for x in found] == [not ends] * 2
