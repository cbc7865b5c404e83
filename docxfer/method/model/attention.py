"""Attention over packed sequences."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from docxfer.method.batches.batch import Layout
from docxfer.method.speed.kernels import flash_attention, has_flash_attention

_SHORT = 64  # Up to this many keys, plain attention is faster on a CPU.
# cuDNN's kernel is left out: it builds a plan for each new length, and lengths seldom repeat.
_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def attend(
    queries: Tensor,  # (query rows, heads, head width)
    keys_values: Tensor,  # (key rows, 2, heads, head width)
    query_layout: Layout,
    key_layout: Layout,
    *,
    causal: bool = False,
    dropout: float = 0.0,
    biases: Sequence[Tensor] = (),  # for each group, ([sequences,] heads, length, length)
    scale: float | None = None,
) -> Tensor:  # (query rows, width)
    """Let each sequence of queries attend to the sequence of keys with the same index."""
    scale = scale or queries.shape[-1] ** -0.5
    if (
        not biases
        and query_layout.contiguous
        and key_layout.contiguous
        and has_flash_attention(queries.device, queries.dtype, queries.shape[-1], dropout)
    ):
        layouts = query_layout, key_layout
        return flash_attention(queries, keys_values, *layouts, causal, dropout, scale).flatten(1)
    outputs = []
    groups = zip(
        query_layout.padded(queries), key_layout.padded(keys_values), key_layout.masks, strict=True
    )
    for group, (group_queries, group_keys_values, real) in enumerate(groups):
        keys, values = group_keys_values.permute(2, 0, 3, 1, 4)  # (sequences, heads, length, ...)
        mask = None if causal else real[:, None, None]  # The causal mask hides padding too.
        if biases:
            visible = _causal(keys) if mask is None else mask
            mask = torch.where(visible, biases[group], -torch.inf)
        # On the CPU, fused attention pays only for longer sequences, and only in float32.
        fused = not keys.is_cpu or (keys.dtype == torch.float32 and keys.shape[2] > _SHORT)
        attention = fused_attention if fused else plain_attention
        output = attention(group_queries.transpose(1, 2), keys, values, mask, dropout, scale)
        outputs.append(output.transpose(1, 2))
    return query_layout.flat(outputs).flatten(1)


def fused_attention(
    queries: Tensor,  # (sequences, heads, length, head width), as are the next two
    keys: Tensor,
    values: Tensor,
    mask: Tensor | None,  # None stands for the causal mask.
    dropout: float = 0.0,
    scale: float | None = None,
) -> Tensor:
    """Attention by the fastest of torch's kernels that suits the device and the inputs."""
    with sdpa_kernel(_KERNELS):
        return F.scaled_dot_product_attention(
            queries, keys, values, mask, dropout, mask is None, scale=scale
        )


def plain_attention(
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    mask: Tensor | None,
    dropout: float = 0.0,
    scale: float | None = None,
) -> Tensor:
    """The computation of `fused_attention`, written out."""
    if mask is None:
        mask = _causal(keys)
    logits = (queries * (scale or queries.shape[-1] ** -0.5)) @ keys.transpose(2, 3)
    added = mask if mask.is_floating_point() else mask.to(logits.dtype).log()
    return F.dropout(logits.add_(added).softmax(-1), dropout) @ values


def _causal(keys: Tensor) -> Tensor:
    return keys.new_ones(1, 1, keys.shape[2], keys.shape[2], dtype=torch.bool).tril()
