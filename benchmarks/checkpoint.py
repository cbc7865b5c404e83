"""Real weights: t5-small on a TED talk, against the same checkpoint in CTranslate2.

Both sides start from text and use beam 4. Their outputs differ, so this compares whole jobs.
"""

from functools import partial
from tempfile import TemporaryDirectory

import ctranslate2
import torch
from transformers import AutoTokenizer

import docxfer
from benchmarks.timing import Ratios, against_best, in_turns
from benchmarks.workloads import DATA

_CHECKPOINT, _PROMPT = "google-t5/t5-small", "translate English to French: "
_SENTENCES, _JOINED = 48, 3  # `docxfer.load` reads three sentences together.


def measure(rounds: int) -> Ratios:
    print(f"Translating {_SENTENCES} sentences of a TED talk with t5-small")
    talks = docxfer.read_corpus(DATA / "iwslt16-fr" / "*.dev2010.*", languages=("en", "fr"))
    sentences = talks["source"].head(_SENTENCES).to_list()
    tokeniser = AutoTokenizer.from_pretrained(_CHECKPOINT)

    def theirs(translator: ctranslate2.Translator, size: int) -> object:
        starts = range(0, _SENTENCES, size)
        texts = [_PROMPT + " ".join(sentences[start : start + size]) for start in starts]
        sources = [tokeniser.tokenize(text, add_special_tokens=True) for text in texts]
        return translator.translate_batch(
            sources, beam_size=4, max_batch_size=16, max_decoding_length=512
        )

    rivals = {}
    with TemporaryDirectory() as folder:
        ctranslate2.converters.TransformersConverter(_CHECKPOINT).convert(folder, force=True)
        for mode, kind in (("exact", "float32"), ("fast", "int8")):
            peer = ctranslate2.Translator(
                folder, compute_type=kind, intra_threads=torch.get_num_threads()
            )
            model = docxfer.load(_CHECKPOINT, fast=mode == "fast")
            ours = partial(model.translate, sentences, language="fr", beam=4)
            rivals |= {
                f"{mode}, sentences": partial(ours, inference="sentence"),
                f"{mode}, revised": ours,
                f"ctranslate2 {kind}, sentences": partial(theirs, peer, 1),
                f"ctranslate2 {kind}, joined": partial(theirs, peer, _JOINED),
            }
    references = tokeniser(talks["target"].head(_SENTENCES).to_list()).input_ids
    ratio = partial(against_best, in_turns(rivals, rounds, sum(map(len, references))))
    return {
        "t5_sentences_vs_ctranslate2": ratio("exact, sentences", "ctranslate2 float32, sentences"),
        "t5_revised_vs_ctranslate2": ratio("exact, revised", "ctranslate2 float32, joined"),
        "t5_fast_vs_ctranslate2_int8": ratio("fast, sentences", "ctranslate2 int8, sentences"),
        "t5_revised_fast_vs_ctranslate2_int8": ratio("fast, revised", "ctranslate2 int8, joined"),
    }
