"""The one Transformer: trained here or pretrained elsewhere, with every kind of context."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import cast

import torch
from torch import Tensor, nn

from docxfer.method.batches.batch import Batch, Layout, Packed, Packer
from docxfer.method.batches.vocabulary import Symbols
from docxfer.method.model.anchoring import Earlier, Gate, attend_in_chunks
from docxfer.method.model.attention import attend
from docxfer.method.model.beam_cache import BeamCache
from docxfer.method.model.layers import (
    AttendToOther,
    AttendToSelf,
    ContextBlend,
    DecoderLayer,
    Dropout,
    EncoderLayer,
    Residual,
    last_norm,
)
from docxfer.method.model.positions import RelativePositions, sinusoids
from docxfer.method.model.protocol import Decoding, Model, Reading
from docxfer.method.settings import Architecture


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
        # While gates learn, every batch passes them: DistributedDataParallel waits for each weight.
        if side.depth > 1 or (self.training and self.gates[0].reach):
            chunks = partial(attend_in_chunks, side=side, causal=causal, dropout=dropout)
            return [partial(chunks, gate=gate, biases=biases) for gate in self.gates]
        plain = partial(attend, query_layout=layout, key_layout=layout, causal=causal)
        return [partial(plain, dropout=dropout, biases=biases)] * len(self.gates)

    def after(self, earlier: Earlier, layout: Layout, read: list[Tensor]) -> list[AttendToSelf]:
        """For sentences that follow the `earlier` ones. Their keys and values go into `read`."""
        bias = self.positions.after(earlier.length, 0, layout.longest)
        each = partial(earlier.attend, layout=layout, causal=self._causal, bias=bias, read=read)
        return [partial(each, layer=layer, gate=gate) for layer, gate in enumerate(self.gates)]

    def _biases(self, side: Packed) -> list[Tensor]:
        """Of relative positions, for each of the layout's groups."""
        if not self.positions.relative:
            return []
        return [self.positions.within(places) for places in side.by_sample.padded(side.places)]


class Transformer(Model):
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
        self.apply(_initialise)
        if shape.zero_token is not None:  # Marian's start vector, which the output layer would move
            self.words.weight.register_hook(partial(_without_row, shape.zero_token))
        if shape.max_positions:
            self.max_tokens = shape.max_positions - max(map(len, shape.source_tags), default=0)

    def forward(self, batch: Batch) -> Tensor:
        source, target = batch.source, batch.target
        assert target is not None
        encoded = self.encode(batch, self.in_source(source))
        states = self.embed(self.words(target.tokens), target.positions, target.by_sentence.longest)
        return self.decode(states, self.in_target(target), self.across(target, source, encoded))

    def output_layer(self) -> tuple[Tensor, Tensor | None]:
        return (self.output or self.words).weight, self.output_bias

    def reading(self, reach: int = 0) -> Reading:
        return _Reading(self, reach)

    def packer(self, symbols: Symbols) -> Packer:
        shape, plain = self.architecture, super().packer(symbols)
        return replace(plain, source_tags=shape.source_tags, target_tags=shape.target_tags)

    def gates(self) -> list[nn.Parameter]:
        gates = (*self.in_source.gates, *self.in_target.gates)
        return [weight for gate in gates for weight in gate.parameters()]

    def compile_layers(self) -> None:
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
        places = sinusoids(shape, longest, words).index_select(0, positions)
        return self.dropout(places.add(words, alpha=scale))

    def encode(self, batch: Batch, attentions: Sequence[AttendToSelf]) -> list[Tensor]:
        """Each decoder layer's keys and values for the source."""
        source, context, blend = batch.source, batch.context, None
        if self.context and context and batch.has_context is not None:
            states = self._encode_but_last(context, batch.languages, self.in_source(context))
            keys_values = self.context.attention.keys_values(self.context.norm(states))
            [to_context] = self.across(source, context, [keys_values])
            has_context = batch.has_context[source.owners]
            blend = partial(self.context, to_context=to_context, has_context=has_context)
        states = self._encode_but_last(source, batch.languages, attentions)
        encoded = self.encoder_norm(self.encoder[-1](states, attentions[-1], blend))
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
        """From each sentence of `side` to the same one of `other`, and to nothing else."""
        dropout = self.architecture.attention_dropout * self.training
        each = partial(attend, query_layout=side.by_sentence, key_layout=other.by_sentence)
        return [partial(each, keys_values=one, dropout=dropout) for one in layers]

    def _encode_but_last(
        self, side: Packed, languages: Tensor, attentions: Sequence[AttendToSelf]
    ) -> Tensor:
        words = self.words(side.tokens)
        if self.languages:
            words = words + self.languages(languages[side.owners])
        states = self.embed(words, side.positions, side.by_sentence.longest)
        for layer, attention in zip(self.encoder, attentions[:-1], strict=False):
            states = layer(states, attention)
        return states


