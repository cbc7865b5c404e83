"""Every finished run of a workdir, as a few long tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self

import polars as pl

from docxfer.analysis import labels
from docxfer.analysis.one_run import RunResults, chance_levels
from docxfer.analysis.studies import EXPERIMENT, run_table
from docxfer.runs.store.finding import finished_runs
from docxfer.runs.store.folder import RunFolder
from docxfer.runs.store.run_parameters import Info, used_parameters
from docxfer.runs.store.tables import DOCUMENTS, TABLES
from docxfer.support.errors import ParameterError, StoreError, one_of, suggest
from docxfer.support.files import from_root, study_root
from docxfer.support.io.streams import PathLike
from docxfer.support.starter import shipped_folder

ALL = "all"  # A menu of languages offers this for their mean.

_EXAMPLES = "reports/examples"
# These columns identify a result, whichever run holds it.
_RESULT = [*EXPERIMENT, "seed", "system", "inference", "language", "split", "test_set", "metric"]


@dataclass(frozen=True, eq=False)
class Results:
    """Each table has the columns of `runs`. A result that several runs hold is there once.

    A `study` is the runs that differ only in direction, setting, roles, documents, p, recipe and
    seed. Unless its name says otherwise, a table holds results on the corpus's own test sets.
    """

    runs: pl.DataFrame
    scores: pl.DataFrame
    dev_scores: pl.DataFrame
    diagnostics: pl.DataFrame  # the scores whose `condition` is not `standard`
    added_scores: pl.DataFrame  # on test sets that were added to finished runs
    added_gains: pl.DataFrame  # transfer's gains on those sets
    comparisons: pl.DataFrame
    # Transfer in context, `against` the baseline and the control by sentence.
    gains: pl.DataFrame  # under `document`, the papers' inference
    all_gains: pl.DataFrame  # under `document` and under `revised`
    sizes: pl.DataFrame  # each language's training sentences, by study and direction
    workdir: Path
    example: bool
    infos: Mapping[str, Info] = field(repr=False)
    paths: Mapping[str, Path] = field(repr=False)
    first: Mapping[str, str] = field(repr=False)  # by column, the value that menus open on

    @property
    def studies(self) -> list[str]:
        """The studies' names. The one that was asked for, or else the fullest, comes first."""
        return self.runs["study"].unique(maintain_order=True).to_list()

    @property
    def label(self) -> str:
        """What an export must say of these results, if anything."""
        return labels.label(self.infos.values(), self.example)

    def filter(self, **values: Any) -> Self:
        """Keep the rows with these values. A table ignores the columns that it lacks."""
        tables = {member.name: getattr(self, member.name) for member in fields(self)}
        tables = {name: table for name, table in tables.items() if isinstance(table, pl.DataFrame)}
        known = {column for table in tables.values() for column in table.columns}
        values = {one_of("A column", name, known): value for name, value in values.items()}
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
            "inference": ["revised", "document", "sentence"],
            "documents": list(labels.DOCUMENTS),
            "language": [ALL],
        }
        keys = []
        for index, name in enumerate(columns):
            if name in self.first:
                keys.append(pl.col(name) != self.first[name])
            if name == "metric" and "direction" in columns:
                into_pivot = pl.col("direction").str.starts_with("xx-")
                keys.append(~into_pivot | (pl.col("metric") != "pronoun_f1"))
            if name in ("p", "runs"):  # The value with the most runs comes first.
                keys.append(-pl.col("run_count").cast(int).max().over(columns[: index + 1]))
            if name == "p":  # Among those, the nearest to the default comes first.
                keys.append((pl.col("p") - 0.3).abs())
            keys += [labels.rank(name, orders[name])] if name in orders else []
            keys.append(pl.col(name))
        keys = [key.alias(str(index)) for index, key in enumerate(keys)]
        return found.sort(keys).select(columns).unique(maintain_order=True)

    def by_run(self) -> list[RunResults]:
        return [RunResults(self.paths[name], example=self.example) for name in self.runs["run"]]

    def info(self, study: str) -> Info:
        """The description of one of a study's runs."""
        return self.infos[self.runs.filter(study=study)["run"][0]]

    def title(self, study: str) -> str:
        """A study's name for a table or a chart, which may be shown far from any warning."""
        if labels.is_built_for_effect(self.info(study)):
            return f"{study} (synthetic, and built to have an effect)"
        return f"{study} (synthetic)" if self.info(study)["corpus"]["synthetic"] else study

    def summary(self) -> pl.DataFrame:
        """A row for each study."""
        rows = self.runs.group_by("study", maintain_order=True).agg(
            pl.col("direction", "setting", "seed").unique().sort().name.suffix("s"), runs=pl.len()
        )
        parameters = [used_parameters(self.info(study)) for study in rows["study"]]
        shared = ("languages", "model", "context", "pretrain_steps", "finetune_steps")
        columns = (pl.Series(name, [values[name] for values in parameters]) for name in shared)
        return rows.select("study", "runs", *columns, pl.exclude("study", "runs"))


