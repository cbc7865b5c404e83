"""All that the engine knows of a model."""

from abc import ABC, abstractmethod
from typing import Protocol

from torch import Tensor, nn

from docxfer.method.batches.batch import Batch, Packer
from docxfer.method.batches.vocabulary import Symbols
from docxfer.method.settings import Architecture


class Decoding(Protocol):
    """The decoder's state while it writes `beam` hypotheses for each of a batch's items."""

    def step(self, tokens: Tensor) -> Tensor:
        """Read each hypothesis's latest token, (items, beam), and give (items * beam, width)."""

    def reorder(self, parents: Tensor) -> None:
        """Let hypothesis [i, j] carry on from hypothesis [i, parents[i, j]]."""

    def keep(self, items: Tensor) -> None:
        """Go on with these items alone, in this order. Most stay where they were."""


class Reading(Protocol):
    """A model on its way through a batch of documents, one source of each at a time.

    Batches are packed in order. A later one may be smaller: the last documents have then ended.
    """

    def encode(self, batch: Batch) -> None:
        """Move on to these sources."""

    def begin(self, beam: int, steps: int) -> Decoding:
        """Start to translate them, in at most `steps` steps."""

    def remember(self, batch: Batch) -> None:
        """Take the batch's targets as their translations, for later sources to see."""


class Model(nn.Module, ABC):
    """An encoder-decoder up to its last states. The engine applies the output layer itself."""

    architecture: Architecture
    max_tokens: int | None = None  # the longest source or target that it can take

    @abstractmethod
    def forward(self, batch: Batch) -> Tensor:
        """The decoder's state at each target row, (rows, width)."""

    @abstractmethod
    def output_layer(self) -> tuple[Tensor, Tensor | None]:
        """The weight, (vocabulary, width), and the bias that turn states into logits."""

    @abstractmethod
    def reading(self, reach: int = 0) -> Reading:
        """Open some documents, in which each sentence is anchored to the `reach` before it."""

    def packer(self, symbols: Symbols) -> Packer:
        return Packer(symbols, self.output_layer()[0].device)

    def gates(self) -> list[nn.Parameter]:
        """The weights that only anchored context uses."""
        return []

    def compile_layers(self) -> None:
        """Compile what sees only flat rows. Attention's groups change with every batch."""
