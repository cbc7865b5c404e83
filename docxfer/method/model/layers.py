"""The Transformer's layers. States are flat, (rows, width), and the caller supplies attention."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor, nn

from docxfer.method.model.adapters import Adapter
from docxfer.method.settings import Architecture
from docxfer.method.speed.dropout import Dropout
from docxfer.method.speed.linear import Linear

AttendToSelf = Callable[[Tensor, Tensor], Tensor]  # It takes queries, and keys with values.
AttendToOther = Callable[[Tensor], Tensor]  # It takes queries, and already holds the keys.

# The names are those of transformers' configurations.
ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "relu": partial(nn.ReLU, inplace=True),
    "gelu": nn.GELU,
    "gelu_new": partial(nn.GELU, "tanh"),
    "gelu_pytorch_tanh": partial(nn.GELU, "tanh"),
    "silu": nn.SiLU,
    "swish": nn.SiLU,
}


def norm(shape: Architecture) -> nn.Module:
    return (nn.RMSNorm if shape.norm == "rms" else nn.LayerNorm)(shape.width, shape.epsilon)


def last_norm(shape: Architecture) -> nn.Module:
    """The norm after a stack's last layer. Under post-norm, that layer has already normalised."""
    return norm(shape) if shape.pre_norm else nn.Identity()


class Residual(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.norm = norm(shape)
        self.dropout = Dropout(shape.dropout)
        self.pre_norm = shape.pre_norm

    def forward(self, states: Tensor, sublayer: Callable[[Tensor], Tensor]) -> Tensor:
        return self.add(states, sublayer(self.norm(states) if self.pre_norm else states))

    def add(self, states: Tensor, change: Tensor) -> Tensor:
        states = states + self.dropout(change)
        return states if self.pre_norm else self.norm(states)


class Heads(nn.Module):
    """What self-attention and cross-attention have in common."""

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.heads, self.inner = shape.heads, shape.heads * shape.head
        self._query_scale = None if shape.scaled_attention else shape.head**0.5
        self.query_adapter = Adapter(shape) if shape.adapter_rank else None
        self.key_adapter = Adapter(shape) if shape.adapter_rank else None

    def adapted_weights(self) -> Sequence[Tensor]:
        """The weights that make the queries, and those that make the keys."""
        raise NotImplementedError

    def scale_adapters(self) -> None:
        adapters = self.query_adapter, self.key_adapter
        for adapter, weight in zip(adapters, self.adapted_weights(), strict=True):
            if adapter:
                adapter.fit_scale(weight)

    def adapted_queries(self, projected: Tensor, inputs: Tensor) -> Tensor:
        """The projection of `inputs` with any adapter's update, as (rows, heads, head width)."""
        if self.query_adapter:
            projected = projected + self.query_adapter(inputs)
        if self._query_scale:  # This cancels a division by sqrt(head width), which T5 never had.
            projected = projected * self._query_scale
        return projected.unflatten(1, (self.heads, -1))

    def adapted_keys(self, projected: Tensor, inputs: Tensor) -> Tensor:
        """The same for keys together with their values, as (rows, 2, heads, head width)."""
        if self.key_adapter:
            keys, values = projected.chunk(2, dim=1)
            projected = torch.cat([keys + self.key_adapter(inputs), values], dim=1)
        return projected.unflatten(1, (2, self.heads, -1))


class SelfAttention(Heads):
    def __init__(self, shape: Architecture) -> None:
        super().__init__(shape)
        self.project = Linear(shape.width, 3 * self.inner, shape.biases)
        self.output = Linear(self.inner, shape.width, shape.biases)

    def adapted_weights(self) -> Sequence[Tensor]:
        return self.project.weight.chunk(3)[:2]

    def forward(self, states: Tensor, attend: AttendToSelf) -> Tensor:
        queries, keys_values = self.project(states).split([self.inner, 2 * self.inner], dim=1)
        by_head = self.adapted_queries(queries, states), self.adapted_keys(keys_values, states)
        return self.output(attend(*by_head))


class CrossAttention(Heads):
    def __init__(self, shape: Architecture) -> None:
        super().__init__(shape)
        self.query = Linear(shape.width, self.inner, shape.biases)
        self.key_value = Linear(shape.width, 2 * self.inner, shape.biases)
        self.output = Linear(self.inner, shape.width, shape.biases)

    def adapted_weights(self) -> Sequence[Tensor]:
        return self.query.weight, self.key_value.weight[: self.inner]

    def keys_values(self, encoded: Tensor) -> Tensor:
        return self.adapted_keys(self.key_value(encoded), encoded)

    def forward(self, states: Tensor, attend: AttendToOther) -> Tensor:
        return self.output(attend(self.adapted_queries(self.query(states), states)))


class _Gated(nn.Module):
    """A gated activation: the activated first half of the inputs, times their second half."""

    def __init__(self, activation: nn.Module) -> None:
        super().__init__()
        self.activation = activation

    def forward(self, inputs: Tensor) -> Tensor:
        first, second = inputs.chunk(2, dim=1)
        return self.activation(first.clone()) * second


class FeedForward(nn.Sequential):
    def __init__(self, shape: Architecture) -> None:
        hidden, activation = shape.hidden_width or 4 * shape.width, ACTIVATIONS[shape.activation]()
        super().__init__(
            Linear(shape.width, 2 * hidden if shape.gated_activation else hidden, shape.biases),
            _Gated(activation) if shape.gated_activation else activation,
            Linear(hidden, shape.width, shape.biases),
        )

    def forward(self, states: Tensor) -> Tensor:
        # torch.compile skips the `forward` of nn.Sequential, and would compile each part apart.
        return self[2](self[1](self[0](states)))


class EncoderLayer(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.attention = SelfAttention(shape)
        self.feed_forward = FeedForward(shape)
        self.residuals = nn.ModuleList(Residual(shape) for _ in range(2))

    def forward(
        self,
        states: Tensor,
        attend: AttendToSelf,
        blend: Callable[[Tensor, Tensor], Tensor] | None = None,
    ) -> Tensor:
        """A multi-encoder's `blend` mixes context into the self-attention's output."""

        def attention(inputs: Tensor) -> Tensor:
            output: Tensor = self.attention(inputs, attend)
            return blend(inputs, output) if blend else output

        states = self.residuals[0](states, attention)
        return self.residuals[1](states, self.feed_forward)


class DecoderLayer(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.attention = SelfAttention(shape)
        self.source_attention = CrossAttention(shape)
        self.feed_forward = FeedForward(shape)
        self.residuals = nn.ModuleList(Residual(shape) for _ in range(3))

    def forward(self, states: Tensor, to_target: AttendToSelf, to_source: AttendToOther) -> Tensor:
        states = self.residuals[0](states, lambda inputs: self.attention(inputs, to_target))
        states = self.residuals[1](states, lambda inputs: self.source_attention(inputs, to_source))
        return self.residuals[2](states, self.feed_forward)


class ContextBlend(nn.Module):
    """Liu & Zhang's multi-encoder: λ·O + (1 - λ)·Ô, with λ = σ(W[O; Ô] + b)."""

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.norm = last_norm(shape)
        self.attention = CrossAttention(shape)
        self.gate = Linear(2 * shape.width, shape.width)

    def forward(
        self, inputs: Tensor, own: Tensor, *, to_context: AttendToOther, has_context: Tensor
    ) -> Tensor:
        other = self.attention(inputs, to_context)
        share = torch.sigmoid(self.gate(torch.cat([own, other], dim=1)))
        return torch.where(has_context[:, None], share * own + (1 - share) * other, own)
