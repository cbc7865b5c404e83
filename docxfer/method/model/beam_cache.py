"""The decoder's keys and values during a beam search."""

import torch
import torch.nn.functional as F
from torch import Tensor

from docxfer.method.model.anchoring import Earlier, Gate
from docxfer.method.model.attention import fused_attention, plain_attention

_COMPACT_STEPS = 16  # between two compactions


class BeamCache:
    """The keys and values of every decoder layer, for a batch of beams.

    Reordering a beam copies none of them. Each key has a slot, an item's hypotheses all attend to
    all of its slots, and a mask leaves each with its own ancestors. Now and then, the keys that no
    hypothesis descends from are cleared out. Earlier sentences take the first slots, once for the
    whole beam.
    """

    def __init__(
        self, sources: list[Tensor], real: Tensor, beam: int, steps: int, earlier: Earlier | None
    ) -> None:
        """`sources` holds each layer's (2, items, heads, length, head width)."""
        _, items, heads, _, head_width = sources[0].shape
        zero = sources[0].new_zeros(())
        self._places = real.new_empty(items, 0, dtype=torch.int64)  # the step that wrote each slot
        self._distances = earlier.distances if earlier else self._places
        self._beam, self.length, self.first = beam, 0, self._distances.shape[1]
        self._sources = sources
        self._source_mask = torch.where(real, zero, -torch.inf)[:, None, None]
        slots = self.first + steps * beam
        self._targets = [zero.new_empty(2, items, heads, slots, head_width) for _ in sources]
        for cache, keys_values in zip(
            self._targets, earlier.layers if earlier else (), strict=False
        ):
            cache[:, :, :, : self.first] = keys_values
        self._ancestors = zero.new_empty(items, 1, beam, 0)  # 0 for an ancestor's key, or else -inf
        self._itself = torch.eye(beam, dtype=zero.dtype, device=zero.device).log()

    def advance(self) -> None:
        """Make room for the next token of each hypothesis."""
        if self._beam > 1 and self.length and self.length % _COMPACT_STEPS == 0:
            self._compact()
        itself = self._itself.expand(len(self._ancestors), 1, -1, -1)
        self._ancestors = torch.cat([self._ancestors, itself], dim=-1)
        self._places = F.pad(self._places, (0, self._beam), value=self.length)
        self.length += 1

    def attend_to_target(
        self, layer: int, gate: Gate, bias: Tensor | None, queries: Tensor, keys_values: Tensor
    ) -> Tensor:
        """`bias`, (heads, 1, tokens), is added to the scores of the tokens so far."""
        cache = self._targets[layer][:, :, :, : self._written]
        latest = keys_values.unflatten(0, (-1, self._beam))  # (items, beam, 2, heads, head width)
        cache[:, :, :, -self._beam :] = latest.permute(2, 0, 3, 1, 4)
        beams, mask = self._beams(queries), self._ancestors
        if bias is not None:
            mask = mask + bias[:, :, self.first + self._places].permute(2, 0, 1, 3)
        if self.first:
            gated = gate(beams, self._distances)
            gated.masked_fill_(self._distances[:, None, None] == 0, -torch.inf)
            if bias is not None:
                gated += bias[:, :, : self.first]
            mask = torch.cat([gated, mask.expand(-1, gated.shape[1], -1, -1)], dim=3)
        return self._attend(beams, cache, mask)

    def attend_to_source(self, layer: int, queries: Tensor) -> Tensor:
        return self._attend(self._beams(queries), self._sources[layer], self._source_mask)

    def reorder(self, parents: Tensor) -> None:
        self._ancestors = self._ancestors.take_along_dim(parents[:, None, :, None], dim=2)

    def keep(self, items: Tensor) -> None:
        places = (items != torch.arange(len(items), device=items.device)).nonzero()[:, 0]
        movers, written = items[places], self._written
        for cache in (*self._sources, *(target[:, :, :, :written] for target in self._targets)):
            cache[:, places] = cache[:, movers]
        self._sources = [cache[:, : len(items)] for cache in self._sources]
        self._targets = [cache[:, : len(items)] for cache in self._targets]
        self._source_mask, self._ancestors = self._source_mask[items], self._ancestors[items]
        self._places, self._distances = self._places[items], self._distances[items]

    @property
    def _written(self) -> int:
        return self.first + self._ancestors.shape[-1]

    def _compact(self) -> None:
        dead = self._ancestors.amax(dim=(1, 2)).isinf()  # (items, slots)
        settled, live = torch.stack(
            [(~dead).cumprod(1).sum(1).min(), (~dead).sum(1).max()]
        ).tolist()
        slots = dead.argsort(dim=1, stable=True)[:, :live]
        items = torch.arange(len(slots), device=slots.device)[:, None]
        for cache in self._targets:
            by_slot = cache[:, :, :, self.first :].permute(1, 3, 0, 2, 4)
            by_slot[:, settled:live] = by_slot[items, slots[:, settled:]]
        self._ancestors = self._ancestors.take_along_dim(slots[:, None, None], dim=3)
        self._places = self._places.gather(1, slots)

    def _beams(self, queries: Tensor) -> Tensor:  # (items, heads, beam, head width)
        return queries.unflatten(0, (-1, self._beam)).transpose(1, 2)

    def _attend(self, beams: Tensor, cache: Tensor, mask: Tensor) -> Tensor:
        attention = plain_attention if cache.is_cpu else fused_attention
        output = attention(beams, cache[0], cache[1], mask)
        return output.transpose(1, 2).flatten(2).flatten(0, 1)