def read_results(
    workdir: PathLike = ".",
    *,
    corpus: str | None = None,
    direction: str | None = None,
    metric: str | None = None,
) -> Results:
    """The finished runs of `workdir`. A study that has none yet gets the example results.

    Menus open on `corpus` (or a study's label), `direction` and `metric`.
    """
    runs, example = _finished(workdir)
    results = _assemble(runs, from_root(workdir), example)
    if results.runs.is_empty():
        return results
    studies = {study: study for study in results.studies}
    for study in results.studies:
        info = results.info(study)
        studies.setdefault(info["corpus"]["name"], study)
        studies.setdefault(info["parameters"]["corpus"], study)
    if corpus is not None:
        chosen = studies[one_of("corpus", corpus, studies)]
        runs_first = results.runs.sort(pl.col("study") != chosen, maintain_order=True)
        results = replace(results, runs=runs_first)
    first = {
        name: one_of(name, value, results.scores[name].unique().sort())
        for name, value in {"direction": direction, "metric": metric}.items()
        if value is not None
    }
    return replace(results, first=first)


def list_runs(workdir: PathLike = ".", *, first: str | None = None) -> list[RunResults]:
    """The runs with diagnostics. A study that has no runs yet gets the example runs.

    The run named `first` comes first. The others are sorted with zero-shot runs first, then by the
    fullness of their study, and then from the newest.
    """
    runs, example = _finished(workdir)
    table = run_table({run.path.name: run.info for run in runs})
    studies = table.select("run", pl.col("study").rle_id()).rows_by_key("run", unique=True)

    def order(run: RunFolder) -> tuple[Any, ...]:
        return not run.parameters["students"], studies[run.path.name], -run.finished_at

    named = {run.path.name: run for run in runs}
    chosen = [] if first is None else [one_of("run", Path(first).name, named)]
    diagnosed = sorted(filter(has_diagnostics, runs), key=demo_first if example else order)
    chosen += [run.path.name for run in diagnosed]
    if not chosen:
        raise StoreError(
            f"{from_root(workdir)} has no finished run with diagnostics. This produces one: "
            "papermill notebooks/transfer.ipynb out.ipynb"
        )
    return [RunResults(named[name], example=example) for name in dict.fromkeys(chosen)]


def _finished(workdir: PathLike) -> tuple[list[RunFolder], bool]:
    """A workdir's runs, and whether the examples stand in for them."""
    folder, runs = from_root(workdir), finished_runs(workdir)
    if folder != study_root() and not (folder / "runs").is_dir():
        beside = [path.parent.name for path in folder.parent.glob("*/runs")]
        hint = suggest(folder.name, beside) if beside else "It should be the folder that has runs/."
        raise ParameterError(f"workdir: there are no runs in {folder}. {hint}")
    if runs or folder != study_root() or not (folder / _EXAMPLES).is_dir():
        return runs, False
    # The examples that an earlier release wrote are no run folders, so the shipped ones stand in.
    return finished_runs(folder / _EXAMPLES) or finished_runs(shipped_folder() / _EXAMPLES), True


