"""A cache for `Transformer.encode`. Revising changes translations, but never their sources."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from docxfer.method.batches.batch import Batch
from docxfer.method.batches.ragged import Array, Ragged

_MOST_BYTES = 2**28  # Beyond this, further sources are encoded whenever they are needed.


class EncoderCache:
    """The encoder's states for the sources of one language that it has seen."""

    def __init__(self, encode: Callable[[Batch], Tensor], end: int) -> None:
        self._encode, self._end = encode, end
        self._kept: dict[bytes, Tensor] = {}
        self._bytes = 0

    def encode(self, batch: Batch, sources: Ragged) -> Tensor:
        """`Transformer.encode`, for a batch of `sources` in which no two samples share rows."""
        if batch.context:  # A multi-encoder's states depend on more than the source.
            return self._encode(batch)
        keys = [_key(sources[row]) for row in range(len(sources))]
        if all(key in self._kept for key in keys):
            states = torch.cat([self._kept[key] for key in keys])
            filler = len(batch.source.tokens) - len(states)
            return torch.nn.functional.pad(states, (0, 0, 0, filler))
        states = self._encode(batch)
        if self._bytes < _MOST_BYTES:
            self._bytes += states.nbytes
            self._keep(batch, sources, states)
        return states

    def _keep(self, batch: Batch, sources: Ragged, states: Tensor) -> None:
        """No anchored sentence sees a later one, so each beginning of its chunk is kept too."""
        starts = batch.source.by_sample.offsets.tolist()
        ends = iter(batch.source.by_sentence.offsets[1:].tolist())
        for row in range(len(sources)):
            for last in np.flatnonzero(sources[row] == self._end):
                self._kept[_key(sources[row][: last + 1])] = states[starts[row] : next(ends)]


def _key(tokens: Array) -> bytes:
    return tokens.astype(np.int32).tobytes()
