"""Many runs' results, sorted into studies whose runs may be averaged."""

import json
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import polars as pl

from docxfer.config import ADDITIONS, MACHINE, Parameters
from docxfer.experiment.store import TABLES, StoredRun
from docxfer.report import wording
from docxfer.report.page import Block, Section, Table, Text
from docxfer.report.run.results import chance_levels

Info = Mapping[str, Any]  # the content of a run.json

SCHEMAS = {name: TABLES[name] for name in ("scores", "comparisons", "data")} | {
    "chance": dict.fromkeys(("language", "split", "test_set"), pl.String())
    | {"chance": pl.Float64()}
}

# Runs that differ in any parameter outside these two groups are never averaged.
_SHOWN = {"direction", "setting", "documents", "p", "seed", "teachers", "students"}
_NEUTRAL = MACHINE | ADDITIONS | {"control"}

_FACTORS = ["direction", "setting", "documents", "p", "configuration"]
_RESULT = ["system", "inference", "language", "split", "test_set", "metric"]
_IDENTITY = {
    "scores": [*_FACTORS, *_RESULT, "condition"],
    "comparisons": [*_FACTORS, *_RESULT, "comparison", "against"],
}


@dataclass(frozen=True, eq=False)
class Study:
    """Runs that differ only in what the views show: direction, setting, roles, p, data and seed.

    A configuration is one choice of teachers with one seed. Rows carry `noise`, half the width of
    their interval. A result that several runs hold, with and without diagnostics, say, counts once.
    """

    label: str
    info: Info  # of one of its runs
    runs: pl.DataFrame
    scores: pl.DataFrame
    comparisons: pl.DataFrame
    data: pl.DataFrame
    chance: pl.DataFrame

    @property
    def title(self) -> str:
        """The label for a table or a chart, which may be shown far from the page's warning."""
        return f"{self.label} (synthetic)" if self.info["corpus"]["synthetic"] else self.label

    @property
    def languages(self) -> list[str]:
        return list(self.info["parameters"]["languages"])

    @property
    def multi_encoder(self) -> bool:
        return bool(self.info["parameters"]["context"] == "multi-encoder")

    @cached_property
    def standard(self) -> pl.DataFrame:
        return self.scores.filter(condition="standard")

    def gains(self, against: str = "baseline", **values: Any) -> pl.DataFrame:
        """On test, transfer in context minus `against` by sentence, as `value`."""
        comparison = "over_baseline" if against == "baseline" else "gain"
        rows = self.comparisons.filter(comparison=comparison, against=against, split="test")
        return rows.filter(**{"system": "transfer", "inference": "document"} | values)

    def sizes(self, direction: str) -> dict[str, int]:
        """Each language's training sentences."""
        rows = self.data.filter(direction=direction, split="train").unique("language")
        return dict(rows.sort("sentences", "language").select("language", "sentences").iter_rows())


@dataclass(frozen=True, eq=False)
class Collection:
    """Runs by name, and the tables of `SCHEMAS`, each with the column `run`."""

    runs: Mapping[str, Info]
    tables: Mapping[str, pl.DataFrame]
    workdir: str = "."
    example: bool = False
    first: tuple[str, ...] = ()  # the corpus, direction or metric that menus open on
    threshold: int | None = None  # the training sentences from which a language is high-resource

    @classmethod
    def of(cls, runs: Sequence[StoredRun], workdir: str = ".") -> Self:
        def gather(name: str) -> pl.DataFrame:
            tables = (chance_levels(run) if name == "chance" else run.table(name) for run in runs)
            named = (
                table.with_columns(run=pl.lit(run.path.name))
                for run, table in zip(runs, tables, strict=True)
            )
            empty = pl.DataFrame(schema=SCHEMAS[name] | {"run": pl.String()})
            return pl.concat([empty, *named], how="diagonal_relaxed")

        infos = {run.path.name: run.info for run in runs}
        return cls(infos, {name: gather(name) for name in SCHEMAS}, workdir)

    @cached_property
    def studies(self) -> dict[str, Study]:
        """By label, the largest first."""
        studies = [self._study(label, names) for label, names in _groups(self.runs).items()]
        studies.sort(key=lambda study: not corpus_names(study).intersection(self.first))
        return {study.label: study for study in studies}

    def directions(self, rows: pl.DataFrame) -> list[str]:
        return wording.in_order(rows["direction"].unique(), (*self.first, "en-xx"))

    def metrics(self, rows: pl.DataFrame, direction: str) -> list[str]:
        order = (*self.first, *wording.headline_metrics(direction), *wording.METRIC_NAMES)
        return wording.in_order(rows["metric"].unique(), order)

    def missing(self, what: str, grid: str, study: Study | None = None) -> list[Block]:
        """What is missing, and the command that produces it."""
        study = study or next(iter(self.studies.values()), None)
        given = {"grid": f"params/sweeps/{grid}.yaml", "corpus": "stories"}
        if study:
            given["corpus"] = study.info["parameters"]["corpus"]
        if study and grid != "multi-encoder":  # that grid makes studies of its own
            given |= _departures(study.info["parameters"])
        given |= {} if self.workdir == "." else {"workdir": self.workdir}
        words = ["papermill", "notebooks/sweep.ipynb", "out.ipynb"]
        words += [word for name, value in given.items() for word in ("-p", name, value)]
        return [Text(f"{what} This produces them:"), Text(shlex.join(words), "command")]

    def overview(self) -> Section:
        """Whose results these are."""
        if not self.runs:
            text = f"There are no finished runs in {self.workdir!r}, and no example results."
            return Section("The runs", [Text(text, "warning")])
        blocks: list[Block] = []
        if self.example:
            text = "These are docxfer's example results. Your own replace them once a run finishes."
            blocks.append(Text(text, "warning"))
        corpora = [study.info["corpus"] for study in self.studies.values()]
        for name in sorted({corpus["name"] for corpus in corpora if corpus["synthetic"]}):
            blocks.append(Text(wording.SYNTHETIC.replace("corpus", f"corpus {name}"), "warning"))
        table = pl.DataFrame(map(_summary, self.studies.values()))
        note = "Each row is an entry of the Corpus menu. Runs of different rows are never averaged."
        return Section("The runs", [*blocks, Table(table, note=note if len(table) > 1 else "")])

    def _ipython_display_(self) -> None:
        self.overview()._ipython_display_()

    def _study(self, label: str, names: list[str]) -> Study:
        runs = pl.DataFrame(_factors(name, self.runs[name]["parameters"]) for name in names)

        def rows(name: str, value: str) -> pl.DataFrame:
            table = self.tables[name].join(runs, "run", maintain_order="left")
            table = table.with_columns(value=value, noise=(pl.col("high") - pl.col("low")) / 2)
            return table.drop_nulls("value").unique(
                _IDENTITY[name], keep="first", maintain_order=True
            )

        data = self.tables["data"].drop("documents").join(runs, "run", maintain_order="left")
        chance = self.tables["chance"].join(runs, "run")
        scores, comparisons = rows("scores", "value"), rows("comparisons", "difference")
        return Study(label, self.runs[names[0]], runs, scores, comparisons, data, chance)


