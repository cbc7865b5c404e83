"""Anchored context and the multi-encoder, on each family's own positions and tags."""

import numpy as np
import pytest
import torch

import docxfer
from docxfer.inference.translator import Translator
from docxfer.method.settings import Pretrained
from docxfer.method.system import System
from docxfer.models import pretrained
from docxfer.runs.loading import setup_of
from docxfer.runs.parameters.definitions import Parameters
from docxfer.support.errors import ParameterError

SOURCES = ["the cat sat on a mat.", "It slept", "My dog was very quiet"]
TARGETS = ["le chat dort.", "Il est parti", "puis le chat"]


def translator(folder, context=None):
    """The checkpoint as it came, or with context whose own weights are random."""
    values = {"model": str(folder), "languages": "fr", "beam": 2, "max_length_ratio": 0.5}
    values["length_penalty"] = 2  # A random model loops, and would else get its shortest ending.
    parameters = Parameters.parse(values | {"context": context or "concat", "device": "cpu"})
    model = pretrained.load_model(str(folder), Pretrained([("en", "fr")], 0.0, 0.0))
    system = System(model, pretrained.load_vocabulary(str(folder)))
    torch.manual_seed(0)
    if context:
        system = system.with_context(parameters.document_context())
    for name, weight in system.model.named_parameters():
        if name not in model.state_dict():
            weight.data.normal_()
    return Translator(setup_of(parameters), system)


@pytest.mark.parametrize("context", ["anchored", "multi-encoder"])
def test_context_changes_only_the_sentences_that_have_some(checkpoint, family, context):
    alone = translator(checkpoint(family)).score(
        SOURCES, TARGETS, language="fr", inference="sentence"
    )
    first, *later = translator(checkpoint(family), context).score(SOURCES, TARGETS, language="fr")
    assert first == pytest.approx(alone[0], abs=1e-3)
    assert np.abs(np.subtract(later, alone[1:])).min() > 1e-3


def test_an_anchored_chat_comes_out_as_the_whole_chunk_does(checkpoint, family):
    model, turns = translator(checkpoint(family), "anchored"), []
    for place, source in enumerate(SOURCES):
        around = {"context": SOURCES[:place], "target_context": turns}
        turns += model.translate([source], language="fr", inference="document", **around)
    assert turns == model.translate(SOURCES, language="fr", inference="document")
    assert turns != model.translate(SOURCES, language="fr", inference="sentence")


def test_a_checkpoint_opens_without_a_run_and_reads_sentences_joined(checkpoint, family):
    model, stored = docxfer.load(checkpoint(family)), translator(checkpoint(family))
    alone = stored.score(SOURCES, TARGETS, language="fr", inference="sentence")
    first, *later = model.score(SOURCES, TARGETS, language="fr")
    assert first == pytest.approx(alone[0], abs=1e-3)
    assert np.abs(np.subtract(later, alone[1:])).min() > 1e-3
    assert all(model.translate(SOURCES[1:2], language="de", beam=1))
    with pytest.raises(ParameterError, match="Use 'revised' or 'sentence'"):
        model.translate(SOURCES, language="fr", inference="document")


@pytest.mark.parametrize(
    ("direction", "language", "message"),
    [
        (None, None, "no default language"),
        (None, "en", "paired with the pivot"),
        (None, "es", "cannot translate en-es"),
        ("xx-en", "fr", "cannot translate fr-en"),
    ],
)
def test_a_checkpoint_refuses_a_pair_that_it_lacks(checkpoint, direction, language, message):
    with pytest.raises(ParameterError, match=message):
        docxfer.load(checkpoint("t5"), direction=direction).translate(SOURCES, language=language)


def test_a_finished_model_translates_any_language_of_its_checkpoint(checkpoint, family):
    model, pairs = translator(checkpoint(family), "anchored"), (SOURCES, TARGETS)
    french = model.score(*pairs, language="fr")
    german = docxfer.load(checkpoint(family)).score(*pairs, language="de", inference="sentence")
    assert model.score(*pairs, language="de", inference="sentence") == pytest.approx(
        german, abs=1e-3
    )
    assert model.score(*pairs, language="de") != pytest.approx(french, abs=1e-3)
    assert model.score(*pairs, language="fr") == french


def test_a_bilingual_model_gains_no_language(checkpoint):
    with pytest.raises(ParameterError, match="cannot translate into de"):
        translator(checkpoint("marian-en-fr")).translate(SOURCES, language="de")
