"""Every finished run of a workdir, as a few long tables."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self

import polars as pl

from docxfer.analysis import labels
from docxfer.analysis.one_run import RunResults, added_sets, chance_levels
from docxfer.analysis.studies import Info, run_table
from docxfer.errors import ParameterError, StoreError, suggest
from docxfer.files import from_root, read_versioned, study_root
from docxfer.runs.naming import completed
from docxfer.runs.run import Run, finished_runs
from docxfer.runs.store import TABLES, read_table

Workdir = str | os.PathLike[str]
Tables = Mapping[str, pl.DataFrame]

EXAMPLES = "reports/examples/results"
EXAMPLES_VERSION = 1
ALL = "all"  # in a menu of languages

_SCHEMAS = {name: TABLES[name] for name in ("scores", "comparisons", "data")} | {
    "chance": dict.fromkeys(("language", "split", "test_set"), pl.String())
    | {"chance": pl.Float64()}
}
_RESULT = ["study", "direction", "setting", "documents", "p", "recipe", "teachers", "seed"]
_RESULT += ["system", "inference", "language", "split", "test_set", "metric"]


@dataclass(frozen=True, eq=False)
class Results:
    """Each table has the columns of `runs`. A result that several runs hold is there once.

    A `study` is the runs that differ only in direction, setting, roles, documents, p, recipe and
    seed. The tables hold test results on the corpus's own sets, but for those named otherwise.
    """

    runs: pl.DataFrame
    scores: pl.DataFrame
    dev_scores: pl.DataFrame
    diagnostics: pl.DataFrame  # the scores whose `condition` is not `standard`
    added_scores: pl.DataFrame  # on test sets that were added to finished runs
    comparisons: pl.DataFrame
    gains: pl.DataFrame  # transfer in context, `against` the baseline and the control by sentence
    sizes: pl.DataFrame  # each language's training sentences, by study and direction
    workdir: Path
    example: bool
    infos: Mapping[str, Info] = field(repr=False)
    first: Mapping[str, str] = field(repr=False)  # by column, the value that menus open on

    @property
    def studies(self) -> list[str]:
        """The one that was asked for, or else the fullest, comes first."""
        return self.runs["study"].unique(maintain_order=True).to_list()

    @property
    def label(self) -> str:
        """What an export must say of these results, if anything."""
        corpora = (info["corpus"] for info in self.infos.values())
        return labels.label({one["name"] for one in corpora if one["synthetic"]}, self.example)

    def filter(self, **values: Any) -> Self:
        """The same tables, each narrowed by those of the columns that it has."""
        tables = {one.name: getattr(self, one.name) for one in fields(self)}
        tables = {name: one for name, one in tables.items() if isinstance(one, pl.DataFrame)}
        known = {column for table in tables.values() for column in table.columns}
        for name in set(values) - known:
            raise ParameterError(f"No table has the column {name!r}. {suggest(name, known)}")
        tests = {name: pl.col(name).eq_missing(value) for name, value in values.items()}
        if values.get("language") == ALL:
            del tests["language"]
        narrowed: dict[str, Any] = {
            name: table.filter(True, *(test for key, test in tests.items() if key in table))
            for name, table in tables.items()
        }
        return replace(self, **narrowed)

    def choices(self, rows: pl.DataFrame, *columns: str) -> pl.DataFrame:
        """The combinations of `columns` in `rows`, for menus: the one to open on comes first.

        A last column `language` also offers `all`.
        """
        found = rows.group_by(columns).agg(run_count=pl.n_unique("run"))
        if columns[-1] == "language":
            whole = found.filter(pl.len().over(columns[:-1] or pl.lit(0)) > 1)
            found = pl.concat([found, whole.with_columns(language=pl.lit(ALL))])
        orders: dict[str, Sequence[str]] = {
            "study": self.studies,
            "direction": ["en-xx"],
            "metric": list(labels.METRIC_NAMES),
            "inference": ["document", "sentence"],
            "documents": list(labels.DOCUMENTS),
            "language": [ALL],
        }
        keys = []
        for place, name in enumerate(columns):
            if name in self.first:
                keys.append(pl.col(name) != self.first[name])
            if name == "metric" and "direction" in columns:
                into_pivot = pl.col("direction").str.starts_with("xx-")
                keys.append(~into_pivot | (pl.col("metric") != "pronoun_f1"))
            if name in ("p", "runs"):  # the value with the most runs
                keys.append(-pl.col("run_count").cast(int).max().over(columns[: place + 1]))
            if name == "p":  # and then the nearest to the default
                keys.append((pl.col("p") - 0.3).abs())
            keys += [labels.rank(name, orders[name])] if name in orders else []
            keys.append(pl.col(name))
        keys = [key.alias(str(place)) for place, key in enumerate(keys)]
        return found.sort(keys).select(columns).unique(maintain_order=True)

    def info(self, study: str) -> Info:
        """The description of one of a study's runs."""
        return self.infos[self.runs.filter(study=study)["run"][0]]

    def title(self, study: str) -> str:
        """A study's name for a table or a chart, which may be shown far from any warning."""
        return f"{study} (synthetic)" if self.info(study)["corpus"]["synthetic"] else study

    def summary(self) -> pl.DataFrame:
        """A row for each study."""
        rows = self.runs.group_by("study", maintain_order=True).agg(
            pl.col("direction", "setting", "seed").unique().sort().name.suffix("s"), runs=pl.len()
        )
        given = [completed(self.info(study)["parameters"]) for study in rows["study"]]
        shared = ("languages", "model", "context", "pretrain_steps", "finetune_steps")
        columns = (pl.Series(name, [one[name] for one in given]) for name in shared)
        return rows.select("study", "runs", *columns, pl.exclude("study", "runs"))


