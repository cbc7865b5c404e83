"""Hugging Face transformers, with our architecture."""

import torch
from transformers import MarianConfig, MarianMTModel

from benchmarks.workloads import PAD, SYMBOLS
from docxfer.method.settings import Architecture


def marian(architecture: Architecture, extra_tokens: int = 0) -> MarianMTModel:
    shape = {
        "layers": architecture.layers,
        "attention_heads": architecture.heads,
        "ffn_dim": 4 * architecture.width,
    }
    config = MarianConfig(
        vocab_size=architecture.vocab_size + extra_tokens,
        d_model=architecture.width,
        **{
            f"{side}_{name}": value
            for side in ("encoder", "decoder")
            for name, value in shape.items()
        },
        activation_function="relu",
        dropout=architecture.dropout,
        attention_dropout=architecture.attention_dropout,
        scale_embedding=True,
        pad_token_id=PAD,
        eos_token_id=SYMBOLS.end,
        forced_eos_token_id=None,
        decoder_start_token_id=SYMBOLS.start,
    )
    torch.manual_seed(0)
    return MarianMTModel(config).eval()