class _Reading:
    def __init__(self, model: Transformer, reach: int) -> None:
        self._model, self._reach = model, reach
        self._earlier: list[Earlier] = []  # of the encoder and of the decoder, if it is anchored

    def encode(self, batch: Batch) -> None:
        model, layout = self._model, batch.source.by_sample
        self._batch = batch
        if not self._reach:
            self._encoded = model.encode(batch, model.in_source(batch.source))
            return
        nothing = batch.languages.new_empty(len(batch.languages), 0)
        self._earlier = self._earlier or [Earlier(self._reach, nothing) for _ in range(2)]
        for earlier in self._earlier:
            earlier.keep(len(batch.languages))
        sources, read = self._earlier[0], cast(list[Tensor], [])
        self._encoded = model.encode(batch, model.in_source.after(sources, layout, read))
        sources.add(read, layout.masks[0])

    def begin(self, beam: int, steps: int) -> Decoding:
        layout, by_language = self._batch.source.by_sample, self._model.architecture.target_tags
        languages = self._batch.languages
        tags = languages.new_tensor(by_language)[languages].T if any(by_language) else ()
        sources = [
            layout.padded(one)[0].permute(2, 0, 3, 1, 4).contiguous() for one in self._encoded
        ]
        earlier = self._earlier[1] if self._earlier else None
        cache = BeamCache(sources, layout.masks[0], beam, steps + len(tags), earlier)
        return _Decoding(self._model, cache, list(tags))

    def remember(self, batch: Batch) -> None:
        model, target, targets = self._model, batch.target, self._earlier[1]
        assert target is not None
        layout, read = target.by_sample, cast(list[Tensor], [])
        model.decode(
            model.embed(model.words(target.tokens), target.positions, layout.longest),
            model.in_target.after(targets, layout, read),
            model.across(target, batch.source, self._encoded),
        )
        targets.add(read, layout.masks[0])


class _Decoding:
    def __init__(self, model: Transformer, cache: BeamCache, tags: list[Tensor]) -> None:
        self._model, self._cache, self._tags = model, cache, tags

    def step(self, tokens: Tensor) -> Tensor:
        states = self._read(tokens)
        while self._tags:  # they follow the start symbol, and the last predicts the first word
            states = self._read(self._tags.pop(0)[:, None].expand_as(tokens))
        return states

    def reorder(self, parents: Tensor) -> None:
        self._cache.reorder(parents)

    def keep(self, items: Tensor) -> None:
        self._cache.keep(items)

    def _read(self, tokens: Tensor) -> Tensor:
        model, cache, position = self._model, self._cache, self._cache.length
        words = model.words(tokens.flatten())
        states = model.embed(words, tokens.new_full((1,), position), position + 1)
        bias = model.in_target.positions.after(cache.first, position, position + 1)
        cache.advance()
        gates = list(enumerate(model.in_target.gates))
        return model.decode(
            states,
            [partial(cache.attend_to_target, layer, gate, bias) for layer, gate in gates],
            [partial(cache.attend_to_source, layer) for layer, _ in gates],
        )


def _initialise(module: nn.Module) -> None:
    if isinstance(module, nn.Linear) and module.bias is not None:
        nn.init.zeros_(module.bias)
    elif isinstance(module, nn.Embedding):
        nn.init.normal_(module.weight, std=module.embedding_dim**-0.5)
    elif isinstance(module, ContextBlend):
        nn.init.constant_(module.gate.bias, 2.0)  # λ starts at 0.88: near the sentence model


def _without_row(row: int, gradient: Tensor) -> Tensor:
    return gradient.index_fill(0, torch.tensor(row, device=gradient.device), 0)
