"""`Experiment` and `docxfer.run`: a run from its parameters to its report, step by step."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from subprocess import DEVNULL
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import polars as pl

from docxfer.runs.cache.entries import Cache
from docxfer.runs.parameters.naming import is_unversioned
from docxfer.runs.parameters.recipes import Recipe
from docxfer.runs.pipeline.plan import Hashes, Plan
from docxfer.runs.run import Run
from docxfer.runs.store.folder import RunFolder
from docxfer.support.child_process import child_process
from docxfer.support.errors import ParameterError, one_of
from docxfer.support.progress import at_keyboard, say

# Modules that import torch are imported on use: that takes seconds, and a finished run needs none.
if TYPE_CHECKING:
    from docxfer.inference.translator import Translator
    from docxfer.runs.pipeline.pipeline import Pipeline


def run(**parameters: Any) -> Run:
    """Train and evaluate `baseline`, `control` and `transfer`, and write the report.

    docs/parameters.md lists the parameters. Work that an earlier run has done is not repeated,
    and an interrupted run goes on where it stopped.
    """
    return Experiment(**parameters).run()


@dataclass(frozen=True, repr=False)
class ExperimentCorpus:
    """An experiment's corpus. It is split, cleaned and turned to its direction when first read."""

    _current_plan: Callable[[], Plan]

    def __repr__(self) -> str:
        return f"<Corpus {self.name}: {', '.join(self.languages)}; see .read() and .count()>"

    @property
    def name(self) -> str:
        return self._current_plan().corpus.name

    @property
    def languages(self) -> tuple[str, ...]:
        return self._current_plan().parameters.languages

    def read(self, split: str = "train", *, language: str | None = None) -> pl.DataFrame:
        """The `train`, `dev`, `test` or `monolingual` text of one language, or of all of them."""
        stored = self._current_plan().store_corpus().languages
        codes = [one_of("language", language, stored)] if language else [*stored]
        split = one_of("split", split, stored[codes[0]].splits)
        return pl.concat(
            stored[code]
            .splits[split]
            .read()
            .select(pl.lit(code).alias("language"), pl.exclude("tags", "variants"))
            for code in codes
        )

    def count(self) -> pl.DataFrame:
        """The documents and sentences of each language and split."""
        plan = self._current_plan()
        return plan.store_corpus().count(plan.parameters.teachers)


