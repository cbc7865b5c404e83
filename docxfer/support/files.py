"""The study's root folder, atomic writes, and JSON files with a format version."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

from docxfer.support.errors import DocxferError, StoreError


def study_root() -> Path:
    """The nearest folder at or above the current one that holds `notebooks/` and `params/`."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (folder / "notebooks").is_dir() and (folder / "params").is_dir():
            return folder
    return here


def from_root(path: str | os.PathLike[str]) -> Path:
    """`path` made absolute, starting at the study's root."""
    return (study_root() / Path(path).expanduser()).resolve()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's refusal to write at or under `path` into an error for the user."""
    try:
        yield
    except Exception as error:
        # Libraries that are written in Rust, such as safetensors, raise errors of their own types.
        from_rust = "(os error " in str(error) and not isinstance(error, DocxferError)
        if not isinstance(error, OSError) and not from_rust:
            raise
        raise StoreError(
            f"Cannot write {path}: {getattr(error, 'strerror', None) or error}. Check the free "
            "space and the permissions there, then run again. Finished results are kept."
        ) from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to. It replaces `path` if the block ends without an error."""
    temporary = path.with_name(f".{uuid4().hex[:8]}.{path.name}")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)


def refuse_foreign_page(path: Path) -> None:
    """Raise an error if a file is at `path`, unless it is a page that docxfer wrote."""
    with writing(path):
        is_foreign = path.is_file() and b'<body class="docxfer">' not in path.read_bytes()
    if is_foreign:
        raise StoreError(f"{path} is already there, and docxfer did not write it. Name a new one.")


def read_versioned(file: Path, newest: int) -> dict[str, Any]:
    """A JSON object whose `format_version` this release knows."""
    try:
        content: dict[str, Any] = json.loads(file.read_text("utf-8"))
        version = int(content["format_version"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise StoreError(f"{file} is missing or damaged: {error}") from error
    check_version(file, version, newest)
    return content


def check_version(file: Path, version: int, newest: int) -> None:
    """Refuse a file whose format is newer than the `newest` that this release reads."""
    if version > newest:
        raise StoreError(
            f"{file} has format version {version}, and this docxfer reads up to {newest}. "
            "Upgrade docxfer."
        )


def write_versioned(file: Path, version: int, content: Mapping[str, Any]) -> None:
    text = json.dumps({"format_version": version, **content}, indent=2, ensure_ascii=False)
    with replacing(file) as temporary:
        temporary.write_text(text, "utf-8")
