"""Plain settings that `config` builds for the layers that run without pydantic."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Architecture:
    vocab_size: int
    languages: int
    layers: int  # in the encoder, and again in the decoder
    width: int
    heads: int
    pre_norm: bool
    dropout: float
    attention_dropout: float
    multi_encoder: bool = False