def read_results(
    workdir: Workdir = ".",
    *,
    corpus: str | None = None,
    direction: str | None = None,
    metric: str | None = None,
) -> Results:
    """The finished runs of `workdir`. A study that has none yet gets the example results.

    Menus open on `corpus` (or a study's label), `direction` and `metric`.
    """
    runs, example = _finished(workdir)
    infos, tables = read_examples(from_root(EXAMPLES)) if example else gathered(runs)
    results = assembled(infos, tables, from_root(workdir), example)
    if results.runs.is_empty():
        return results
    studies = {study: study for study in results.studies}
    for study in results.studies:
        info = results.info(study)
        studies.setdefault(info["corpus"]["name"], study)
        studies.setdefault(info["parameters"]["corpus"], study)
    if corpus is not None:
        chosen = studies[_spelled("corpus", corpus, list(studies))]
        runs_first = results.runs.sort(pl.col("study") != chosen, maintain_order=True)
        results = replace(results, runs=runs_first)
    first = {
        name: _spelled(name, value, results.scores[name].unique().to_list())
        for name, value in {"direction": direction, "metric": metric}.items()
        if value is not None
    }
    return replace(results, first=first)


def list_runs(workdir: Workdir = ".", *, first: str | None = None) -> list[RunResults]:
    """The runs with diagnostics: the one named `first`, then zero-shot ones, the fullest study's
    and the newest. A study that has no runs yet gets the example runs."""
    runs, example = _finished(workdir)
    if example:
        runs = example_runs(from_root(EXAMPLES))
    table = run_table({run.path.name: run.info for run in runs})
    studies = table.select("run", pl.col("study").rle_id()).rows_by_key("run", unique=True)

    def order(run: Run) -> tuple[Any, ...]:
        if example:
            return demo_distance(run)
        return not run.parameters["students"], studies[run.path.name], -run.finished_at

    named = {run.path.name: run for run in runs}
    chosen = [] if first is None else [_spelled("name", Path(first).name, list(named))]
    chosen += [run.path.name for run in sorted(runs, key=order) if run.parameters["diagnostics"]]
    if not chosen:
        raise StoreError(
            f"{from_root(workdir)} has no finished run with diagnostics. This produces one: "
            "papermill notebooks/transfer.ipynb out.ipynb"
        )
    return [RunResults(named[name], example=example) for name in dict.fromkeys(chosen)]


def _finished(workdir: Workdir) -> tuple[list[Run], bool]:
    """A workdir's runs, and whether the examples stand in for them."""
    folder, runs = from_root(workdir), finished_runs(workdir)
    if folder != study_root() and not (folder / "runs").is_dir():
        beside = [one.parent.name for one in folder.parent.glob("*/runs")]
        hint = suggest(folder.name, beside) if beside else "It should be the folder that has runs/."
        raise ParameterError(f"workdir: there are no runs in {folder}. {hint}")
    return runs, not runs and folder == study_root() and from_root(EXAMPLES).is_dir()


