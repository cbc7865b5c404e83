"""A notebook's parameters are plain variables, which one cell reads at their present values."""

import re
import textwrap
from collections.abc import Collection, Mapping
from typing import Any, Literal

from docxfer.corpus.sentences import Layout
from docxfer.runs.parameters.definitions import Parameters
from docxfer.support.errors import ParameterError, suggest
from docxfer.support.progress import at_keyboard, say
from docxfer.support.validation import Settings

__all__ = ["CONTEXT", "PROPORTION", "RESOURCES", "RESULTS", "RUN", "TRANSLATE", "read_parameters"]

Values = Mapping[str, Any]
InContext = Literal["revised", "document", "sliding"]


class TranslateParameters(Settings):
    workdir: str = "."
    run: str | None = None
    text: str | None = None
    language: str | None = None
    direction: str | None = None
    system: Literal["transfer", "control", "baseline"] = "transfer"
    inference: InContext = "revised"
    layout: Layout = "auto"


# Each notebook's parameters, with their defaults.
RUN: Values = Parameters().model_dump(mode="json")
CONTEXT: Values = {"workdir": ".", "run": None}
RESULTS: Values = {"workdir": ".", "corpus": None}
PROPORTION: Values = {**RESULTS, "direction": None, "metric": None}
RESOURCES: Values = {**PROPORTION, "threshold": None}
TRANSLATE: Values = TranslateParameters().model_dump()


def read_parameters(namespace: Values, defaults: Values) -> dict[str, Any]:
    """The variables in a notebook's `globals()` that have the name of one of `defaults`.

    Those that differ from their defaults are shown. All other variables are left alone.
    """
    _refuse_unknown_names(namespace, defaults)
    values = {name: namespace[name] for name in defaults if name in namespace}
    changed = [
        textwrap.shorten(f"{name} = {value!r}", 200, placeholder=" …")
        for name, value in values.items()
        if repr(value) != repr(defaults[name])
    ]
    say(f"Parameters that differ from the defaults: {', '.join(changed) or 'none'}")
    return values


def _refuse_unknown_names(namespace: Values, known: Collection[str]) -> None:
    """A cell titled `# Parameters` may set nothing else.

    papermill puts the values of `-p` into such a cell, and only warns of a misspelt name.
    """
    cells = [cell for cell in namespace.get("In", ()) if cell.startswith("# Parameters\n")]
    # In JupyterLab the history also holds earlier versions of the cell, with corrected mistakes.
    text = "\n".join(cells[-1:] if at_keyboard() else cells)
    for name in re.findall(r"^(\w+) *=", text, re.MULTILINE):
        if name in namespace and name not in known:
            raise ParameterError(f"Unknown parameter {name!r}. {suggest(name, known)}")
