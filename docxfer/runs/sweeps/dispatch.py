"""Handing a sweep's runs to its workers, and keeping what became of each."""

import re
import time
from collections.abc import Iterator, Sequence, Set
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Literal, NamedTuple

from docxfer.runs.sweeps.grid import Point
from docxfer.runs.sweeps.trainings import ModelToTrain, models_to_train
from docxfer.runs.sweeps.workers import Job, Workers
from docxfer.support.errors import InputError
from docxfer.support.files import from_root, study_root, writing

_COLOUR = re.compile(r"\x1b\[[\d;]*m")


@dataclass(frozen=True)
class Outcome:
    run: str
    status: Literal["done", "failed", "finished before", "to do"]
    seconds: float = 0.0  # the time that it took in this sweep
    cause: str | None = None
    log: Path | None = None

    @property
    def duration(self) -> str:
        return str(timedelta(seconds=round(self.seconds)))


class _Started(NamedTuple):
    point: Point
    work: set[ModelToTrain]
    worker: int
    log: Path
    time: float


def dispatch(
    points: Sequence[Point], workers: Workers, name: str, done: Set[ModelToTrain] = frozenset()
) -> Iterator[Outcome]:
    """Do every run, and yield each outcome as it comes. The models `done` are trained.

    A free worker takes the first run that needs no model which another worker is still training.
    If there is none, it takes the first run anyway, which then waits for the shared model.
    """
    waiting = [(point, models_to_train([point.plan.parameters])) for point in points]
    running: dict[Future[int], _Started] = {}
    while waiting or running:
        free = set(range(workers.count)) - {active.worker for active in running.values()}
        if waiting and free:
            busy = {model for active in running.values() for model in active.work} - done
            unblocked = (index for index, (_, work) in enumerate(waiting) if busy.isdisjoint(work))
            point, work = waiting.pop(next(unblocked, 0))
            job, worker, now = _job(point, name), min(free), time.monotonic()
            running[workers.submit(job, worker)] = _Started(point, work, worker, job.log, now)
            continue
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            point, work, _, log, since = running.pop(future)
            if (cause := _failure(future, point, log)) is None:
                done |= work
            seconds = time.monotonic() - since
            yield Outcome(point.plan.name, "failed" if cause else "done", seconds, cause, log)


def _job(point: Point, name: str) -> Job:
    notebook, folder = from_root("notebooks/transfer.ipynb"), point.plan.workdir / "sweeps" / name
    if not notebook.is_file():
        raise InputError(
            f"A sweep runs {notebook}, which is missing. Start it within a docxfer checkout, or "
            "a folder made by `docxfer init`."
        )
    output, log = (folder / f"{point.plan.name}.{ending}" for ending in ("ipynb", "log"))
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        log.touch()
    # Every parameter is passed, so that edits to the notebook's own cell change no run.
    return Job(study_root(), notebook, point.written.model_dump(mode="json"), output, log)


def _failure(future: "Future[int]", point: Point, log: Path) -> str | None:
    if error := future.exception():
        return f"Its worker was lost: {_last_line(str(error))}"
    if (status := future.result()) < 0:
        return f"Its process was killed by signal {-status}."
    if status:
        last_line = _last_line(log.read_text("utf-8", "replace"))
        return last_line or f"papermill ended with status {status}."
    if not point.finished():
        return "It was interrupted, or its corpus changed while the sweep ran."
    return None


def _last_line(text: str) -> str:
    return _COLOUR.sub("", text).strip().rpartition("\n")[2]
