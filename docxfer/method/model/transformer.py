"""The one Transformer: trained here or pretrained elsewhere, with every kind of context."""

from collections.abc import Sequence
from functools import partial
from typing import cast

import torch
from torch import Tensor, nn

from docxfer.method.batches.batch import Batch, Layout, Packed, Packer
from docxfer.method.batches.vocabulary import Symbols
from docxfer.method.model.adapters import Adapter
from docxfer.method.model.anchoring import ContextCache, Gate, attend_in_chunks
from docxfer.method.model.attention import attend
from docxfer.method.model.layers import (
    AttendToOther,
    AttendToSelf,
    ContextBlend,
    DecoderLayer,
    EncoderLayer,
    Residual,
    last_norm,
)
from docxfer.method.model.positions import RelativePositions, sinusoids
from docxfer.method.settings import Architecture
from docxfer.method.speed.dropout import Dropout


class StackAttention(nn.Module):
    """How the tokens of the encoder, or of the decoder, see each other in each layer."""

    def __init__(self, shape: Architecture, *, causal: bool) -> None:
        super().__init__()
        self.positions = RelativePositions(shape, causal=causal)
        self.gates = cast(list[Gate], nn.ModuleList(Gate(shape) for _ in range(shape.layers)))
        self._causal, self._dropout = causal, shape.attention_dropout

    def forward(self, side: Packed) -> list[AttendToSelf]:
        layout, dropout = side.by_sample, self._dropout * self.training
        biases, causal = self._biases(side), self._causal
        # In training, every batch uses the gates, or DistributedDataParallel would wait for them.
        if side.most_sentences > 1 or (self.training and self.gates[0].reach):
            chunks = partial(attend_in_chunks, side=side, causal=causal, dropout=dropout)
            return [partial(chunks, gate=gate, biases=biases) for gate in self.gates]
        plain = partial(attend, query_layout=layout, key_layout=layout, causal=causal)
        return [partial(plain, dropout=dropout, biases=biases)] * len(self.gates)

    def after(self, cache: ContextCache, layout: Layout, new: list[Tensor]) -> list[AttendToSelf]:
        """Attention for the sentences after those in `cache`. `new` gets their keys and values."""
        bias = self.positions.after(cache.length, 0, layout.longest)
        shared = partial(cache.attend, layout=layout, causal=self._causal, bias=bias, new=new)
        return [partial(shared, layer=layer, gate=gate) for layer, gate in enumerate(self.gates)]

    def _biases(self, side: Packed) -> list[Tensor]:
        """The bias of relative positions for each group of the layout, if the model has them."""
        if not self.positions.relative:
            return []
        groups = side.by_sample.padded(side.sentence_indices)
        # Samples of one sentence each all have the same bias, so it is computed for the first.
        return [self.positions.within(x if side.most_sentences > 1 else x[:1]) for x in groups]


