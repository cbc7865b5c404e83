"""A run's stages, from its corpus to its stored results. Nothing here works until it is told to."""

import filecmp
import os
import platform
import shutil
from contextlib import suppress
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any

import polars as pl
import torch

from docxfer.errors import InputError
from docxfer.files import writing
from docxfer.method.batches.ragged import Ragged
from docxfer.method.devices import choose_device, device_name, join_processes, processes, rank
from docxfer.metrics.reference_based import check_language, measure
from docxfer.progress import say
from docxfer.runs import result_tables
from docxfer.runs.assessment import Assessment, Key, Measured
from docxfer.runs.backtranslation import Backtranslation
from docxfer.runs.cache import METHODS, Cache, Stage, file_hashes, locked
from docxfer.runs.config import ADDITIONS
from docxfer.runs.plan import Plan
from docxfer.runs.predictions import Predictor
from docxfer.runs.recipes import speller
from docxfer.runs.second_core import second_core, threads
from docxfer.runs.stage_one import Pair, StageOne
from docxfer.runs.stage_two import StageTwo
from docxfer.runs.store import DOCUMENTS, StoredRun, with_stored_rows, write_run
from docxfer.runs.texts import StoredCorpus, store_corpus
from docxfer.runs.trainer import StoredModel, Trainer, Watcher

_LIBRARIES = ("docxfer", "torch", "numpy", "polars", "sentencepiece", "sacrebleu")
_SPLITS = ("dev", "test")
_MOST_READINGS = 60  # lines in the log


