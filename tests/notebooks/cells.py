"""Run a shipped notebook's cells in this process, which is much quicker than starting a kernel."""

from pathlib import Path
from unittest import mock

import nbformat

from docxfer import charts, report
from docxfer.report.controls import Explorer

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"


def run_cells(name, until, *, above="", folder=NOTEBOOKS, **parameters):
    """The notebook's variables, once it has defined `until`. Nothing is displayed or exported.

    `parameters` are injected as papermill does it, and then `above` is run as a further cell.
    """
    cells = nbformat.read(folder / f"{name}.ipynb", as_version=4).cells
    first, *others = (cell.source for cell in cells if cell.cell_type == "code")
    values = {key: str(x) if isinstance(x, Path) else x for key, x in parameters.items()}
    injected = "# Parameters\n" + "\n".join(f"{key} = {x!r}" for key, x in values.items())
    namespace = {"In": [], "display": lambda _: None}
    with (
        mock.patch.object(charts, "enable"),  # It would outlast the test.
        mock.patch.object(report, "export"),
        mock.patch.object(Explorer, "_ipython_display_"),
    ):
        for source in (first, injected, above, *others):
            namespace["In"].append(source)
            exec(source, namespace)
            if until in namespace:
                return namespace
    raise AssertionError(f"{name}.ipynb never defines {until}")


def view(name, variable, workdir, **parameters):
    """What an analysis notebook holds in `variable`, for the runs of `workdir`."""
    return run_cells(name, variable, workdir=workdir, **parameters)[variable]
