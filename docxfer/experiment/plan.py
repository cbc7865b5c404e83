"""A run before any work: its parameters checked against the corpus, and its name."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from docxfer.config import ADDITIONS, MACHINE, PRESETS, Parameters
from docxfer.corpus.loading import CorpusSource, open_corpus
from docxfer.errors import ParameterError, suggest
from docxfer.experiment.cache import digest
from docxfer.experiment.roles import with_roles
from docxfer.experiment.store import StoredRun
from docxfer.files import from_root
from docxfer.metrics.text import check_language, check_metric


@dataclass(frozen=True)
class Plan:
    parameters: Parameters  # resolved
    corpus: CorpusSource
    fingerprint: str  # of the corpus
    checkpoint: str | None  # the fingerprint of a pretrained model

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        given = Parameters.parse(values)
        for metric in given.metrics:
            check_metric(metric)
        corpus = open_corpus(given)
        parameters = with_roles(given.with_defaults(), tuple(corpus.languages))
        pairs = [parameters.pair(language) for language in corpus.languages]
        for _, target in pairs:
            check_language(target)
        checkpoint = _check_pretrained(parameters, pairs) if parameters.pretrained else None
        return cls(parameters, corpus, corpus.fingerprint(), checkpoint)

    @property
    def name(self) -> str:
        """What sets the run apart at a glance, and a hash of all that does."""
        given = self.parameters
        roles = {"12N": given.teachers, "supervised": ()}.get(given.setting, given.students) or ()
        parts = [self.corpus.name, given.direction, given.setting, *roles, f"p{given.p:g}"]
        parts += [
            value
            for value in (given.documents, given.context)
            if value not in ("genuine", "concat")
        ]
        # Defaults are left out, so that a parameter added later renames no run. The corpus counts
        # by its content, wherever it lies.
        chosen = given.model_dump(exclude=MACHINE | ADDITIONS | {"corpus"}, exclude_defaults=True)
        key = digest(chosen, self.fingerprint, self.checkpoint)[:8]
        return re.sub(r"[^\w.]+", "-", "-".join([*parts, key])).lstrip(".-")

    @property
    def workdir(self) -> Path:
        return from_root(self.parameters.workdir)

    @property
    def folder(self) -> Path:
        return self.workdir / "runs" / self.name

    def remaining(self) -> Parameters | None:
        """None if the stored run holds all that is asked; or else that, with what it holds."""
        if not (self.folder / "run.json").exists():
            return self.parameters
        stored = StoredRun(self.folder).parameters
        both = self.parameters.also_measuring(stored)
        asked = both.model_dump(mode="json", include=ADDITIONS)
        return None if asked.items() <= stored.items() else both


def checkpoint_name(parameters: Parameters) -> str:
    """`model` as a folder, if there is one of that name, or else as a hub name."""
    folder = from_root(parameters.model)
    return str(folder) if folder.is_dir() else parameters.model


def _check_pretrained(parameters: Parameters, pairs: list[tuple[str, str]]) -> str:
    name = checkpoint_name(parameters)
    if name == parameters.model and "/" not in name:
        raise ParameterError(
            f"model cannot be {name!r}: it is no preset, no folder, and no hub name such as "
            f"google-t5/t5-small. {suggest(name, PRESETS)}"
        )
    refused = [name for name in ("layers", "width", "vocab_size") if getattr(parameters, name)]
    refused += [
        value
        for value in (parameters.context, parameters.documents)
        if value not in ("concat", "genuine")
    ]
    if refused:
        raise ParameterError(
            f"{refused[0]} needs a model that is trained here ({', '.join(PRESETS)}), not {name}."
        )
    from docxfer.models import pretrained  # imports torch, which a finished run never needs

    return pretrained.fingerprint(name, pairs)
