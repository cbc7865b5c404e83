"""Each family against transformers' own tokens and scores."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy

from docxfer.inference.transformer_model import TransformerModel
from docxfer.method.batches.ragged import Ragged
from docxfer.method.batches.samples import Samples, join
from docxfer.method.model.states import EncoderState
from docxfer.method.model.weights import weights_of
from docxfer.method.search.output import OutputLayer
from docxfer.method.search.scoring import token_scores
from docxfer.method.search.searcher import Searcher
from docxfer.method.settings import Context, Hardware, Pretrained, Search, Training
from docxfer.method.system import System, reshaped
from docxfer.method.training.loss import Objective
from docxfer.method.training.step import Stepper
from docxfer.models import pretrained
from docxfer.models.stored import open_system, save_system
from docxfer.support.errors import InputError

transformers = pytest.importorskip("transformers")

CPU = torch.device("cpu")
DESIGN = Pretrained([["en", "de"], ["en", "fr"]], 0.0, 0.0)
PAIRS = [
    (1, "the cat sat on a mat. It slept, then left", "le chat dort. Il est parti, puis le chat"),
    (0, "My dog was very quiet", "die Katze schläft."),
    (1, "It slept", "Il dort"),
    (0, "a", "Sie"),
]


def opened(folder, design=DESIGN):
    model = pretrained.load_model(str(folder), design)
    return System(model, pretrained.load_vocabulary(str(folder)))


def samples_of(system, pairs):
    languages, sources, targets = zip(*pairs, strict=True)
    vocabulary, ones = system.vocabulary, np.ones(len(pairs), int)
    return Samples(
        np.array(languages),
        join(vocabulary.encode(sources), ones, vocabulary.symbols),
        join(vocabulary.encode(targets, target=True), ones, vocabulary.symbols),
    )


def their_logits(family, folder, pairs):
    """By each family's own documented use, one pair at a time. Marian bars its pad token."""
    tokeniser = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder)
    codes = {"m2m": ("en", "de", "fr"), "nllb": ("eng_Latn", "deu_Latn", "fra_Latn")}.get(family)
    prefixes = {"marian": (">>deu<< ", ">>fra<< "), "madlad": ("<2de> ", "<2fr> ")}
    prefixes = prefixes.get(family.split("-")[0], ("", ""))
    if "t5" in family:
        prefixes = [task["prefix"] for task in model.config.task_specific_params.values()]
    for language, source, target in pairs:
        if codes:
            tokeniser.src_lang, tokeniser.tgt_lang = codes[0], codes[1 + language]
        inputs = tokeniser(prefixes[language] + source, text_target=target, return_tensors="pt")
        logits = model(**inputs).logits[0].detach()
        if model.config.model_type == "marian":
            logits[:, model.config.pad_token_id] = -torch.inf
        first = 1 if codes else 0  # the target's language tag is given, not predicted
        yield logits[first:], inputs["labels"][0, first:]


def their_scores(family, folder, pairs):
    found = their_logits(family, folder, pairs)
    return torch.cat([one.log_softmax(1).gather(1, labels[:, None])[:, 0] for one, labels in found])


def test_forced_scores_equal_transformers(checkpoint, variant):
    # transformers draws new embeddings for a Marian model that declares its own output layer.
    system = opened(checkpoint(variant))
    twin = checkpoint("marian", head="undeclared") if "own-head" in variant else checkpoint(variant)
    ours = token_scores(system.model, samples_of(system, PAIRS), system.vocabulary.symbols, 4096)
    assert ours.values == pytest.approx(their_scores(variant, twin, PAIRS), abs=2e-4)


def test_a_marian_model_that_says_it_is_tied_ignores_a_stray_output_layer(checkpoint):
    system = opened(checkpoint("marian", head="undeclared"))
    assert system.model.architecture.tied