class Transformer(nn.Module):
    """An encoder-decoder up to its last states. The loss and the search apply the output layer."""

    max_tokens: int | None = None  # the longest source or target that it can take

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = shape = architecture
        vocabulary, width, decoder = shape.vocab_size, shape.width, shape.decoder
        self.words = nn.Embedding(vocabulary, width)
        self.languages = nn.Embedding(shape.languages, width) if shape.languages else None
        self.dropout = Dropout(shape.dropout)
        self.encoder = nn.ModuleList(EncoderLayer(shape) for _ in range(shape.layers))
        self.decoder = nn.ModuleList(DecoderLayer(decoder) for _ in range(decoder.layers))
        self.encoder_norm, self.decoder_norm = last_norm(shape), last_norm(shape)
        self.in_source = StackAttention(shape, causal=False)
        self.in_target = StackAttention(decoder, causal=True)
        self.context = ContextBlend(shape) if shape.multi_encoder else None
        self.output = None if shape.tied else nn.Embedding(vocabulary, width)
        self.output_bias = nn.Parameter(torch.zeros(vocabulary)) if shape.output_bias else None
        if shape.barred_tokens:
            self._barred = nn.Buffer(torch.zeros(vocabulary), persistent=False)
            self._barred[list(shape.barred_tokens)] = -torch.inf
        self.apply(_initialise)
        if shape.zero_token is not None:  # Marian's start vector must not be trained.
            self.words.weight.register_hook(partial(_without_row, shape.zero_token))
        if shape.max_positions:
            self.max_tokens = shape.max_positions - max(map(len, shape.source_tags), default=0)

    def forward(self, batch: Batch) -> Tensor:
        """The decoder's state at each target row, (rows, width)."""
        source, target = batch.source, batch.target
        assert target is not None
        sources = self.keys_values(self.encode(batch))
        states = self.embed(self.words(target.tokens), target.positions, target.by_sentence.longest)
        return self.decode(states, self.in_target(target), self.across(target, source, sources))

    def output_layer(self) -> tuple[Tensor, Tensor | None]:
        """The weight, (vocabulary, width), and the bias that turn states into logits."""
        bias: Tensor | None = self.output_bias
        if self.architecture.barred_tokens:
            bias = self._barred if bias is None else bias + self._barred
        return (self.output or self.words).weight, bias

    def packer(self, symbols: Symbols) -> Packer:
        shape = self.architecture
        return Packer(symbols, self.words.weight.device, shape.source_tags, shape.target_tags)

    def gates(self) -> list[nn.Parameter]:
        """The weights that only anchored context uses."""
        gates = (*self.in_source.gates, *self.in_target.gates)
        return [weight for gate in gates for weight in gate.parameters()]

    def adapters(self) -> list[nn.Parameter]:
        """The weights of the adapters that are trained."""
        adapters = (module for module in self.modules() if isinstance(module, Adapter))
        return [weight for adapter in adapters for weight in (adapter.down, adapter.up)]

    def compile_layers(self) -> None:
        """Compile all but attention, whose padded groups change with every batch."""
        for module in self.modules():
            if isinstance(module, EncoderLayer | DecoderLayer):
                module.feed_forward.compile(dynamic=True)
            elif isinstance(module, Residual):
                module.add = torch.compile(module.add, dynamic=True)  # type: ignore[method-assign]

    def embed(self, words: Tensor, positions: Tensor, longest: int) -> Tensor:
        shape = self.architecture
        scale = shape.width**0.5 if shape.scaled_embedding else 1.0
        if shape.buckets:
            return self.dropout(words * scale)
        encodings = sinusoids(shape, longest, words).index_select(0, positions)
        return self.dropout(encodings.add(words, alpha=scale))

    def encode(self, batch: Batch, attentions: Sequence[AttendToSelf] = ()) -> Tensor:
        """The encoder's state at each source row. `attentions` may reach beyond the batch."""
        source, context, blend = batch.source, batch.context, None
        attentions = attentions or self.in_source(source)
        if self.context and context and batch.has_context is not None:
            states = self._encode_but_last(context, batch.languages, self.in_source(context))
            keys_values = self.context.attention.keys_values(self.context.norm(states))
            [to_context] = self.across(source, context, [keys_values])
            has_context = batch.has_context[source.sample_indices]
            blend = partial(self.context, to_context=to_context, has_context=has_context)
        states = self._encode_but_last(source, batch.languages, attentions)
        return self.encoder_norm(self.encoder[-1](states, attentions[-1], blend))

    def keys_values(self, encoded: Tensor) -> list[Tensor]:
        """The source's keys and values for each decoder layer."""
        layers = cast(list[DecoderLayer], self.decoder)
        return [layer.source_attention.keys_values(encoded) for layer in layers]

    def decode(
        self, states: Tensor, to_target: Sequence[AttendToSelf], to_source: Sequence[AttendToOther]
    ) -> Tensor:
        for layer, *attentions in zip(self.decoder, to_target, to_source, strict=True):
            states = layer(states, *attentions)
        states, shape = self.decoder_norm(states), self.architecture
        return states * shape.width**-0.5 if shape.scaled_output else states

    def across(self, side: Packed, other: Packed, layers: list[Tensor]) -> list[AttendToOther]:
        """Cross-attention, in which each sentence of `side` sees only its own in `other`."""
        dropout = self.architecture.attention_dropout * self.training
        shared = partial(attend, query_layout=side.by_sentence, key_layout=other.by_sentence)
        return [partial(shared, keys_values=layer, dropout=dropout) for layer in layers]

    def _encode_but_last(
        self, side: Packed, languages: Tensor, attentions: Sequence[AttendToSelf]
    ) -> Tensor:
        words = self.words(side.tokens)
        if self.languages:
            words = words + self.languages(languages[side.sample_indices])
        states = self.embed(words, side.positions, side.by_sentence.longest)
        for layer, attention in zip(self.encoder, attentions[:-1], strict=False):
            states = layer(states, attention)
        return states


def _initialise(module: nn.Module) -> None:
    if isinstance(module, nn.Linear) and module.bias is not None:
        nn.init.zeros_(module.bias)
    elif isinstance(module, nn.Embedding):
        nn.init.normal_(module.weight, std=module.embedding_dim**-0.5)
    elif isinstance(module, ContextBlend):
        nn.init.constant_(module.gate.bias, 2.0)  # λ starts at 0.88: near the sentence model


def _without_row(row: int, gradient: Tensor) -> Tensor:
    return gradient.index_fill(0, torch.tensor(row, device=gradient.device), 0)
