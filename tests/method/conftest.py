"""Small random models and data. Only the engine's own dependencies are used here."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from docxfer.method.batches.batch import Packer
from docxfer.method.batches.ragged import Ragged
from docxfer.method.batches.samples import Samples
from docxfer.method.batches.vocabulary import Symbols
from docxfer.method.model.states import EncoderState
from docxfer.method.model.transformer import Transformer
from docxfer.method.schedule import Documents, Pairs, Schedule, document_pool, sentence_pool
from docxfer.method.settings import Architecture, Context, Hardware, Search, Training
from docxfer.method.system import System


class Numbers:
    """A vocabulary in which each token is written as its number, and 4 is a space."""

    symbols = Symbols(start=1, end=2, separator=3, unused=(0, 1), blank=(4,))

    def encode(self, texts, target=False):
        return Ragged.of([list(map(int, text.split())) for text in texts])

    def decode(self, tokens):
        return " ".join(str(token) for token in tokens if token != 4)


class Toy:
    symbols = Numbers.symbols
    search = Search(4, 0.6, 0.0, 2.0, constrained=True, fast=False)
    training = Training(6, 3e-3, 2, "linear", 0, 0.1, 1, 3, "fp32", seed=1)
    hardware = Hardware("cpu", 4096)

    def model(self, seed=0, **changes):
        torch.manual_seed(seed)
        return Transformer(replace(Architecture(16, 2, 2, 32, 2, True, 0.0, 0.0), **changes)).eval()

    def system(self, model):
        return System(model, Numbers())

    def texts(self, translations):
        return [translation.text for translation in translations]

    def pack(self, samples, device="cpu"):
        return Packer(self.symbols, torch.device(device)).pack(samples)

    def read(self, model, samples):
        """A search's start, with nothing written yet."""
        encoder_state, blank = EncoderState(model), Ragged.of([[self.symbols.end]] * len(samples))
        encoder_state.encode(
            model.packer(self.symbols).pack_in_order(replace(samples, target=blank))
        )
        return encoder_state

    def samples(self, lengths, seed=0, context=False):
        random = np.random.default_rng(seed)

        def side(sizes):
            return Ragged.of([[*random.integers(5, 16, size), 2] for size in sizes])

        lengths = np.array(lengths)
        earlier = side(lengths % 3 * 4) if context else None
        return Samples(np.arange(len(lengths)) % 2, side(lengths), side(lengths // 2 + 1), earlier)

    def copying(self, batch_size=8):
        """A schedule whose task is to copy sentences, alone and in chunks of three."""
        random = np.random.default_rng(0)
        text = Ragged.of([random.integers(5, 16, random.integers(1, 5)) for _ in range(3000)])
        rows = np.arange(3000)
        documents = Documents(Pairs(0, text, text, rows), rows >= 0, rows % 8 > 0)
        mix = [
            (sentence_pool(documents.pairs, 99), 0.4),
            (document_pool(documents, Context(3, 99)), 0.6),
        ]
        return Schedule(mix, batch_size, self.symbols, (1,))


@pytest.fixture(scope="session")
def toy():
    return Toy()
