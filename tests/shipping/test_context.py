"""`context=`, `target_context=` and `score`, under each kind of context."""

import pickle
from functools import cache

import numpy as np
import polars as pl
import pytest

import docxfer
from docxfer.corpus import stories
from docxfer.corpus.stories.plot import Style
from docxfer.method.batches.ragged import Ragged
from docxfer.method.batches.samples import Samples, join
from docxfer.method.search import searcher as translation
from docxfer.method.search.scoring import token_scores
from docxfer.support.errors import InputError

STORY = ["Anna found a lamp.", "It was old.", "She sold it.", "Tom saw a key.", "It was small."]
FRENCH = ["Anna trouve une lampe.", "Elle est vieille.", "Elle la vend.", "Tom voit.", "Il dort."]


@pytest.fixture(scope="module", params=["concat", "multi-encoder", "anchored"])
def trained(request, train):
    return train(context=request.param)


@pytest.fixture(scope="module")
def model(trained):
    return docxfer.load(trained)


@cache
def items_of(seed, share):
    sizes = {"dev_documents": 1, "test_documents": 1}
    style = Style.of("topic", share)
    corpus = stories.generate(["fr"], into_pivot=False, seed=seed, style=style, **sizes)
    return next(one.items for one in corpus.languages["fr"].contrastive if one.split == "test")


@pytest.mark.parametrize("inference", ["sentence", "document"])
def test_score_gives_the_run_s_contrastive_margins(trained, model, inference):
    rows = pl.read_parquet(trained.path / "outcomes.parquet").filter(
        system="transfer", inference=inference, language="fr", split="test", condition="standard"
    )
    items = items_of(trained.settings.corpus_seed, trained.settings.multi_clause_share)
    items = items.join(rows.select("item", "margin"), on="item")
    assert len(items) == 6
    for item in items.to_dicts():
        around = {"context": item["source_context"], "target_context": item["target_context"]}
        right, *wrong = (
            model.score([item["source"]], [target], language="fr", inference=inference, **around)[0]
            for target in (item["target"], *item["variants"])
        )
        assert right - max(wrong) == pytest.approx(item["margin"], abs=1e-4)


def test_a_chunk_is_the_same_turn_by_turn_as_all_at_once(model):
    """A chunk of `concat` also reads its later sentences, so only its windows can agree."""
    inference = "sliding" if model.setup.context.kind == "concat" else "document"
    turns = []
    for place, sentence in enumerate(STORY[:3]):
        known = None if model.setup.context.kind == "concat" else turns
        around = {"context": STORY[:place], "target_context": known}
        turns += model.translate([sentence], language="fr", inference="document", **around)
    assert turns == model.translate(STORY[:3], language="fr", inference=inference)


@pytest.mark.parametrize("hands_back", [True, False])
def test_a_revised_chat_is_the_same_turn_by_turn_as_all_at_once(model, hands_back):
    chat, turns = [" ".join(STORY[:2]), "👍", " ".join(STORY[2:]), "It is {size}.", STORY[1]], []
    for place, turn in enumerate(chat):
        around = {"context": chat[:place], "target_context": turns if hands_back else None}
        turns += model.translate([turn], language="fr", **around)
    assert turns == model.translate(chat, language="fr")


@pytest.mark.parametrize("inference", ["revised", "document"])
def test_many_conversations_each_have_their_own_context(model, inference, searches):
    context, known = {"a": STORY[:1], 7: STORY[:4], "idle": STORY}, {7: FRENCH[:4]}
    turns, shared = {"a": STORY[1], "new": STORY[2], 7: STORY[4]}, {"language": "fr"}
    shared["inference"] = inference
    found = model.translate(
        turns.values(), document_ids=list(turns), context=context, target_context=known, **shared
    )
    assert searches == [(inference, [False, True, False, False, True, True])]
    for (name, turn), text in zip(turns.items(), found, strict=True):
        around = {"context": context.get(name), "target_context": known.get(name)}
        assert model.translate([turn], **around, **shared) == [text]


def test_a_pair_scores_after_its_context_as_it_does_within_its_document(model):
    whole = model.score(STORY, FRENCH, language="fr", inference="sliding")
    around = {"context": STORY[:4], "target_context": FRENCH[:4]}
    assert model.score(STORY[4:], FRENCH[4:], language="fr", **around) == pytest.approx(
        whole[4:], abs=1e-4
    )
    alone = model.score(STORY, FRENCH, language="fr", inference="sentence")
    chunked = model.score(STORY, FRENCH, language="fr")
    fresh = [
        pytest.approx(one, abs=1e-4) == other for one, other in zip(alone, chunked, strict=True)
    ]
    assert fresh == [True, False, False, model.setup.context.kind != "multi-encoder", False]


