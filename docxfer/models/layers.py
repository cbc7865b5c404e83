"""The Transformer's layers. States are flat, (rows, width), and attention is handed in."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from docxfer.models.linear import Linear
from docxfer.settings import Architecture

AttendToSelf = Callable[[Tensor, Tensor], Tensor]  # of queries, and of keys and values
AttendToOther = Callable[[Tensor], Tensor]  # of queries


class Dropout(nn.Dropout):
    """On the CPU, draws four decisions from each random number, which is several times faster."""

    def forward(self, inputs: Tensor) -> Tensor:
        if not self.training or not self.p:
            return inputs
        if not inputs.is_cpu or inputs.shape[-1] % 4:
            return super().forward(inputs)
        shape = (*inputs.shape[:-1], inputs.shape[-1] // 4)
        bits = torch.empty(shape, dtype=torch.int64, device=inputs.device).random_(-(2**63), None)
        kept = bits.view(torch.int16).ge_(round(self.p * 2**16) - 2**15)
        return inputs * kept.to(inputs.dtype).div_(1 - self.p)


class Residual(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(architecture.width)
        self.dropout = Dropout(architecture.dropout)
        self.pre_norm = architecture.pre_norm

    def forward(self, states: Tensor, sublayer: Callable[[Tensor], Tensor]) -> Tensor:
        if self.pre_norm:
            return states + self.dropout(sublayer(self.norm(states)))
        return self.norm(states + self.dropout(sublayer(states)))


class SelfAttention(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.project = Linear(architecture.width, 3 * architecture.width)
        self.output = Linear(architecture.width, architecture.width)
        self.heads = architecture.heads

    def forward(self, states: Tensor, attend: AttendToSelf) -> Tensor:
        projected = self.project(states).unflatten(1, (3, self.heads, -1))
        queries, keys_values = projected.split([1, 2], dim=1)
        return self.output(attend(queries.squeeze(1), keys_values))


class CrossAttention(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.query = Linear(architecture.width, architecture.width)
        self.key_value = Linear(architecture.width, 2 * architecture.width)
        self.output = Linear(architecture.width, architecture.width)
        self.heads = architecture.heads

    def keys_values(self, memory: Tensor) -> Tensor:
        return self.key_value(memory).unflatten(1, (2, self.heads, -1))

    def forward(self, states: Tensor, attend: AttendToOther) -> Tensor:
        return self.output(attend(self.query(states).unflatten(1, (self.heads, -1))))


def _feed_forward(width: int) -> nn.Module:
    return nn.Sequential(Linear(width, 4 * width), nn.ReLU(inplace=True), Linear(4 * width, width))


class EncoderLayer(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.attention = SelfAttention(architecture)
        self.feed_forward = _feed_forward(architecture.width)
        self.residuals = nn.ModuleList(Residual(architecture) for _ in range(2))

    def forward(
        self,
        states: Tensor,
        attend: AttendToSelf,
        blend: Callable[[Tensor, Tensor], Tensor] | None = None,
    ) -> Tensor:
        """`blend` takes the self-attention's input and output, and gives what is passed on."""

        def attention(inputs: Tensor) -> Tensor:
            output: Tensor = self.attention(inputs, attend)
            return blend(inputs, output) if blend else output

        states = self.residuals[0](states, attention)
        return self.residuals[1](states, self.feed_forward)


class DecoderLayer(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.attention = SelfAttention(architecture)
        self.source_attention = CrossAttention(architecture)
        self.feed_forward = _feed_forward(architecture.width)
        self.residuals = nn.ModuleList(Residual(architecture) for _ in range(3))

    def forward(self, states: Tensor, to_target: AttendToSelf, to_source: AttendToOther) -> Tensor:
        states = self.residuals[0](states, lambda inputs: self.attention(inputs, to_target))
        states = self.residuals[1](states, lambda inputs: self.source_attention(inputs, to_source))
        return self.residuals[2](states, self.feed_forward)


class ContextGate(nn.Module):
    """Liu & Zhang's multi-encoder: λ·O + (1 - λ)·Ô, with λ = σ(W[O; Ô] + b)."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(architecture.width) if architecture.pre_norm else nn.Identity()
        self.attention = CrossAttention(architecture)
        self.gate = Linear(2 * architecture.width, architecture.width)

    def forward(
        self, inputs: Tensor, own: Tensor, *, to_context: AttendToOther, has_context: Tensor
    ) -> Tensor:
        other = self.attention(inputs, to_context)
        share = torch.sigmoid(self.gate(torch.cat([own, other], dim=1)))
        return torch.where(has_context[:, None], share * own + (1 - share) * other, own)
