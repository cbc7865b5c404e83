"""Which stored runs are outdated, and which have been replaced by a run that was made again."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from docxfer.errors import StoreError
from docxfer.runs.cache import METHODS
from docxfer.runs.naming import stored_key

if TYPE_CHECKING:
    from docxfer.runs.run import Run


def outdated_stages(info: Mapping[str, Any]) -> list[str]:
    """The kinds of stage that a run used, and whose method has changed since it was made."""
    unused = {"vocabulary" if info.get("checkpoint") else "pretrained"}
    if info["parameters"].get("documents") != "backtranslated":
        unused.add("backtranslation")
    used = info.get("methods", {})  # A method that a run does not list was at its first version.
    return [kind for kind in METHODS if kind not in unused and used.get(kind, 1) < METHODS[kind]]


def without_replaced(runs: Sequence["Run"]) -> list["Run"]:
    """Of the runs with the same parameters, only those of the newest methods and recipe.

    A changed recipe replaces the runs of every seed, so that no mean is taken over two functions.
    """
    families: dict[str, list[Run]] = {}
    for run in runs:
        with suppress(StoreError, KeyError):  # A damaged run stays, and its reader reports it.
            any_seed = {"seed": None} if run.parameters["recipe"] else {}
            families.setdefault(stored_key(run.info, **any_seed), []).append(run)
    replaced = set()
    for family in (family for family in families.values() if len(family) > 1):
        newest = _version(max(family, key=recency))
        replaced |= {run for run in family if _version(run) != newest}
    return [run for run in runs if run not in replaced]


def recency(run: "Run") -> tuple[int, float]:
    """A sort key that puts last the run of the newest methods, and then the one last asked for."""
    return -len(run.outdated_stages), run.recipe.get("used", run.finished_at)


def _version(run: "Run") -> tuple[Any, ...]:
    methods = run.info.get("methods", {})
    return {kind: methods.get(kind, 1) for kind in run.outdated_stages}, run.recipe.get("hash")
