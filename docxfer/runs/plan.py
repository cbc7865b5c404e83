"""A run before any work: its parameters checked against the corpus, its roles, and its name."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from docxfer.corpus.lookup import CorpusSource, open_corpus
from docxfer.errors import ParameterError, suggest
from docxfer.files import from_root
from docxfer.metrics.custom import Metric
from docxfer.metrics.reference_based import by_name, check_language
from docxfer.runs.cache import digest
from docxfer.runs.config import ADDITIONS, MACHINE, PRESETS, Affects, Parameters, Resolved
from docxfer.runs.recipes import Recipe
from docxfer.runs.store import StoredRun

Codes = tuple[str, ...]


@dataclass
class Hashes:
    """What several plans share, since hashing a corpus or a checkpoint reads all of it."""

    corpora: dict[str, tuple[CorpusSource, str]] = field(default_factory=dict)
    checkpoints: dict[str, str] = field(default_factory=dict)

    def corpus(self, parameters: Parameters) -> tuple[CorpusSource, str]:
        key = digest(parameters.affecting(Affects.CORPUS), parameters.workdir, parameters.downloads)
        if key not in self.corpora:
            corpus = open_corpus(parameters)
            self.corpora[key] = corpus, corpus.fingerprint()
        return self.corpora[key]

    def checkpoint(self, parameters: Resolved) -> str:
        from docxfer.runs import starts  # imports torch, which a finished run never needs

        pairs = [parameters.pair(code) for code in parameters.languages]
        backwards = [parameters.pair(code)[::-1] for code in parameters.backtranslated]
        if (key := digest(parameters.model, pairs, backwards)) not in self.checkpoints:
            self.checkpoints[key] = starts.fingerprint(parameters, pairs, backwards)
        return self.checkpoints[key]


@dataclass(frozen=True)
class Plan:
    parameters: Resolved
    corpus: CorpusSource
    fingerprint: str  # of the corpus
    checkpoint: str | None  # the fingerprint of a pretrained model
    # The user's own code, of which parameters and keys hold only the names.
    recipe: Recipe | None = None
    own_metrics: tuple[Metric, ...] = ()

    @classmethod
    def of(cls, values: Mapping[str, Any], hashes: Hashes | None = None) -> Self:
        values, hashes = dict(values), hashes or Hashes()
        recipe, own_metrics = _take_recipe(values), _take_own_metrics(values)
        parameters = Parameters.parse(values).with_defaults()
        if recipe:
            parameters = recipe.applied_to(parameters)
        by_name(parameters.metrics)
        corpus, fingerprint = hashes.corpus(parameters)
        unread = "monolingual_share" if _is_stories(parameters) else "multi_clause_share"
        parameters = with_roles(parameters, corpus.languages).model_copy(
            update={unread: Parameters.model_fields[unread].default}
        )
        for language in corpus.languages:
            check_language(parameters.pair(language)[1])
        checkpoint = None
        if parameters.pretrained:
            _check_pretrained(parameters)
            checkpoint = hashes.checkpoint(parameters)
        return cls(parameters, corpus, fingerprint, checkpoint, recipe, own_metrics)

    @property
    def name(self) -> str:
        """What sets the run apart at a glance, and a hash of all that does."""
        run = self.parameters
        roles = {"12N": run.teachers, "supervised": ()}.get(run.setting, run.students)
        parts = [self.corpus.name, run.direction, run.setting, *roles, f"p{run.p:g}"]
        parts += [one for one in (run.documents, run.context) if one not in ("genuine", "concat")]
        parts += [run.recipe[:40]] if run.recipe else []
        # Defaults are left out, so that a parameter added later renames no run. The corpus counts
        # by its content, wherever it lies.
        chosen = {
            name: value
            for name, value in run.model_dump(exclude=MACHINE | ADDITIONS | {"corpus"}).items()
            if value != Parameters.model_fields[name].default
        }
        key = digest(chosen, self.fingerprint, self.checkpoint)[:8]
        return re.sub(r"[^\w.]+", "-", "-".join([*parts, key])).lstrip(".-")

    @property
    def workdir(self) -> Path:
        return from_root(self.parameters.workdir)

    @property
    def folder(self) -> Path:
        return self.workdir / "runs" / self.name

    def stored(self) -> StoredRun | None:
        """The run, if it has finished."""
        return StoredRun(self.folder) if (self.folder / "run.json").exists() else None

    def is_complete(self) -> bool:
        """Whether the stored run holds all that is asked."""
        if (run := self.stored()) is None:
            return False
        both = self.parameters.also_measuring(run.parameters)
        additions = both.model_dump(mode="json", include=ADDITIONS)
        lacking = {metric.name for metric in self.own_metrics} - {*run.info.get("own_metrics", ())}
        return additions.items() <= run.parameters.items() and not lacking


def _take_recipe(values: dict[str, Any]) -> Recipe | None:
    """Leave only its name among the parameters."""
    recipe = values.get("recipe")
    if isinstance(recipe, Recipe):
        values["recipe"] = recipe.name
        return recipe
    if callable(recipe):
        raise ParameterError("A function needs a name to be a recipe: Recipe(name, share=...).")
    return None


def _take_own_metrics(values: dict[str, Any]) -> tuple[Metric, ...]:
    """Leave only the built-in ones among the parameters."""
    metrics = values.get("metrics")
    if not isinstance(metrics, list | tuple | Metric) and not callable(metrics):
        return ()
    values["metrics"], own = sort_metrics(metrics)
    return tuple(own)


def sort_metrics(metrics: Iterable[str | Metric] | str | Metric) -> tuple[list[str], list[Metric]]:
    """The built-in ones' names, and the user's own."""
    found = by_name(metrics).values()
    return [x for x in found if isinstance(x, str)], [x for x in found if isinstance(x, Metric)]


def _is_stories(parameters: Parameters) -> bool:
    return parameters.corpus.lower() == "stories"


def _check_pretrained(parameters: Resolved) -> None:
    name = parameters.model
    if not from_root(name).is_dir() and "/" not in name:
        raise ParameterError(
            f"model cannot be {name!r}: it is no preset, no folder, and no hub name such as "
            f"google-t5/t5-small. {suggest(name, PRESETS)}"
        )
    for size in ("layers", "width", "vocab_size"):
        if getattr(parameters, size):
            raise ParameterError(
                f"{size} needs a model that is trained here ({', '.join(PRESETS)}), not {name}."
            )


def with_roles(parameters: Resolved, languages: Codes) -> Resolved:
    """The parameters with `languages`, `teachers` and `students` all spelt out."""
    for name in ("teachers", "students"):
        for code in getattr(parameters, name):
            if code not in languages:
                raise ParameterError(
                    f"{name}: {code!r} is not among the run's languages. {suggest(code, languages)}"
                )
    teachers, students = set(parameters.teachers), set(parameters.students)
    if both := teachers & students:
        raise ParameterError(
            f"{', '.join(sorted(both))} cannot be both a student and a teacher: a student sees no "
            "documents. Name one role, and the other follows."
        )
    if teachers and students and (left := set(languages) - teachers - students):
        raise ParameterError(
            f"Neither teachers nor students names {', '.join(sorted(left))}. Give every language "
            "a role, or narrow `languages`."
        )
    teachers = teachers or set(languages) - (students or _default_students(parameters, languages))
    roles = {
        "teachers": tuple(code for code in languages if code in teachers),
        "students": tuple(code for code in languages if code not in teachers),
    }
    _check_counts(parameters.setting, **roles)
    return parameters.model_copy(update={"languages": languages, **roles})


def _default_students(parameters: Resolved, languages: Codes) -> set[str]:
    if parameters.setting == "custom":
        raise ParameterError("setting 'custom' needs `teachers` or `students`.")
    return set({"N21": languages[-1:], "12N": languages[1:], "supervised": ()}[parameters.setting])


def _check_counts(setting: str, teachers: Codes, students: Codes) -> None:
    roles = f"the teachers are [{', '.join(teachers)}] and the students [{', '.join(students)}]"
    if setting == "supervised":
        if students:
            raise ParameterError(f"setting 'supervised' gives documents to all, but {roles}.")
    elif not teachers or not students:
        raise ParameterError(
            f"setting {setting!r} needs a teacher and a student, but {roles}. "
            "To give documents to every language, use setting 'supervised'."
        )
    elif len({"N21": students, "12N": teachers}.get(setting, "-")) > 1:
        role = "student" if setting == "N21" else "teacher"
        raise ParameterError(
            f"setting {setting!r} has one {role}, but {roles}. Use setting 'custom'."
        )
