"""Finding a workdir's finished runs, and telling which of them a later run has replaced."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from docxfer.runs.parameters.naming import is_unversioned, stored_key
from docxfer.runs.store.folder import RunFolder
from docxfer.runs.store.methods import older_versions
from docxfer.support.errors import StoreError, suggest
from docxfer.support.files import from_root
from docxfer.support.io.streams import PathLike


def find_run(path: PathLike, *, workdir: PathLike = ".") -> RunFolder:
    """The finished run in a folder, or the one of that name in `workdir`."""
    named = Path(path)
    for folder in (from_root(named), named.absolute(), from_root(workdir) / "runs" / named):
        if os.path.isfile(folder / "run.json"):  # noqa: PTH113 (Path raises on a very long name)
            return RunFolder(folder)
    names = [run.path.name for run in stored_runs(workdir)]
    hint = suggest(named.name, names) if names else "Give the folder that holds run.json."
    raise StoreError(f"{named} is no finished run and no exported model. {hint}")


def finished_runs(workdir: PathLike = ".") -> list[RunFolder]:
    """The runs whose results count. One that has been made again is left out."""
    return without_replaced(stored_runs(workdir))


def stored_runs(workdir: PathLike = ".") -> list[RunFolder]:
    files = sorted((from_root(workdir) / "runs").glob("[!.]*/run.json"))
    return [RunFolder(file.parent) for file in files]


def newest_run(workdir: PathLike) -> RunFolder:
    if runs := finished_runs(workdir):
        return max(runs, key=lambda run: run.finished_at)
    raise StoreError(f"{from_root(workdir)} has no finished run. Check workdir, or name a run.")


def without_replaced(runs: Sequence[RunFolder]) -> list[RunFolder]:
    """Of the runs with the same parameters, only those of the newest methods and recipe.

    A changed recipe replaces the runs of every seed, so that no mean is taken over two functions.
    Runs of a recipe without a version replace only each other, and only within one seed.
    """
    families: dict[tuple[str, bool], list[RunFolder]] = {}
    for run in runs:
        with suppress(StoreError, KeyError):  # A damaged run stays, and its reader reports it.
            unversioned = is_unversioned(run.info.get("recipe_version"))
            any_seed = {"seed": None} if run.parameters["recipe"] and not unversioned else {}
            families.setdefault((stored_key(run.info, **any_seed), unversioned), []).append(run)
    replaced = set()
    for family in (family for family in families.values() if len(family) > 1):
        newest = _version(max(family, key=recency))
        replaced |= {run for run in family if _version(run) != newest}
    return [run for run in runs if run not in replaced]


def recency(run: RunFolder) -> tuple[int, float]:
    """A sort key that puts last the run of the newest methods, and then the one last asked for."""
    return -len(run.outdated_methods), run.recipe.get("used", run.finished_at)


def _version(run: RunFolder) -> tuple[Any, ...]:
    older = older_versions(run.info)
    return {kind: older[kind] for kind in run.outdated_methods}, run.recipe.get("hash")
