"""The models and inputs that every engine is given."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from benchmarks.timing import seconds
from docxfer.method.batches.ragged import Array, Ragged, offsets_of
from docxfer.method.batches.samples import Samples
from docxfer.method.batches.vocabulary import JointVocabulary, Symbols
from docxfer.method.model.transformer import Transformer
from docxfer.method.schedule import Documents, Pairs, Schedule, document_pool, sentence_pool
from docxfer.method.settings import (
    Architecture,
    Context,
    ContextKind,
    Precision,
    Training,
)
from docxfer.method.speed.linear import product

DATA = Path(os.environ.get("DOCXFER_DATA", Path(__file__).parents[2] / "shared" / "data"))
SYMBOLS = Symbols(start=1, end=2, separator=3, unused=(0, 1))
PAD = 0
SMALL = Architecture(8000, 1, 3, 256, 4, pre_norm=False, dropout=0.1, attention_dropout=0.0)
BASE = Architecture(32_000, 1, 6, 512, 8, pre_norm=False, dropout=0.5, attention_dropout=0.2)


class Numbers:
    """A vocabulary in which each token is written as its number."""

    symbols = SYMBOLS

    def encode(self, texts: list[str], *, target: bool = False) -> Ragged:
        return Ragged.of([list(map(int, text.split())) for text in texts])

    def decode(self, tokens: list[int]) -> str:
        return " ".join(map(str, tokens))


def random_batches(shape: Architecture, size: int, kind: ContextKind, count: int) -> list[Samples]:
    """Random tokens, in sentences of about Europarl's length."""
    random = np.random.default_rng(0)
    offsets = offsets_of(random.gamma(4, 8, 20_000).astype(int) + 1)
    text = Ragged(random.integers(4, shape.vocab_size, offsets[-1]), offsets)
    drawn = schedule(text, text, np.arange(len(text)) % 50 > 0, size, kind)
    return [drawn.draw(step).samples for step in range(count)]


def random_model(architecture: Architecture, kind: ContextKind = "concat") -> Transformer:
    torch.manual_seed(0)
    return Transformer(replace(architecture, gate_reach=4 * (kind == "anchored"))).eval()


def training(precision: Precision) -> Training:
    return Training(1000, 1e-4, 10, "linear", 0, 0.1, 1000, 1, precision, seed=1)


def lines(name: str) -> list[str]:
    return (DATA / "ntrex" / name).read_text("utf-8").rstrip("\n").split("\n")


def news_vocabulary() -> JointVocabulary:
    return JointVocabulary.train(
        lines("newstest2019-src.eng.txt") + lines("newstest2019-ref.deu.txt"), SMALL.vocab_size
    )


def news_schedule(batch_size: int) -> Schedule:
    """NTREX English to German: 30% chunks of five sentences, and 70% sentences."""
    vocabulary, ids = news_vocabulary(), np.array(lines("DOCUMENT_IDS.tsv"))
    source, target = (
        vocabulary.encode(lines(f"newstest2019-{side}.txt")) for side in ("src.eng", "ref.deu")
    )
    return schedule(source, target, np.append(False, ids[1:] == ids[:-1]), batch_size)


def schedule(
    source: Ragged, target: Ragged, follows: Array, batch_size: int, kind: ContextKind = "concat"
) -> Schedule:
    pairs = Pairs(0, source, target, np.arange(len(source)))
    chunks = document_pool(Documents(pairs, np.ones(len(source), bool), follows), Context(5, 512))
    mix = [(chunks, 0.3), (sentence_pool(pairs, 100), 0.7)]
    return Schedule(mix, batch_size, SYMBOLS, (1,), kind)


def training_operations(shape: Architecture, samples: Samples) -> float:
    """The multiplications and additions of a step's products, forward and back, without padding."""
    source, target = (side.lengths.astype(float) for side in (samples.source, samples.target))
    linear = shape.layers * 14 * shape.width**2 * (source + target).sum()
    attention = shape.layers * 2 * shape.width * (source**2 + target**2 / 2 + source * target).sum()
    return 3 * 2 * float(linear + attention + shape.width * shape.vocab_size * target.sum())


def product_rate(device: torch.device, dtype: torch.dtype) -> float:
    """The operations a second of a large matrix product: the best of five."""
    size = 1024 if device.type == "cpu" else 8192
    matrix = torch.randn(size, size, device=device).to(dtype)
    return (
        2 * size**3 / min(seconds(lambda: product(matrix, matrix)[0, 0].item()) for _ in range(5))
    )
