"""Where a token stands: sinusoids that are added to it, or T5's bias by distance."""

import math

import torch
from torch import Tensor, nn

from docxfer.method.settings import Architecture


def sinusoids(shape: Architecture, length: int, like: Tensor) -> Tensor:
    """(length, width): sines in the first half and cosines in the second. Any length will do."""
    half, device = shape.width // 2, like.device
    rates = 10_000 ** (-torch.arange(half, device=device) / (half - shape.closed_rates))
    angles = (torch.arange(length, device=device)[:, None] + shape.first_position) * rates
    return torch.cat([angles.sin(), angles.cos()], dim=1).to(like.dtype)


class RelativePositions(nn.Module):
    """What one stack adds to its attention scores. Positions run on across sentences."""

    def __init__(self, shape: Architecture, *, causal: bool) -> None:
        super().__init__()
        self.relative, self._causal = bool(shape.buckets), causal
        if shape.buckets:
            self._count, self._reach = shape.buckets
            self.weight = nn.Parameter(torch.zeros(self._count, shape.heads))

    def within(self, places: Tensor) -> Tensor:
        """([sequences,] heads, length, length), from each token's sentence, (sequences, length)."""
        tokens = torch.arange(places.shape[1], device=places.device)
        return self._bias(tokens[:, None] - tokens, (places[..., None] > places[:, None])[:, None])

    def after(self, earlier: int, first: int, end: int) -> Tensor | None:
        """(heads, queries, keys) for a sentence's tokens `first` to `end`, after `earlier` ones."""
        if not self.relative:
            return None
        keys = torch.arange(-earlier, end, device=self.weight.device)
        return self._bias(keys[earlier + first :, None] - keys, keys < 0)

    def _bias(self, back: Tensor, earlier: Tensor) -> Tensor:
        count, by_head = self._count, self.weight.T
        if not self._causal:
            buckets = _bucket(back.abs(), count // 2, self._reach) + (back < 0) * (count // 2)
            return by_head[:, buckets].contiguous()  # as fused kernels need it
        # Earlier sentences stay out of the last bucket. Pretraining hardly reaches it, and its
        # bias, up to +48 in t5-small, would force any gate open.
        buckets = _bucket(back.clamp_min(0), count, self._reach)
        nearer = by_head[:, buckets.clamp_max(count - 2)]
        return torch.where(earlier, nearer, by_head[:, buckets]).contiguous()


def _bucket(distances: Tensor, count: int, reach: int) -> Tensor:
    """Half of the buckets hold one distance each, and the others widen out to `reach`."""
    near = count // 2
    far = (distances.clamp_min(near) / near).log() / math.log(reach / near) * (count - near)
    return torch.where(distances < near, distances, near + far.long()).clamp_max(count - 1)
