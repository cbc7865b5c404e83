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
_SENTENCES = 48


def measure(rounds: int) -> Ratios:
    print(f"Translating {_SENTENCES} sentences of a TED talk with t5-small")
    talks = docxfer.read_corpus(DATA / "iwslt16-fr" / "*.dev2010.*", languages=("en", "fr"))
    sentences = talks["source"].head(_SENTENCES).to_list()
    tokeniser = AutoTokenizer.from_pretrained(_CHECKPOINT)

    with TemporaryDirectory() as folder:
        ctranslate2.converters.TransformersConverter(_CHECKPOINT).convert(folder, force=True)
        threads = torch.get_num_threads()
        peer = ctranslate2.Translator(folder, compute_type="float32", intra_threads=threads)

    def theirs() -> object:
        sources = [tokeniser.tokenize(_PROMPT + x, add_special_tokens=True) for x in sentences]
        return peer.translate_batch(
            sources, beam_size=4, max_batch_size=16, max_decoding_length=512
        )

    ours = partial(docxfer.load(_CHECKPOINT).translate, sentences, language="fr", beam=4)
    rivals = {
        "ctranslate2": theirs,
        "sentences": partial(ours, inference="sentence"),
        "revised": ours,
    }
    references = tokeniser(talks["target"].head(_SENTENCES).to_list()).input_ids
    times = in_turns(rivals, rounds, sum(map(len, references)))
    return {
        "t5_sentences_vs_ctranslate2": against_best(times, "sentences", "ctranslate2"),
        "t5_revised_vs_sentences": against_best(times, "revised", "sentences"),
    }
