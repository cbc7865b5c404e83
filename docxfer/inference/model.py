"""All that inference asks of a model, in text. One `Model` translates one language pair."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

from docxfer.method.batches.ragged import Array
from docxfer.method.search.translation import Translation
from docxfer.method.settings import Context, Revising, SearchedInference
from docxfer.support.errors import InputError

# How a vocabulary spells a character: with an ordinary token, in byte tokens, or not at all.
Spelling = Literal["token", "bytes", "none"]


class Window(NamedTuple):
    """A sentence and its translation, after the earlier pairs that are their context."""

    source: str
    target: str
    context: tuple[tuple[str, str], ...] = ()


class Alternative(NamedTuple):
    """A place in a target where the model, in context, would rather write something else."""

    target: str  # the whole target, as the model spells it
    position: int  # the number of its characters before the place
    prefix: str  # those characters, followed by what the model prefers
    margin: float  # the log-probability of that, less that of what stands there
    margin_alone: float  # the same difference without context
    is_firm: bool = True  # whether it is likely enough, and neither ends nor prolongs the sentence

    @property
    def gain(self) -> float:
        """How much of the margin is due to context, in nats."""
        return self.margin - self.margin_alone


class MinimalPair(NamedTuple):
    """A word of a target and its rival. Each is weighed together with the word after it."""

    start: int
    end: int
    rival: str
    stop: int  # where the next word ends

    def beginnings(self, target: str) -> tuple[str, str]:
        """The target up to `stop`, with its own word and with the rival."""
        return target[: self.stop], target[: self.start] + self.rival + target[self.end : self.stop]

    def as_alternative(self, target: str, margin: float, margin_alone: float) -> Alternative:
        before = target[: self.start]
        return Alternative(target, len(before.rstrip()), before + self.rival, margin, margin_alone)


class Reading(NamedTuple):
    """What a model would rather write in one target, from left to right."""

    tokens: list[Alternative]  # its best tokens where they differ, or none if none is firm
    rivals: list[Alternative]  # the rivals of minimal pairs that win by the least margin or more


class Model(Protocol):
    @property
    def context(self) -> Context:
        """How the model is shown earlier sentences, and how many."""

    def write(self, sources: Sequence[str], prefixes: Sequence[str] = ()) -> list[Translation]:
        """Translate each source alone. Each translation begins with its forced prefix, if any."""

    def write_documents(
        self,
        sources: Sequence[str],
        follows: Array,
        inference: SearchedInference,
        known: Sequence[str],
    ) -> list[Translation]:
        """Translate in context. `follows` marks the sources that continue a document.

        `known` holds "", or a translation that later sentences see in place of the model's own.
        """

    def score(self, windows: Sequence[Window]) -> list[float]:
        """The log-probability of each target as the continuation of its context."""

    def read(
        self, windows: Sequence[Window], pairs: Sequence[Sequence[MinimalPair]], limits: Revising
    ) -> list[Reading]:
        """Read each target in context, and weigh its minimal `pairs`."""

    def lengths(self, texts: Sequence[str], *, target: bool = False) -> Array:
        """The size of each text, in the unit of `context.max_tokens`."""

    def check_lengths(self, texts: Sequence[str], *, target: bool = False) -> None:
        """Refuse a sentence that is too long for the model to read."""

    def spelling(self, char: str) -> Spelling: ...


def too_long(sentence: str, tokens: int, limit: int) -> InputError:
    return InputError(
        f"The sentence that begins {sentence[:40]!r} has {tokens} tokens, and this model takes "
        f"{limit - 1} at most. Split it into shorter ones."
    )
