"""Where a sweep's runs are done: in local processes, or on a Ray cluster."""

import os
import runpy
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from docxfer.runs.parameters.definitions import Parameters
from docxfer.support.child_process import child_process
from docxfer.support.errors import ParameterError, import_extra

_THREADS = 4  # a run's default share of the cores, unless its model is tiny


@dataclass(frozen=True)
class Job:
    """A notebook to execute. Under Ray, every node must see these paths."""

    root: Path
    notebook: Path
    parameters: dict[str, Any]
    output: Path
    log: Path


@dataclass(frozen=True)
class Workers:
    count: int
    gpu: bool
    threads: int  # the threads of each worker
    # It takes a worker's number, and the result is an exit status.
    submit: Callable[[Job, int], "Future[int]"]

    def __str__(self) -> str:
        cores = f"{self.threads} thread{'s' * (self.threads > 1)}"
        return f"{self.count} at a time, each on {'a GPU' if self.gpu else cores}"


def execute(job: Job, threads: int) -> int:
    """Run papermill in a process of its own, so that no crash reaches the sweep.

    That process ends with this one, and its kernel ends with it.
    """
    papermill = partial(runpy.run_module, "papermill", run_name="__main__")
    command = [str(job.notebook), str(job.output)]
    command += ["--parameters_yaml", yaml.safe_dump(job.parameters, sort_keys=False)]
    command += ["--no-progress-bar", "--no-request-save-on-cell-execute", "--start-timeout", "600"]
    env = os.environ | dict.fromkeys(("OMP_NUM_THREADS", "POLARS_MAX_THREADS"), str(threads))
    with (
        job.log.open("wb") as log,
        child_process(papermill, *command, cwd=job.root, env=env, stdout=log, stderr=log) as child,
    ):
        return child.wait()


@contextmanager
def local_workers(runs: Sequence[Parameters], count: int | None) -> Iterator[Workers]:
    """One worker for each GPU, or else as many workers as the cores can serve."""
    import torch  # torch is slow to import, and a cluster's driver does not need it.

    gpus, cores = torch.cuda.device_count() * _want_gpu(runs), torch.get_num_threads()
    count = min(count or gpus or max(cores // _threads(runs), 1), len(runs))
    threads = max(run.threads or cores // count or 1 for run in runs)

    def submit(job: Job, worker: int) -> "Future[int]":
        if gpus and job.parameters["device"] in ("auto", "cuda"):
            job = replace(job, parameters=job.parameters | {"device": f"cuda:{worker % gpus}"})
        return pool.submit(execute, job, threads)

    with ThreadPoolExecutor(count) as pool:
        yield Workers(count, gpus > 0, threads, submit)


@contextmanager
def ray_workers(runs: Sequence[Parameters], count: int | None, address: str) -> Iterator[Workers]:
    """One worker for each of the cluster's GPUs, or else as many as its cores can serve."""
    ray = import_extra("ray", "ray")
    try:
        ray.init(address, logging_level="warning")
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise ParameterError(
            f"ray: no cluster answers at {address!r}. Start one with `ray start --head`. {error}"
        ) from error
    try:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        gpus = int(sum(node.get("GPU", 0) for node in nodes)) * _want_gpu(runs)
        cores = [int(node.get("CPU", 0)) for node in nodes]
        threads = min(_threads(runs), max(cores)) or 1  # A run must fit on the largest node.
        count = min(
            count or gpus or sum(node_cores // threads for node_cores in cores) or 1, len(runs)
        )
        share = {"num_gpus": 1, "num_cpus": 0} if gpus else {"num_cpus": threads}
        task = ray.remote(max_retries=0, **share)(execute)
        submit = lambda job, _: task.remote(job, threads).future()  # noqa: E731
        yield Workers(count, gpus > 0, threads, submit)
    finally:
        ray.shutdown()


def _want_gpu(runs: Sequence[Parameters]) -> bool:
    return any(run.device != "cpu" for run in runs)


def _threads(runs: Sequence[Parameters]) -> int:
    return max(run.torch_threads or _THREADS for run in runs)
