"""Runs a function on batches, and splits any batch that does not fit in the device's memory."""

from collections.abc import Callable, Iterable

import torch

from docxfer.method.batches.ragged import Array
from docxfer.method.settings import Architecture
from docxfer.support.errors import DeviceError

_USABLE = 0.8  # Only this share of the free memory is planned, since the allocator leaves gaps.


def free_bytes(device: torch.device) -> int | None:
    """The memory that is free on a GPU. It is None for the CPU, whose batches are small anyway."""
    if device.type == "cuda":
        spare = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + spare
    if device.type == "mps":
        return torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory()
    return None


def search_bytes(shape: Architecture, source: int, steps: int, beam: int, earlier: int = 0) -> int:
    """The most memory that one item of a search holds at once, in float32.

    `earlier` counts the tokens of anchored context, on both sides together.
    """
    layer = 2 * shape.decoder.heads * shape.decoder.head  # one token's key and value
    caches = layer * shape.decoder.layers * (2 * source + steps * beam + 3 * earlier)
    logits = 3 * beam * shape.vocab_size  # this step's logits, their softmax, and the last step's
    caches += steps * beam * (8 + 2 * beam * (1 + shape.decoder.heads))  # tokens, masks and scores
    return 4 * (caches + max(logits, source * _working(shape, source + earlier)))


def scoring_bytes(shape: Architecture, tokens: int) -> int:
    """The most memory that scoring a sample of `tokens` in all holds, apart from its logits."""
    keys_values = 2 * shape.decoder.heads * shape.decoder.head * shape.decoder.layers
    return 4 * tokens * (keys_values + _working(shape, tokens))


def _working(shape: Architecture, keys: int) -> int:
    """The number of floats that one token needs while it passes through a layer."""
    hidden = (shape.hidden_width or 4 * shape.width) * (4 if shape.gated_activation else 1)
    return 6 * shape.width + max(hidden, 8 * shape.width + 2 * shape.heads * keys)


def in_batches(
    batches: Iterable[Array],
    work: Callable[[Array], None],
    item_bytes: Callable[[Array], int] | None,  # It is None where there is no estimate.
    device: torch.device,
    fixed_bytes: int = 0,
) -> None:
    """Do `work` on every batch, in parts that should fit. A part that does not fit is halved."""
    for batch in batches:
        free, most = free_bytes(device), len(batch)
        if item_bytes and free is not None:
            most = max(1, int(_USABLE * free - fixed_bytes) // item_bytes(batch))
        while len(batch):
            rows = batch[:most]
            if fits(work, rows):
                batch = batch[most:]
            elif len(rows) > 1:
                most = len(rows) // 2
            else:
                raise DeviceError(
                    f"{device} ran out of memory on a single chunk. Lower beam or "
                    "max_chunk_tokens, or use the CPU, with --device cpu or device=cpu. "
                    "What was trained is kept."
                )


def fits(work: Callable[..., object], *arguments: object) -> bool:
    """Try `work`, and say whether memory sufficed. A failed try frees its memory on return."""
    try:
        work(*arguments)
    except RuntimeError as error:
        if not isinstance(error, torch.OutOfMemoryError) and "out of memory" not in str(error):
            raise
        return False
    return True
