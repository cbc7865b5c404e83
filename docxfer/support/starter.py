"""`docxfer init`: a new study, from the notebooks, parameters and examples that docxfer ships."""

import os
import shutil
from pathlib import Path

from docxfer.support.files import replacing

_PARTS = ("notebooks", "params", "reports/examples")  # pyproject.toml puts them in the wheel.


def shipped_folder() -> Path:
    """The folder that holds `notebooks/`, `params/` and `reports/`, in a wheel or a checkout."""
    package = Path(__file__).parents[1]
    return package / "shipped" if (package / "shipped").is_dir() else package.parent


def init(folder: Path) -> tuple[list[Path], list[Path]]:
    """Copy the files that `folder` lacks. Return those written, and those left alone."""
    root = shipped_folder()
    files = [file for part in _PARTS for file in (root / part).rglob("*") if not file.is_dir()]
    names = sorted(file.relative_to(root) for file in files)
    names = [name for name in names if not any(part.startswith(".") for part in name.parts)]
    kept = [name for name in names if os.path.lexists(folder / name)]
    written = [name for name in names if name not in kept]
    for name in written:
        with replacing(folder / name) as temporary:
            shutil.copyfile(root / name, temporary)
    return written, kept
