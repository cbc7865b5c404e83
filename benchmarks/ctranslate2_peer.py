"""CTranslate2, with our architecture."""

from pathlib import Path

import ctranslate2
import torch
from ctranslate2.converters.transformers import MarianMTLoader

from benchmarks.peers import marian
from benchmarks.workloads import PAD, SYMBOLS
from docxfer.method.settings import Architecture


def convert(architecture: Architecture, folder: Path) -> None:
    """Write a CTranslate2 model whose tokens are numbers."""
    spec = MarianMTLoader().get_model_spec(marian(architecture, extra_tokens=1))  # it drops one
    tokens = [str(token) for token in range(architecture.vocab_size)]
    spec.register_source_vocabulary(tokens)
    spec.register_target_vocabulary(tokens)
    spec.config.unk_token = tokens[PAD]
    spec.config.bos_token = spec.config.decoder_start_token = tokens[SYMBOLS.start]
    spec.config.eos_token = tokens[SYMBOLS.end]
    spec.validate()
    spec.optimize()
    spec.save(str(folder))


def translator(folder: Path, compute_type: str) -> ctranslate2.Translator:
    return ctranslate2.Translator(
        str(folder), compute_type=compute_type, intra_threads=torch.get_num_threads()
    )
