"""The layers that the families share, and the `Shape` that says where they differ."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from docxfer.errors import import_extra
from docxfer.models.layers import AttendToOther, AttendToSelf, Dropout
from docxfer.models.linear import Linear


@dataclass(frozen=True)
class Side:
    layers: int
    heads: int
    head_width: int
    hidden_width: int  # of the feed-forward layer


@dataclass(frozen=True)
class Shape:
    family: Literal["t5", "marian", "m2m_100"]
    vocab_size: int  # with [SEN]
    width: int
    encoder: Side
    decoder: Side
    activation: str
    pad: int
    tied: bool  # whether the output layer is the embedding
    gated: bool = False
    embedding_scale: float = 1.0
    output_scale: float = 1.0
    epsilon: float = 1e-5
    positions: int | None = None  # how many absolute ones it knows
    buckets: tuple[int, int] | None = None  # T5's relative positions: how many, and how far

    def norm(self) -> nn.Module:
        return (nn.RMSNorm if self.family == "t5" else nn.LayerNorm)(self.width, self.epsilon)

    def linear(self, inputs: int, outputs: int) -> Linear:
        return Linear(inputs, outputs, bias=self.family != "t5")


class Attention(nn.Module):
    def __init__(self, shape: Shape, side: Side) -> None:
        super().__init__()
        inner, self._heads = side.heads * side.head_width, side.heads
        self.query = shape.linear(shape.width, inner)
        self.key_value = shape.linear(shape.width, 2 * inner)
        self.output = shape.linear(inner, shape.width)
        # T5 does not divide its scores by the root of the head's width, as attention will.
        self._scale = math.sqrt(side.head_width) if shape.family == "t5" else 1.0

    def keys_values(self, states: Tensor) -> Tensor:
        return self.key_value(states).unflatten(1, (2, self._heads, -1))

    def forward(self, states: Tensor, attend: AttendToOther) -> Tensor:
        queries = self.query(states).unflatten(1, (self._heads, -1))
        return self.output(attend(queries * self._scale))


class FeedForward(nn.Module):
    def __init__(self, shape: Shape, side: Side) -> None:
        super().__init__()
        self.inner = shape.linear(shape.width, side.hidden_width)
        self.gate = shape.linear(shape.width, side.hidden_width) if shape.gated else None
        self.output = shape.linear(side.hidden_width, shape.width)
        activations = import_extra("transformers.activations", "pretrained")
        self.activation = activations.get_activation(shape.activation)

    def forward(self, states: Tensor) -> Tensor:
        hidden = self.activation(self.inner(states))
        return self.output(hidden if self.gate is None else hidden * self.gate(states))


class Layer(nn.Module):
    def __init__(self, shape: Shape, side: Side, dropout: float, *, decoder: bool) -> None:
        super().__init__()
        self.attention, self.attention_norm = Attention(shape, side), shape.norm()
        if decoder:
            self.source_attention = Attention(shape, side)
            self.source_attention_norm = shape.norm()
        self.feed_forward, self.feed_forward_norm = FeedForward(shape, side), shape.norm()
        self.dropout, self._pre_norm = Dropout(dropout), shape.family != "marian"

    def forward(
        self, states: Tensor, to_self: AttendToSelf, to_source: AttendToOther | None = None
    ) -> Tensor:
        def self_attention(inputs: Tensor) -> Tensor:
            keys_values = self.attention.keys_values(inputs)
            return self.attention(inputs, lambda queries: to_self(queries, keys_values))

        states = self._residual(states, self.attention_norm, self_attention)
        if to_source is not None:
            states = self._residual(
                states,
                self.source_attention_norm,
                lambda inputs: self.source_attention(inputs, to_source),
            )
        return self._residual(states, self.feed_forward_norm, self.feed_forward)

    def _residual(
        self, states: Tensor, norm: nn.Module, sublayer: Callable[[Tensor], Tensor]
    ) -> Tensor:
        if self._pre_norm:
            return states + self.dropout(sublayer(norm(states)))
        return norm(states + self.dropout(sublayer(states)))


class Stack(nn.Module):
    """The encoder's or the decoder's layers, its last norm, and its relative positions."""

    def __init__(self, shape: Shape, dropout: float, *, decoder: bool) -> None:
        super().__init__()
        side = shape.decoder if decoder else shape.encoder
        self.layers = nn.ModuleList(
            Layer(shape, side, dropout, decoder=decoder) for _ in range(side.layers)
        )
        self.norm = nn.Identity() if shape.family == "marian" else shape.norm()
        self._buckets, self._causal = shape.buckets, decoder
        if shape.buckets:
            self.relative = nn.Embedding(shape.buckets[0], side.heads)

    def position_bias(self, length: int, first: int = 0) -> Tensor | None:
        """(heads, queries from `first` on, keys): what T5 adds to the attention scores."""
        if self._buckets is None:
            return None
        places = torch.arange(length, device=self.relative.weight.device)
        back = places[first:, None] - places
        count, reach = self._buckets
        if self._causal:
            bias = self.relative(_bucket(back.clamp_min(0), count, reach))
            return bias.permute(2, 0, 1).masked_fill(back < 0, -torch.inf)
        buckets = _bucket(back.abs(), count // 2, reach) + (back < 0) * (count // 2)
        return self.relative(buckets).permute(2, 0, 1)


def _bucket(distances: Tensor, count: int, reach: int) -> Tensor:
    """Half of the buckets hold one distance each, and the others widen out to `reach`."""
    near = count // 2
    far = (distances.clamp_min(near) / near).log() / math.log(reach / near) * (count - near)
    return torch.where(distances < near, distances, near + far.long()).clamp_max(count - 1)


def sinusoids(shape: Shape, positions: Tensor) -> Tensor:  # (rows, width)
    """Marian's table, or M2M-100's, which starts after the pad's number and ends at rate 1e-4."""
    half = shape.width // 2
    first, span = (0, half) if shape.family == "marian" else (shape.pad + 1, half - 1)
    rates = 10_000 ** (-torch.arange(half, device=positions.device) / span)
    angles = (positions[:, None] + first) * rates
    return torch.cat([angles.sin(), angles.cos()], dim=1)