@pytest.mark.slow
def test_untouched_t5_small_scores_as_in_transformers():
    name = "google-t5/t5-small"
    tokeniser = transformers.AutoTokenizer.from_pretrained(name)
    theirs = transformers.AutoModelForSeq2SeqLM.from_pretrained(name)
    system, expected = opened(name), []
    for language, source, target in PAIRS:
        prompt = f"translate English to {('German', 'French')[language]}: "
        inputs = tokeniser(prompt + source, text_target=target, return_tensors="pt")
        expected.append(-theirs(**inputs).loss.item() * inputs["labels"].numel())
    ours = token_scores(system.model, samples_of(system, PAIRS), system.vocabulary.symbols, 4096)
    assert ours.sums() == pytest.approx(expected, abs=1e-3)


def test_marian_s_pad_has_no_share_in_the_loss_or_the_search(checkpoint):
    system = opened(checkpoint("marian"))
    model, symbols = system.model, system.vocabulary.symbols
    model.output_bias.data[symbols.start] = 30  # OPUS-MT gives its pad much probability.
    batch = model.packer(symbols).pack(samples_of(system, PAIRS[:1]))
    [(logits, labels)] = their_logits("marian", checkpoint("marian"), PAIRS[:1])
    logits = logits[:, :-1]  # The pad is the last token.
    losses = Objective(model, 0.1, torch.float32)(batch)
    for loss, smoothing in zip(losses, (0.1, 0.0), strict=True):
        expected = cross_entropy(logits, labels, reduction="sum", label_smoothing=smoothing)
        assert loss.item() == pytest.approx(expected.item(), abs=2e-3)
    with torch.no_grad():
        searched = OutputLayer(model, symbols).log_probabilities(model(batch))
    assert searched[:, symbols.start].isneginf().all()
    places = torch.arange(len(labels))
    expected = logits.log_softmax(1)[places, labels]
    assert searched[places, labels] == pytest.approx(expected, abs=2e-4)


def test_candidates_that_share_rows_score_as_alone(checkpoint, family):
    system = opened(checkpoint(family))
    pairs = [(1, "It slept", "le chat dort"), (1, "It slept", "le chat est parti"), PAIRS[1]]
    samples, symbols = samples_of(system, pairs), system.vocabulary.symbols
    ours = token_scores(system.model, samples, symbols, 4096, candidates=np.array([2, 1]))
    assert ours.values == pytest.approx(their_scores(family, checkpoint(family), pairs), abs=2e-4)


@torch.no_grad()
def test_cached_steps_equal_transformers_through_reordering(checkpoint, family, monkeypatch):
    monkeypatch.setattr("docxfer.method.model.beam_cache._COMPACT_STEPS", 2)
    system = opened(checkpoint(family))
    samples, steps = samples_of(system, PAIRS[:2]), 4
    expected = [logits for logits, _ in their_logits(family, checkpoint(family), PAIRS[:2])]
    weight, bias = system.model.output_layer()
    encoder_state, symbols = EncoderState(system.model), system.vocabulary.symbols
    blank = replace(samples, target=Ragged.of([[symbols.end]] * 2))
    encoder_state.encode(system.model.packer(symbols).pack_in_order(blank))
    decoder_state = encoder_state.begin(2, steps)
    states, items = decoder_state.first.repeat_interleave(2, dim=0), [0, 1]
    for step in range(steps):
        right = step % 2  # the reference moves between the two hypotheses; the other reads noise
        logits = torch.nn.functional.linear(states, weight, bias)
        for row, item in enumerate(items):
            torch.testing.assert_close(
                logits[2 * row + right, :-1], expected[item][step], atol=2e-4, rtol=0
            )
        decoder_state.cache.reorder(torch.full((len(items), 2), right))
        if step == 1:
            decoder_state.cache.keep(torch.tensor(items := [1]))
        tokens = torch.full((len(items), 2), 7)
        tokens[:, 1 - right] = torch.tensor([int(samples.target[item][step]) for item in items])
        states = decoder_state.step(tokens)


