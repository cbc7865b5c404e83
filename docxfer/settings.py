"""Plain settings that `config` builds for the layers that run without pydantic."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Inference = Literal["sentence", "document", "sliding"]
Precision = Literal["auto", "fp32", "bf16"]
Decay = Literal["linear", "inverse-sqrt"]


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


@dataclass(frozen=True)
class Pretrained:
    """How a Hugging Face model is used. Its shape is in its own configuration."""

    pairs: Sequence[Sequence[str]]  # the source and target language, by a sample's language
    dropout: float
    attention_dropout: float


@dataclass(frozen=True)
class Training:
    steps: int
    learning_rate: float  # the peak, reached at the end of the warm-up
    warmup_steps: int
    decay: Decay
    earlier_steps: int  # of stage one, whose curve `inverse-sqrt` carries on
    label_smoothing: float
    checkpoint_steps: int
    average_checkpoints: int
    precision: Precision
    seed: int


@dataclass(frozen=True)
class Hardware:
    """How the work is done, as opposed to what is computed."""

    device: str
    micro_batch_tokens: int  # source and target together
    compile: bool = False


@dataclass(frozen=True)
class Context:
    """How a model is shown a document."""

    sentences: int  # D in a chunk, or the K that precede a sentence for a multi-encoder
    max_tokens: int
    multi_encoder: bool = False

    @property
    def preceding(self) -> int:
        """The most sentences that a sentence can see before it."""
        return self.sentences if self.multi_encoder else self.sentences - 1


@dataclass(frozen=True)
class Search:
    beam: int
    length_penalty: float
    min_length_ratio: float  # of each sentence in a chunk to its source, in tokens
    max_length_ratio: float
    constrained: bool
    fast: bool
