"""`docxfer.Recipe`: a researcher's own change to stage two."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass, replace
from functools import cache
from numbers import Real
from statistics import fmean
from typing import Self
from uuid import uuid4

import numpy as np

from docxfer.method.batches.ragged import Array
from docxfer.method.batches.samples import Samples
from docxfer.method.batches.vocabulary import Vocabulary
from docxfer.runs.parameters.definitions import Resolved
from docxfer.runs.parameters.naming import UNVERSIONED, digest
from docxfer.support.errors import ParameterError


@dataclass(frozen=True)
class Recipe:
    """How stage two is to train, for `docxfer.run(recipe=...)`.

    `share(step)` gives p at step 1, 2, ... `finetune_steps`. The run's `p` is then its mean.
    `weights(tokens)` gives a loss weight for each of one sample's target tokens. Those are strings
    with their leading space, with `[SEN]` between concatenated sentences and `</s>` for an end.
    `trainable(name)` says whether to train a weight, which is named as in `model.module`. With
    adapters or `gates_only`, it chooses among those.

    The control gets all three too, so the gain is still that of context alone.

    A changed `share` trains new models. Nothing can tell whether `weights` or `trainable` has
    changed, so each `Experiment` trains such a recipe anew, and its seeds are not averaged. With a
    `version`, it is cached and averaged under its name and that version, which you change along
    with the function.
    """

    name: str
    _: KW_ONLY
    share: Callable[[int], float] | None = None
    weights: Callable[[list[str]], Iterable[float]] | None = None
    trainable: Callable[[str], bool] | None = None
    version: str | float | None = None

    def __post_init__(self) -> None:
        functions = [
            part for part in (self.share, self.weights, self.trainable) if part is not None
        ]
        if not isinstance(self.name, str) or self.name.strip().lower() in ("", "none", "null", "~"):
            raise ParameterError(f"A Recipe cannot be named {self.name!r}. Give it a word.")
        if not functions or not all(map(callable, functions)):
            raise ParameterError(
                f"The recipe {self.name!r} needs a function as share=, weights= or trainable=."
            )
        if not isinstance(self.version, str | Real | None) or self.version == "":
            raise ParameterError(f"version cannot be {self.version!r}. Give a word or a number.")

    def for_one_experiment(self) -> Self:
        """This recipe, with a version that no other experiment has if its functions need one."""
        if not (self.weights or self.trainable) or self.version is not None:
            return self
        return replace(self, version=UNVERSIONED + uuid4().hex[:8])

    def applied_to(self, parameters: Resolved) -> Resolved:
        if self.share is None:
            return parameters
        if parameters.gates_only:
            raise ParameterError("gates_only learns from documents alone, so it takes no share=.")
        return parameters.model_copy(update={"p": round(fmean(self._shares(parameters)), 2)})

    def hash(self, parameters: Resolved) -> str:
        """A hash of the share at every step, and of the version, which stands for the rest."""
        shares = self._shares(parameters) if self.share else None
        version = None if self.version is None else [str(self.version), bool(self.weights)]
        return digest(shares, version, *(["trainable"] if self.trainable else []))

    def _shares(self, parameters: Resolved) -> list[float]:
        return [self.share_at(step) for step in range(1, parameters.finetune_steps + 1)]

    def share_at(self, step: int) -> float:
        assert self.share is not None
        if not (isinstance(share := self.share(step), Real) and 0 <= float(share) <= 1):
            raise ParameterError(
                f"The recipe {self.name!r} gives a share of {share!r} at step {step}. "
                "It should be from 0 to 1, at every step up to finetune_steps."
            )
        return float(share)

    def token_weights(self, vocabulary: Vocabulary) -> Callable[[Samples], Array] | None:
        """Wrap `weights` for the schedule, which asks for all target tokens of a batch at once."""
        if (weights := self.weights) is None:
            return None
        spell = speller(vocabulary)

        def of_sample(tokens: list[int]) -> Array:
            found = weights([*map(spell, tokens)])
            try:
                numbers = np.fromiter(found, np.float32)
            except (TypeError, ValueError):
                numbers = np.empty(0, np.float32)
            if len(numbers) != len(tokens) or not (np.isfinite(numbers) & (numbers >= 0)).all():
                raise ParameterError(
                    f"The recipe {self.name!r} gives the weights {found!r:.80} to {len(tokens)} "
                    "tokens. It should give each a finite number, 0 or more."
                )
            return numbers

        def of_batch(samples: Samples) -> Array:
            assert samples.target is not None
            return np.concatenate([*map(of_sample, samples.target.tolist())])

        return of_batch


def speller(vocabulary: Vocabulary) -> Callable[[int], str]:
    """Return a function that gives a token's text, with its leading space."""
    marks = {vocabulary.symbols.end: "</s>", vocabulary.symbols.separator: "[SEN]"}
    # A token is decoded after another, because the first token of a text loses its space.
    before = int(vocabulary.encode(["a"], target=True).values[-1])
    return cache(lambda token: marks.get(token) or vocabulary.pieces([before, token])[1])