class Experiment:
    """A run, step by step. It takes the parameters of `docxfer.run`, and checks them at once.

    Each verb does only what it needs and the cache lacks, so they can be called in any order.
    """

    def __init__(self, **parameters: Any) -> None:
        if isinstance(recipe := parameters.get("recipe"), Recipe):
            parameters["recipe"] = recipe.for_one_experiment()
        self._values, self._plan = parameters, Plan.of(parameters, Hashes(download=False))
        self.corpus = ExperimentCorpus(self._current_plan)
        self._maker = uuid4().hex  # It marks the cache entries that this experiment has made.
        self._announced = False
        self._second_core: ExitStack | None = None

    def __repr__(self) -> str:
        return f"<Experiment {self._plan.shown_name}>"

    @property
    def name(self) -> str:
        """The name that its run has, or will have. It depends on the files, so they are fetched."""
        return (self._current_plan() if self._plan.needed else self._plan).name

    @property
    def parameters(self) -> dict[str, Any]:
        """The parameters, with every default and role filled in."""
        return self._plan.parameters.model_dump(mode="json")

    def dry_run(self) -> pl.DataFrame:
        """Each `stage` of the work with its `status`, and the `steps` and `samples` that it trains.

        It also says which metric will decide the verdict, or else which files are still needed.
        Only the corpus is read. Nothing is downloaded, and no GPU is needed.
        """
        plan = self._plan = Plan.of(self._values, Hashes(download=False))
        if plan.needed:
            say("\n".join(plan.needed))
            reverse = [f"backtranslator {code}" for code in plan.parameters.backtranslated]
            baseline, *others = plan.parameters.systems
            rows = [(name, "to do") for name in (baseline, *reverse, *others)]
        elif plan.stored() or all(map(plan.holder_of, plan.parameters.systems)):
            rows = [(system, "reused") for system in plan.parameters.systems]
        else:
            rows = [
                (entry.label, "reused" if plan.holder_of(entry.label) else entry.status())
                for entry in self._pipeline(plan, dry=True).list_entries()
            ]
        done = plan.is_complete() and not plan.own_metrics
        rows.append(("evaluation", "reused" if done else "to do"))
        for chosen in () if plan.needed else plan.choose_deciding():
            doubt = f". It cannot tell: {chosen.cannot_tell}" if chosen.cannot_tell else ""
            measure = f"{chosen.metric} on {chosen.test_set}"
            say(f"Deciding metric for {chosen.language}: {measure}{doubt}")
        sized = [(name, status, *plan.parameters.training_size(name)) for name, status in rows]
        schema = {"stage": pl.String, "status": pl.String, "steps": pl.Int64, "samples": pl.Int64}
        return pl.DataFrame(sized, schema, orient="row")

    def draw(self, system: str = "transfer", *, step: int = 1) -> pl.DataFrame:
        """The batch that a system trains on at a step, as text, with one row for each sample."""
        if not isinstance(step, int) or step < 1:
            raise ParameterError(f"step cannot be {step!r}. The first is 1.")
        return self._pipeline().draw(self._system(system), step)

    def train(self, system: str = "transfer") -> "Translator":
        """Train `baseline`, `control` or `transfer`, and give it as `docxfer.load` would."""
        from docxfer.inference.translator import Translator
        from docxfer.runs.loading import setup_of

        pipeline, system = self._pipeline(), self._system(system)
        model, device = pipeline.train(system), pipeline.hardware.device
        parameters = pipeline.parameters.model_copy(update={"device": device})
        return Translator(setup_of(parameters, system), model.shared(device))

    def start(self, system: str = "control") -> None:
        """Have a system trained on a second core, while you go on to train another.

        Only the `tiny` model leaves a core over. Any other is trained here before this returns.
        """
        pipeline, system = self._pipeline(), self._system(system)
        pipeline.train("baseline")
        if self._use_second_core(pipeline, system):
            say(f"Training {system} on a second core")
        else:
            pipeline.train(system)

    def evaluate(self, system: str = "transfer") -> pl.DataFrame:
        """One system's scores on dev and test. They are not stored until `run` is called."""
        from docxfer.runs.assessment.result_tables import measured_tables

        pipeline = self._pipeline()
        tables = measured_tables(pipeline.assess(self._system(system)), pipeline.parameters)
        return tables["scores"].filter(condition="standard")

    def run(self) -> Run:
        """Do all that is still to do, store the results, and write the report."""
        plan = self._current_plan()
        finished, was_stored = Run(plan.folder), plan.stored()
        # Rescoring may drop the no-document baselines, so it comes before they are measured.
        if was_stored and plan.own_metrics:
            from docxfer.runs.assessment.rescoring import rescore

            rescore(finished, plan.own_metrics)
        if plan.is_complete():
            say(f"Run, already finished: {finished.path}")
        else:
            say(f"Run: {finished.path}")
            if is_unversioned(plan.recipe_version):
                say("Its recipe has no version, so no other experiment will reuse it.")
            elif not was_stored and (earlier := plan.replaced_run()):
                _announce_replacement(earlier)
            if not self._complete(plan):
                return finished
        if was_stored and plan.recipe and plan.recipe_hash:
            finished.note_recipe(plan.recipe_hash)  # The user may have gone back to this version.
        finished.write_report()
        return finished

    def _complete(self, plan: Plan) -> bool:
        """Train, measure and store. It gives False in the extra processes of torchrun."""
        from docxfer.method.devices import processes, rank
        from docxfer.runs.assessment.assessment import Measured
        from docxfer.runs.pipeline.recording import record

        pipeline, systems, whole = self._pipeline(plan), plan.parameters.systems, Measured()
        for system in systems if processes() > 1 else ["baseline"]:
            pipeline.train(system)
        if rank() > 0:
            return False
        try:
            self._use_second_core(pipeline, "control")
            order = sorted(systems, key=("transfer", "baseline", "control").index)
            parts = {system: pipeline.assess(system, whole) for system in order}
        finally:
            if self._second_core:
                self._second_core.close()
            self._second_core = None
        for system in systems:
            whole.add(parts[system])
        whole.add(pipeline.assess_no_document())
        if not plan.stored():
            whole.add(pipeline.assess_reverse_models())
        if plan.recipe_hash and not plan.stored():
            Run(plan.folder).note_recipe(plan.recipe_hash)
        record(pipeline, whole)
        return True

    def _use_second_core(self, pipeline: "Pipeline", first: str) -> bool:
        """Start a second process on the system `first`, and say whether that was possible.

        It works on the same run from the other end, and only fills the cache. If it fails, the run
        does the work itself, and reports the error.
        """
        plan = pipeline.plan
        # A recipe is the user's own code, which cannot be handed to another process.
        busy_or_needless = self._second_core or plan.recipe or plan.is_complete()
        if busy_or_needless or not pipeline.leaves_a_core_over:
            return False
        work = partial(_assist, plan.parameters.model_dump(mode="json"), self._maker, first)
        self._second_core = ExitStack()
        self._second_core.enter_context(child_process(work, stdout=DEVNULL, stderr=DEVNULL))
        return True

    def _system(self, name: str) -> str:
        return one_of("system", name, self._plan.parameters.systems)

    def _current_plan(self) -> Plan:
        """Each verb plans anew: the files, the stored runs, or a recipe's `share` may change."""
        self._plan = Plan.of(self._values)
        return self._plan

    def _pipeline(self, plan: Plan | None = None, *, dry: bool = False) -> "Pipeline":
        """Each verb gets a new pipeline, because the cache may have been pruned since the last."""
        from docxfer.runs.pipeline.pipeline import Pipeline

        plan, watcher = plan or self._current_plan(), None
        if at_keyboard():
            from docxfer.charts.live import LiveCurves

            watcher = LiveCurves().draw
        unfinished = None if dry or plan.stored() else plan.name
        cache = Cache(plan.workdir / "cache", unfinished, self._maker)
        announce, self._announced = not self._announced, True
        return Pipeline(plan, cache, watcher, announce=announce, dry=dry)


def _announce_replacement(earlier: RunFolder) -> None:
    methods, info = earlier.outdated_methods, earlier.info
    change = f"the method of its {' and '.join(methods)} has" if methods else "its recipe may have"
    say(f"It replaces {earlier.path.name}, since {change} changed. That run is kept.")
    kinds = "added_tests", "added_systems", "own_metrics"
    if additions := ", ".join(name for kind in kinds for name in info.get(kind, ())):
        say(f"Its added test sets, systems and own metrics are scored when given: {additions}")


def _assist(values: dict[str, Any], maker: str, first: str) -> None:
    """The work of the second core. It ends with the transfer model, where the run begins."""
    experiment = Experiment(**values)
    experiment._maker = maker
    pipeline = experiment._pipeline()
    for system in dict.fromkeys((first, "control", "baseline", "transfer")):
        if system in pipeline.parameters.systems:
            pipeline.assess(system, backwards=True)