def test_the_context_s_translations_are_used_or_else_made(model):
    def score(known):
        around = {"context": STORY[:1], "target_context": known}
        return model.score(STORY[1:2], FRENCH[1:2], language="fr", **around)

    assert score(None) == score(model.translate(STORY[:1], language="fr"))
    reads_targets = model.setup.context.kind != "multi-encoder"
    assert (score(FRENCH[:1]) != score(FRENCH[3:4])) == reads_targets


def test_context_stops_at_a_blank_and_belongs_to_the_first_document(model):
    def score(**around):
        return model.score(STORY[2:4], FRENCH[2:4], language="fr", document_ids=[1, 2], **around)

    alone, after = score(), score(context=STORY[:1], target_context=FRENCH[:1])
    assert after[0] != pytest.approx(alone[0], abs=1e-4)
    assert after[1] == pytest.approx(alone[1], abs=1e-4)
    assert score(context=[STORY[0], ""], target_context=[FRENCH[0], ""]) == alone
    assert model.translate([], language="fr", context=STORY) == []
    assert model.score([], [], language="fr", context=STORY) == []


@pytest.mark.parametrize("fast", [False, True])
def test_only_the_first_call_packs_the_weights(trained, fast, monkeypatch):
    model, packed, frozen = docxfer.load(trained, fast=fast), [], translation.frozen
    monkeypatch.setattr(translation, "frozen", lambda *a, **k: packed.append(1) or frozen(*a, **k))
    model.translate(STORY[:2], language="fr")
    assert len(packed) == 1
    model.translate(STORY[1:2], language="fr", context=STORY[:1], target_context=FRENCH[:1])
    model.translate(STORY[:2], language="fr", inference="sentence")
    model.score(STORY, FRENCH, language="fr")
    assert len(packed) == 1


def test_a_model_that_has_been_used_can_be_sent_to_another_process(model):
    expected = model.translate(STORY, language="fr")
    assert pickle.loads(pickle.dumps(model)).translate(STORY, language="fr") == expected


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"context": "A lamp."}, "context should be a list"),
        ({"target_context": FRENCH[:1]}, "0 sentences of context and 1 of target_context"),
        ({"context": STORY[:1], "target_context": [""]}, "blank translation"),
        ({"targets": FRENCH[:2]}, "5 sources and 2 targets"),
        ({"targets": ["vieux " * 5000] * 5}, "Split it"),
    ],
)
def test_bad_arguments_are_explained(run, changes, message):
    with pytest.raises(InputError, match=message):
        docxfer.load(run).score(**{"sources": STORY, "targets": FRENCH, "language": "fr"} | changes)


def test_a_chunk_goes_on_from_the_translations_that_it_is_given(model, monkeypatch):
    """Whatever words the search finds, it scores them as forced scoring does after that context.

    The words themselves prove nothing. Even the model's own translations may lead to others when
    they are handed back, since their text can be encoded in other tokens than the search wrote.
    """
    found, beam_search = [], translation.beam_search
    monkeypatch.setattr(
        translation, "beam_search", lambda *a: found.append(beam_search(*a)) or found[-1]
    )
    vocabulary, context = model.system.vocabulary, model.setup.context

    def search(known):
        found.clear()
        around = {"context": STORY[:2], "target_context": known}
        model.translate(STORY[2:3], language="fr", inference="document", **around)
        return found[0]

    def forced(known, tokens):
        words = [token for token in tokens if token != vocabulary.symbols.end]
        target = Ragged.of([*vocabulary.encode(known, target=True).tolist(), words])
        sides = vocabulary.encode(STORY[:3]), target
        chunks = [join(side, np.array([3]), vocabulary.symbols, context.kind) for side in sides]
        samples, skip = Samples(np.array([1]), *chunks), chunks[1].lengths - len(words) - 1
        scores = token_scores(model.system.model, samples, vocabulary.symbols, 999, skip=skip)
        return scores.values[: len(tokens)].sum() / ((5 + len(tokens)) / 6) ** 0.6

    first, second = FRENCH[:2], [FRENCH[3], "xx " * 20]
    if context.multi_encoder:  # It reads only the source side.
        assert search(first) == search(second)
        return
    for known, other in ((first, second), (second, first)):
        [best] = search(known)
        assert best.score == pytest.approx(forced(known, best.tokens), abs=1e-4)
        assert best.score != pytest.approx(forced(other, best.tokens), abs=1e-4)
