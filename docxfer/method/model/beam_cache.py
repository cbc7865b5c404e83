"""The decoder's keys and values during a beam search."""

import torch
import torch.nn.functional as F
from torch import Tensor

from docxfer.method.model.anchoring import ContextCache, Gate
from docxfer.method.model.attention import fused_attention, plain_attention

_COMPACT_STEPS = 16  # The cache drops its dead keys once in this many steps.


class BeamCache:
    """The keys and values of every decoder layer, for a batch of beams.

    Reordering a beam copies nothing. Each key has a slot, all hypotheses of an item attend to all
    of its slots, and a mask limits each hypothesis to its own ancestors. Keys from which no live
    hypothesis descends are dropped from time to time. Anchored context takes the first
    `context_length` slots, and is shared by the whole beam.
    """

    def __init__(
        self,
        sources: list[Tensor],
        real: Tensor,
        beam: int,
        steps: int,
        earlier: ContextCache | None,
    ) -> None:
        """`sources` holds each layer's keys and values, (2, items, heads, length, head width)."""
        _, items, heads, _, head_width = sources[0].shape
        zero = sources[0].new_zeros(())
        self._steps = real.new_empty(items, 0, dtype=torch.int64)  # the step that wrote each slot
        self._distances = earlier.distances if earlier else self._steps
        self._beam, self._sources, self.length = beam, sources, 0
        self.context_length = self._distances.shape[1]
        self._source_mask = torch.where(real, zero, -torch.inf)[:, None, None]
        slots = self.context_length + steps * beam
        self._targets = [zero.new_empty(2, items, heads, slots, head_width) for _ in sources]
        for layer, keys_values in enumerate(earlier.layers if earlier else ()):
            self._targets[layer][:, :, :, : self.context_length] = keys_values
        self._ancestors = zero.new_empty(items, 1, beam, 0)  # 0 for an ancestor's key, or else -inf
        self._itself = torch.eye(beam, dtype=zero.dtype, device=zero.device).log()

    def advance(self) -> None:
        """Make room for the next token of each hypothesis."""
        if self._beam > 1 and self.length and self.length % _COMPACT_STEPS == 0:
            self._compact()
        itself = self._itself.expand(len(self._ancestors), 1, -1, -1)
        self._ancestors = torch.cat([self._ancestors, itself], dim=-1)
        self._steps = F.pad(self._steps, (0, self._beam), value=self.length)
        self.length += 1

    def attend_to_target(
        self, layer: int, gate: Gate, bias: Tensor | None, queries: Tensor, keys_values: Tensor
    ) -> Tensor:
        """Self-attention of the latest tokens. `bias`, (heads, 1, tokens), is added to logits."""
        cache = self._targets[layer][:, :, :, : self._written]
        latest = keys_values.unflatten(0, (-1, self._beam))  # (items, beam, 2, heads, head width)
        cache[:, :, :, -self._beam :] = latest.permute(2, 0, 3, 1, 4)
        beams, mask = self._beams(queries), self._ancestors
        if bias is not None:
            mask = mask + bias[:, :, self.context_length + self._steps].permute(2, 0, 1, 3)
        if self.context_length:
            gated = gate(beams, self._distances)
            gated.masked_fill_(self._distances[:, None, None] == 0, -torch.inf)
            if bias is not None:
                gated += bias[:, :, : self.context_length]
            mask = torch.cat([gated, mask.expand(-1, gated.shape[1], -1, -1)], dim=3)
        return self._attend(beams, cache, mask)

    def attend_to_source(self, layer: int, queries: Tensor) -> Tensor:
        return self._attend(self._beams(queries), self._sources[layer], self._source_mask)

    def reorder(self, parents: Tensor) -> None:
        """Let hypothesis [i, j] continue from hypothesis [i, parents[i, j]]."""
        self._ancestors = self._ancestors.take_along_dim(parents[:, None, :, None], dim=2)

    def keep(self, items: Tensor) -> None:
        """Keep only these items, in this order. Only those that change their index are copied."""
        holes = (items != torch.arange(len(items), device=items.device)).nonzero()[:, 0]
        movers, written = items[holes], self._written
        for cache in (*self._sources, *(target[:, :, :, :written] for target in self._targets)):
            cache[:, holes] = cache[:, movers]
        self._sources = [cache[:, : len(items)] for cache in self._sources]
        self._targets = [cache[:, : len(items)] for cache in self._targets]
        self._source_mask, self._ancestors = self._source_mask[items], self._ancestors[items]
        self._steps, self._distances = self._steps[items], self._distances[items]

    @property
    def _written(self) -> int:
        return self.context_length + self._ancestors.shape[-1]

    def _compact(self) -> None:
        dead = self._ancestors.amax(dim=(1, 2)).isinf()  # (items, slots)
        unmoved, live = torch.stack(
            [(~dead).cumprod(1).sum(1).min(), (~dead).sum(1).max()]
        ).tolist()
        slots = dead.argsort(dim=1, stable=True)[:, :live]
        items = torch.arange(len(slots), device=slots.device)[:, None]
        for cache in self._targets:
            by_slot = cache[:, :, :, self.context_length :].permute(1, 3, 0, 2, 4)
            by_slot[:, unmoved:live] = by_slot[items, slots[:, unmoved:]]
        self._ancestors = self._ancestors.take_along_dim(slots[:, None, None], dim=3)
        self._steps = self._steps.gather(1, slots)

    def _beams(self, queries: Tensor) -> Tensor:  # (items, heads, beam, head width)
        return queries.unflatten(0, (-1, self._beam)).transpose(1, 2)

    def _attend(self, beams: Tensor, cache: Tensor, mask: Tensor) -> Tensor:
        attention = plain_attention if cache.is_cpu else fused_attention
        output = attention(beams, cache[0], cache[1], mask)
        return output.transpose(1, 2).flatten(2).flatten(0, 1)
