"""Storing a run once its systems are trained and measured: its models, tables and description."""

import filecmp
import os
import platform
import shutil
from contextlib import suppress
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Any

import torch

from docxfer.method.devices import device_name, threads
from docxfer.models.stored import share_weights
from docxfer.runs.assessment.assessment import Measured
from docxfer.runs.assessment.result_tables import add_results, measured_tables, training_tables
from docxfer.runs.cache.entries import file_hashes
from docxfer.runs.parameters.definitions import ADDITIONS
from docxfer.runs.pipeline.pipeline import Pipeline
from docxfer.runs.store.folder import RunFolder
from docxfer.runs.store.methods import METHODS
from docxfer.support.files import writing
from docxfer.support.locks import locked

_LIBRARIES = ("docxfer", "torch", "numpy", "polars", "sentencepiece", "sacrebleu")


def record(pipeline: Pipeline, measured: Measured) -> None:
    """Store a new run, or add to a finished one what has been measured since."""
    plan, parameters = pipeline.plan, pipeline.parameters
    tables = measured_tables(measured, parameters)
    models = {system: pipeline.train(system) for system in parameters.systems}
    with locked(plan.folder, plan.name), writing(plan.folder):
        for system, model in models.items():
            _copy_model(model.folder, plan.folder, system)
        if run := plan.stored():
            both = parameters.also_measuring(run.parameters)
            asked = run.parameters | both.model_dump(mode="json", include=ADDITIONS)
            add_results(run, tables, {"parameters": asked} | _work_done(pipeline, run.info))
        else:
            records = {system: model.record for system, model in models.items()}
            tables |= training_tables(
                records, pipeline.corpus, parameters, pipeline.untranslatable()
            )
            first = {"first_metrics": tables["scores"]["metric"].unique().sort().to_list()}
            info = _origin(pipeline) | _work_done(pipeline, {}) | first
            RunFolder(plan.folder).write(info, tables)
        pipeline.cache.release()


def _origin(pipeline: Pipeline) -> dict[str, Any]:
    """What a new run's `run.json` says of how it was made."""
    plan, parameters = pipeline.plan, pipeline.parameters
    versions = {"python": platform.python_version()}
    for name in (*_LIBRARIES, "transformers") if parameters.pretrained else _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    with threads(parameters.torch_threads):
        cores = torch.get_num_threads()
    return {
        "name": plan.name,
        "parameters": parameters.model_dump(mode="json"),
        "corpus": pipeline.corpus.about,
        "checkpoint": plan.checkpoint,
        "recipe_version": plan.recipe_version,
        "methods": METHODS,
        "vocabulary_size": pipeline.stage_one.tokeniser.vocabulary.size,
        "device": device_name(torch.device(pipeline.hardware.device)),
        "threads": cores,
        "versions": versions,
    }


def _work_done(pipeline: Pipeline, before: dict[str, Any]) -> dict[str, Any]:
    """The rest of `run.json`, which grows from what it was `before` whenever more is measured."""
    plan, cache = pipeline.plan, pipeline.cache
    timings = cache.timings() | before.get("timings", {})
    own = [*before.get("own_metrics", ()), *(metric.name for metric in plan.own_metrics)]
    return {
        "own_metrics": list(dict.fromkeys(own)),
        "deciding": [asdict(entry) for entry in pipeline.deciding],
        "timings": timings,
        "reused": [label for label in timings if label not in cache.made()],
        "stages": sorted({*before.get("stages", ()), *cache.claimed(plan.name), *cache.used}),
    }


def _copy_model(source: Path, run: Path, system: str) -> None:
    """Give the run its own copy of a model, so that no damage to the cache can reach it.

    Runs share equal weights through hard links, where the file system has them, so a sweep stores
    its baseline once.
    """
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
    share_weights(target)
