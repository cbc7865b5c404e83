"""Beam search with `base` against transformers and CTranslate2.

The weights are random, so every engine is held to as many output tokens as the source has.
"""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from benchmarks import ctranslate2_peer, peers, workloads
from benchmarks.timing import Ratios, against_best, in_turns
from benchmarks.workloads import BASE

# What `python -m benchmarks.shortlist` finds for the neediest language of a 32,000-token model.
SHORTLIST = 10_348
_WORKLOADS = {"sentences": (32, 1), "chunks": (16, 5)}  # items, and sentences in each


def measure(rounds: int) -> Ratios:
    model, marian = workloads.random_model(BASE), peers.marian(BASE)
    with TemporaryDirectory() as folder:
        ctranslate2_peer.convert(BASE, Path(folder), SHORTLIST)
        exact, int8 = (
            ctranslate2_peer.translator(Path(folder), kind) for kind in ("float32", "int8")
        )
    anchored, times = workloads.random_model(BASE, "anchored"), {}
    for name, (items, sentences) in _WORKLOADS.items():
        print(f"Decoding {items} {name}")
        ours = partial(workloads.held_search, model, items, sentences)
        source = workloads.held_sources(items, sentences).tolist()
        length, words = len(source[0]), [list(map(str, tokens)) for tokens in source]
        held = {"beam_size": 4, "min_decoding_length": length, "max_decoding_length": length}
        rivals = {
            "docxfer, exact": ours(None),
            "docxfer, fast": ours(np.arange(SHORTLIST)),
            "ctranslate2 fp32": partial(exact.translate_batch, words, **held),
            "ctranslate2 int8": partial(int8.translate_batch, words, **held),
            "ctranslate2 int8, same shortlist": partial(
                int8.translate_batch, words, use_vmap=True, **held
            ),
        }
        if name == "chunks":
            for rival, inference in (("anchored", "document"), ("apart", "sentence")):
                rivals[rival] = workloads.held_translation(anchored, items, sentences, inference)
            rivals["transformers"] = partial(
                marian.generate,
                torch.tensor(source),
                num_beams=4,
                min_new_tokens=length,
                max_new_tokens=length,
                max_length=None,
            )
        times[name] = in_turns(rivals, rounds, items * length)

    def lower(rival: str) -> list[float]:
        ratios = [against_best(taken, "docxfer, fast", rival) for taken in times.values()]
        return min(ratios, key=np.median)

    return {
        **{
            f"{name}_vs_ctranslate2": against_best(taken, "docxfer, exact", "ctranslate2 fp32")
            for name, taken in times.items()
        },
        "chunks_vs_transformers": against_best(times["chunks"], "docxfer, exact", "transformers"),
        "anchored_vs_ctranslate2": against_best(times["chunks"], "anchored", "ctranslate2 fp32"),
        "anchored_vs_sentences": against_best(times["chunks"], "anchored", "apart"),
        "fast_vs_ctranslate2_int8": lower("ctranslate2 int8"),
        "fast_vs_exact": lower("docxfer, exact"),
    }