class Stages:
    def __init__(self, plan: Plan, cache: Cache, watcher: Watcher | None = None) -> None:
        if stored := plan.stored():  # what it has measured is measured again, with what is new
            plan = replace(plan, parameters=plan.parameters.also_measuring(stored.parameters))
        self.plan, self.parameters, self.cache = plan, plan.parameters, cache
        device = choose_device(self.parameters.device)
        join_processes(device)
        self.trainer = Trainer(self.parameters.hardware(str(device)), watcher)
        self._corpus: StoredCorpus | None = None
        self._stage_one: StageOne | None = None
        self._models: dict[str, StoredModel] = {}

    def read_corpus(self) -> StoredCorpus:
        if self._corpus is None:
            corpus = store_corpus(self.plan.corpus, self.plan.fingerprint, self.cache)
            for code in self.parameters.teachers:
                self._check_teacher(code, corpus)
            self._corpus = corpus
        return self._corpus

    def announce_corpus(self) -> None:
        """Say how each file was read, and what is doubtful in it."""
        corpus = store_corpus(self.plan.corpus, self.plan.fingerprint, self.cache)
        if rank() > 0:
            return
        for line in corpus.readings[:_MOST_READINGS]:
            say(line)
        if (more := len(corpus.readings) - _MOST_READINGS) > 0:
            say(f"... and {more:,} more")
        for warning in corpus.about["warnings"]:
            say(f"Warning: {warning}")

    def prepare(self, system: str) -> StageOne | StageTwo:
        """A system's training, not yet begun."""
        parameters, languages = self.parameters, self.read_corpus().languages
        if self._stage_one is None:
            pairs = [
                Pair(parameters.pair(code), data.splits["train"], data.splits["dev"])
                for code, data in languages.items()
            ]
            start = self.plan.checkpoint
            self._stage_one = StageOne("baseline", pairs, parameters, start, self.cache)
        # With only the gates to train, the sentence model is kept, and is its own control.
        if system == "baseline" or (system == "control" and parameters.gates_only):
            return self._stage_one
        teachers = {
            place: Backtranslation(self._stage_one, code, data)
            if parameters.backtranslated
            else data.splits["train"]
            for place, (code, data) in enumerate(languages.items())
            if code in parameters.teachers
        }
        return StageTwo(system, self._stage_one, teachers, self.plan.recipe, self.trainer)

    def list_stages(self) -> list[Stage]:
        """Those that give the run its models, in order."""
        one = self.prepare("baseline")
        assert isinstance(one, StageOne)
        stages = [one.stage] if self.plan.checkpoint else [one.vocabulary_stage, one.stage]
        for each in self._backtranslations():
            stages += [each.reverse.stage, each.stage]
        stages += [self.prepare(system).stage for system in self.parameters.systems]
        return list(dict.fromkeys(stages))

    def draw(self, system: str, step: int) -> pl.DataFrame:
        """The samples that a system's training gets at a step, as text."""
        what = self.prepare(system)
        one = what if isinstance(what, StageOne) else what.one
        with threads(self.parameters):
            schedule = what.schedule()
        draw, spell = schedule.draw(step), speller(one.open_encoder().vocabulary)
        samples, pools = draw.samples, zip(schedule.mix, draw.tally, strict=True)

        def texts(side: Ragged | None) -> list[str] | None:
            return None if side is None else ["".join(map(spell, x)).strip() for x in side.tolist()]

        columns = {
            "language": [self.parameters.languages[place] for place in samples.languages],
            "kind": [pool.kind for (pool, _), (count, _) in pools for _ in range(count)],
            "context": texts(samples.context),
            "source": texts(samples.source),
            "target": texts(samples.target),
            "weights": None if samples.weights is None else samples.weights.tolist(),
        }
        return pl.DataFrame({name: one for name, one in columns.items() if one is not None})

    def train(self, system: str) -> StoredModel:
        """Train a system and all that it needs, unless the finished run or the cache holds it."""
        if system not in self._models:
            own = self.plan.folder / "models" / system
            if self.plan.stored() and own.is_dir():
                self._models[system] = StoredModel.at(own)
                return self._models[system]
            what = self.prepare(system)
            with threads(self.parameters):
                if isinstance(what, StageTwo):  # not within its own stage, and its own time
                    self.trainer.train(what.one)
                    what.read_teachers()
                self._models[system] = self.trainer.train(what)
        return self._models[system]

    def assess(
        self, system: str, known: Measured | None = None, *, backwards: bool = False
    ) -> Measured:
        """Train a system, if that is still to do, and evaluate it."""
        model, parameters = self.train(system), self.parameters
        alone = self.train("baseline") if parameters.gates_only else model
        measured = Measured(known=known.known) if known else Measured()
        say(f"Evaluating {system}")
        languages = list(enumerate(self.read_corpus().languages.items()))
        with threads(parameters):
            for place, (code, data) in reversed(languages) if backwards else languages:
                predictor = Predictor(model, place, parameters, self.trainer.hardware, self.cache)
                both = predictor, replace(predictor, model=alone)
                for split in _SPLITS:
                    one = Assessment(system, *both, code, split, self.plan.own_metrics, measured)
                    if data.splits[split].rows:
                        one.assess_documents(data.splits[split].read())
                    for (own_split, name), items in data.items.items():
                        if own_split == split and items.rows:
                            replace(one, test_set=name).assess_items(items.read())
        return measured

    def complete(self) -> bool:
        """Do what is still to do, and store the run.

        Gives False in the processes that torchrun adds, which only help with the training.
        """
        systems, whole = self.parameters.systems, Measured()
        for system in systems if processes() > 1 else ["baseline"]:
            self.train(system)
        if rank() > 0:
            return False
        with second_core(self.plan, self.trainer.hardware.device, self.cache.maker):
            order = sorted(systems, key=("transfer", "baseline", "control").index)
            parts = {system: self.assess(system, whole) for system in order}
        for system in systems:
            whole.add(parts[system])
        if not self.plan.stored():
            whole.add(self._assess_reverse())
        tables = result_tables.measured_tables(whole, self.parameters)
        with locked(self.plan.folder, self.plan.name), writing(self.plan.folder):
            for system in systems:
                _copy_model(self.train(system).folder, self.plan.folder, system)
            if stored := self.plan.stored():
                write_run(stored.path, self._extended(stored), with_stored_rows(stored, tables))
            else:
                records = {system: self.train(system).record for system in systems}
                tables |= result_tables.training_tables(
                    records, self.read_corpus(), self.parameters
                )
                write_run(self.plan.folder, self._describe(), tables)
            self.cache.release()
        return True

    def _backtranslations(self) -> list[Backtranslation]:
        two = self.prepare("transfer")
        assert isinstance(two, StageTwo)
        return [one for one in two.teachers.values() if isinstance(one, Backtranslation)]

    def _assess_reverse(self) -> Measured:
        """The BLEU of the models that back-translate."""
        measured = Measured()
        for each in self._backtranslations():
            predictor, code = each.train_reverse(self.trainer), each.language
            for split in _SPLITS:
                table = each.data.splits[split].flip().read()
                with threads(self.parameters):
                    found = predictor.translate(table, "sentence")
                key = Key("backtranslator", "sentence", code, split, DOCUMENTS, "reverse", "bleu")
                measured.measurements[key] = measure(
                    "bleu",
                    found["hypothesis"],
                    table["target"],
                    language=self.parameters.pair(code)[0],
                    document_ids=table["document"],
                )
        return measured

    def _describe(self) -> dict[str, Any]:
        one, device = self.prepare("baseline"), self.trainer.hardware.device
        assert isinstance(one, StageOne)
        size, versions = one.open_encoder().vocabulary.size, {"python": platform.python_version()}
        for name in (*_LIBRARIES, "transformers") if self.parameters.pretrained else _LIBRARIES:
            with suppress(metadata.PackageNotFoundError):
                versions[name] = metadata.version(name)
        with threads(self.parameters):
            cores = torch.get_num_threads()
        return {
            "name": self.plan.name,
            "parameters": self.parameters.model_dump(mode="json"),
            "own_metrics": [metric.name for metric in self.plan.own_metrics],
            "corpus": self.read_corpus().about,
            "checkpoint": self.plan.checkpoint,
            "methods": METHODS,
            "vocabulary_size": size,
            "device": device_name(torch.device(device)),
            "threads": cores,
            "versions": versions,
            "timings": self.cache.timings(),
            "reused": [label for label in self.cache.timings() if label not in self.cache.made()],
            "stages": sorted(self.cache.claimed(self.plan.name) | self.cache.used.keys()),
        }

    def _extended(self, run: StoredRun) -> dict[str, Any]:
        """A finished run's description, with what it has measured since."""
        info, timings = run.info, self.cache.timings() | run.info["timings"]
        both = self.parameters.also_measuring(run.parameters)
        own = [*info.get("own_metrics", ()), *(metric.name for metric in self.plan.own_metrics)]
        return info | {
            "parameters": run.parameters | both.model_dump(mode="json", include=ADDITIONS),
            "own_metrics": list(dict.fromkeys(own)),
            "timings": timings,
            "reused": [label for label in timings if label not in self.cache.made()],
            "stages": sorted({*info.get("stages", ()), *self.cache.used}),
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


def _copy_model(source: Path, run: Path, system: str) -> None:
    """A copy, so that no damage to the cache reaches it. Runs share equal weights by hard links,
    where the file system has them, so that a sweep stores its baseline once."""
    target = run / "models" / system
    if (run / "run.json").exists() and target.exists():
        return
    shutil.rmtree(target, ignore_errors=True)
    target.mkdir(parents=True)
    for name in file_hashes(source):
        others = run.parent.glob(f"*/models/*/{name}") if name.startswith("weights") else ()
        with suppress(OSError, StopIteration):
            os.link(next(x for x in others if filecmp.cmp(x, source / name, False)), target / name)
        if not (target / name).exists():
            shutil.copyfile(source / name, target / name)
