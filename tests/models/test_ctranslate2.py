"""CTranslate2 as the engine of fast mode, against our own scores and search."""

import gc
import weakref
from dataclasses import replace

import numpy as np
import pytest
import torch

from docxfer.inference import ctranslate2_model
from docxfer.inference.ctranslate2_model import CTranslate2Model, engine_key, open_model
from docxfer.inference.revising import Reviser
from docxfer.method.batches.ragged import Ragged
from docxfer.method.batches.samples import Samples, join
from docxfer.method.batches.vocabulary import JointVocabulary
from docxfer.method.model.layers import ACTIVATIONS
from docxfer.method.model.transformer import Transformer
from docxfer.method.model.weights import weights_of
from docxfer.method.search.beam import length_penalty
from docxfer.method.search.scoring import token_scores
from docxfer.method.search.searcher import Searcher
from docxfer.method.settings import Architecture, Context, Pretrained, Search
from docxfer.method.system import System, reshaped
from docxfer.models import pretrained
from docxfer.models.ctranslate2 import SOURCE_END, convert

pytest.importorskip("ctranslate2")

SOURCES = [
    "the cat sat on a mat. It slept, then left",
    "My dog was very quiet",
    "It slept",
    "a",
    "",
]
TARGETS = ["le chat dort. Il est parti, puis le chat", "die Katze schläft.", "Il dort", "Sie", "a"]
SEARCH = Search(4, 0.6, 0.0, 1.0, constrained=True, fast=True)
LANGUAGE, ONES = 1, np.ones(len(SOURCES), int)
NOTHING = Ragged.of([()] * len(SOURCES))
OWN = {
    "pre-norm": {},
    "post-norm": {"pre_norm": False},
    "anchored": {"gate_reach": 2},
    "multi-encoder": {"multi_encoder": True},
}


def own_system(ending=0.0, **changes):
    """A random model of ours. `ending` is added to the logit of the end symbol."""
    torch.manual_seed(0)
    vocabulary = JointVocabulary.train(SOURCES + TARGETS, 300)
    shape = Architecture(vocabulary.size, 2, 2, 32, 2, True, 0.0, 0.0, tied=not ending)
    model = Transformer(replace(shape, output_bias=bool(ending), **changes)).eval()
    with torch.no_grad():  # Norms and biases start alike, which would hide a swap of two.
        for weight in model.parameters():
            weight += 0.2 * torch.randn_like(weight) * (weight.dim() == 1)
        if ending:
            model.output_bias[vocabulary.symbols.end] += ending
    return System(model, vocabulary)


@pytest.fixture(params=[*OWN, "t5", "flan-t5", "madlad", "marian", "marian-own-head", "nllb"])
def system(request):
    if request.param in OWN:
        return own_system(**OWN[request.param])
    folder = str(request.getfixturevalue("checkpoint")(request.param))
    model = pretrained.load_model(folder, Pretrained([["en", "de"], ["en", "fr"]], 0.0, 0.0))
    vocabulary = pretrained.load_vocabulary(folder)
    return System(model, vocabulary)


def barring(system, tokens):
    shape = system.model.architecture
    shape = replace(shape, barred_tokens=[*{*shape.barred_tokens, *tokens}])
    return replace(system, model=reshaped(shape, weights_of(system.model)))


def without_white_space(system):
    """The two engines have different rules for white space, so this system never writes any."""
    symbols = system.vocabulary.symbols
    system.vocabulary.symbols = replace(symbols, blank=())
    return barring(system, symbols.blank)


def engine_of(system, search, compute_type="int8"):
    """CTranslate2's search, within a first and a last limit that count the forced prefix."""

    def engine(sources, prefixes, first, last):
        searcher = Searcher(system, LANGUAGE, search, 4096)
        searcher.limits = lambda *_: (first - prefixes.lengths, last - prefixes.lengths, None)
        model = CTranslate2Model(searcher, Context(1, 1), compute_type=compute_type)
        return model._search(sources, prefixes)

    return engine


def our_scores(system, sources, targets, skip=0):
    symbols = system.vocabulary.symbols
    samples = Samples(ONES * LANGUAGE, join(sources, ONES, symbols), targets)
    return token_scores(system.model, samples, symbols, 4096, skip=skip)


def assert_same_scores(system):
    shape, vocabulary = system.model.architecture, system.vocabulary
    symbols, sources = vocabulary.symbols, vocabulary.encode(SOURCES)
    targets = vocabulary.encode(TARGETS, target=True)
    before, tags = (x[LANGUAGE] if x else () for x in (shape.source_tags, shape.target_tags))
    # Nothing but the model's own barred tokens is left out, so that both softmaxes are the same.
    all_used = replace(symbols, unused=())
    system = barring(system, [symbols.separator])
    theirs = convert(system.model, all_used, LANGUAGE, "float32").score_batch(
        [[*map(str, (*before, *tokens)), SOURCE_END] for tokens in sources.tolist()],
        [[str(x) for x in (*tags, *tokens)] for tokens in targets.tolist()],
    )
    ours = our_scores(system, sources, join(targets, ONES, symbols))
    for result, expected in zip(theirs, ours.tolist(), strict=True):
        assert result.log_probs[len(tags) :] == pytest.approx(expected, abs=2e-4)


def test_the_converted_model_gives_our_scores(system):
    assert_same_scores(system)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_every_activation_is_converted(activation):
    assert_same_scores(own_system(activation=activation, gated_activation=True))