def _spelled(name: str, value: object, known: list[str]) -> str:
    spellings = {one.lower(): one for one in sorted(known)}
    if str(value).lower() not in spellings:
        hint = suggest(str(value), known) if known else ""
        raise ParameterError(f"No finished run has the {name} {value!r}. {hint}")
    return str(value) if value in known else spellings[str(value).lower()]


def gathered(runs: Sequence[Run]) -> tuple[dict[str, Info], Tables]:
    """Each run's description by name, and their stored tables with the column `run`."""

    def gather(name: str) -> pl.DataFrame:
        tables = [pl.DataFrame(schema=_SCHEMAS[name] | {"run": pl.String()})]
        for run in runs:
            table = chance_levels(run) if name == "chance" else run.table(name)
            tables.append(table.with_columns(run=pl.lit(run.path.name)))
        return pl.concat(tables, how="diagonal_relaxed")

    return {run.path.name: run.info for run in runs}, {name: gather(name) for name in _SCHEMAS}


def read_examples(folder: Path) -> tuple[dict[str, Info], Tables]:
    infos = read_versioned(folder / "examples.json", EXAMPLES_VERSION)["runs"]
    return infos, {name: read_table(folder / f"{name}.parquet") for name in _SCHEMAS}


def example_runs(folder: Path) -> list[Run]:
    return [Run(file.parent) for file in sorted(folder.glob("*/run.json"))]


def demo_distance(run: Run) -> tuple[int, str]:
    """Orders runs by how far they are from the one that `make demo` trains."""
    given = run.parameters
    demo: dict[str, Any] = {"setting": "N21", "direction": "en-xx", "documents": "genuine"}
    demo |= {"context": "anchored", "p": 0.3, "control": True, "seed": 1, "recipe": None}
    demo |= {"students": given["languages"][-1:]}
    return sum(given[name] != value for name, value in demo.items()), run.path.name


def assembled(infos: Mapping[str, Info], tables: Tables, workdir: Path, example: bool) -> Results:
    runs = run_table(infos)
    train = tables["data"].filter(split="train").select("run", "language", "sentences")
    sizes = runs.join(train, "run", maintain_order="left_right")
    by_teacher = sizes.filter(pl.col("teachers").str.split(",").list.contains(pl.col("language")))
    taught = by_teacher.group_by("run").agg(teacher_sentences=pl.sum("sentences"))
    later = [f"{name}/{one}" for name, info in infos.items() for one in added_sets(info)]
    added = pl.format("{}/{}", "run", "test_set").is_in(later) | labels.ADDED_TEXT

    def rows(name: str, value: str, *identity: str) -> pl.DataFrame:
        table = runs.join(tables[name].drop_nulls(value), "run", maintain_order="left_right")
        table = table.unique([*_RESULT, *identity], keep="first", maintain_order=True)
        table = table.join(train, ["run", "language"], "left", maintain_order="left")
        return table.join(taught, "run", "left", maintain_order="left")

    scores = rows("scores", "value", "condition")
    place = ["run", "language", "split", "test_set"]
    scores = scores.join(tables["chance"], place, "left", maintain_order="left")
    own, standard = scores.filter(~added), pl.col("condition") == "standard"
    comparisons = rows("comparisons", "difference", "comparison", "against")
    comparisons = comparisons.filter(~added, split="test")
    over_control = (pl.col("comparison") == "gain") & (pl.col("against") == "control")
    gains = comparisons.filter(over_control | (pl.col("comparison") == "over_baseline"))
    sizes = sizes.select("study", "direction", "language", "sentences")
    return Results(
        runs=runs,
        scores=own.filter(standard, split="test"),
        dev_scores=own.filter(standard, split="dev"),
        diagnostics=own.filter(~standard, split="test"),
        added_scores=scores.filter(added, standard),
        comparisons=comparisons,
        gains=gains.filter(system="transfer", inference="document").drop("comparison"),
        sizes=sizes.unique(sizes.columns[:3], keep="first").sort("sentences", "language"),
        workdir=workdir,
        example=example,
        infos=infos,
        first={},
    )
