"""Putting an earlier run's trained model back into the cache, so that it is not trained again."""

from pathlib import Path
from typing import Any

from docxfer.models.stored import open_system, save_system
from docxfer.runs.cache.entries import Entry
from docxfer.runs.store.folder import RunFolder

_LIMITS = {"sentence": "max_sentence_tokens", "chunk": "max_chunk_tokens"}


def restore(entry: Entry, run: RunFolder, system: str) -> None:
    """Fill `entry` with the run's `system`, unless the cache still holds it."""

    def copy(folder: Path) -> dict[str, Any]:
        save_system(open_system(run.system_folder(system)), folder)
        return _training_record(run, system)

    entry.make(copy, maker=run.path.name, seconds=run.info["timings"].get(system, 0))


def _training_record(run: RunFolder, system: str) -> dict[str, Any]:
    """What the training recorded, read back from the tables that were made of it."""
    losses = run.curves.filter(system=system).select("step", "measure", "loss").rows()
    dropped = {(code, reason): count for code, reason, count in run.table("dropped").rows()}
    mix = run.table("mix").filter(system=system).drop("system", "role")
    pools = [
        pool
        | {"language": run.parameters["languages"].index(pool["language"])}
        | {"too_long": dropped.get((pool["language"], f"longer than {_LIMITS[pool['kind']]}"), 0)}
        for pool in mix.iter_rows(named=True)
    ]
    return {"losses": losses, "pools": pools}
