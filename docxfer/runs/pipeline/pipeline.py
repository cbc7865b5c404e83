"""One run's steps, joined up: from its corpus to its models and their measurements."""

from dataclasses import replace

import polars as pl
import torch

from docxfer.corpus.tags import check_matching
from docxfer.method.batches.ragged import Ragged
from docxfer.method.devices import choose_device, join_processes, processes, rank, threads
from docxfer.metrics.reference_based import ACCURACIES, METRICS, check_language, measure
from docxfer.runs.assessment.assessment import Assessment, Key, Measured
from docxfer.runs.assessment.no_document import assess_no_document
from docxfer.runs.assessment.predictions import Predictor
from docxfer.runs.cache.entries import Cache, Entry
from docxfer.runs.cache.models import StoredModel
from docxfer.runs.parameters.naming import is_unversioned
from docxfer.runs.parameters.recipes import speller
from docxfer.runs.pipeline.cached_stages import (
    CachedBacktranslation,
    CachedCompletion,
    CachedStageOne,
    CachedStageTwo,
    StoredPair,
    TeacherText,
    Trainer,
    Watcher,
)
from docxfer.runs.pipeline.earlier_models import restore
from docxfer.runs.pipeline.mining import CachedMining, pronouns_for_it
from docxfer.runs.pipeline.plan import Plan
from docxfer.runs.store.tables import DOCUMENTS
from docxfer.support.errors import InputError, ParameterError
from docxfer.support.progress import say, working_on

_SPLITS = ("dev", "test")
_WORTH_A_PROCESS = 100  # With fewer steps of stage two, starting a process takes too long.


