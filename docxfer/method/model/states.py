"""What a search holds of the Transformer between its steps."""

from functools import partial

import torch
from torch import Tensor

from docxfer.method.batches.batch import Batch
from docxfer.method.model.anchoring import ContextCache
from docxfer.method.model.beam_cache import BeamCache
from docxfer.method.model.transformer import Transformer


class EncoderState:
    """The encoded sources of a search and, under anchored context, the `reach` sentences before.

    It moves through many documents at once, one source of each at a time. Batches are packed in
    order. A later batch may be smaller, which means that the last documents have ended.
    """

    def __init__(self, model: Transformer, reach: int = 0) -> None:
        self._model = model
        nothing = model.words.weight.new_empty(0, 0, dtype=torch.int64)
        self._sources, self._targets = ContextCache(reach, nothing), ContextCache(reach, nothing)

    def encode(self, batch: Batch) -> None:
        """Move on to the sources of `batch`."""
        model, layout = self._model, batch.source.by_sample
        for cache in (self._sources, self._targets):
            cache.keep(len(batch.languages))
        if self._sources.reach:
            new: list[Tensor] = []
            encoded = model.encode(batch, model.in_source.after(self._sources, layout, new))
            self._sources.add(new, layout.masks[0])
        else:
            encoded = model.encode(batch)
        self._batch, self._encoded = batch, model.keys_values(encoded)

    def begin(self, beam: int, steps: int) -> "DecoderState":
        """Start to translate, in at most `steps` steps after the prefixes that the batch holds.

        The batch's targets are those prefixes, each closed by an end symbol, which is not read.
        """
        layout = self._batch.source.by_sample
        sources = [layout.padded(layer)[0].permute(2, 0, 3, 1, 4) for layer in self._encoded]
        states, keys_values, real = self._read_targets(self._batch)
        cache = BeamCache(sources, layout.masks[0], keys_values, real, self._targets, beam, steps)
        last_rows = real.sum(1).cumsum(0) - 1
        return DecoderState(self._model, cache, states[last_rows])

    def remember(self, batch: Batch) -> None:
        """Keep the batch's targets as the current sources' translations, for later sentences."""
        _, keys_values, real = self._read_targets(batch)
        self._targets.add(keys_values, real)

    def _read_targets(self, batch: Batch) -> tuple[Tensor, list[Tensor], Tensor]:
        """The decoder's states, each layer's padded keys and values, and the mask of those."""
        model, target = self._model, batch.target
        assert target is not None
        layout = target.by_sample
        new: list[Tensor] = []
        states = model.decode(
            model.embed(model.words(target.tokens), target.positions, layout.longest),
            model.in_target.after(self._targets, layout, new),
            model.across(target, batch.source, self._encoded),
        )
        return states, new, layout.masks[0]


class DecoderState:
    """The decoder while it writes `beam` hypotheses for each item. The search reorders `cache`."""

    def __init__(self, model: Transformer, cache: BeamCache, first: Tensor) -> None:
        self._model, self.cache = model, cache
        self.first = first  # (items, width): the states that predict the first free token

    def step(self, tokens: Tensor) -> Tensor:
        """Read each hypothesis's latest token, (items, beam), and return (items * beam, width)."""
        model, cache, step = self._model, self.cache, self.cache.length
        positions = (step - cache.delays).repeat_interleave(tokens.shape[1])
        states = model.embed(model.words(tokens.flatten()), positions, step + 1)
        bias = model.in_target.positions.after(cache.context_length, step, step + 1)
        cache.advance()
        gates = list(enumerate(model.in_target.gates))
        return model.decode(
            states,
            [partial(cache.attend_to_target, layer, gate, bias) for layer, gate in gates],
            [partial(cache.attend_to_source, layer) for layer, _ in gates],
        )
