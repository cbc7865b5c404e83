"""`docxfer export`: a run's model as a folder that `docxfer.load` opens on any machine."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from docxfer.errors import StoreError
from docxfer.experiment.store import FORMAT_VERSION, StoredRun, write_table
from docxfer.experiment.systems import find_run, system_folder
from docxfer.experiment.translator import load
from docxfer.files import write_versioned, writing
from docxfer.report.card import model_card
from docxfer.report.run.results import RunResults

_TABLES = ("scores", "comparisons")  # the others hold text of the corpus, or describe it


def export(path: str | os.PathLike[str], folder: Path, systems: Sequence[str]) -> None:
    """Write `systems` and their model card into `folder`, which must be new or empty."""
    run = find_run(path)
    sources = sorted({system_folder(run, system) for system in systems})
    with writing(folder):
        if folder.exists() and any(folder.iterdir()):
            raise StoreError(f"{folder} is not empty, and nothing is overwritten. Name a new one.")
        for source in sources:
            load(run.path, system=source.name, device="cpu")  # a damaged one must not travel
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder) as aside:
            _write(run, sources, Path(aside))
            for part in sorted(Path(aside).iterdir(), key=lambda part: part.name == "run.json"):
                part.rename(folder / part.name)


def _write(run: StoredRun, sources: Sequence[Path], folder: Path) -> None:
    for source in sources:
        (folder / "models" / source.name).mkdir(parents=True)
        for file in filter(Path.is_file, source.iterdir()):
            shutil.copyfile(file, folder / "models" / source.name / file.name)
    for name in _TABLES:
        write_table(run.table(name), folder / f"{name}.parquet")
    write_versioned(folder / "run.json", FORMAT_VERSION, _portable(run))
    card = model_card(RunResults(StoredRun(folder)), [source.name for source in sources])
    (folder / "README.md").write_text(card, "utf-8")


def _portable(run: StoredRun) -> dict[str, Any]:
    """The run's description with no path of this machine. The corpus's warnings name files."""
    corpus = run.info["corpus"] | {"warnings": []}
    parameters = run.portable_parameters | {"corpus": corpus["name"]}
    model = Path(parameters["model"]).expanduser()
    if model.is_absolute() or ".." in model.parts:
        parameters["model"] = f"./{model.name}"
    return run.info | {"parameters": parameters, "corpus": corpus}
