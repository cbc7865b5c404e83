"""Which values a notebook runs with, from the cells that its kernel has run."""

import pytest

from docxfer.errors import DocxferWarning, ParameterError
from docxfer.notebooks import parameters
from docxfer.notebooks.parameters import given, read_parameters

CELL = "# Parameters\nstudents = None  # who learns\np = 0.3\nseed = 1\nworkdir = '.'"
DEFAULTS = {"students": None, "p": 0.3, "seed": 1, "workdir": "."}
READ = "import os\nread = lambda: globals()"


def after(*cells):
    namespace = {"In": ["", *cells]}
    for cell in cells:
        exec(cell, namespace)
    return namespace


@pytest.fixture(params=[True, False], ids=["keyboard", "papermill"])
def anywhere(request, monkeypatch):
    monkeypatch.setattr(parameters, "at_keyboard", lambda: request.param)


@pytest.mark.parametrize("read", [given, read_parameters])
@pytest.mark.parametrize(
    "cells",
    [
        [CELL.replace("# Parameters", "# My settings").replace("0.3", "0.5")],
        [CELL.replace("# Parameters\n", "").replace("0.3", "0.5")],
        [CELL, "p = 0.5"],
        [CELL, "import math\nhalf = 2\np = math.sqrt(1) / half"],
        ["colour = 'red'", CELL, "# Parameters\np = 0.5\n"],
        [CELL, READ, "p = 0.5"],
    ],
)
def test_the_notebooks_values_are_used_however_its_cells_are_titled(anywhere, read, cells):
    assert read(after(*cells, READ)) == DEFAULTS | {"p": 0.5}


@pytest.mark.parametrize("title", ["# Parameters", "# Mine"])
def test_a_misspelt_injected_name_is_refused(anywhere, title):
    injected = "# Parameters\nstudnets = 'fr'\np = 1\nseed = 2\nworkdir = 'w'\nbeam = 1\n"
    namespace = after(CELL.replace("# Parameters", title), injected, READ)
    assert given(namespace)["studnets"] == "fr"
    with pytest.raises(ParameterError, match=r"'studnets'\. Did you mean 'students'"):
        read_parameters(namespace)


def test_a_corrected_name_does_not_linger(monkeypatch):
    monkeypatch.setattr(parameters, "at_keyboard", lambda: True)
    misspelt = CELL + "\nbeem = 1"
    assert "beem" in given(after(misspelt, READ))
    assert given(after(misspelt, READ, CELL, READ)) == DEFAULTS


def test_a_second_cell_may_set_a_known_name_and_a_near_miss_is_pointed_out(anywhere):
    with pytest.warns(DocxferWarning, match="student is set, but is no parameter"):
        found = read_parameters(after(CELL, "beam = 2\nstudent = 'fr'", READ), known=["beam"])
    assert found == DEFAULTS | {"beam": 2}
