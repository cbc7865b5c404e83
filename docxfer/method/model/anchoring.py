"""Anchored context: self-attention sees its own sentence, and earlier ones through a gate.

Training and scoring compute a whole chunk at once, with `attend_in_chunks`. The search goes
sentence by sentence, and keeps the earlier sentences' keys and values in a `ContextCache`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from docxfer.method.batches.batch import Layout, Packed
from docxfer.method.model.attention import attend, fused_attention
from docxfer.method.settings import Architecture

STARTING_BIAS = -3.0
_HIDDEN = -3e4  # This logit hides a key, and still fits in float16.


class Gate(nn.Module):
    """One layer's `b[d] + q·r[d] / sqrt(head width)`, for a key that is d sentences back.

    A sentence model's gates have no weights, and act as untrained gates would.
    """

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.reach = shape.gate_reach
        if self.reach:
            self.bias = nn.Parameter(torch.full((shape.heads, self.reach), STARTING_BIAS))
            self.direction = nn.Parameter(torch.zeros(shape.heads, shape.head, self.reach))

    def forward(self, queries: Tensor, distances: Tensor) -> Tensor:
        """The term that is added to the logits, (items, heads, queries, keys). It is 0 at d = 0.

        `queries` is (items, heads, queries, head width), and `distances` is (items, keys).
        """
        logits = queries.new_full((*queries.shape[:3], 1), STARTING_BIAS)
        if self.reach:
            products = torch.einsum("ihqw,hwd->ihqd", queries, self.direction)
            logits = (products * queries.shape[-1] ** -0.5 + self.bias[:, None]).to(queries.dtype)
        columns = distances.clamp(0, logits.shape[-1])[:, None, None]
        return F.pad(logits, (1, 0)).gather(3, columns.expand(-1, *queries.shape[1:3], -1))


def attend_in_chunks(
    queries: Tensor,  # (rows, heads, head width)
    keys_values: Tensor,  # (rows, 2, heads, head width)
    *,
    side: Packed,
    gate: Gate,
    causal: bool,
    dropout: float,
    biases: Sequence[Tensor],
) -> Tensor:  # (rows, width)
    """Self-attention over whole anchored chunks, in a form that any fused kernel can compute.

    Queries and keys get extra dimensions, one for each sentence of the chunk. A key holds 1 in that
    of its own sentence, and a query holds the gate's term for each sentence. Their dot product then
    adds the right term to every logit.
    """
    heads, width = queries.shape[1:]
    # Kernels need a multiple of 8.
    extra = side.most_sentences + -(width + side.most_sentences) % 8
    distances = side.sentence_indices[:, None] - torch.arange(extra, device=queries.device)
    added = gate(queries[:, :, None], distances)[:, :, 0] * width**0.5
    added = added.masked_fill(distances[:, None] < 0, _HIDDEN)
    marks = (distances == 0).to(queries.dtype)[:, None, None].expand(-1, 2, heads, -1)
    wide = attend(
        torch.cat([queries, added], dim=2),
        torch.cat([keys_values, marks], dim=3),
        side.by_sample,
        side.by_sample,
        causal=causal,
        dropout=dropout,
        biases=biases,
        scale=width**-0.5,
    )
    return wide.unflatten(1, (heads, -1))[..., :width].flatten(1)


@dataclass
class ContextCache:
    """The encoder's or the decoder's keys and values of earlier sentences, for many documents.

    Each item is padded on the left, so that its last token stands right before its next sentence.
    """

    reach: int  # the number of sentences that are kept
    distances: Tensor  # (items, length): how many sentences back, or 0 for padding
    layers: list[Tensor] = field(default_factory=list)  # (2, items, heads, length, head width)

    @property
    def length(self) -> int:
        return self.distances.shape[1]

    def keep(self, items: int) -> None:
        """Keep the first `items` documents, because the others have ended."""
        self.distances = (
            self.distances[:items] if self.length else self.distances.new_empty(items, 0)
        )
        self.layers = [layer[:, :items] for layer in self.layers]

    def attend(
        self,
        queries: Tensor,
        keys_values: Tensor,
        *,
        layer: int,
        layout: Layout,
        gate: Gate,
        causal: bool,
        bias: Tensor | None,
        new: list[Tensor],
    ) -> Tensor:
        """Self-attention of each item's next sentence, whose keys and values go into `new`."""
        [real] = layout.masks
        own = layout.padded(keys_values)[0].permute(2, 0, 3, 1, 4)
        new.append(own)
        both = torch.cat([*self.layers[layer : layer + 1], own], dim=3)
        padded = layout.padded(queries)[0].transpose(1, 2)  # (items, heads, length, head width)
        visible = torch.cat([self.distances > 0, real], dim=1)[:, None, None]
        if causal:
            visible = visible.expand(-1, -1, real.shape[1], -1).tril(self.length)
        mask = gate(padded, F.pad(self.distances, (0, real.shape[1])))
        mask = (mask if bias is None else mask + bias).masked_fill(~visible, -torch.inf)
        output = fused_attention(padded, both[0], both[1], mask)
        return layout.flat([output.transpose(1, 2)]).flatten(1)

    def add(self, sentence: list[Tensor], real: Tensor) -> None:
        """Add each item's latest sentence, and drop the sentences that are now out of reach."""
        older = (self.distances + 1) * ((self.distances > 0) & (self.distances < self.reach))
        distances = torch.cat([older, real.long()], dim=1)
        live = distances > 0
        slots = live.to(torch.uint8).argsort(dim=1, stable=True)[:, -int(live.sum(1).max()) :]
        self.distances = distances.gather(1, slots)
        self.layers = [
            take_slots(torch.cat([*self.layers[layer : layer + 1], own], dim=3), slots)
            for layer, own in enumerate(sentence)
        ]


def take_slots(cache: Tensor, slots: Tensor) -> Tensor:
    """Gather `slots`, (items, taken), from a cache of (2, items, heads, length, head width)."""
    lines = cache.shape[:3]
    firsts = torch.arange(lines.numel(), device=slots.device).view(*lines, 1) * cache.shape[3]
    return F.embedding(firsts + slots[:, None], cache.flatten(0, 3))