def corpus_names(study: Study) -> set[str]:
    """What a user may call a study."""
    return {study.label, study.info["corpus"]["name"], study.info["parameters"]["corpus"]}


def _departures(parameters: Mapping[str, Any]) -> dict[str, str]:
    """The parameters that a new run must be given to join a run's study."""
    preset = Parameters(model=parameters["model"]).with_defaults()
    usual = preset.model_dump(mode="json") | {"model": Parameters().model}
    return {
        name: wording.setting_text(value)
        for name, value in parameters.items()
        if name not in _SHOWN | _NEUTRAL and value not in (None, usual.get(name))
    }


def _factors(name: str, parameters: Mapping[str, Any]) -> dict[str, Any]:
    teachers = ",".join(sorted(parameters["teachers"]))
    return {key: parameters[key] for key in ("direction", "setting", "documents", "seed")} | {
        "run": name,
        "p": float(parameters["p"]),
        "teachers": teachers,
        "teacher_count": len(parameters["teachers"]),
        "configuration": f"{teachers} seed {parameters['seed']}",
    }


def _groups(runs: Mapping[str, Info]) -> dict[str, list[str]]:
    """The names of each study's runs, by a label that tells it from the corpus's largest."""
    groups: dict[str, list[str]] = {}
    for name, fixed in _fixed(runs).items():
        groups.setdefault(json.dumps(fixed, sort_keys=True), []).append(name)
    largest: dict[str, dict[str, Any]] = {}
    labelled = {}
    for key, names in sorted(groups.items(), key=lambda group: -len(group[1])):
        fixed = json.loads(key)
        usual = largest.setdefault(fixed["corpus"], fixed)
        differing = sorted(
            name for name in fixed | usual if fixed.get(name, ...) != usual.get(name, ...)
        )
        changes = (f"{name}={wording.setting_text(fixed.get(name, 'unset'))}" for name in differing)
        labelled[" · ".join([fixed["corpus"], *changes])] = names
    return labelled


def _fixed(runs: Mapping[str, Info]) -> dict[str, dict[str, Any]]:
    """For each run, what it must share with the others of its study."""
    fixed, fingerprints = {}, dict[str, set[str]]()
    for name, info in runs.items():
        given = info["parameters"]
        values = {key: value for key, value in given.items() if key not in _SHOWN | _NEUTRAL}
        fixed[name] = values | {"corpus": info["corpus"]["name"], "checkpoint": info["checkpoint"]}
    # The two directions of one corpus have different fingerprints, so a fingerprint parts runs
    # only where the files were edited between them.
    keys = {
        name: json.dumps([fixed[name], info["parameters"]["direction"]], sort_keys=True)
        for name, info in runs.items()
    }
    for name, info in runs.items():
        fingerprints.setdefault(keys[name], set()).add(info["corpus"]["fingerprint"])
    for name, info in runs.items():
        if len(fingerprints[keys[name]]) > 1:
            fixed[name]["data"] = info["corpus"]["fingerprint"][:8]
    return fixed


def _summary(study: Study) -> dict[str, Any]:
    given = study.info["parameters"]

    def values(name: str) -> Iterable[Any]:
        return study.runs[name].unique().sort().to_list()

    return {
        "Corpus": study.label,
        "Languages": study.languages,
        "Model": given["model"],
        "Steps": f"{given['pretrain_steps']:,} + {given['finetune_steps']:,}",
        "Directions": values("direction"),
        "Settings": values("setting"),
        "Seeds": values("seed"),
        "Runs": len(study.runs),
    }
