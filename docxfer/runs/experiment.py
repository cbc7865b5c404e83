"""`Experiment` and `Run`: an experiment step by step, and a finished one with its report."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import polars as pl

from docxfer.errors import ParameterError, suggest
from docxfer.io.streams import PathLike
from docxfer.metrics.custom import Metric
from docxfer.progress import at_keyboard, say
from docxfer.report.run_report import write_report
from docxfer.runs import store
from docxfer.runs.cache import Cache
from docxfer.runs.plan import Plan
from docxfer.runs.store import StoredRun
from docxfer.runs.systems import find_run
from docxfer.runs.texts import StoredCorpus, store_corpus

# What imports torch is imported on use: it takes seconds, and a finished run never needs it.
if TYPE_CHECKING:
    from docxfer.runs.pipeline import Stages
    from docxfer.translation.translator import Translator


@dataclass(frozen=True)
class Run:
    """A finished run. Each table is read from its folder when it is asked for."""

    path: Path

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def report(self) -> Path:
        """The run's self-contained HTML report."""
        return self._stored.report

    @property
    def parameters(self) -> dict[str, Any]:
        """Resolved, so that `docxfer.run(**run.parameters)` repeats the run."""
        return self._stored.parameters

    @property
    def scores(self) -> pl.DataFrame:
        """This run's rows of `read_scores`."""
        return store.scores_of([self._stored], "test", diagnostics=False)

    @property
    def comparisons(self) -> pl.DataFrame:
        """This run's rows of `read_comparisons`."""
        return store.comparisons_of([self._stored], "test", diagnostics=False)

    @property
    def translations(self) -> pl.DataFrame:
        """Each system's `hypothesis` for every dev and test sentence, by `test_set`."""
        own = self._stored.table("translations").with_columns(test_set=pl.lit(store.DOCUMENTS))
        return pl.concat([own, self._stored.table("set_translations")])

    @property
    def outcomes(self) -> pl.DataFrame:
        """Whether each system got each contrastive or generative item `correct`."""
        return self._stored.table("outcomes")

    @property
    def curves(self) -> pl.DataFrame:
        """Each system's training and dev `loss` at each checkpoint."""
        return self._stored.table("curves")

    def test(
        self,
        *paths: PathLike,
        language: str | None = None,
        name: str | None = None,
        metrics: Iterable[str | Metric] | str | Metric | None = None,
        sample: int | None = None,
        diagnostics: bool = False,
        device: str = "auto",
    ) -> pl.DataFrame:
        """Score every system on one more set, add it to the run and its report, and give its rows.

        `paths` hold parallel documents, or contrastive or generative items. `metrics` come on top
        of the run's. `sample` takes that many items or documents, drawn by `corpus_seed`.
        `diagnostics` returns the breakdowns too, which are stored in any case.
        """
        from docxfer.runs.added_tests import add_test

        added = add_test(
            self._stored,
            paths,
            language=language,
            name=name,
            metrics=metrics,
            sample=sample,
            device=device,
        )
        write_report(self._stored, self.report)
        rows = store.scores_of([self._stored], "test", diagnostics)
        return rows.filter(test_set=added.name, language=added.language)

    @property
    def _stored(self) -> StoredRun:
        return StoredRun(self.path)


def read_run(path: str | os.PathLike[str], *, workdir: str | os.PathLike[str] = ".") -> Run:
    """The finished run in a folder, or the one of that name in `workdir`."""
    return Run(find_run(path, os.fspath(workdir)).path)


def run(**parameters: Any) -> Run:
    """Train and evaluate `baseline`, `control` and `transfer`, and write the report.

    docs/parameters.md lists the parameters. Work that an earlier run has done is not repeated,
    and an interrupted run goes on where it stopped.
    """
    return Experiment(**parameters).run()


@dataclass(frozen=True, repr=False)
class ExperimentCorpus:
    """An experiment's corpus: split, cleaned, and turned to its direction when first read."""

    _plan: Plan

    def __repr__(self) -> str:
        return f"<Corpus {self.name}: {', '.join(self.languages)}; see .read() and .count()>"

    @property
    def name(self) -> str:
        return self._plan.corpus.name

    @property
    def languages(self) -> tuple[str, ...]:
        return self._plan.parameters.languages

    def read(self, split: str = "train", *, language: str | None = None) -> pl.DataFrame:
        """`train`, `dev`, `test` or `monolingual`: of one language, or of all."""
        stored = self._store().languages
        codes = [_choice("language", language, self.languages)] if language else self.languages
        split = _choice("split", split, [*stored[codes[0]].splits])
        tables = {code: stored[code].splits[split].read() for code in codes}
        return pl.concat(
            x.select(pl.lit(code).alias("language"), "*") for code, x in tables.items()
        )

    def count(self) -> pl.DataFrame:
        """The documents and sentences of each language and split."""
        return self._store().count(self._plan.parameters.teachers)

    def _store(self) -> StoredCorpus:
        plan = self._plan
        return store_corpus(plan.corpus, plan.fingerprint, Cache(plan.workdir / "cache"))


