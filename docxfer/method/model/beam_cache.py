"""The decoder's keys and values during a beam search."""

from itertools import chain

import torch
import torch.nn.functional as F
from torch import Tensor

from docxfer.method.model.anchoring import ContextCache, Gate, take_slots
from docxfer.method.model.attention import fused_attention, plain_attention

_COMPACT_STEPS = 8  # The cache drops its dead keys once in this many steps.


class BeamCache:
    """The keys and values of every decoder layer, for a batch of beams.

    Reordering a beam copies nothing. Each key has a slot, all hypotheses of an item attend to all
    of its slots, and a mask limits each hypothesis to its own ancestors. Keys from which no live
    hypothesis descends are dropped from time to time. Anchored context takes the first
    `context_length` slots, and the forced prefix takes the next. The whole beam shares both.
    """

    def __init__(
        self,
        sources: list[Tensor],  # each layer's keys and values: (2, items, heads, length, width)
        source_real: Tensor,  # (items, length): false for padding
        prefixes: list[Tensor],  # the same two for each target's forced prefix
        prefixes_real: Tensor,
        earlier: ContextCache,
        beam: int,
        steps: int,
    ) -> None:
        _, items, heads, self.length, head_width = prefixes[0].shape
        zero = sources[0].new_zeros(())
        self._beam, self._distances = beam, earlier.distances
        self._sources = [(_for_products(keys), values.contiguous()) for keys, values in sources]
        self._source_mask = torch.where(source_real, zero, -torch.inf)[:, None, None]
        self.context_length = earlier.length
        given = self.context_length + self.length
        shape = 2, items, heads, given + steps * beam, head_width
        self._targets = [zero.new_empty(shape) for _ in sources]
        for layer, cache in enumerate(self._targets):
            parts = [*earlier.layers[layer : layer + 1], prefixes[layer]]
            cache[:, :, :, :given] = torch.cat(parts, dim=3)
        # A shorter prefix is taken to have started later, so that all end at the same step.
        self.delays = self.length - prefixes_real.sum(1)
        positions = torch.arange(self.length, device=zero.device)
        self._steps = (positions + self.delays[:, None]) * prefixes_real  # the step of each slot
        # (items, 1, beam, slots): 0 for an ancestor's key, or else -inf
        self._ancestors = torch.where(prefixes_real, zero, -torch.inf)[:, None, None]
        self._ancestors = self._ancestors.expand(-1, -1, beam, -1)
        self._itself = torch.eye(beam, dtype=zero.dtype, device=zero.device).log()

    def advance(self) -> None:
        """Make room for the next token of each hypothesis."""
        if self._beam > 1 and self.length % _COMPACT_STEPS == 0:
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
        return self._attend(beams, cache[0], cache[1], mask)

    def attend_to_source(self, layer: int, queries: Tensor) -> Tensor:
        return self._attend(self._beams(queries), *self._sources[layer], self._source_mask)

    def reorder(self, parents: Tensor) -> None:
        """Let hypothesis [i, j] continue from hypothesis [i, parents[i, j]]."""
        self._ancestors = self._ancestors.take_along_dim(parents[:, None, :, None], dim=2)

    def keep(self, items: Tensor) -> None:
        """Keep only these items, in this order. Only those that change their index are copied."""
        holes = (items != torch.arange(len(items), device=items.device)).nonzero()[:, 0]
        movers, written = items[holes], self._written
        targets = [cache[:, :, :written] for cache in chain.from_iterable(self._targets)]
        for cache in chain(*self._sources, targets):
            cache[holes] = cache[movers]
        self._sources = [
            (keys[: len(items)], values[: len(items)]) for keys, values in self._sources
        ]
        self._targets = [cache[:, : len(items)] for cache in self._targets]
        self._source_mask, self._ancestors = self._source_mask[items], self._ancestors[items]
        self._steps, self._distances = self._steps[items], self._distances[items]
        self.delays = self.delays[items]

    @property
    def _written(self) -> int:
        return self.context_length + self._ancestors.shape[-1]

    def _compact(self) -> None:
        dead = self._ancestors.amax(dim=(1, 2)).isinf()  # (items, slots)
        unmoved, live = torch.stack(
            [(~dead).cumprod(1).sum(1).min(), (~dead).sum(1).max()]
        ).tolist()
        slots = dead.argsort(dim=1, stable=True)[:, :live]
        first, moved = self.context_length, self.context_length + slots[:, unmoved:]
        for cache in chain.from_iterable(self._targets):
            cache[:, :, first + unmoved : first + live] = take_slots(cache[None], moved)[0]
        self._ancestors = self._ancestors.take_along_dim(slots[:, None, None], dim=3)
        self._steps = self._steps.gather(1, slots)

    def _beams(self, queries: Tensor) -> Tensor:  # (items, heads, beam, head width)
        return queries.unflatten(0, (-1, self._beam)).transpose(1, 2)

    def _attend(self, beams: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
        attention = plain_attention if keys.is_cpu else fused_attention
        output = attention(beams, keys, values, mask)
        return output.transpose(1, 2).flatten(2).flatten(0, 1)


def _for_products(keys: Tensor) -> Tensor:
    """A CPU multiplies a few queries with keys fastest if those are stored transposed."""
    return keys.mT.contiguous().mT if keys.is_cpu else keys.contiguous()
