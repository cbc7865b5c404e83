"""Positions: sinusoids that are added to the embeddings, or T5's attention bias by distance."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from docxfer.method.settings import Architecture


def sinusoids(shape: Architecture, length: int, like: Tensor) -> Tensor:
    """Position vectors, (length, width), with sines in the first half and cosines after them."""
    half, device = shape.width // 2, like.device
    rates = 10_000 ** (-torch.arange(half, device=device) / (half - shape.closed_rates))
    angles = (torch.arange(length, device=device)[:, None] + shape.first_position) * rates
    return torch.cat([angles.sin(), angles.cos()], dim=1).to(like.dtype)


class RelativePositions(nn.Module):
    """T5's bias on the attention logits of one stack. Positions run on across sentences."""

    def __init__(self, shape: Architecture, *, causal: bool) -> None:
        super().__init__()
        self.relative, self._causal = bool(shape.buckets), causal
        if shape.buckets:
            self._count, self._reach = shape.buckets
            self.weight = nn.Parameter(torch.zeros(self._count, shape.heads))

    def within(self, sentence_indices: Tensor) -> Tensor:
        """The bias, ([sequences,] heads, length, length), for indices of (sequences, length)."""
        tokens = torch.arange(sentence_indices.shape[1], device=sentence_indices.device)
        is_earlier = sentence_indices[..., None] > sentence_indices[:, None]
        return self._bias(tokens[:, None] - tokens, is_earlier)

    def after(self, earlier: int, first: int, end: int) -> Tensor | None:
        """The bias, (heads, queries, keys), of tokens `first` to `end` after `earlier` tokens."""
        if not self.relative:
            return None
        keys = torch.arange(-earlier, end, device=self.weight.device)
        return self._bias(keys[earlier + first :, None] - keys, keys < 0)

    def _bias(self, distances: Tensor, is_earlier: Tensor) -> Tensor:
        count = self._count
        if self._causal:
            # Earlier sentences stay out of the last bucket. Pretraining hardly reaches it, and its
            # bias, up to +48 in t5-small, would force any gate open.
            buckets = _bucket(distances.clamp_min(0), count, self._reach)
            buckets = torch.where(is_earlier, buckets.clamp_max(count - 2), buckets)
        else:
            half = count // 2
            buckets = _bucket(distances.abs(), half, self._reach) + (distances < 0) * half
        # Indexing would have a slow backward pass on CUDA. Fused kernels need a contiguous bias.
        return F.embedding(buckets, self.weight).movedim(-1, -3).contiguous()


def _bucket(distances: Tensor, count: int, reach: int) -> Tensor:
    """Half of the buckets hold one distance each, and the others widen out to `reach`."""
    near = count // 2
    far = (distances.clamp_min(near) / near).log() / math.log(reach / near) * (count - near)
    return torch.where(distances < near, distances, near + far.long()).clamp_max(count - 1)
