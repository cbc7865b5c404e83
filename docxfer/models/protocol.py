"""All that the engine knows of a model."""

from abc import ABC, abstractmethod
from typing import Protocol

from torch import Tensor, nn

from docxfer.data.batch import Batch


class Decoding(Protocol):
    """The decoder's state while it writes `beam` hypotheses for each of a batch's items."""

    def step(self, tokens: Tensor) -> Tensor:
        """Read each hypothesis's latest token, (items, beam), and give (items * beam, width)."""

    def reorder(self, parents: Tensor) -> None:
        """Let hypothesis [i, j] carry on from hypothesis [i, parents[i, j]]."""

    def keep(self, items: Tensor) -> None:
        """Go on with these items alone, in this order. Most stay where they were."""


class Model(nn.Module, ABC):
    """An encoder-decoder up to its last states. The engine applies the output layer itself."""

    max_tokens: int | None = None  # the longest source or target that it can take

    @abstractmethod
    def forward(self, batch: Batch) -> Tensor:
        """The decoder's state at each target row, (rows, width)."""

    @abstractmethod
    def output_layer(self) -> tuple[Tensor, Tensor | None]:
        """The weight, (vocabulary, width), and the bias that turn states into logits."""

    @abstractmethod
    def begin(self, batch: Batch, beam: int, steps: int) -> Decoding:
        """Encode sources that form one group, to be decoded for at most `steps` steps."""
