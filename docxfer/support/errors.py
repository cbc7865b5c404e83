"""The errors that a user can cause. Each says what is wrong, where, and what to do."""

import warnings
from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType
from typing import TypeVar

Choice = TypeVar("Choice")


class DocxferError(Exception):
    """Base of every error that a user can cause."""

    def _render_traceback_(self) -> list[str]:
        """In a notebook, show the message alone, as the command line does."""
        return [f"{type(self).__name__}: {self}"]


class ParameterError(DocxferError):
    """A parameter or an argument has an unknown name or a bad value."""


class InputError(DocxferError):
    """A file or a text cannot be read as what it should be."""


class StoreError(DocxferError):
    """Stored results are missing or damaged, or cannot be written."""


class TrainingError(DocxferError):
    """Training cannot go on."""


class DeviceError(DocxferError):
    """The device cannot hold the work."""


class DocxferWarning(UserWarning):
    """The input was read, but looks wrong."""


def warn(message: str, *, depth: int = 1) -> None:
    """Warn at the line that called the warning function, or `depth` calls above that function."""
    warnings.warn(message, DocxferWarning, stacklevel=2 + depth)


def suggest(name: str, choices: Iterable[str]) -> str:
    """A sentence that names the choice nearest to `name`, or all of them if there are few."""
    known = {choice.lower(): choice for choice in choices}
    few = len(known) <= 20
    nearest = get_close_matches(name.lower(), known, n=1, cutoff=0.6 if few else 0)
    if nearest:
        return f"Did you mean {known[nearest[0]]!r}?"
    return f"Choose from: {', '.join(known.values())}." if known else "There is nothing to choose."


def one_of(parameter: str, value: object, choices: Iterable[Choice]) -> Choice:
    """The choice that `value` names. Letter case matters only where it tells two choices apart."""
    spelled = {str(choice): choice for choice in choices}
    if str(value) in spelled:
        return spelled[str(value)]
    matches = [text for text in spelled if text.lower() == str(value).lower()]
    if len(matches) == 1:
        return spelled[matches[0]]
    raise ParameterError(f"{parameter} cannot be {value!r}. {suggest(str(value), spelled)}")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise DocxferError(
            f"This needs {module}, which is not installed. "
            f'In your docxfer checkout, run: pip install ".[{extra}]"'
        ) from error