@pytest.mark.parametrize("forced", [False, True])
def test_greedy_search_writes_what_ours_does(system, forced):
    vocabulary, search = system.vocabulary, replace(SEARCH, beam=1)
    system, sources = without_white_space(system), vocabulary.encode(SOURCES)
    prefixes = Ragged.of([x[:2] for x in vocabulary.encode(TARGETS, target=True).tolist()])
    prefixes = prefixes if forced else NOTHING
    system = barring(system, prefixes.values.tolist())
    ours = Searcher(system, LANGUAGE, search, 4096).search(sources, ONES, prefixes=prefixes)
    limits = prefixes.lengths + [len(hypothesis.tokens) for hypothesis in ours]
    engine = engine_of(system, search, "float32")
    for theirs, expected in zip(engine(sources, prefixes, limits, limits), ours, strict=True):
        # At its limit, our search may return an ending that it passed over, as a last resort.
        shared = len(expected.tokens) - (not expected.finished)
        assert theirs.tokens[:shared] == expected.tokens[:shared]
        assert (len(theirs.tokens), theirs.finished) == (len(expected.tokens), expected.finished)


def test_a_score_is_that_of_the_written_tokens_under_our_length_penalty():
    system = own_system(ending=3.0)
    symbols, sources = system.vocabulary.symbols, system.vocabulary.encode(SOURCES)
    system = without_white_space(system)
    prefixes = Ragged.of([[270], [271, 272], [273], [274], [275, 276, 277]])
    engine = engine_of(system, SEARCH, "float32")
    found = engine(sources, prefixes, ONES * 40, ONES * 40)
    assert all(hypothesis.finished for hypothesis in found)
    system = barring(system, [*symbols.unused, symbols.separator])
    written = Ragged.of([hypothesis.tokens for hypothesis in found])
    totals = our_scores(system, sources, written.prefixed(prefixes), prefixes.lengths).sums()
    expected = totals / length_penalty(written.lengths, SEARCH.length_penalty)
    assert [hypothesis.score for hypothesis in found] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("ending", [0.5, 1.5, 2.5])
def test_the_batch_makes_no_difference_and_limits_hold(ending):
    system = own_system(ending)
    sources, limits = system.vocabulary.encode(SOURCES), np.array([30, 2, 9, 4, 6])
    engine = engine_of(system, SEARCH)
    together = engine(sources, NOTHING, limits, 3 * limits)
    for rows, found in zip(np.arange(len(SOURCES))[:, None], together, strict=True):
        [alone] = engine(sources.take(rows), NOTHING.take(rows), limits[rows], 3 * limits[rows])
        assert (alone.tokens, alone.finished) == (found.tokens, found.finished)
        assert found.finished == (found.tokens[-1] == system.vocabulary.symbols.end)
        if found.finished:
            assert len(found.tokens) <= 3 * limits[rows]
        else:
            assert len(found.tokens) == limits[rows]


def test_it_writes_only_text_and_never_nothing():
    system = own_system(ending=20.0)
    symbols = system.vocabulary.symbols
    with torch.no_grad():
        system.model.output_bias[[*symbols.unused, symbols.separator, *symbols.blank]] += 15
    engine = engine_of(system, SEARCH)
    for found in engine(system.vocabulary.encode(SOURCES), NOTHING, ONES * 9, ONES * 9):
        assert found.finished
        assert not {*found.tokens} & {*symbols.unused, symbols.separator}
        assert {*found.tokens[:-1]} - {*symbols.blank}


def test_it_can_write_any_token_of_the_vocabulary():
    system = own_system(ending=3.0)
    rare = system.vocabulary.encode(["~"])[0][-1]  # No training text holds this character.
    with torch.no_grad():
        system.model.output_bias[rare] += 30
    assert all("~" in text for text in translate(system))


def test_a_model_revises_in_int8_and_leaves_the_weights_alone(system):
    before = {name: weight.clone() for name, weight in weights_of(system.model).items()}
    model = open_model(system, LANGUAGE, SEARCH, Context(2, 99, "joined"), 4096)
    sources, drafts = SOURCES[:-1], model.write(SOURCES[:-1])
    reviser = Reviser(model, sources, np.arange(len(sources)) > 0, ("en", "fr"), SEARCH.revising)
    found = reviser.revise([x.text for x in drafts], np.array([x.cut for x in drafts]))
    assert len(found) == len(sources)
    assert all(translation.text for translation in found)
    torch.testing.assert_close(weights_of(system.model), before, rtol=0, atol=0)


def translate(system, language=LANGUAGE, **changes):
    model = open_model(system, language, replace(SEARCH, **changes), Context(1, 1), 4096)
    return [translation.text for translation in model.write(SOURCES)]


@pytest.fixture
def conversions(monkeypatch):
    """The language of each conversion."""
    made = []
    monkeypatch.setattr(ctranslate2_model, "convert", lambda *x: made.append(x[2]) or convert(*x))
    return made


def test_a_model_is_converted_once_for_a_language_and_is_not_kept_alive(conversions):
    system = own_system(ending=3.0)
    translate(system, fast=False)
    assert not conversions
    assert translate(system) == translate(system)
    translate(system, beam=2)
    translate(system, language=0)
    translate(own_system(ending=3.0))
    assert conversions == [1, 0, 1]
    model = weakref.ref(system.model)
    del system
    gc.collect()
    assert model() is None


def test_fast_mode_works_without_the_extra_under_another_key(conversions, monkeypatch):
    assert engine_key(False, "cpu") == {}
    assert engine_key(True, "cpu") == {"engine": "ctranslate2"}
    assert engine_key(True, "cuda") == {"engine": "torch"}
    monkeypatch.setattr(ctranslate2_model, "find_spec", lambda _: None)
    assert engine_key(True, "cpu") == {"engine": "torch"}
    system = own_system(ending=3.0)
    assert translate(system) == translate(system, fast=False)
    assert not conversions
