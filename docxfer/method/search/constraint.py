"""The count constraint: a chunk's translation has as many sentences as its source."""

import torch
from torch import Tensor

from docxfer.method.batches.vocabulary import Symbols


class SentenceCount:
    """Follows each hypothesis through its sentences, and forbids tokens that break the count.

    The end symbol may only close the last sentence, and [SEN] only an earlier one. Neither may
    close a sentence that is shorter than its minimum. `beam_search` calls `forbid` at every step.
    """

    def __init__(self, bounds: Tensor, beam: int, symbols: Symbols, blank: Tensor) -> None:
        """`bounds` is (2, items, most sentences), and 0 past an item's last sentence.

        It holds each sentence's minimum of tokens that are not white space, and its length limit.
        """
        minimums, self._limits = bounds
        self._minimums, self._symbols, self._blank = minimums, symbols, blank
        self._last = (self._limits > 0).sum(1, keepdim=True) - 1
        # For each hypothesis: its sentence, that sentence's visible tokens, and all its tokens.
        self._state = minimums.new_zeros(3, len(minimums), beam)

    def forbid(self, scores: Tensor) -> None:
        """Rule tokens out in `scores`, (items, beam, vocabulary)."""
        sentence, visible, written = self._state
        short = visible < self._minimums.gather(1, sentence)
        scores[..., self._symbols.end].masked_fill_(short | (sentence < self._last), -torch.inf)
        scores[..., self._symbols.separator].masked_fill_(
            short | (sentence == self._last), -torch.inf
        )
        # One space may open a sentence, as in "▁" "É"; a second could leave it empty to the limit.
        only_space = ((visible == 0) & (written > 0))[..., None]
        scores[..., self._blank] = scores[..., self._blank].masked_fill(only_space, -torch.inf)

    def advance(self, parents: Tensor, tokens: Tensor) -> None:
        sentence, visible, written = self._state.take_along_dim(parents[None], dim=2)
        goes_on = tokens != self._symbols.separator
        shows = (tokens[..., None] != self._blank).all(-1)
        # A hypothesis that is already ruled out may hold any token, so its count needs a bound.
        sentence = torch.minimum(sentence + ~goes_on, self._last)
        self._state = torch.stack([sentence, (visible + shows) * goes_on, (written + 1) * goes_on])

    def overrun(self) -> Tensor:
        """For each item, whether its best hypothesis has run into a sentence's limit."""
        sentence, _, written = self._state[:, :, :1]
        return torch.ge(written, self._limits.gather(1, sentence))[:, 0]

    def keep(self, items: Tensor) -> None:
        self._limits = self._limits[items]
        self._minimums, self._last = self._minimums[items], self._last[items]
        self._state = self._state[:, items]
