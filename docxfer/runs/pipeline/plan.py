"""A run before any work: its parameters checked against the corpus, its roles, and its name."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from docxfer.corpus.lookup import CorpusSource, open_corpus
from docxfer.metrics.custom import Metric
from docxfer.metrics.reference_based import by_name, check_language, sort_metrics
from docxfer.runs.assessment.deciding import Deciding, choose_deciding
from docxfer.runs.cache.corpus import StoredCorpus, store_corpus
from docxfer.runs.cache.entries import Cache
from docxfer.runs.parameters.definitions import ADDITIONS, Affects, Parameters, Resolved
from docxfer.runs.parameters.naming import digest, is_unversioned, name_stem, run_key, stored_key
from docxfer.runs.parameters.presets import PRESETS
from docxfer.runs.parameters.recipes import Recipe
from docxfer.runs.parameters.roles import with_roles
from docxfer.runs.store.finding import recency, stored_runs
from docxfer.runs.store.folder import RunFolder
from docxfer.runs.store.methods import METHODS
from docxfer.support.errors import ParameterError, StoreError, suggest
from docxfer.support.files import from_root


@dataclass
class Hashes:
    """The fingerprints that a sweep's plans share, since working one out reads every file.

    Each comes with a list of the files that are still needed. If `download` is false and files are
    absent, the fingerprint is empty. Otherwise the files are fetched, and the list is empty.
    """

    download: bool = True
    corpora: dict[str, tuple[CorpusSource, str, list[str]]] = field(default_factory=dict)
    checkpoints: dict[str, tuple[str, list[str]]] = field(default_factory=dict)

    def corpus(self, parameters: Parameters) -> tuple[CorpusSource, str, list[str]]:
        key = digest(parameters.affecting(Affects.CORPUS), parameters.workdir, parameters.downloads)
        if key not in self.corpora:
            corpus = open_corpus(parameters)
            needed = [] if self.download else corpus.still_needed()
            self.corpora[key] = corpus, "" if needed else corpus.fingerprint(), needed
        return self.corpora[key]

    def checkpoint(self, parameters: Resolved) -> tuple[str, list[str]]:
        from docxfer.runs.pipeline import starts  # It imports torch, which is slow.

        pairs = [parameters.pair(code) for code in parameters.languages]
        backwards = [parameters.pair(code)[::-1] for code in parameters.backtranslated]
        if (key := digest(parameters.model, pairs, backwards)) not in self.checkpoints:
            needed = [] if self.download else starts.still_needed(parameters)
            fingerprint = "" if needed else starts.fingerprint(parameters, pairs, backwards)
            self.checkpoints[key] = fingerprint, needed
        return self.checkpoints[key]


@dataclass(frozen=True)
class Plan:
    parameters: Resolved
    corpus: CorpusSource
    fingerprint: str  # a hash of the corpus
    checkpoint: str | None  # the fingerprint of a pretrained model
    needed: tuple[str, ...] = ()  # the files that are still to get, if downloading was not allowed
    # These are the user's own code, of which the parameters hold only the recipe's name.
    recipe: Recipe | None = None
    own_metrics: tuple[Metric, ...] = ()
    recipe_hash: str | None = None
    recipe_version: str | None = None

    @classmethod
    def of(cls, values: Mapping[str, Any], hashes: Hashes | None = None) -> Self:
        values, hashes = dict(values), hashes or Hashes()
        recipe, own_metrics = _take_code(values)
        parameters = Parameters.parse(values).with_defaults()
        if recipe:
            parameters = recipe.applied_to(parameters)
        by_name(parameters.metrics)
        corpus, fingerprint, needed = hashes.corpus(parameters)
        parameters = with_roles(parameters, corpus.languages, corpus.only_tested)
        parameters.batching()  # This refuses a weight for a language that the run lacks.
        for language in corpus.languages:
            check_language(parameters.pair(language)[1])
        checkpoint = None
        if parameters.pretrained:
            _check_pretrained(parameters)
            checkpoint, weights_needed = hashes.checkpoint(parameters)
            needed = needed + weights_needed
        plan = cls(parameters, corpus, fingerprint, checkpoint, tuple(needed), recipe, own_metrics)
        return plan._with_recipe_identified() if parameters.recipe else plan

    def _with_recipe_identified(self) -> Self:
        """A recipe's name alone stands for the function that was last run under that name."""
        if recipe := self.recipe:
            version = None if recipe.version is None else str(recipe.version)
            return replace(self, recipe_hash=recipe.hash(self.parameters), recipe_version=version)
        named = self.versions or [
            run
            for run in stored_runs(self.workdir)
            if run.parameters["recipe"] == self.parameters.recipe
        ]
        if (last := max(named, key=recency, default=None)) is None:
            return self
        version = last.info.get("recipe_version")
        return replace(self, recipe_hash=last.recipe.get("hash"), recipe_version=version)

    @cached_property
    def _stem_and_key(self) -> tuple[str, str]:
        values = self.parameters.model_dump(mode="json")
        key = run_key(values, self.fingerprint, self.checkpoint)
        return name_stem(values, self.corpus.name), key

    @cached_property
    def versions(self) -> list[RunFolder]:
        """The stored runs of these parameters, under any method or recipe, the newest first."""
        wanted = self.parameters.decide_on
        return [run for run in self._relatives if run.parameters["decide_on"] == wanted]

    @cached_property
    def _relatives(self) -> list[RunFolder]:
        """The `versions`, and the runs that differ from them only in their deciding metric."""
        (stem, key), wanted, found = self._stem_and_key, self.parameters.decide_on, []
        for file in sorted((self.workdir / "runs").glob(f"{stem}-{'?' * len(key)}/run.json")):
            with suppress(StoreError, KeyError):  # A damaged run is not this one.
                if stored_key((run := RunFolder(file.parent)).info, decide_on=wanted) == key:
                    found.append(run)
        return sorted(found, key=recency, reverse=True)

    @cached_property
    def name(self) -> str:
        """The run's name. A stored run keeps its name, and one that is made again gets another."""
        for run in self.versions:
            if not run.outdated_methods and run.recipe.get("hash") == self.recipe_hash:
                return run.path.name
        stem, key = self._stem_and_key
        if self.versions or self.recipe_hash:
            key = digest(key, self.recipe_hash, METHODS)[: len(key)]
        return f"{stem}-{key}"

    @property
    def shown_name(self) -> str:
        """The name, as far as it is known. Its key depends on the content of the downloads."""
        stem, key = self._stem_and_key
        return f"{stem}-{'?' * len(key)}" if self.needed else self.name

    def replaced_run(self) -> RunFolder | None:
        """The newest stored run that this one will replace. One of an unversioned recipe stays."""
        runs = (x for x in self.versions if not is_unversioned(x.info.get("recipe_version")))
        return next(runs, None)

    def holder_of(self, system: str) -> RunFolder | None:
        """A stored run whose `system` was trained just as this run's would be."""
        unrelated = {"decoding", "scoring"} | ({"control"} - {system})
        if system == "baseline":
            unrelated |= {"backtranslation", "mining", "stage-two"}
        for run in self._relatives:
            same_recipe = system == "baseline" or run.recipe.get("hash") == self.recipe_hash
            same_method = unrelated.issuperset(run.outdated_methods)
            if same_recipe and same_method and (run.path / "models" / system).is_dir():
                return run
        return None

    @property
    def workdir(self) -> Path:
        return from_root(self.parameters.workdir)

    @property
    def folder(self) -> Path:
        return self.workdir / "runs" / self.name

    def stored(self) -> RunFolder | None:
        """The run, if it has finished."""
        return RunFolder(self.folder) if (self.folder / "run.json").exists() else None

    def store_corpus(self, cache: Cache | None = None) -> StoredCorpus:
        """Read the corpus, unless the cache holds it."""
        return store_corpus(self.corpus, self.fingerprint, cache or Cache(self.workdir / "cache"))

    def choose_deciding(self, cache: Cache | None = None) -> list[Deciding]:
        """What the verdict rests on. A stored run keeps what it chose."""
        if (run := self.stored()) and "deciding" in run.info:
            return [Deciding(**entry) for entry in run.info["deciding"]]
        return choose_deciding(self.parameters, self.store_corpus(cache), self.own_metrics)

    def is_complete(self) -> bool:
        """Whether the stored run holds all that is asked, apart from the user's own metrics."""
        if (run := self.stored()) is None or "deciding" not in run.info:
            return False
        # The no-document baselines' text is only in the cache, so the run cannot rescore it.
        if self.parameters.decide_on in [metric.name for metric in self.own_metrics]:
            return False
        both = self.parameters.also_measuring(run.parameters)
        additions = both.model_dump(mode="json", include=ADDITIONS)
        return additions.items() <= run.parameters.items()


def _take_code(values: dict[str, Any]) -> tuple[Recipe | None, tuple[Metric, ...]]:
    """Take the user's recipe and own metrics out of `values`, and leave only names there."""
    recipe, metrics, own = values.get("recipe"), values.get("metrics"), list[Metric]()
    if isinstance(recipe, Recipe):
        values["recipe"] = recipe.name
    elif callable(recipe):
        raise ParameterError("A function needs a name to be a recipe: Recipe(name, share=...).")
    if isinstance(metrics, list | tuple | Metric) or callable(metrics):
        values["metrics"], own = sort_metrics(metrics)
    return recipe if isinstance(recipe, Recipe) else None, tuple(own)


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