def has_diagnostics(run: RunFolder) -> bool:
    """Whether a run has diagnostics, and the sentences that go with them. Most examples do not."""
    return bool(run.parameters["diagnostics"]) and (run.path / "context.parquet").exists()


def demo_first(run: RunFolder) -> list[bool]:
    """A sort key that puts first the run that is most like the one of `make demo`."""
    demo = {"setting": "N21", "direction": "en-xx", "context": "concat", "documents": "genuine"}
    return [run.parameters[name] != value for name, value in demo.items()]


def _stacked(runs: Sequence[RunFolder], name: str) -> pl.DataFrame:
    """The runs' stored tables of one name as a single table, with the column `run`."""
    empty = pl.DataFrame(schema=TABLES[name] | {"run": pl.String()})
    tables = (run.table(name).with_columns(run=pl.lit(run.path.name)) for run in runs)
    return pl.concat([empty, *tables], how="diagonal_relaxed")


def _assemble(stored: Sequence[RunFolder], workdir: Path, example: bool) -> Results:
    infos = {run.path.name: run.info for run in stored}
    runs = run_table(infos)
    train = _stacked(stored, "data").filter(split="train").select("run", "language", "sentences")
    sizes = runs.join(train, "run", maintain_order="left_right")
    by_teacher = sizes.filter(pl.col("teachers").str.split(",").list.contains(pl.col("language")))
    taught = by_teacher.group_by("run").agg(teacher_sentences=pl.sum("sentences"))
    later = [f"{run}/{name}" for run, info in infos.items() for name in info.get("added_tests", ())]
    added = pl.format("{}/{}", "run", "test_set").is_in(later) | labels.ADDED_TEXT

    def rows(name: str, value: str, *identity: str) -> pl.DataFrame:
        table = _stacked(stored, name).drop_nulls(value)
        table = runs.join(table, "run", maintain_order="left_right")
        table = table.unique([*_RESULT, *identity], keep="first", maintain_order=True)
        table = table.join(train, ["run", "language"], "left", maintain_order="left")
        return table.join(taught, "run", "left", maintain_order="left")

    scores = rows("scores", "value", "condition")
    test_set = ["run", "language", "split", "test_set"]
    levels = [chance_levels(run).with_columns(run=pl.lit(run.path.name)) for run in stored]
    empty = scores.select(*test_set, chance=pl.lit(None, pl.Float64)).clear()
    chance = pl.concat([empty, *levels], how="diagonal_relaxed")
    scores = scores.join(chance, test_set, "left", maintain_order="left")
    # A rate on a discourse set must not be averaged with the same rate on the documents.
    other_rate = pl.col("metric").is_in(labels.RATES) & (pl.col("test_set") != DOCUMENTS)
    own, standard = scores.filter(~added, ~other_rate), pl.col("condition") == "standard"
    comparisons = rows("comparisons", "difference", "comparison", "against")
    added_gains = comparisons.filter(added, ~other_rate, comparison="gain")
    comparisons = comparisons.filter(~added, ~other_rate, split="test")
    over_control = (pl.col("comparison") == "gain") & (pl.col("against") == "control")
    gains = comparisons.filter(over_control | (pl.col("comparison") == "over_baseline"))
    gains = gains.filter(pl.col("inference").is_in(["document", "revised"]), system="transfer")
    sizes = sizes.select("study", "direction", "language", "sentences")
    return Results(
        runs=runs,
        scores=own.filter(standard, split="test"),
        dev_scores=own.filter(standard, split="dev"),
        diagnostics=own.filter(~standard, split="test"),
        added_scores=scores.filter(added, standard),
        added_gains=added_gains.drop("comparison"),
        comparisons=comparisons,
        gains=gains.filter(inference="document").drop("comparison"),
        all_gains=gains.drop("comparison"),
        sizes=sizes.unique(sizes.columns[:3], keep="first").sort("sentences", "language"),
        workdir=workdir,
        example=example,
        infos=infos,
        paths={run.path.name: run.path for run in stored},
        first={},
    )
