"""What notebooks/sweep.ipynb does and shows."""

import re
from collections.abc import Iterator, Sequence, Set
from typing import Any

import polars as pl

from docxfer.report.page import Section, Table, Text
from docxfer.runs.parameters.definitions import Parameters
from docxfer.runs.sweeps.dispatch import Outcome, dispatch
from docxfer.runs.sweeps.grid import Point, read_points
from docxfer.runs.sweeps.trainings import ModelToTrain, describe, models_to_train
from docxfer.runs.sweeps.workers import local_workers, ray_workers
from docxfer.support.errors import DocxferError, ParameterError, suggest
from docxfer.support.files import from_root
from docxfer.support.progress import progress, say
from docxfer.support.validation import Count, Settings

__all__ = ["PARAMETERS", "check", "run", "summary"]


class _Options(Settings):
    grid: str
    workdir: str | None = None
    workers: Count | None = None
    ray: str | None = None
    shard: str = "1/1"
    dry_run: bool = False


# A run's parameters have no default here, because any value of theirs overrides the grid's.
PARAMETERS = dict.fromkeys(Parameters.model_fields, ...) | {
    name: field.default for name, field in _Options.model_fields.items()
}


def run(**parameters: Any) -> list[Outcome]:
    """Say how many runs the grid has and how much they train, and do the unfinished ones.

    Any parameter of a run overrides the grid's. A run that fails does not stop the others.
    """
    options, overrides = _read(parameters)
    number, count = _shard(options.shard)
    grid = read_points(from_root(options.grid), overrides, download=not options.dry_run)
    # Finished runs count too, so that a shard has the same runs whenever it starts.
    points = grid[number - 1 :: count]
    finished = {point.plan.folder for point in grid if point.finished()}
    left = [point for point in points if point.plan.folder not in finished]
    own = f"{len(points):,} in this shard, " if count > 1 else ""
    say(f"Runs: {len(grid):,} in the grid, {own}{len(points) - len(left):,} finished before")
    done = models_to_train(point.plan.parameters for point in grid if point.plan.folder in finished)
    _announce(left, done)

    outcomes = {folder.name: Outcome(folder.name, "finished before") for folder in finished}
    if options.dry_run:
        outcomes |= {point.plan.name: Outcome(point.plan.shown_name, "to do") for point in left}
    elif left:
        outcomes |= {outcome.run: outcome for outcome in _complete(left, options, done)}
    return [outcomes[point.plan.name] for point in points]


def summary(outcomes: Sequence[Outcome]) -> Section:
    """What became of each run, with the failed ones first."""
    table = pl.DataFrame(
        {
            "Run": [outcome.run for outcome in outcomes],
            "Status": [outcome.status for outcome in outcomes],
            "Time": [outcome.duration if outcome.seconds else None for outcome in outcomes],
            "Cause": [outcome.cause for outcome in outcomes],
        }
    )
    counts = table["Status"].value_counts().sort("Status").iter_rows()
    headline = Text(", ".join(f"{count:,} {status}" for status, count in counts) + ".", "lead")
    failed = table.filter(Status="failed").drop("Status")
    failures = [Table(failed, "Failed runs")] if len(failed) else []
    return Section("", [headline, *failures, Table(table.drop("Cause"), "All runs", folded=True)])


def check(outcomes: Sequence[Outcome]) -> None:
    """Fail if any run did, so that papermill's exit status says so."""
    if failed := [outcome for outcome in outcomes if outcome.status == "failed"]:
        lines = "".join(
            f"\n{outcome.run}: {outcome.cause}\n  Log: {outcome.log}" for outcome in failed
        )
        raise DocxferError(
            f"{len(failed):,} of {len(outcomes):,} runs failed. Repeat the sweep to try only "
            f"those again.{lines}"
        )


def _read(parameters: dict[str, Any]) -> tuple[_Options, dict[str, Any]]:
    for name in parameters:
        if name not in PARAMETERS:
            raise ParameterError(f"Unknown parameter {name!r}. {suggest(name, PARAMETERS)}")
    own = {name: value for name, value in parameters.items() if name in _Options.model_fields}
    options = _Options.parse(own)
    overrides = {
        name: value for name, value in parameters.items() if name not in own and value is not ...
    }
    return options, overrides | options.model_dump(include={"workdir"}, exclude_none=True)


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ParameterError(f"shard cannot be {text!r}. Write K/N, with K from 1 to N, as in 3/8.")
    return int(match[1]), int(match[2])


def _announce(points: Sequence[Point], done: Set[ModelToTrain]) -> None:
    """Say which files these runs still need, and which models they will train."""
    needed = dict.fromkeys(line for point in points for line in point.plan.needed)
    models = models_to_train(point.plan.parameters for point in points) - done
    for line in (*needed, *describe(models)):
        say(line)


def _complete(
    points: Sequence[Point], options: _Options, done: Set[ModelToTrain]
) -> Iterator[Outcome]:
    runs, name = [point.plan.parameters for point in points], from_root(options.grid).stem
    workdirs = sorted({point.plan.workdir for point in points})
    count, address = options.workers, options.ray
    with ray_workers(runs, count, address) if address else local_workers(runs, count) as workers:
        say(f"To do: {len(runs):,}, {workers}")
        say(f"Notebooks and logs: {', '.join(str(path / 'sweeps' / name) for path in workdirs)}")
        with progress("Sweep", len(points), "runs") as bar:
            for number, outcome in enumerate(dispatch(points, workers, name, done), 1):
                result = f"{outcome.status} after {outcome.duration}."
                cause = f" {outcome.cause}" if outcome.cause else ""
                say(f"[{number}/{len(points)}] {outcome.run}: {result}{cause}")
                bar.update()
                yield outcome
