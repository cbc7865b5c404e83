"""The planned bytes against those really allocated, and what running out of them does."""

import weakref
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from docxfer.method.batches.ragged import Ragged
from docxfer.method.search import scoring
from docxfer.method.search import searcher as translation
from docxfer.method.search.scoring import token_scores
from docxfer.method.search.searcher import Searcher
from docxfer.method.settings import Architecture, Context
from docxfer.method.speed import memory
from docxfer.support.errors import DeviceError

SENTENCES = Ragged.of(np.random.default_rng(0).integers(5, 16, (24, 12)).tolist())
FOLLOWS = np.arange(24) % 6 > 0


class Peak(TorchDispatchMode):
    """The most bytes that tensors made within the block held at once."""

    def __init__(self, model):
        super().__init__()
        self.bytes, self._live = 0, {}
        self._weights = {one.untyped_storage().data_ptr() for one in model.parameters()}

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        for tensor in filter(torch.is_tensor, tree_leaves(result)):
            storage = tensor.untyped_storage()
            if (place := storage.data_ptr()) not in self._live and place not in self._weights:
                self._live[place] = storage.nbytes()
                weakref.finalize(storage, self._live.pop, place, None)
        self.bytes = max(self.bytes, sum(self._live.values()))
        return result


@pytest.fixture
def planned(monkeypatch):
    """The bytes that each batch was expected to need."""
    sizes = []

    def recording(batches, work, item_bytes, device, fixed_bytes=0):
        def recorded(rows):
            sizes.append(len(rows) * item_bytes(rows) + fixed_bytes)
            work(rows)

        memory.in_batches(batches, recorded, item_bytes, device, fixed_bytes)

    for module in (translation, scoring):
        monkeypatch.setattr(module, "in_batches", recording)
    return sizes


@pytest.mark.parametrize("vocab_size", [16, 4000])
@pytest.mark.parametrize("kind", ["concat", "anchored", "multi-encoder"])
def test_the_search_allocates_no_more_than_planned_nor_far_less(toy, planned, kind, vocab_size):
    context = Context(3, 999, kind)
    system = toy.system(toy.model(vocab_size=vocab_size, width=64)).with_context(context)
    searcher = Searcher(system, 0, replace(toy.search, max_length_ratio=0.5), 9999)
    assert searcher.output  # The weights are laid out before the search's memory is measured.
    with Peak(system.model) as peak:
        searcher.translate(SENTENCES, FOLLOWS, "document", context)
    assert max(planned) / 4 < peak.bytes <= max(planned)


def test_scoring_allocates_no_more_than_planned_nor_far_less(toy, planned, monkeypatch):
    monkeypatch.setattr(scoring, "block_rows", lambda _: 64)
    model = toy.model(vocab_size=500, width=64)
    with Peak(model) as peak:
        token_scores(model, toy.samples([60] * 16), toy.symbols, 9999)
    assert max(planned) / 4 < peak.bytes <= max(planned)


@pytest.mark.parametrize("kind", ["concat", "anchored"])
def test_base_fits_8_gib_on_marufs_test_sets(toy, real_data, planned, monkeypatch, kind):
    """A byte-pair token has about four characters. The search itself is left out."""
    from docxfer import read_corpus

    def no_search(batches, work, *arguments):
        def idle(rows):
            sizes.append(len(rows) * arguments[0](rows))

        memory.in_batches(batches, idle, *arguments)
        raise InterruptedError

    searcher, sizes = Searcher(toy.system(toy.model()), 0, toy.search, 131_072), []
    searcher.model.architecture = Architecture(32_000, 1, 6, 512, 8, False, 0.0, 0.0)
    monkeypatch.setattr(translation, "in_batches", no_search)
    for name in ("Europarl7", "IWSLT2017", "NC-2016"):
        table = read_corpus(real_data / "maruf-en-de" / name / "*_test_*")
        text = Ragged.of([[5] * (1 + len(sentence) // 4) for sentence in table["source"]])
        for free in (None, 7 * 2**30):  # the weights and torch itself take the eighth
            monkeypatch.setattr(memory, "free_bytes", lambda _, free=free: free)
            sizes.clear()
            with pytest.raises(InterruptedError):
                searcher.translate(
                    text, table["position"].to_numpy() > 0, "document", Context(5, 512, kind)
                )
            if free:
                assert max(sizes) <= free
            elif kind == "concat":
                assert max(sizes) > 8 * 2**30


@pytest.mark.parametrize("kind", ["concat", "anchored"])
def test_running_out_of_memory_in_the_search_changes_no_output(toy, monkeypatch, kind):
    searcher, real = Searcher(toy.system(toy.model()), 0, toy.search, 9999), translation.beam_search
    sentences, calls = Ragged.of([one[:3] for one in SENTENCES.tolist()]), []

    def small_device(encoder_state, output, settings, limits, *others):
        calls.append(len(limits))
        if len(limits) > room or len(calls) == 4:  # and once in the middle of a chunk
            raise torch.OutOfMemoryError
        return real(encoder_state, output, settings, limits, *others)

    def translate():
        return searcher.translate(sentences, FOLLOWS, "document", Context(3, 99, kind))

    expected, room = translate(), 4
    monkeypatch.setattr(translation, "beam_search", small_device)
    assert translate() == expected
    assert calls[0] > room
    room = 0
    with pytest.raises(DeviceError, match="a single chunk"):
        translate()


def test_running_out_of_memory_in_scoring_changes_no_score(toy, monkeypatch):
    model, samples = toy.model(), toy.samples([3, 40, 1, 12, 11, 25])
    expected = token_scores(model, samples, toy.symbols, 9999).values

    def small_device(batch, real=model.forward):
        if len(batch.languages) > 2:
            raise RuntimeError("MPS backend out of memory")
        return real(batch)

    monkeypatch.setattr(model, "forward", small_device)
    assert token_scores(model, samples, toy.symbols, 9999).values == pytest.approx(
        expected, abs=1e-5
    )
