"""Progress that shows where the user looks: a bar in JupyterLab, and text at a terminal."""

import sys
from typing import Any, TextIO

from tqdm import tqdm


def progress(description: str, total: int | None, unit: str, *, initial: int = 0) -> "tqdm[Any]":
    """A bar to use in a `with` block. Work that ends within two seconds shows none."""
    options: dict[str, Any] = {
        "desc": description,
        "total": total,
        "unit": f" {unit}",
        "initial": initial,
        "leave": False,
        "delay": 2,
    }
    if at_keyboard():
        from tqdm.notebook import tqdm as notebook_tqdm

        return notebook_tqdm(**options)
    stream = _terminal()
    return tqdm(file=stream, mininterval=0.2 if stream.isatty() else 30, **options)


def say(message: str) -> None:
    """Show one line. Under papermill it reaches both the terminal and the notebook."""
    if _kernel_request():
        print(message)
    if not at_keyboard():
        tqdm.write(message, file=_terminal())


def at_keyboard() -> bool:
    """Whether this is a notebook that someone is using: only then does Jupyter allow input."""
    return bool(_kernel_request().get("allow_stdin"))


def _kernel_request() -> dict[str, Any]:
    """The Jupyter request being served, if any."""
    ipython = sys.modules.get("IPython")
    shell = ipython and ipython.get_ipython()
    return dict(getattr(shell, "parent_header", {}).get("content", {}))


def _terminal() -> TextIO:
    # A kernel sends `sys.stderr` to the notebook, which papermill does not show while it runs.
    return sys.__stderr__ if _kernel_request() and sys.__stderr__ else sys.stderr
