"""One cell reads the variables that have a parameter's name, at their present values."""

import ast

import papermill
import pytest

from docxfer.notebooks import parameters, sweep
from docxfer.notebooks.parameters import RUN, read_parameters
from docxfer.support.errors import ParameterError
from tests.notebooks.cells import NOTEBOOKS, run_cells
from tests.report.stores import store

OWN = ["context", "proportion", "resources", "results", "translate"]


def parameters_cell(folder, name):
    found = papermill.inspect_notebook(folder / f"{name}.ipynb")
    return {key: ast.literal_eval(entry["default"]) for key, entry in found.items()}


@pytest.mark.parametrize("name", OWN)
def test_the_parameters_cell_holds_the_defaults(name):
    assert parameters_cell(NOTEBOOKS, name) == getattr(parameters, name.upper())


def test_a_parameter_that_a_later_cell_sets_counts_and_is_shown(capsys):
    found = run_cells("extend", "parameters", above="seed = 2\ncolour = 'red'")["parameters"]
    assert found == parameters_cell(NOTEBOOKS, "extend") | {"seed": 2}
    assert capsys.readouterr().err.strip().partition(": ")[2] == (
        "p = 0.5, seed = 2, diagnostics = False"
    )


def test_a_cell_of_the_users_constants_is_left_alone(tmp_path):
    store(tmp_path)
    constants = "WIDTH = 600\ncolour = 'red'\nmetric = 'comet'\nseed = 3"
    results = run_cells("results", "results", above=constants, workdir=tmp_path)["results"]
    assert (results.workdir, results.runs.height, results.first) == (tmp_path, 1, {})


def test_a_loop_below_the_reading_cell_does_not_override_a_grid(tmp_path, monkeypatch, save):
    monkeypatch.chdir(tmp_path)
    grid = save("grid.yaml", "version: 1\nblocks:\n  - p: [0.1, 0.5]\n")
    namespace = run_cells("sweep", "parameters", grid=grid, dry_run=True)
    exec("for p in (0.7, 0.9):\n    pass", namespace)
    outcomes = sweep.run(**namespace["parameters"])
    assert [outcome.run.split("-")[-2] for outcome in outcomes] == ["p0.1", "p0.5"]


def test_a_sweep_shows_an_override_even_if_it_is_a_runs_default(capsys):
    assert run_cells("sweep", "parameters", seed=1)["parameters"]["seed"] == 1
    assert "seed = 1" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["transfer", "extend", "sweep", "corpora"])
def test_a_misspelt_parameter_of_a_run_is_refused(name):
    with pytest.raises(ParameterError, match=r"'studnet'\. Did you mean 'students'"):
        run_cells(name, "the end", studnet="fr")


@pytest.mark.parametrize("name", [*OWN, "rate"])
def test_a_misspelt_workdir_is_refused(name):
    with pytest.raises(ParameterError, match="Did you mean 'workdir'"):
        run_cells(name, "the end", workdr=".")


def test_a_corrected_name_does_not_linger_in_jupyterlab(monkeypatch):
    monkeypatch.setattr(parameters, "at_keyboard", lambda: True)
    namespace = {"In": ["# Parameters\nbeem = 1"], "beem": 1}
    with pytest.raises(ParameterError, match="Did you mean 'beam'"):
        read_parameters(namespace, RUN)
    namespace["In"].append("# Parameters\nbeam = 1")
    assert read_parameters(namespace | {"beam": 1}, RUN) == {"beam": 1}
