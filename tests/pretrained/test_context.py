"""Anchored context and the multi-encoder, on each family's own positions and tags."""

import numpy as np
import pytest
import torch

from docxfer import pretrained
from docxfer.method.settings import Pretrained
from docxfer.method.system import System
from docxfer.runs.config import Parameters
from docxfer.translation.translator import Translator

SOURCES = ["the cat sat on a mat.", "It slept", "My dog was very quiet"]
TARGETS = ["le chat dort.", "Il est parti", "puis le chat"]


def translator(folder, context=None):
    """The checkpoint as it came, or with context whose own weights are random."""
    values = {"model": str(folder), "languages": "fr", "beam": 2, "max_length_ratio": 0.5}
    parameters = Parameters.parse(values | {"context": context or "concat", "device": "cpu"})
    model = pretrained.load_model(str(folder), Pretrained([("en", "fr")], 0.0, 0.0))
    system = System(model, pretrained.load_vocabulary(str(folder)), [np.arange(3)])
    torch.manual_seed(0)
    system = system.with_context(parameters.document_context())
    for name, weight in system.model.named_parameters():
        if name not in model.state_dict():
            weight.data.normal_()
    return Translator(parameters, system)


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
        turns += model.translate(
            [source], language="fr", context=SOURCES[:place], target_context=turns
        )
    assert turns == model.translate(SOURCES, language="fr")
    assert turns != model.translate(SOURCES, language="fr", inference="sentence")
