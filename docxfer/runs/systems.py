"""Finding a trained system on disk: in a run's folder, or in an exported one, which is alike."""

import os
from pathlib import Path

from docxfer.errors import ParameterError, StoreError, suggest
from docxfer.files import from_root
from docxfer.runs.config import Resolved
from docxfer.runs.store import StoredRun, finished_runs


def find_run(path: str | os.PathLike[str], workdir: str = ".") -> StoredRun:
    """The run at a path, or the one of that name in the workdir's `runs` folder."""
    named = Path(path)
    for folder in (from_root(named), named.absolute(), from_root(workdir) / "runs" / named):
        if os.path.isfile(folder / "run.json"):  # noqa: PTH113 (Path raises on a very long name)
            return StoredRun(folder)
    names = [run.path.name for run in finished_runs(workdir)]
    hint = suggest(named.name, names) if names else "Give the folder that holds run.json."
    raise StoreError(f"{named} is no finished run and no exported model. {hint}")


def newest_run(workdir: str) -> StoredRun:
    if runs := finished_runs(workdir):
        return max(runs, key=lambda run: run.finished_at)
    raise StoreError(f"{from_root(workdir)} has no finished run. Check workdir, or name a run.")


def parameters_of(run: StoredRun) -> Resolved:
    """A name that only another release knows is passed over."""
    stored = run.info.get("parameters")
    if not isinstance(stored, dict) or not stored.get("languages"):
        raise StoreError(f"{run.path / 'run.json'} is damaged: it lacks the run's parameters.")
    known = {name: value for name, value in stored.items() if name in Resolved.model_fields}
    return Resolved.parse(known, str(run.path / "run.json"))


def system_folder(run: StoredRun, system: str) -> Path:
    folders = {folder.name: folder for folder in sorted(run.path.glob("models/*/"))}
    if not folders:
        raise StoreError(f"{run.path} holds results but no model. Delete it and repeat the run.")
    if str(system).lower() not in folders:
        raise ParameterError(f"system cannot be {system!r}: {run.path} holds {', '.join(folders)}.")
    return folders[system.lower()]
