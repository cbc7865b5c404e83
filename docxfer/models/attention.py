"""Attention over packed sequences, and over the cache of a beam search."""

import torch
import torch.nn.functional as F
from torch import Tensor

from docxfer.data.batch import Packed

_SHORT = 64  # on the CPU, fused attention pays only for longer sequences, and only in float32
_SWEEP_STEPS = 16  # between two sweeps of a beam's cache


def attend(
    queries: Tensor,  # (query rows, heads, head width)
    keys_values: Tensor,  # (key rows, 2, heads, head width)
    asking: Packed,
    asked: Packed,
    *,
    causal: bool = False,
    dropout: float = 0.0,
    bias: Tensor | None = None,  # (heads, longest, longest); a causal one hides the future itself
) -> Tensor:  # (query rows, width)
    """Let each sequence of `asking` attend to the same sample's sequence in `asked`."""
    if (
        queries.is_cuda
        and queries.dtype == torch.bfloat16
        and asking.contiguous
        and asked.contiguous
        and bias is None
    ):
        return attend_unpadded(queries, keys_values, asking, asked, causal, dropout)
    outputs = []
    groups = zip(asking.padded(queries), asked.padded(keys_values), asked.masks, strict=True)
    for group_queries, group_keys_values, real in groups:
        keys, values = group_keys_values.permute(2, 0, 3, 1, 4)  # (samples, heads, length, ...)
        mask = None if causal else real[:, None, None]  # padding comes last, so causality hides it
        if bias is not None:
            length = real.shape[1]
            mask = torch.where(real[:, None, None], bias[:, :length, :length], -torch.inf)
        slow_if_fused = keys.is_cpu and (keys.dtype == torch.bfloat16 or keys.shape[2] <= _SHORT)
        attention = _unfused if slow_if_fused else F.scaled_dot_product_attention
        output = attention(group_queries.transpose(1, 2), keys, values, mask, dropout, mask is None)
        outputs.append(output.transpose(1, 2))
    return asking.flat(outputs).flatten(1)


def _unfused(
    queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, dropout: float, _: bool
) -> Tensor:
    """What `scaled_dot_product_attention` computes. No mask means a causal one."""
    if mask is None:
        mask = keys.new_ones(keys.shape[2], keys.shape[2], dtype=torch.bool).tril()
    logits = (queries * queries.shape[-1] ** -0.5) @ keys.transpose(2, 3)
    added = mask if mask.is_floating_point() else mask.to(logits.dtype).log()
    return F.dropout(logits.add_(added).softmax(-1), dropout) @ values


def attend_unpadded(
    queries: Tensor,
    keys_values: Tensor,
    asking: Packed,
    asked: Packed,
    causal: bool,
    dropout: float,
) -> Tensor:
    """FlashAttention straight on the flat rows. torch's public wrapper for it has no dropout."""
    keys, values = keys_values.unbind(1)
    output: Tensor = torch.ops.aten._flash_attention_forward(
        *(queries, keys, values),
        *(asking.offsets, asked.offsets, asking.longest, asked.longest),
        *(dropout, causal, False),
    )[0]
    return output.flatten(1)


class BeamCache:
    """The keys and values of every decoder layer, for a batch of beams.

    Reordering a beam copies none of them. Each key has a slot, an item's hypotheses all attend to
    all of its slots, and a mask leaves each with its own ancestors. Now and then, the keys that no
    hypothesis descends from are swept out.
    """

    def __init__(self, sources: list[Tensor], mask: Tensor, beam: int, steps: int) -> None:
        """`sources` holds each layer's (items, length, 2, heads, head width)."""
        items, _, _, heads, head_width = sources[0].shape
        zero = sources[0].new_zeros(())
        self._sources = [source.permute(0, 2, 3, 1, 4).contiguous() for source in sources]
        self._source_mask = torch.where(mask, zero, -torch.inf)[:, None, None]
        self._targets = [zero.new_empty(items, 2, heads, steps * beam, head_width) for _ in sources]
        self._ancestors = zero.new_empty(items, 1, beam, 0)  # 0 for an ancestor's key, or else -inf
        self._itself = torch.eye(beam, dtype=zero.dtype, device=zero.device).log()
        self._places = mask.new_empty(items, 0, dtype=torch.int64)  # the step that wrote each slot
        self._beam, self.length = beam, 0

    def advance(self) -> None:
        """Make room for the next token of each hypothesis."""
        if self._beam > 1 and self.length and self.length % _SWEEP_STEPS == 0:
            self._sweep()
        itself = self._itself.expand(len(self._ancestors), 1, -1, -1)
        self._ancestors = torch.cat([self._ancestors, itself], dim=-1)
        self._places = F.pad(self._places, (0, self._beam), value=self.length)
        self.length += 1

    def attend_to_target(
        self, layer: int, queries: Tensor, keys_values: Tensor, bias: Tensor | None = None
    ) -> Tensor:
        """`bias`, (heads, 1, length), is added to the scores of the steps so far."""
        cache = self._targets[layer][:, :, :, : self._ancestors.shape[-1]]
        latest = keys_values.unflatten(0, (-1, self._beam))  # (items, beam, 2, heads, head width)
        cache[:, :, :, -self._beam :] = latest.permute(0, 2, 3, 1, 4)
        mask = self._ancestors
        if bias is not None:
            mask = mask + bias[:, :, self._places].permute(2, 0, 1, 3)
        return self._attend(queries, cache, mask)

    def attend_to_source(self, layer: int, queries: Tensor) -> Tensor:
        return self._attend(queries, self._sources[layer], self._source_mask)

    def reorder(self, parents: Tensor) -> None:
        self._ancestors = self._ancestors.take_along_dim(parents[:, None, :, None], dim=2)

    def keep(self, items: Tensor) -> None:
        places = (items != torch.arange(len(items), device=items.device)).nonzero()[:, 0]
        movers, written = items[places], self._ancestors.shape[-1]
        for cache in (*self._sources, *(target[:, :, :, :written] for target in self._targets)):
            cache[places] = cache[movers]
        self._sources = [cache[: len(items)] for cache in self._sources]
        self._targets = [cache[: len(items)] for cache in self._targets]
        self._source_mask, self._ancestors = self._source_mask[items], self._ancestors[items]
        self._places = self._places[items]

    def _sweep(self) -> None:
        dead = self._ancestors.amax(dim=(1, 2)).isinf()  # (items, slots)
        settled, live = torch.stack(
            [(~dead).cumprod(1).sum(1).min(), (~dead).sum(1).max()]
        ).tolist()
        slots = dead.argsort(dim=1, stable=True)[:, :live]
        items = torch.arange(len(slots), device=slots.device)[:, None]
        for cache in self._targets:
            by_slot = cache.permute(0, 3, 1, 2, 4)
            by_slot[:, settled:live] = by_slot[items, slots[:, settled:]]
        self._ancestors = self._ancestors.take_along_dim(slots[:, None, None], dim=3)
        self._places = self._places.gather(1, slots)

    def _attend(self, queries: Tensor, cache: Tensor, mask: Tensor) -> Tensor:
        beams = queries.unflatten(0, (-1, self._beam)).transpose(1, 2)  # (items, heads, beam, ...)
        output = F.scaled_dot_product_attention(beams, cache[:, 0], cache[:, 1], mask)
        return output.transpose(1, 2).reshape(len(queries), -1)
