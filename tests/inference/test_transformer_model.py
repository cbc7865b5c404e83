"""From windows of text to the samples of our Transformer, and from its tokens back to text."""

import numpy as np
import pytest

from docxfer.inference.transformer_model import TransformerModel
from docxfer.inference.windows import windows_of
from docxfer.method.batches.vocabulary import JointVocabulary
from docxfer.method.search.searcher import Searcher
from docxfer.method.settings import Context
from docxfer.method.system import System
from docxfer.support.errors import InputError


def model_of(toy, context):
    return TransformerModel(Searcher(toy.system(toy.model()), 0, toy.search, 999), context)


def test_each_kind_of_model_is_shown_its_context(toy):
    model, follows = model_of(toy, Context(2, 99)), np.array([0, 1, 1, 0], bool)
    windows = windows_of(model, follows, ["10", "11", "12", "13"], ["20 20", "21", "22", "23"])
    samples, skip = model._samples(windows)
    assert samples.target.tolist() == [[20, 20, 2], [20, 20, 3, 21, 2], [21, 3, 22, 2], [23, 2]]
    assert skip.tolist() == [0, 3, 2, 0]
    samples, skip = model_of(toy, Context(2, 99, "multi-encoder"))._samples(windows)
    assert samples.context.tolist() == [[2], [10, 2], [11, 2], [2]]
    assert samples.source.tolist() == [[10, 2], [11, 2], [12, 2], [13, 2]]
    assert not skip.any()


def test_an_anchored_window_is_read_as_part_of_the_next(toy):
    model, text = model_of(toy, Context(3, 99, "anchored")), ["5", "6 7", "8", "9", "10", "11"]
    windows = [x for x in windows_of(model, np.arange(6) % 4 > 0, text, text) if x.context]
    samples, skip = model._shared_samples(windows)
    assert samples.target.tolist() == [[5, 2, 6, 7, 2, 8, 2], [6, 7, 2, 8, 2, 9, 2], [10, 2, 11, 2]]
    assert skip.tolist() == [2, 5, 2]
    assert len(model_of(toy, Context(3, 99))._shared_samples(windows)[0]) == 4


def test_a_prefix_keeps_the_space_that_ends_it(toy):
    vocabulary = JointVocabulary.train(["et il dort", "et elle dort"], 280)
    system = System(toy.model(vocab_size=vocabulary.size), vocabulary)
    model = TransformerModel(Searcher(system, 0, toy.search, 999), Context(2, 99))
    [word, spaced] = model._encode_prefixes(["et", "et "]).tolist()
    assert vocabulary.pieces(spaced) == [*vocabulary.pieces(word), " "]
    assert model._decode_prefix(spaced) == "et "


def test_a_sentence_beyond_the_model_is_refused(toy):
    with pytest.raises(InputError, match="5000 tokens"):
        model_of(toy, Context(3, 99)).write(["5", "6 " * 5000])
