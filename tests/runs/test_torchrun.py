"""Several processes on one study: under torchrun, and as runs that start together."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import load_file

import docxfer
from docxfer.runs.pipeline.plan import Plan
from docxfer.runs.store.finding import finished_runs
from tests.runs.toy_study import PARAMETERS, write_corpus

pytestmark = pytest.mark.slow

TORCHRUN = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
TORCHRUN += ["--nproc-per-node=2"]


@pytest.fixture
def parameters(tmp_path):
    corpus = write_corpus(tmp_path / "toy")
    return PARAMETERS | {"corpus": corpus, "dropout": 0, "workdir": tmp_path / "together"}


def start(parameters, launcher=()):
    arguments = [f"{name}={value}" for name, value in parameters.items()]
    return subprocess.Popen(
        [sys.executable, *launcher, "-m", "docxfer", "run", *arguments],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )


def finish(process):
    try:
        output, _ = process.communicate(timeout=1200)
    finally:
        process.terminate()
    assert process.returncode == 0, output[-4000:]
    return output


def weights(run, system):
    """All but attention's key biases, which cancel in the softmax. Their gradient is rounding
    error alone, and Adam scales even that to a full step."""
    tensors = load_file(run / "models" / system / "weights.safetensors")
    width = PARAMETERS["width"]
    keys = {"project.bias": slice(width, 2 * width), "key_value.bias": slice(width)}
    kept = [
        np.delete(tensor, keys.get(".".join(name.split(".")[-2:]), []))
        for name, tensor in sorted(tensors.items())
    ]
    return np.concatenate(kept)


def test_two_processes_give_one_process_s_weights(parameters, tmp_path):
    # Micro-batches this small differ in number between the processes.
    parameters |= {"monolingual_share": 0.3, "micro_batch_tokens": 32, "learning_rate": 5e-3}
    second = {"documents": "backtranslated", "context": "multi-encoder"}
    anchored = {"context": "anchored", "control": True}
    for change, reused in (({}, False), (anchored, True), (second, True)):
        finish(start(parameters | change, TORCHRUN))
        together = Plan.of(parameters | change).folder
        alone = docxfer.run(**parameters | change | {"workdir": tmp_path / "alone"})

        info = json.loads((together / "run.json").read_text("utf-8"))
        assert ("baseline" in info["reused"]) == reused
        for system in set(alone.scores["system"]):
            expected = weights(alone.path, system)
            # One step moves a weight by about the learning rate, which is 50 times this.
            np.testing.assert_allclose(weights(together, system), expected, rtol=0, atol=1e-4)
    assert "backtranslation" in info["timings"]


def test_runs_that_start_together_train_the_baseline_once(parameters):
    processes = [start(parameters | {"p": p}) for p in (0.2, 0.4)]
    output = "".join(finish(process) for process in processes)

    assert output.count("Training baseline: 10 steps") == 1
    assert output.count("Training transfer: 5 steps") == 2
    runs = finished_runs(parameters["workdir"])
    assert sorted("baseline" in run.info["reused"] for run in runs) == [False, True]
