"""Sweeps that start real processes, on a synthetic corpus."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import papermill
import pytest
import yaml
from polars.testing import assert_frame_equal

import docxfer
from docxfer.notebooks import sweep
from docxfer.runs.sweeps.grid import read_points
from docxfer.support.errors import ParameterError
from tests.notebooks.cells import NOTEBOOKS
from tests.runs.toy_study import PARAMETERS, write_corpus

# Two shares stand for accidents: one kills the run's kernel, and one the process above it.
ACCIDENTS = """
import os, signal
if p in (0.1, 0.2):
    os.kill(os.getpid() if p == 0.1 else os.getppid(), signal.SIGKILL)
    signal.pause()
"""


@pytest.fixture
def grid(study, monkeypatch):
    """Write a grid of these blocks into a study whose transfer notebook has accidents."""
    monkeypatch.chdir(study)
    file = study / "notebooks" / "transfer.ipynb"
    notebook = nbformat.read(file, as_version=4)
    [place] = (i for i, cell in enumerate(notebook.cells) if cell.metadata.get("tags"))
    notebook.cells.insert(place + 1, nbformat.v4.new_code_cell(ACCIDENTS))
    nbformat.write(notebook, file)
    parameters = PARAMETERS | {"corpus": write_corpus(study / "toy")}

    def write(*blocks):
        content = {"version": 1, "parameters": parameters, "blocks": list(blocks)}
        (study / "params" / "grid.yaml").write_text(yaml.safe_dump(content))
        return "params/grid.yaml"

    return write


@pytest.fixture
def ray_address(monkeypatch):
    """A Ray instance that uses the loopback address and no other."""
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # read on import, on any system
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    ray = pytest.importorskip("ray")
    assert not ray._private.ray_constants.ENABLE_RAY_CLUSTER
    # Even with the dashboard and the statistics off, this server asks clouds' metadata addresses.
    monkeypatch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
    context = ray.init(
        "local", num_cpus=1, num_gpus=0, include_dashboard=False, object_store_memory=10**8
    )
    yield context.address_info["gcs_address"]
    ray.shutdown()


@pytest.mark.parametrize(("name", "meant"), [("studnets", "students"), ("wokers", "workers")])
def test_a_misspelt_parameter_fails(grid, name, meant):
    with pytest.raises(ParameterError, match=f"Did you mean '{meant}'"):
        sweep.run(grid=grid({}), **{name: 1})


def test_a_dry_run_counts_and_writes_nothing(grid, study, capsys):
    outcomes = sweep.run(grid=grid({"p": [0.3, 0.5], "seed": [1, 2]}), seed=7, dry_run=True)

    assert [outcome.status for outcome in outcomes] == ["to do"] * 2
    said = capsys.readouterr().err
    assert "Runs: 2 in the grid, 0 finished before" in said
    assert "baseline: 1 to train, 10 steps, 80 samples" in said
    assert "transfer: 2 to train, 10 steps, 80 samples" in said
    assert sorted(path.name for path in study.iterdir()) == ["notebooks", "params", "toy"]


@pytest.mark.parametrize(
    ("corpus", "runs", "tokens", "steps"),
    [("europarl-7", 50, "64,000", "300,000"), ("iwslt-10", 38, "32,000", "100,000")],
)
def test_a_dry_run_of_table_3_needs_no_data_and_no_gpu(
    corpus, runs, tokens, steps, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(NOTEBOOKS.parent)
    monkeypatch.setattr("docxfer.corpus.catalog.download", lambda url, *_: pytest.fail(url))
    grid = f"params/sweeps/table3-{corpus}.yaml"
    outcomes = sweep.run(grid=grid, workdir=str(tmp_path), device="cuda", dry_run=True)

    assert [outcome.status for outcome in outcomes] == ["to do"] * runs
    said = capsys.readouterr().err
    assert f"vocabulary: {tokens} tokens" in said
    assert re.search(rf"baseline: 2 to train, .* \({steps} steps each\)", said)
    assert f"anaphora.json into {tmp_path / 'downloads' / 'discevalmt'}" in said
    assert not any(tmp_path.iterdir())


def test_shards_hold_each_run_once(grid):
    file = grid({"seed": [1, 2, 3, 4, 5]})
    shards = [sweep.run(grid=file, shard=f"{number}/3", dry_run=True) for number in (1, 2, 3)]
    assert list(map(len, shards)) == [2, 2, 1]
    assert {x for shard in shards for x in shard} == set(sweep.run(grid=file, dry_run=True))
    assert sweep.run(grid=file, shard="6/6") == []


@pytest.mark.parametrize("shard", ["0/3", "4/3", "3", "1/0", "a/b"])
def test_a_bad_shard_is_refused(grid, shard):
    with pytest.raises(ParameterError, match=f"shard cannot be '{shard}'. Write K/N"):
        sweep.run(grid=grid({}), shard=shard)


@pytest.mark.slow
def test_shards_that_start_together_and_one_that_is_killed_give_a_plain_sweep(grid, study):
    """The shards are started by the Slurm script, as the tasks of a job array would be."""
    file = grid({"p": [0.3, 0.5, 0.7], "pretrain_steps": 40, "control": False})
    script = NOTEBOOKS.parent / "params" / "sweeps" / "shards.sbatch"
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def start(task):
        env = os.environ | {"SLURM_ARRAY_TASK_ID": str(task), "PATH": path}
        command = ["bash", script, file, "3", "-p", "workdir", "shared"]
        return subprocess.Popen(command, env=env, start_new_session=True)

    shards = [start(task) for task in (1, 2, 3)]
    second = read_points(study / file, {"workdir": "shared"})[1].plan.name
    cache = study / "shared" / "cache"
    while not ((cache / "unfinished" / second).exists() and any(cache.glob("stage-one/[!.]*"))):
        assert shards[1].poll() is None
        time.sleep(0.05)
    shards[1].kill()
    assert [shard.wait() for shard in shards] == [0, -signal.SIGKILL, 0]
    assert len(docxfer.read_runs("shared")) == 2
    logs = [log.read_text("utf-8") for log in study.glob("shared/sweeps/grid/*.log")]
    assert start(2).wait() == 0

    logs.append((study / "shared" / "sweeps" / "grid" / f"{second}.log").read_text("utf-8"))
    assert sum("Training baseline" in log for log in logs) == 1
    for point in read_points(study / file, {"workdir": "plain"}):
        docxfer.run(**point.written.model_dump())
    sharded, plain = (
        docxfer.read_scores(name).drop("workdir").sort("run", maintain_order=True)
        for name in ("shared", "plain")
    )
    assert_frame_equal(sharded, plain, check_exact=True)


@pytest.mark.slow
def test_a_sweep_survives_failures_and_skips_finished_runs(grid, execute, study):
    file = grid({"p": [0.1, 0.2]}, {"documents": "backtranslated"}, {"p": 0.3})
    first = execute("sweep", check=False, grid=file, workers=1, workdir="work")

    assert first.returncode
    assert first.stderr.index("transfer: 4 to train") < first.stderr.index("[1/4]")
    [error] = (output.evalue for output in first.outputs if output.output_type == "error")
    for cause in ("3 of 4 runs failed", "Kernel died", "signal 9", "no monolingual de documents"):
        assert cause in error
    assert set(docxfer.read_scores("work").select("documents", "p").rows()) == {("genuine", 0.3)}
    [run] = (study / "work" / "runs").glob("[!.]*")
    kept = study / "work" / "sweeps" / "grid" / f"{run.name}.ipynb"
    written = kept.stat().st_mtime_ns

    again = sweep.run(grid=grid({"p": [0.2, 0.3]}), workdir="work")
    assert [outcome.status for outcome in again] == ["failed", "finished before"]
    assert kept.stat().st_mtime_ns == written


@pytest.mark.slow
def test_ray_gives_the_local_scores(grid, execute, ray_address):
    file = grid({"pretrain_steps": 40, "context": "anchored"})
    on_ray = execute("sweep", grid=file, workdir="ray", ray=ray_address)
    sweep.check(sweep.run(grid=file, workdir="local", workers=1))

    assert "1 done." in on_ray.text
    scores = docxfer.read_scores("ray").drop("workdir")
    assert scores.filter(metric="chrf")["value"].min() > 0
    assert_frame_equal(scores, docxfer.read_scores("local").drop("workdir"), check_exact=True)


def test_papermill_knows_every_parameter():
    assert papermill.inspect_notebook(NOTEBOOKS / "sweep.ipynb").keys() == sweep.PARAMETERS.keys()


def test_a_grid_may_merge_mappings(save):
    grid = "version: 1\nblocks:\n  - &first {seed: [1, 2], p: 0.1}\n  - {<<: *first, p: 0.5}\n"
    points = [x.plan.parameters for x in read_points(save("grid.yaml", grid), {})]
    assert [(x.seed, x.p) for x in points] == [(1, 0.1), (2, 0.1), (1, 0.5), (2, 0.5)]
