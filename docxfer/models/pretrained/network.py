"""A pretrained encoder-decoder behind the model protocol. It adds the language tags itself."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from docxfer.data.batch import CPU_ROW_MULTIPLE, Batch, Packed
from docxfer.models.attention import BeamCache, attend
from docxfer.models.layers import Dropout
from docxfer.models.pretrained.layers import Layer, Shape, Stack, sinusoids
from docxfer.models.pretrained.tags import Tags
from docxfer.models.protocol import Decoding, Model
from docxfer.settings import Pretrained

_NO_TAG = -1


class Network(Model):
    source_tags: Tensor  # (languages, most tags)
    target_tags: Tensor

    def __init__(self, shape: Shape, tags: Sequence[Tags], design: Pretrained) -> None:
        super().__init__()
        self.shape, self._attention_dropout = shape, design.attention_dropout
        self.words = nn.Parameter(torch.zeros(shape.vocab_size, shape.width))
        self.output = self.words if shape.tied else nn.Parameter(torch.zeros_like(self.words))
        self.bias = None
        if shape.family == "marian":
            self.bias = nn.Parameter(torch.zeros(shape.vocab_size))
            # The pad's row is the decoder's zero start vector. The tied output layer would move it.
            self.words.register_hook(partial(_without_row, shape.pad))
        self.dropout = Dropout(design.dropout)
        self.encoder = Stack(shape, design.dropout, decoder=False)
        self.decoder = Stack(shape, design.dropout, decoder=True)
        self.register_buffer("source_tags", _table([one.source for one in tags]))
        self.register_buffer("target_tags", _table([one.target for one in tags]))
        self.max_tokens = shape.positions and shape.positions - self.source_tags.shape[1]

    def forward(self, batch: Batch) -> Tensor:
        assert batch.target is not None
        source, memory = self._encode(batch)
        target = self._tagged_target(batch.target, batch.languages)
        states = self.embed(target.tokens, target.positions)
        bias = self.decoder.position_bias(target.longest)
        to_target = partial(self._attention(target, target), causal=True, bias=bias)
        for layer, keys_values in zip(self.decoder.layers, memory, strict=True):
            to_source = partial(self._attention(target, source), keys_values=keys_values)
            states = layer(states, to_target, to_source)
        return self.finish(states[: len(batch.target.tokens)])

    def output_layer(self) -> tuple[Tensor, Tensor | None]:
        return self.output, self.bias

    def begin(self, batch: Batch, beam: int, steps: int) -> Decoding:
        source, memory = self._encode(batch)
        sources = [source.padded(keys_values)[0] for keys_values in memory]
        tags = self.target_tags[batch.languages]
        return _Decoding(self, tags, sources, source.masks[0], beam, steps)

    def embed(self, tokens: Tensor, positions: Tensor) -> Tensor:
        states = F.embedding(tokens, self.words) * self.shape.embedding_scale
        if self.shape.positions:
            states = states + sinusoids(self.shape, positions).to(states.dtype)
        return self.dropout(states)

    def finish(self, states: Tensor) -> Tensor:
        return self.decoder.norm(states) * self.shape.output_scale

    def _encode(self, batch: Batch) -> tuple[Packed, list[Tensor]]:
        """The source with its tags, and each decoder layer's keys and values for it."""
        source = _prefixed(batch.source, self.source_tags[batch.languages])
        states = self.embed(source.tokens, source.positions)
        bias = self.encoder.position_bias(source.longest)
        for layer in self.encoder.layers:
            states = layer(states, partial(self._attention(source, source), bias=bias))
        memory, layers = self.encoder.norm(states), cast(list[Layer], self.decoder.layers)
        return source, [layer.source_attention.keys_values(memory) for layer in layers]

    def _tagged_target(self, target: Packed, languages: Tensor) -> Packed:
        """The tag takes the start symbol's row, as it predicts the first word. That moves ahead."""
        if not self.target_tags.shape[1]:
            return target
        tags = self.target_tags[languages, 0]
        tokens = torch.where(target.positions == 0, tags[target.owners], target.tokens)
        return _prefixed(replace(target, tokens=tokens), target.tokens[0].expand(len(tags), 1))

    def _attention(self, asking: Packed, asked: Packed) -> partial[Tensor]:
        dropout = self._attention_dropout if self.training else 0.0
        return partial(attend, asking=asking, asked=asked, dropout=dropout)


class _Decoding(BeamCache):
    def __init__(
        self,
        model: Network,
        tags: Tensor,
        sources: list[Tensor],
        mask: Tensor,
        beam: int,
        steps: int,
    ) -> None:
        super().__init__(sources, mask, beam, steps + tags.shape[1])
        self._model, self._tags = model, tags

    def step(self, tokens: Tensor) -> Tensor:
        unread = [] if self.length else [tag[:, None].expand_as(tokens) for tag in self._tags.T]
        return [self._read(one.flatten()) for one in (tokens, *unread)][-1]

    def _read(self, tokens: Tensor) -> Tensor:
        model, place = self._model, self.length
        states = model.embed(tokens, tokens.new_full((1,), place))
        bias = model.decoder.position_bias(place + 1, place)
        self.advance()
        for index, layer in enumerate(model.decoder.layers):
            to_target = partial(self.attend_to_target, index, bias=bias)
            states = layer(states, to_target, partial(self.attend_to_source, index))
        return model.finish(states)


def _without_row(row: int, gradient: Tensor) -> Tensor:
    return gradient.index_fill(0, torch.tensor(row, device=gradient.device), 0)


def _table(tags: Sequence[Sequence[int]]) -> Tensor:
    """Only T5's prompts differ in length, and its relative positions do not feel the padding."""
    size = max(map(len, tags))
    return torch.tensor([[_NO_TAG] * (size - len(one)) + [*one] for one in tags], dtype=torch.int64)


def _prefixed(side: Packed, prefixes: Tensor) -> Packed:
    """`side` with `prefixes`, (samples, size), before its sequences. The new rows come last."""
    samples, size = prefixes.shape
    if not size:
        return side
    old, device = len(side.tokens), prefixes.device
    new = torch.arange(samples * size, device=device)
    counts = [count for count, _ in side.shapes]

    def by_slot(fronts: Tensor, groups: Sequence[Tensor]) -> Tensor:
        pairs = zip(fronts.view(samples, size).split(counts), groups, strict=True)
        return torch.cat([torch.cat(pair, dim=1).flatten() for pair in pairs])

    def by_row(kept: Tensor, added: Tensor) -> Tensor:
        return F.pad(torch.cat([kept, added]), (0, -len(added) % CPU_ROW_MULTIPLE))

    rows = by_slot(old + new, side.padded(torch.arange(old, device=device)))
    return Packed(
        tokens=by_row(side.tokens, prefixes.flatten().clamp_min(0)),
        positions=by_row(side.positions + size, new % size),
        owners=by_row(side.owners, new // size),
        slots=by_row(side.slots + (side.owners + 1) * size, (rows >= old).nonzero()[:, 0]),
        rows=rows,
        real=by_slot(prefixes != _NO_TAG, side.masks),
        offsets=side.offsets + size * torch.arange(samples + 1, device=device),
        shapes=tuple((count, length + size) for count, length in side.shapes),
        contiguous=False,
    )
