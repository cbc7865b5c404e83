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
    vocab_size: int | None = None  # if it learns a vocabulary first


def models_to_train(runs: Iterable[Resolved]) -> set[ModelToTrain]:
    models = set()
    for run in runs:
        stage_one, stage_two = digest(run.affecting(_STAGE_ONE)), digest(run.affecting(_STAGE_TWO))
        keys = [(name, stage_one if name == "baseline" else stage_two) for name in run.systems]
        keys += [("backtranslator", code + stage_one) for code in run.backtranslated]
        for name, key in keys:
            vocab_size = run.vocab_size if name == "baseline" else None
            models.add(ModelToTrain(name, key, *run.training_size(name), vocab_size))
    return {model for model in models if model.steps}


def describe(models: Set[ModelToTrain]) -> Iterator[str]:
    """A line for each system, with the total of its models, steps and samples."""
    if sizes := sorted({model.vocab_size for model in models if model.vocab_size}):
        yield f"vocabulary: {' or '.join(f'{size:,}' for size in sizes)} tokens"
    for system in ("baseline", "backtranslator", "control", "transfer"):
        if alike := [model for model in models if model.system == system]:
            steps, samples = [x.steps or 0 for x in alike], [x.samples or 0 for x in alike]
            line = f"{system}: {len(alike):,} to train, {sum(steps):,} steps"
            line += f", {sum(samples):,} samples" if all(samples) else ""
            are_equal = len(alike) > 1 and len(set(steps)) == 1
            yield f"{line} ({steps[0]:,} steps each)" if are_equal else line
