"""Beam search and revising with `base`, against transformers and CTranslate2.

The weights are random, so every engine is held to as many output tokens as the source has.
"""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from benchmarks import ctranslate2_peer, held, peers
from benchmarks.timing import Ratios, Work, against_best, in_turns
from benchmarks.workloads import BASE, SYMBOLS, random_model
from docxfer.method.batches.samples import join

_SENTENCES, _CHUNKS = 32, 16


def measure(rounds: int) -> Ratios:
    concat, anchored = random_model(BASE), random_model(BASE, "anchored")
    with TemporaryDirectory() as folder:
        ctranslate2_peer.convert(BASE, Path(folder))
        exact, int8 = (
            ctranslate2_peer.translator(Path(folder), kind) for kind in ("float32", "int8")
        )

    def ctranslate2(sources: list[list[int]]) -> dict[str, Work]:
        words, length = [list(map(str, tokens)) for tokens in sources], len(sources[0])
        options = {"beam_size": 4, "min_decoding_length": length, "max_decoding_length": length}
        return {
            "ctranslate2 fp32": partial(exact.translate_batch, words, **options),
            "ctranslate2 int8": partial(int8.translate_batch, words, **options),
        }

    print(f"Decoding {_SENTENCES} sentences")
    rivals = ctranslate2(_joined(_SENTENCES, 1)) | {
        "exact": held.translation(concat, _SENTENCES, "sentence"),
        "fast": held.translation(concat, _SENTENCES, "sentence", fast=True),
    }
    alone = partial(against_best, in_turns(rivals, rounds, _SENTENCES * held.TOKENS))

    print(f"Decoding {_CHUNKS} chunks")
    count, sources = _CHUNKS * held.CHUNK, _joined(_CHUNKS, held.CHUNK)
    lengths = dict.fromkeys(["min_new_tokens", "max_new_tokens"], len(sources[0]))
    generate = partial(peers.marian(BASE).generate, num_beams=4, max_length=None, **lengths)
    rivals = ctranslate2(sources) | {
        "transformers": partial(generate, torch.tensor(sources)),
        "exact": held.translation(concat, count, "document"),
        "fast": held.translation(concat, count, "document", fast=True),
        "anchored": held.translation(anchored, count, "document"),
        "apart": held.translation(anchored, count, "sentence"),
        "revised": held.translation(anchored, count, "revised"),
        "revised, fast": held.translation(anchored, count, "revised", fast=True),
        "revised concat": held.translation(concat, count, "revised"),
        "revised concat, fast": held.translation(concat, count, "revised", fast=True),
    }
    chunks = partial(against_best, in_turns(rivals, rounds, count * held.TOKENS))
    fp32, best_int8 = "ctranslate2 fp32", "ctranslate2 int8"
    return {
        "sentences_vs_ctranslate2": alone("exact", fp32),
        "chunks_vs_ctranslate2": chunks("exact", fp32),
        "chunks_vs_transformers": chunks("exact", "transformers"),
        "anchored_vs_ctranslate2": chunks("anchored", fp32),
        "anchored_vs_sentences": chunks("anchored", "apart"),
        "revised_vs_ctranslate2": chunks("revised", fp32),
        "revised_vs_sentences": chunks("revised", "apart"),
        "revised_concat_vs_ctranslate2": chunks("revised concat", fp32),
        "revised_fast_vs_ctranslate2_int8": chunks("revised, fast", best_int8),
        "revised_concat_fast_vs_ctranslate2_int8": chunks("revised concat, fast", best_int8),
        "fast_vs_ctranslate2_int8": alone("fast", best_int8),
        "fast_chunks_vs_ctranslate2_int8": chunks("fast", best_int8),
        "fast_vs_exact": min(alone("fast", "exact"), chunks("fast", "exact"), key=np.median),
    }


def _joined(items: int, size: int) -> list[list[int]]:
    text = held.sentences(items * size, BASE.vocab_size)
    return join(text, np.full(items, size), SYMBOLS).tolist()