class Pipeline:
    """The steps of one run. Creating it reads the corpus, and only its methods train."""

    def __init__(
        self,
        plan: Plan,
        cache: Cache,
        watcher: Watcher | None = None,
        *,
        announce: bool = False,
        dry: bool = False,
    ) -> None:
        """With `dry`, the pipeline only lists its entries, so this machine needs no GPU."""
        # A run keeps measuring all that it measured before, even when it is made again.
        if run := plan.stored() or next(iter(plan.versions), None):
            plan = replace(plan, parameters=plan.parameters.also_measuring(run.parameters))
        parameters = plan.parameters
        self.plan, self.parameters, self.cache = plan, parameters, cache
        device = parameters.device
        if not (dry and device.startswith(("cuda", "mps"))):
            join_processes(chosen := choose_device(device))
            device = str(chosen)
        if processes() > 1 and plan.recipe and is_unversioned(plan.recipe_version):
            raise ParameterError(
                f"Under torchrun the recipe {parameters.recipe!r} needs a version, by which the "
                "processes find each other's models. Give it one, as in Recipe(..., version=1)."
            )
        self.hardware = parameters.hardware(device)
        self.corpus = plan.store_corpus(cache)
        if announce and rank() == 0:
            self.corpus.announce()
        for code in parameters.teachers:
            self._check_teacher(code)
        for code in () if plan.stored() else parameters.students:
            self._check_student(code)
        for code in parameters.students or parameters.languages:
            test = self.corpus.languages[code].splits["test"]
            check_matching(test.read(), parameters.score_only, f"the {code} test set")
        self.deciding = plan.choose_deciding(cache)
        pairs = [
            StoredPair(parameters.pair(code), data.splits["train"], data.splits["dev"])
            for code, data in self.corpus.languages.items()
        ]
        trainer = Trainer(self.hardware, watcher)
        self.stage_one = CachedStageOne(
            "baseline", pairs, parameters, plan.checkpoint, cache, trainer
        )
        self.teachers = {
            index: self._teacher_text(index, code)
            for index, code in enumerate(self.corpus.languages)
            if code in parameters.teachers
        }
        self._models: dict[str, StoredModel] = {}

    @property
    def leaves_a_core_over(self) -> bool:
        """Whether the run takes one of several cores, and is long enough to gain from another."""
        spare = self.hardware.device == "cpu" and processes() == 1 and torch.get_num_threads() > 1
        one_thread = self.parameters.model == "tiny" and not self.parameters.threads
        return spare and one_thread and self.parameters.finetune_steps >= _WORTH_A_PROCESS

    def training_of(self, system: str) -> CachedStageOne | CachedStageTwo:
        # Where only the gates are trained, the sentence model is kept, and is its own control.
        if system == "baseline" or (system == "control" and self.parameters.gates_only):
            return self.stage_one
        recipe = self.plan.recipe, self.plan.recipe_hash
        return CachedStageTwo(system, self.stage_one, self.teachers, *recipe)

    def list_entries(self) -> list[Entry]:
        """The cache entries that give the run its models, in order."""
        first = self.stage_one
        entries = [first.entry] if self.plan.checkpoint else [first.vocabulary_entry, first.entry]
        for backtranslation in self._backtranslations:
            entries += [backtranslation.reverse.entry, backtranslation.entry]
        entries += [self.training_of(system).entry for system in self.parameters.systems]
        return list(dict.fromkeys(entries))

    def draw(self, system: str, step: int) -> pl.DataFrame:
        """The samples that a system's training gets at a step, as text."""
        with threads(self.parameters.torch_threads):
            schedule = self.training_of(system).prepare().schedule()
        draw, spell = schedule.draw(step), speller(self.stage_one.tokeniser.vocabulary)
        samples, pools = draw.samples, zip(schedule.mix, draw.tally, strict=True)

        def texts(side: Ragged | None) -> list[str] | None:
            return (
                None
                if side is None
                else ["".join(map(spell, row)).strip() for row in side.tolist()]
            )

        columns = {
            "language": [self.parameters.languages[index] for index in samples.languages],
            "kind": [pool.kind for (pool, _), (count, _) in pools for _ in range(count)],
            "context": texts(samples.context),
            "source": texts(samples.source),
            "target": texts(samples.target),
            "variant": texts(samples.variants),
            "weights": None if samples.weights is None else samples.weights.tolist(),
        }
        return pl.DataFrame({name: cells for name, cells in columns.items() if cells is not None})

    def train(self, system: str) -> StoredModel:
        """Train a system and all that it needs, unless a stored run or the cache holds it."""
        if system not in self._models:
            with threads(self.parameters.torch_threads):
                self._models[system] = self._find_or_train(system)
        return self._models[system]

    def _find_or_train(self, system: str) -> StoredModel:
        folder, training = self.plan.folder / "models" / system, self.training_of(system)
        if self.plan.stored() and folder.is_dir():
            return StoredModel.at(folder)
        if earlier := self.plan.holder_of(system):
            restore(training.entry, earlier, system)
            return self.stage_one.trainer.train(training.entry, training.prepare)
        if system != "baseline":
            self.train("baseline")
        return training.train()

    def assess(
        self, system: str, known: Measured | None = None, *, backwards: bool = False
    ) -> Measured:
        """Train a system, if that is still to do, and evaluate it.

        A second process takes the languages `backwards`, so that the two meet in the middle.
        """
        self.train(system)
        measured = Measured(known=known.known) if known else Measured()
        say(f"Evaluating {system}")
        languages = list(self.corpus.languages.items())
        with threads(self.parameters.torch_threads):
            for code, data in reversed(languages) if backwards else languages:
                for split in _SPLITS:
                    assessment = self._assessment(system, code, split, measured)
                    if data.splits[split].rows:
                        with working_on(system, code, f"{split} {DOCUMENTS}"):
                            assessment.assess_documents(data.splits[split].read())
                    for (items_split, name), items in data.items.items():
                        if items_split == split and items.rows:
                            with working_on(system, code, f"{split} {name}"):
                                replace(assessment, test_set=name).assess_items(items.read())
        return measured

    def assess_no_document(self) -> Measured:
        """The no-document baselines, in the deciding metric alone."""
        say("Evaluating the no-document baselines")
        measured, own = Measured(), {metric.name: metric for metric in self.plan.own_metrics}
        has_control = self.parameters.control and not self.parameters.gates_only
        systems = ["control", "baseline"] if has_control else ["baseline"]
        for deciding in self.deciding:
            code, metric = deciding.language, own.get(deciding.metric, deciding.metric)
            # A stored run keeps the rows of a user's metric that is not given again.
            if deciding.metric in (*own, *METRICS, *ACCURACIES):
                assessments = [self._assessment(name, code, "dev", measured) for name in systems]
                with threads(self.parameters.torch_threads):
                    assess_no_document(assessments, deciding, metric, self.corpus.languages[code])
        return measured

    def predictor(self, system: str, code: str) -> Predictor:
        """A system's outputs for one language. The system is trained, if that is still to do."""
        model, parameters = self.train(system), self.parameters
        alone = self.train("baseline") if parameters.keeps_baseline else model
        index = list(self.corpus.languages).index(code)
        return Predictor(model, index, parameters, self.hardware, self.cache, alone)

    def _assessment(self, system: str, code: str, split: str, measured: Measured) -> Assessment:
        predictor = self.predictor(system, code)
        return Assessment(system, predictor, code, split, self.plan.own_metrics, measured)

    def assess_reverse_models(self) -> Measured:
        """The BLEU of the models that back-translate."""
        measured = Measured()
        for backtranslation in self._backtranslations:
            # No run stores a reverse model, and one is not trained again for its score alone.
            if not backtranslation.reverse.entry.read_record():
                continue
            predictor, code = backtranslation.reverse.predictor(0), backtranslation.language
            for split in _SPLITS:
                table = backtranslation.data.splits[split].flip().read()
                with (
                    threads(self.parameters.torch_threads),
                    working_on("backtranslator", code, split),
                ):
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

    def untranslatable(self) -> dict[str, int]:
        """By teacher, the monolingual lines that were too long to be back-translated."""
        records = {text.language: text.entry.read_record() for text in self._backtranslations}
        return {code: x["result"].get("too_long", 0) for code, x in records.items() if x}

    @property
    def _backtranslations(self) -> list[CachedBacktranslation]:
        return [text for text in self.teachers.values() if isinstance(text, CachedBacktranslation)]

    def _teacher_text(self, index: int, code: str) -> TeacherText:
        data = self.corpus.languages[code]
        if self.parameters.backtranslated:
            return CachedBacktranslation(self.stage_one, code, data)
        text = data.splits["train"]
        if text.untranslated:
            return CachedCompletion(self.stage_one, index, text)
        can_mine = self.parameters.ranking_weight and pronouns_for_it(self.parameters.pair(code))
        if can_mine and "variants" not in text.read(0, 0):
            return CachedMining(self.stage_one, index, text)
        return text

    def _check_student(self, code: str) -> None:
        data = self.corpus.languages[code]
        has_items = any(items.rows for (split, _), items in data.items.items() if split == "test")
        if not has_items and not data.splits["test"].has_neighbours():
            raise InputError(
                f"The student {code} has no test documents and no test items, so the run could not "
                "tell whether context helps it. Give it a test set with document ids, or a "
                "contrastive set, in the manifest. Its training data may stay single sentences."
            )

    def _check_teacher(self, code: str) -> None:
        splits, (source, target) = self.corpus.languages[code].splits, self.parameters.pair(code)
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
