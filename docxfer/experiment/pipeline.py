"""A run from its corpus to its stored results: every stage, in order."""

import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import Any, Self

import torch

from docxfer.config import Parameters
from docxfer.engine.devices import choose_device, join_processes, processes, rank
from docxfer.errors import InputError
from docxfer.experiment import results
from docxfer.experiment.assessment import DOCUMENTS, Assessment, Findings, Key
from docxfer.experiment.backtranslation import Backtranslator
from docxfer.experiment.cache import Cache, locked
from docxfer.experiment.plan import Plan
from docxfer.experiment.predictions import Predictor
from docxfer.experiment.stage_one import Pair, StageOne
from docxfer.experiment.stage_two import StageTwo
from docxfer.experiment.store import write_run
from docxfer.experiment.texts import StoredCorpus, store_corpus
from docxfer.experiment.trainer import Trained
from docxfer.files import writing
from docxfer.metrics.text import check_language, measure
from docxfer.progress import say

_LIBRARIES = ("docxfer", "torch", "numpy", "polars", "sentencepiece", "sacrebleu")
_SPLITS = ("dev", "test")
_WORTH_A_PROCESS = 100  # steps of stage two


def complete(plan: Plan, parameters: Parameters) -> bool:
    """Do what the cache does not hold yet, and store the run.

    Gives False in the processes that torchrun adds, which only help with the training.
    """
    experiment = Experiment.of(plan, parameters, Cache(plan.workdir / "cache"))
    spare_core = experiment.device == "cpu" and processes() == 1 and torch.get_num_threads() > 1
    with threads(parameters):
        systems = experiment.systems
        for name in systems if processes() > 1 else ["baseline"]:
            _ = systems[name].record
        if rank() > 0:
            return False
        with _second_core(experiment) if spare_core else nullcontext():
            found = [experiment.assess(name) for name in reversed(systems)]
        findings = Findings.merged([*reversed(found), experiment.assess_reverse()])
    records = {name: one.record for name, one in systems.items()}
    tables = results.tables(findings, records, experiment.corpus, parameters)
    with locked(plan.folder, plan.name), writing(plan.folder):
        for name, trained in experiment.systems.items():
            _copy_model(trained.stage.folder, plan.folder / "models" / name)
        write_run(plan.folder, experiment.describe(), tables)
    return True


@dataclass(frozen=True)
class Experiment:
    plan: Plan
    parameters: Parameters
    device: str
    cache: Cache

    @classmethod
    def of(cls, plan: Plan, parameters: Parameters, cache: Cache) -> Self:
        device = choose_device(parameters.device)
        join_processes(device)
        return cls(plan, parameters, str(device), cache)

    @cached_property
    def corpus(self) -> StoredCorpus:
        corpus = store_corpus(self.plan.corpus, self.plan.fingerprint, self.cache)
        for warning in corpus.about["warnings"]:
            say(f"Warning: {warning}")
        for code in self.parameters.teachers or ():
            self._check_teacher(code, corpus)
        return corpus

    @cached_property
    def systems(self) -> dict[str, Trained]:
        given, codes = self.parameters, list(self.corpus.languages)
        teachers = {
            codes.index(code): self._backtranslators[code].documents()
            if self._backtranslators
            else self.corpus.languages[code].splits["train"]
            for code in given.teachers or ()
        }
        two = StageTwo(self._stage_one, teachers)
        names = ["control", "transfer"] if given.control else ["transfer"]
        return {"baseline": self._stage_one.trained} | {name: two.trained(name) for name in names}

    def assess(self, name: str, *, backwards: bool = False) -> Findings:
        """Train a system, if that is still to do, and evaluate it."""
        _, findings = self.systems[name].record, Findings()
        say(f"Evaluating {name}")
        languages = list(enumerate(self.corpus.languages.items()))
        for place, (code, data) in reversed(languages) if backwards else languages:
            for split in _SPLITS:
                predictor = Predictor(self.systems[name], place)
                Assessment(name, predictor, code, data, split, self.parameters, findings).run()
        return findings

    def assess_reverse(self) -> Findings:
        """The BLEU of the models that back-translate."""
        findings = Findings()
        for code, backtranslator in self._backtranslators.items():
            for split in _SPLITS:
                text = self.corpus.languages[code].splits[split].flip()
                table, found = text.read(), backtranslator.predictor.translations(text, "sentence")
                language = self.parameters.pair(code)[0]
                key = Key("backtranslator", "sentence", code, split, DOCUMENTS, "reverse", "bleu")
                findings.measurements[key] = measure(
                    "bleu",
                    found["hypothesis"],
                    table["target"],
                    language=language,
                    document_ids=table["document"],
                )
        return findings

    def describe(self) -> dict[str, Any]:
        libraries = (*_LIBRARIES, "transformers") if self.parameters.pretrained else _LIBRARIES
        on_cpu = self.device == "cpu"
        return {
            "name": self.plan.name,
            "parameters": self.parameters.model_dump(mode="json"),
            "corpus": self.corpus.about,
            "checkpoint": self.plan.checkpoint,
            "vocabulary_size": self._stage_one.encoder.vocabulary.size,
            "device": self.device if on_cpu else torch.cuda.get_device_name(self.device),
            "versions": {"python": platform.python_version()}
            | {name: metadata.version(name) for name in libraries},
            "timings": self.cache.timings(),
            "reused": self.cache.reused(),
        }

    @cached_property
    def _stage_one(self) -> StageOne:
        given = self.parameters
        pairs = [
            Pair(given.pair(code), data.splits["train"], data.splits["dev"])
            for code, data in self.corpus.languages.items()
        ]
        return StageOne("baseline", pairs, given, given.hardware(self.device), self.cache)

    @cached_property
    def _backtranslators(self) -> dict[str, Backtranslator]:
        codes = self.parameters.teachers if self.parameters.documents == "backtranslated" else ()
        return {
            code: Backtranslator(self._stage_one, code, self.corpus.languages[code])
            for code in codes or ()
        }

    def _check_teacher(self, code: str, corpus: StoredCorpus) -> None:
        splits, (source, target) = corpus.languages[code].splits, self.parameters.pair(code)
        if self.parameters.documents == "genuine":
            if not splits["train"].has_neighbours():
                raise InputError(
                    f"The teacher {code} has no documents: its training data is single sentences. "
                    "Give it document ids, or make it a student."
                )
        elif splits["monolingual"].has_neighbours():
            check_language(source)
        else:
            raise InputError(
                f"The teacher {code} has no monolingual {target} documents to back-translate. "
                "Name some in the manifest, or set some aside with monolingual_share."
            )


@contextmanager
def threads(parameters: Parameters) -> Iterator[None]:
    """A tiny model's operations are too small to share among threads."""
    before = torch.get_num_threads()
    torch.set_num_threads(parameters.threads or (1 if parameters.model == "tiny" else before))
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def _second_core(experiment: Experiment) -> Iterator[None]:
    """Where one thread does the work, let another process take a part of it meanwhile."""
    given = experiment.parameters
    if given.threads or torch.get_num_threads() > 1 or given.training(2).steps < _WORTH_A_PROCESS:
        yield
        return
    arguments = given.model_dump_json(), experiment.cache.maker
    command = [sys.executable, "-m", "docxfer.experiment.second_core", *arguments]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet):
        yield


def _copy_model(source: Path, target: Path) -> None:
    """As hard links where the file system has them, so that a sweep stores its baseline once."""
    if (target.parent.parent / "run.json").exists() and target.exists():
        return
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(
        source, target, ignore=shutil.ignore_patterns("stage.json"), copy_function=_link
    )


def _link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)
