"""Beam search with `base`, against CTranslate2.

The weights are random, so every engine is held to as many output tokens as the source has.
"""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import ctranslate2
import numpy as np

from benchmarks import ctranslate2_peer, held
from benchmarks.timing import Ratios, Work, against_best, in_turns
from benchmarks.workloads import BASE, SYMBOLS, random_model
from docxfer.method.batches.samples import join

_SENTENCES, _CHUNKS = 32, 16


def measure(rounds: int) -> Ratios:
    model = random_model(BASE)
    with TemporaryDirectory() as folder:
        ctranslate2_peer.convert(BASE, Path(folder))
        exact, int8 = (
            ctranslate2_peer.translator(Path(folder), kind) for kind in ("float32", "int8")
        )

    def theirs(translator: ctranslate2.Translator, sources: list[list[int]]) -> Work:
        words, length = [list(map(str, tokens)) for tokens in sources], len(sources[0])
        options = {"beam_size": 4, "min_decoding_length": length, "max_decoding_length": length}
        return partial(translator.translate_batch, words, **options)

    print(f"Decoding {_SENTENCES} sentences")
    rivals = {
        "ctranslate2 fp32": theirs(exact, _joined(_SENTENCES, 1)),
        "ctranslate2 int8": theirs(int8, _joined(_SENTENCES, 1)),
        "exact": held.translation(model, _SENTENCES, "sentence"),
        "fast": held.translation(model, _SENTENCES, "sentence", fast=True),
    }
    alone = in_turns(rivals, rounds, _SENTENCES * held.TOKENS)

    print(f"Decoding {_CHUNKS} chunks")
    count = _CHUNKS * held.CHUNK
    rivals = {
        "ctranslate2 fp32": theirs(exact, _joined(_CHUNKS, held.CHUNK)),
        "exact": held.translation(model, count, "document"),
    }
    chunks = in_turns(rivals, rounds, count * held.TOKENS)
    return {
        "sentences_vs_ctranslate2": against_best(alone, "exact", "ctranslate2 fp32"),
        "fast_vs_ctranslate2_int8": against_best(alone, "fast", "ctranslate2 int8"),
        "chunks_vs_ctranslate2": against_best(chunks, "exact", "ctranslate2 fp32"),
    }


def _joined(items: int, size: int) -> list[list[int]]:
    text = held.sentences(items * size, BASE.vocab_size)
    return join(text, np.full(items, size), SYMBOLS).tolist()
