"""The settings of the method, as plain dataclasses. A run builds them from its parameters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

Inference = Literal["sentence", "document", "sliding"]
ContextKind = Literal["concat", "multi-encoder", "anchored"]
Precision = Literal["auto", "fp32", "bf16", "fp16"]
Decay = Literal["linear", "inverse-sqrt"]


@dataclass(frozen=True)
class Architecture:
    """The shape of a Transformer. The defaults are those of a model that is trained here."""

    vocab_size: int
    languages: int  # that have an embedding, which is added to each source word
    layers: int
    width: int
    heads: int
    pre_norm: bool
    dropout: float
    attention_dropout: float

    # How it takes context. A concatenation model is shaped like a sentence model.
    multi_encoder: bool = False
    gate_reach: int = 0  # how many sentences back have an anchored gate of their own

    # Where pretrained models differ. None is Vaswani's choice, or in the decoder the encoder's.
    head_width: int | None = None
    hidden_width: int | None = None  # of the feed-forward layer
    decoder_layers: int | None = None
    decoder_heads: int | None = None
    decoder_hidden_width: int | None = None
    norm: Literal["layer", "rms"] = "layer"
    epsilon: float = 1e-5
    activation: str = "relu"
    gated_activation: bool = False
    biases: bool = True
    scaled_embedding: bool = True  # by the root of the width
    scaled_attention: bool = True  # by the root of a head's width
    scaled_output: bool = False  # down, by the root of the width
    tied: bool = True  # whether the output layer is the embedding
    output_bias: bool = False
    zero_token: int | None = None  # whose embedding must stay zero
    buckets: Sequence[int] | None = None  # relative positions instead: how many, and how far
    first_position: int = 0
    closed_rates: bool = False  # whether the sinusoids' rates end at exactly 1e-4
    max_positions: int | None = None
    source_tags: Sequence[Sequence[int]] = ()  # by language: the tokens before each sentence
    target_tags: Sequence[Sequence[int]] = ()  # and those after the decoder's start symbol

    @property
    def decoder(self) -> "Architecture":
        """The same, with the decoder's sizes in place of the encoder's."""
        return replace(
            self,
            layers=self.decoder_layers or self.layers,
            heads=self.decoder_heads or self.heads,
            hidden_width=self.decoder_hidden_width or self.hidden_width,
        )

    @property
    def tagged(self) -> bool:
        """Whether tags name the language, as in a pretrained model, and no embedding."""
        return not self.languages

    @property
    def head(self) -> int:
        """The width of an attention head."""
        return self.head_width or self.width // self.heads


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
    gate_rate: float = 10.0  # how many times as fast as other weights the anchored gates learn
    gates_only: bool = False  # every other weight stays as it is
    focus: float = 0.0  # a token's extra weight if anchored context gains it a nat or more


@dataclass(frozen=True)
class Batching:
    """The size of a batch, given in `samples` or else in target `tokens` on average."""

    samples: int | None
    tokens: int | None
    max_sentence_tokens: int  # A longer training pair is left out, and counted.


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
    kind: ContextKind = "concat"

    @property
    def multi_encoder(self) -> bool:
        return self.kind == "multi-encoder"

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
