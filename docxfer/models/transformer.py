"""The multilingual Transformer: one tied embedding, and the language added to each source word."""

import math
from functools import partial
from typing import cast

import torch
from torch import Tensor, nn

from docxfer.data.batch import Batch, Packed
from docxfer.models.attention import BeamCache, attend
from docxfer.models.layers import ContextGate, DecoderLayer, Dropout, EncoderLayer
from docxfer.models.protocol import Decoding, Model
from docxfer.settings import Architecture


class Transformer(Model):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        width, layers = architecture.width, range(architecture.layers)
        self.words = nn.Embedding(architecture.vocab_size, width)
        self.languages = nn.Embedding(architecture.languages, width)
        self.dropout = Dropout(architecture.dropout)
        self.encoder = nn.ModuleList(EncoderLayer(architecture) for _ in layers)
        self.decoder = nn.ModuleList(DecoderLayer(architecture) for _ in layers)
        last_norm = nn.LayerNorm if architecture.pre_norm else nn.Identity
        self.encoder_norm, self.decoder_norm = last_norm(width), last_norm(width)
        self.context = ContextGate(architecture) if architecture.multi_encoder else None
        self.apply(_initialise)

    def forward(self, batch: Batch) -> Tensor:
        source, target = batch.source, batch.target
        assert target is not None
        memory = self._encode(batch)
        states = self._embed(self.words(target.tokens), target)
        to_target = self._attention(target, target, causal=True)
        for layer, keys_values in zip(self.decoder, memory, strict=True):
            to_source = partial(self._attention(target, source), keys_values=keys_values)
            states = layer(states, to_target, to_source)
        return self.decoder_norm(states)

    def output_layer(self) -> tuple[Tensor, None]:
        return self.words.weight, None

    def begin(self, batch: Batch, beam: int, steps: int) -> Decoding:
        sources = [batch.source.padded(keys_values)[0] for keys_values in self._encode(batch)]
        return _Decoding(self, sources, batch.source.masks[0], beam, steps)

    def _encode(self, batch: Batch) -> list[Tensor]:
        """Each decoder layer's keys and values for the source."""
        source, context, blend = batch.source, batch.context, None
        if self.context is not None and context is not None:
            memory = self.context.norm(self._encode_but_last(context, batch.languages))
            keys_values = self.context.attention.keys_values(memory)
            blend = partial(
                self.context,
                to_context=partial(self._attention(source, context), keys_values=keys_values),
                has_context=(context.offsets.diff() > 1)[source.owners],  # more than its end symbol
            )
        states = self._encode_but_last(source, batch.languages)
        memory = self.encoder_norm(self.encoder[-1](states, self._attention(source, source), blend))
        layers = cast(list[DecoderLayer], self.decoder)
        return [layer.source_attention.keys_values(memory) for layer in layers]

    def _encode_but_last(self, side: Packed, languages: Tensor) -> Tensor:
        states = self._embed(self.words(side.tokens) + self.languages(languages[side.owners]), side)
        for layer in list(self.encoder)[:-1]:
            states = layer(states, self._attention(side, side))
        return states

    def _embed(self, words: Tensor, side: Packed) -> Tensor:
        positions = _sinusoids(side.longest, words).index_select(0, side.positions)
        return self.dropout(positions.add(words, alpha=math.sqrt(words.shape[1])))

    def _attention(self, asking: Packed, asked: Packed, causal: bool = False) -> partial[Tensor]:
        dropout = self.architecture.attention_dropout if self.training else 0.0
        return partial(attend, asking=asking, asked=asked, causal=causal, dropout=dropout)


class _Decoding(BeamCache):
    def __init__(
        self, model: Transformer, sources: list[Tensor], mask: Tensor, beam: int, steps: int
    ) -> None:
        super().__init__(sources, mask, beam, steps)
        self._model = model
        self._positions = _sinusoids(steps, model.words.weight)

    def step(self, tokens: Tensor) -> Tensor:
        words = self._model.words(tokens.flatten())
        states = self._positions[self.length].add(words, alpha=math.sqrt(words.shape[1]))
        self.advance()
        for index, layer in enumerate(self._model.decoder):
            states = layer(
                states, partial(self.attend_to_target, index), partial(self.attend_to_source, index)
            )
        return self._model.decoder_norm(states)


def _sinusoids(length: int, like: Tensor) -> Tensor:
    """(length, width): sines in the first half and cosines in the second. Any length will do."""
    width, device = like.shape[1], like.device
    rates = 10_000 ** (-torch.arange(0, width, 2, device=device) / width)
    angles = torch.arange(length, device=device)[:, None] * rates
    return torch.cat([angles.sin(), angles.cos()], dim=1).to(like.dtype)


def _initialise(module: nn.Module) -> None:
    if isinstance(module, nn.Linear):
        nn.init.zeros_(module.bias)
    elif isinstance(module, nn.Embedding):
        nn.init.normal_(module.weight, std=module.embedding_dim**-0.5)
    elif isinstance(module, ContextGate):
        nn.init.constant_(module.gate.bias, 2.0)  # λ starts at 0.88: near the sentence model