class Experiment:
    """A run, step by step. It takes the parameters of `docxfer.run`, and checks them at once.

    Each verb does only what it needs and the cache lacks, so they can be called in any order.
    """

    def __init__(self, **parameters: Any) -> None:
        self._plan = Plan.of(parameters)
        self._maker, self._announced = uuid4().hex, False
        self.corpus = ExperimentCorpus(self._plan)

    def __repr__(self) -> str:
        return f"<Experiment {self.name}>"

    @property
    def name(self) -> str:
        """The name that its run has, or will have."""
        return self._plan.name

    @property
    def parameters(self) -> dict[str, Any]:
        """With every default and role filled in."""
        return self._plan.parameters.model_dump(mode="json")

    def dry_run(self) -> pl.DataFrame:
        """Each `stage` that leads to a model, and its `status`. Only the corpus is read."""
        plan = self._plan
        if plan.stored():
            rows = [(system, "reused") for system in plan.parameters.systems]
        else:
            rows = [(one.label, one.status()) for one in self._stages(claim=False).list_stages()]
        rows.append(("evaluation", "reused" if plan.is_complete() else "to do"))
        return pl.DataFrame(rows, ["stage", "status"], orient="row")

    def draw(self, system: str = "transfer", *, step: int = 1) -> pl.DataFrame:
        """The batch that a system trains on at a step: one row a sample, as text."""
        if not isinstance(step, int) or step < 1:
            raise ParameterError(f"step cannot be {step!r}. The first is 1.")
        return self._stages().draw(self._system(system), step)

    def train(self, system: str = "transfer") -> "Translator":
        """Train `baseline`, `control` or `transfer`, and give it as `docxfer.load` would."""
        from docxfer.translation.translator import Translator

        stages = self._stages()
        model, device = stages.train(self._system(system)), stages.trainer.hardware.device
        parameters = stages.parameters.model_copy(update={"device": device})
        return Translator(parameters, model.open(device))

    def evaluate(self, system: str = "transfer") -> pl.DataFrame:
        """One system's scores on dev and test, which are not stored until `run`."""
        from docxfer.runs.result_tables import measured_tables

        stages = self._stages()
        tables = measured_tables(stages.assess(self._system(system)), stages.parameters)
        return tables["scores"].filter(condition="standard")

    def run(self) -> Run:
        """Do all that is still to do, store the results, and write the report."""
        finished = Run(self._plan.folder)
        if self._plan.is_complete():
            say(f"Run, already finished: {finished.path}")
            if mended := StoredRun(finished.path).outdated_stages:
                say(
                    f"Warning: the method of its {' and '.join(mended)} has changed since. "
                    "To make it anew, move that folder away and run again."
                )
        else:
            say(f"Run: {finished.path}")
            if not self._stages().complete():
                return finished
        write_report(StoredRun(finished.path), finished.report)
        return finished

    def _system(self, name: str) -> str:
        return _choice("system", name, self._plan.parameters.systems)

    def _stages(self, *, claim: bool = True) -> "Stages":
        """Anew for each verb, since the cache may have been pruned or deleted after the last."""
        from docxfer.runs.pipeline import Stages

        plan = self._plan
        unfinished = plan.name if claim and not plan.stored() else None
        cache = Cache(plan.workdir / "cache", unfinished, self._maker)
        stages = Stages(plan, cache, _LiveCurves().draw if at_keyboard() else None)
        if not self._announced:
            stages.announce_corpus()
            self._announced = True
        return stages


@dataclass
class _LiveCurves:
    """In JupyterLab, a chart for each training, which grows at every checkpoint."""

    shown: dict[str, Any] = field(default_factory=dict)

    def draw(self, name: str, losses: Sequence[tuple[int, str, float]]) -> None:
        from IPython.display import display

        from docxfer import charts
        from docxfer.charts.theme import notebook_output, specification

        table = pl.DataFrame(losses, ["step", "measure", "loss"], orient="row")
        chart = charts.curve(table, x="step", y="loss", color="measure")
        output = notebook_output(specification(chart.properties(title=f"Training {name}")))
        if name in self.shown:
            self.shown[name].update(output, raw=True)
        else:
            self.shown[name] = display(output, raw=True, display_id=True)


def _choice(what: str, value: object, choices: Sequence[str]) -> str:
    for choice in choices:
        if choice.lower() == str(value).lower():
            return choice
    raise ParameterError(f"{what} cannot be {value!r}. {suggest(str(value), choices)}")