def test_a_trained_system_reopens_from_its_folder_alone(checkpoint, family, tmp_path):
    system = opened(checkpoint(family), Pretrained(DESIGN.pairs, 0.1, 0.1))
    samples, symbols = samples_of(system, PAIRS), system.vocabulary.symbols
    before = token_scores(system.model, samples, symbols, 4096).values
    train(system, samples)
    after = token_scores(system.model.eval(), samples, symbols, 4096).values
    assert after.mean() > before.mean()
    save_system(system, tmp_path)
    again = open_system(tmp_path, CPU)
    assert np.array_equal(token_scores(again.model, samples, symbols, 4096).values, after)
    assert again.vocabulary.symbols == symbols


def train(system, samples, precision="fp32"):
    settings = Training(3, 0.01, 0, "linear", 0, 0.1, 1, 1, precision, seed=1)
    symbols = system.vocabulary.symbols
    stepper = Stepper(system.model.train(), settings, Hardware("cpu", 4096), symbols)
    for step in range(settings.steps):
        stepper.step(stepper.prepare(samples), step, settings.learning_rate)


def test_every_weight_gets_a_gradient_in_bf16(checkpoint, family):
    system = opened(checkpoint(family))
    batch = system.model.packer(system.vocabulary.symbols).pack(samples_of(system, PAIRS))
    Objective(system.model.train(), 0.1, torch.bfloat16)(batch)[0].backward()
    for name, weight in system.model.named_parameters():
        assert 0 < weight.grad.abs().sum() < torch.inf, name


def test_marian_starts_from_a_zero_vector_after_training(checkpoint):
    system = opened(checkpoint("marian"))
    before, pad = system.model.words.weight.detach().clone(), system.vocabulary.symbols.start
    train(system, samples_of(system, PAIRS))
    assert not system.model.words.weight[pad].any()
    assert (system.model.words.weight != before).any(1).sum() == len(before) - 2  # and [SEN]


@pytest.mark.parametrize("fast", [False, True])
def test_a_chunk_gives_one_line_for_each_sentence(checkpoint, family, fast):
    system = opened(checkpoint(family))
    searcher = Searcher(system, 1, Search(2, 0.6, 0.0, 1.0, True, fast), 4096)
    sentences = system.vocabulary.encode(["a cat", "[SEN]", "猫"])
    found = searcher.translate(sentences, np.ones(3, bool), "document", Context(3, 99))
    assert [bool(translation.text) for translation in found] == [True] * 3


def test_marian_keeps_within_its_positions(checkpoint):
    system = opened(checkpoint("marian"))
    searcher = Searcher(system, 0, Search(1, 0.6, 0.0, 3.0, True, False), 4096)
    assert system.model.max_tokens == 160 - 1  # the tag takes a place
    with pytest.raises(InputError, match="158 at most"):
        TransformerModel(searcher, Context(1, 1)).write(["a " * 200])


@pytest.mark.parametrize(
    ("family", "expected"),  # as version 1 scored them, with the network that it had for these
    [
        ("t5", [-119.7955, -76.3551, -22.421, -17.7494]),
        ("flan-t5", [-136.0172, -67.125, -22.2818, -16.6437]),
        ("nllb", [-88.73, -33.5975, -21.3504, -13.2111]),
    ],
)
def test_a_model_stored_by_version_1_scores_as_it_did(request, family, expected):
    folder = request.config.rootpath / "tests/fixtures/version_1/pretrained" / family
    system = open_system(folder, torch.device("cpu"))
    shape, symbols = system.model.architecture, system.vocabulary.symbols
    assert shape.barred_tokens == [symbols.separator]  # Version 1 left it in the softmax.
    model = reshaped(replace(shape, barred_tokens=()), weights_of(system.model))
    scores = token_scores(model, samples_of(system, PAIRS), symbols, 999)
    assert scores.sums() == pytest.approx(expected, abs=1e-3)
