"""Progress that shows where the user looks: a bar in JupyterLab, and text at a terminal."""

import sys
from functools import cache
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
    return _behind_the_kernel() if _kernel_request() else sys.stderr


@cache
def _behind_the_kernel() -> TextIO:
    """A kernel sends standard error to the notebook, which papermill does not show as it runs."""
    try:
        descriptor = sys.stderr.fileno()  # the kernel's copy of the real one
    except OSError:  # it has left descriptor 2 alone
        descriptor = 2
    return open(descriptor, "w", buffering=1, encoding="utf-8", closefd=False)
