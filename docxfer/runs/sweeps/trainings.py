"""The models that a sweep's runs train, and which of them they share."""

from collections.abc import Iterable, Iterator, Set
from typing import NamedTuple

from docxfer.runs.parameters.definitions import Affects, Resolved
from docxfer.runs.parameters.naming import digest

_STAGE_ONE = Affects.CORPUS | Affects.VOCABULARY | Affects.SHAPE | Affects.STAGE_ONE
_STAGE_TWO = _STAGE_ONE | Affects.STAGE_TWO | Affects.CONTEXT


class ModelToTrain(NamedTuple):
    """A model that runs may share. It has no cache key yet, since the corpus has not been read."""

    system: str
    key: str  # a hash of the parameters that it depends on
    steps: int | None
    samples: int | None


def models_to_train(runs: Iterable[Resolved]) -> set[ModelToTrain]:
    models = set()
    for run in runs:
        stage_one, stage_two = digest(run.affecting(_STAGE_ONE)), digest(run.affecting(_STAGE_TWO))
        keys = [(name, stage_one if name == "baseline" else stage_two) for name in run.systems]
        keys += [("backtranslator", code + stage_one) for code in run.backtranslated]
        models |= {ModelToTrain(name, key, *run.training_size(name)) for name, key in keys}
    return {model for model in models if model.steps}


def describe(models: Set[ModelToTrain]) -> Iterator[str]:
    """A line for each system, with the total of its models, steps and samples."""
    for system in ("baseline", "backtranslator", "control", "transfer"):
        if alike := [model for model in models if model.system == system]:
            line = f"{system}: {len(alike):,} to train, {sum(x.steps or 0 for x in alike):,} steps"
            samples = [model.samples or 0 for model in alike]
            yield f"{line}, {sum(samples):,} samples" if all(samples) else line
