"""The settings of the method, as plain dataclasses. A run builds them from its parameters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

# `Searcher.translate` does these inferences. For `revised`, `docxfer.inference` then corrects the
# drafts that `sentence` gives.
SearchedInference = Literal["sentence", "document", "sliding"]
Inference = Literal["revised", SearchedInference]
Precision = Literal["auto", "fp32", "bf16", "fp16"]
Edits = Literal["grammar", "any"]
Decay = Literal["linear", "inverse-sqrt"]

# The ways in which a model can read a document. To add one, name it here, and then give it:
#   1. its samples, in `schedule.document_pool` for training and `TransformerModel` for scoring;
#   2. its weights, in `System.with_context` and `Transformer`;
#   3. its search, in `Searcher.translate`;
#   4. the parameters that it reads, in `docxfer.runs.parameters.naming.without_unused`.
ContextKind = Literal["concat", "multi-encoder", "anchored", "joined"]


@dataclass(frozen=True)
class Architecture:
    """The shape of a Transformer. The defaults are those of a model that is trained here."""

    vocab_size: int
    languages: int  # the number of language embeddings, which are added to the source words
    layers: int
    width: int
    heads: int
    pre_norm: bool
    dropout: float
    attention_dropout: float

    # These add weights for context. A concatenation model needs none.
    multi_encoder: bool = False
    gate_reach: int = 0  # An anchored model has a gate for each distance up to this one.
    adapter_rank: int = 0  # Every attention block has adapters of this rank, or none at 0.

    # Pretrained models differ in the rest. A size of None is that of Vaswani et al., and a
    # decoder's size of None is the same as the encoder's.
    head_width: int | None = None
    hidden_width: int | None = None  # the width of the feed-forward layer
    decoder_layers: int | None = None
    decoder_heads: int | None = None
    decoder_hidden_width: int | None = None
    norm: Literal["layer", "rms"] = "layer"
    epsilon: float = 1e-5
    activation: str = "relu"
    gated_activation: bool = False
    biases: bool = True
    scaled_embedding: bool = True  # Embeddings are multiplied by sqrt(width).
    scaled_attention: bool = True  # Attention logits are divided by sqrt(head width).
    scaled_output: bool = False  # The decoder's output is divided by sqrt(width).
    tied: bool = True  # The output layer shares its weights with the word embedding.
    output_bias: bool = False
    zero_token: int | None = None  # a token whose embedding must stay zero
    barred_tokens: Sequence[int] = ()  # tokens that are left out of the softmax
    buckets: Sequence[int] | None = None  # the number and the reach of T5's position buckets
    first_position: int = 0
    closed_rates: bool = False  # The sinusoids' rates end at exactly 1e-4.
    max_positions: int | None = None
    source_tags: Sequence[Sequence[int]] = ()  # the tokens that open a source, by language
    target_tags: Sequence[Sequence[int]] = ()  # the tokens that open a target, by language

    @property
    def decoder(self) -> "Architecture":
        """This architecture, with the decoder's sizes in place of the encoder's."""
        return replace(
            self,
            layers=self.decoder_layers or self.layers,
            heads=self.decoder_heads or self.heads,
            hidden_width=self.decoder_hidden_width or self.hidden_width,
        )

    @property
    def tagged(self) -> bool:
        """Whether tags name the language, as in a pretrained model, instead of an embedding."""
        return not self.languages

    @property
    def head(self) -> int:
        """The width of an attention head."""
        return self.head_width or self.width // self.heads


@dataclass(frozen=True)
class Pretrained:
    """How a Hugging Face model is used. Its shape is in its own configuration."""

    pairs: Sequence[Sequence[str]]  # the source and target language of each language index
    dropout: float
    attention_dropout: float


@dataclass(frozen=True)
class Training:
    steps: int
    learning_rate: float  # the peak, reached at the end of the warm-up
    warmup_steps: int
    decay: Decay
    earlier_steps: int  # the steps of stage one, whose `inverse-sqrt` curve stage two continues
    label_smoothing: float
    checkpoint_steps: int
    average_checkpoints: int
    precision: Precision
    seed: int
    gate_rate: float = 10.0  # The anchored gates learn this many times as fast as other weights.
    gates_only: bool = False  # If true, every weight but the gates is frozen.
    trainable: Callable[[str], bool] | None = None  # It freezes more weights, by their names.
    focus: float = 0.0  # the extra loss weight of a token that gains a nat or more from context
    ranking_weight: float = 0.0  # the weight of the loss that ranks a sentence above its variant


@dataclass(frozen=True)
class Sampling:
    """A language is drawn in proportion to its weight, times its size to the power 1 / T."""

    temperature: float = 1.0  # T. The paper has 1, and so oversamples no language.
    weights: Sequence[float] = ()  # by the language's index. Without them, each has 1.

    def mass(self, language: int, sentences: int) -> float:
        weight = self.weights[language] if self.weights else 1
        return float(weight * sentences ** (1 / self.temperature))


@dataclass(frozen=True)
class Batching:
    """The size of a batch, given in `samples` or else in target `tokens` on average."""

    samples: int | None
    tokens: int | None
    max_sentence_tokens: int  # A longer training pair is left out, and counted.
    sampling: Sampling = Sampling()


@dataclass(frozen=True)
class Hardware:
    """How the work is done, as opposed to what is computed."""

    device: str
    micro_batch_tokens: int  # the source and target tokens that are in memory at once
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
    def only_reads(self) -> bool:
        """Joined sentences have no boundaries, so a model can read them but not write them."""
        return self.kind == "joined"

    @property
    def preceding(self) -> int:
        """The most sentences that a sentence can see before it."""
        return self.sentences if self.multi_encoder else self.sentences - 1


@dataclass(frozen=True)
class Revising:
    """When context may change a draft. The numbers were chosen on dev, and hold for all models."""

    edits: Edits = "grammar"  # Under "grammar", it may only choose among the forms of a word.
    least_margin: float = 0.5  # Then, in context, the other form must win by more nats than this.
    least_gain: float = 1.5  # Context must add more nats than this to a token's margin.
    least_alone: float = -4.0  # Without context, its margin must be above this.
    most_words: int = 3  # No changed stretch of the draft may be longer.
    least_probability: float = 0.4  # In context, the token must be likelier than this.
    most_disputes: int = 3  # A draft stays as it is if context disputes more of its tokens.
    # A model that reads joined sentences was trained on single ones, and judges badly beyond their
    # length. Its edits must lie within this many target tokens of the start of their context.
    reach: int = 80
    sure_margin: float = 2.5  # At this margin, a review objects to a gender whatever the gain.


@dataclass(frozen=True)
class Search:
    beam: int
    length_penalty: float
    min_length_ratio: float  # the least length of a sentence in a chunk, relative to its source
    max_length_ratio: float
    constrained: bool  # If true, concatenated chunks are held to the count constraint.
    fast: bool  # If true, the search uses lower precision.
    revising: Revising = field(default_factory=Revising)


def reverse_model_size(forward: int) -> int:
    """The back-translation model has half of stage one's vocabulary, and half of its steps."""
    return -(-forward // 2)
