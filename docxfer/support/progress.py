"""Progress bars and messages, shown as widgets in JupyterLab and as text at a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TextIO

from tqdm import tqdm

_SUBJECT: ContextVar[tuple[str, ...]] = ContextVar("subject", default=())


@contextmanager
def working_on(*subject: str) -> Iterator[None]:
    """Add `subject` to the name of each bar within, as in `Scoring transfer, en-fr, test`."""
    token = _SUBJECT.set((*_SUBJECT.get(), *subject))
    try:
        yield
    finally:
        _SUBJECT.reset(token)


def progress(description: str, total: int | None, unit: str, *, initial: int = 0) -> "tqdm[Any]":
    """A bar to use in a `with` block. Work that ends within two seconds shows none."""
    options: dict[str, Any] = {
        "desc": f"{description} {', '.join(_SUBJECT.get())}".strip(),
        "total": total,
        "unit": f" {unit}",
        "initial": initial,
        "leave": False,
        "delay": 2,
    }
    if at_keyboard():
        return _notebook_bar()(**options)
    stream = _terminal()
    return tqdm(file=stream, mininterval=0.2 if stream.isatty() else 30, **options)


def say(message: str) -> None:
    """Show one line. Under papermill it reaches both the terminal and the notebook."""
    if _kernel_request():
        print(message)
    if not at_keyboard():
        tqdm.write(message, file=_terminal())


def at_keyboard() -> bool:
    """Whether someone is using this notebook interactively. Only then does Jupyter allow input."""
    return bool(_kernel_request().get("allow_stdin"))


@cache
def _notebook_bar() -> "type[tqdm[Any]]":
    from IPython.display import HTML, DisplayHandle
    from tqdm.notebook import tqdm_notebook

    class Bar(tqdm_notebook):  # type: ignore[type-arg]
        """A bar that clears its output when it ends. tqdm's bar would be saved as a dead widget."""

        handle: DisplayHandle | None = None

        def display(self, *args: Any, **options: Any) -> None:
            due, options["check_delay"] = options.get("check_delay", True), False
            super().display(*args, **options)
            if due and not self.handle:
                self.handle = DisplayHandle()
                self.handle.display(self.container)

        def close(self) -> None:
            super().close()
            if self.handle:
                self.handle.update(HTML(""))
                self.handle = None

    return Bar


def _kernel_request() -> dict[str, Any]:
    """The Jupyter request being served, if any."""
    ipython = sys.modules.get("IPython")
    shell = ipython and ipython.get_ipython()
    return dict(getattr(shell, "parent_header", {}).get("content", {}))


def _terminal() -> TextIO:
    return _behind_the_kernel() if _kernel_request() else sys.stderr


@cache
def _behind_the_kernel() -> TextIO:
    """The real standard error. The kernel's goes to the notebook, which papermill does not show."""
    try:
        descriptor = sys.stderr.fileno()  # the kernel's copy of the real one
    except OSError:  # The kernel has not redirected descriptor 2.
        descriptor = 2
    return open(descriptor, "w", buffering=1, encoding="utf-8", closefd=False)
