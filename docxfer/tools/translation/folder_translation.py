"""Translating a folder, in a way that can be interrupted and started again.

Beside the translations, a hidden folder holds a record for each: its original's folder and name,
its languages, a hash of all that it was made from, and a hash of its own content. Only a file that
still matches its record is ever replaced, and only once its replacement is ready.
"""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Mapping
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from docxfer.runs.store.methods import METHODS
from docxfer.support.errors import InputError, StoreError, warn
from docxfer.support.files import read_versioned, write_versioned, writing
from docxfer.support.progress import say
from docxfer.tools.translation.file_translation import opened, translated, write_new
from docxfer.tools.translation.inputs import TABLES, FileOptions

if TYPE_CHECKING:  # It imports torch, and a bad folder should be refused before that.
    from docxfer.inference.translator import Translator

FORMAT_VERSION = 1
_RECORDS = ".docxfer"

_Records = dict[str, dict[str, Any]]


def translate_folder(
    load: Callable[[], "Translator"], folder: Path, output: Path, options: Mapping[str, Any]
) -> None:
    """Translate every file that is not hidden. One bad file does not stop the others."""
    chosen, records = FileOptions.parse(options), _read_records(output)
    # This output folder may lie inside the folder, and so may earlier ones.
    inner = {output.resolve(), *(x.parent.resolve() for x in folder.glob(f"*/**/{_RECORDS}"))}
    names = [x for x in _names(folder) if inner.isdisjoint((folder / x).resolve().parents)]
    if not names:
        raise InputError(f"{folder} holds no files.")
    origin = {"folder": os.path.relpath(folder.resolve(), output.resolve())}
    _check_origin(output, records, origin)
    originals = set(names)
    if orphans := [name for name, record in records.items() if record["original"] not in originals]:
        raise StoreError(
            f"{output} holds translations of files that {folder} lacks: {', '.join(orphans)}. "
            "Move them away, or name a new folder."
        )
    translator, failed = load(), []
    chosen = chosen.model_copy(update={"language": translator.language(chosen.language)})
    origin["languages"] = "-".join(translator.pair(translator.language(chosen.language)))
    _check_origin(output, records, origin)
    settings = _settings_hash(translator, chosen)
    written_as = {record["original"]: name for name, record in records.items()}
    for name in names:
        earlier = written_as.get(name)
        try:
            file, file_options = opened(folder / name, chosen)
            ending = ".txt" if file_options.format in TABLES else ""
            target = re.sub(r"(?i)\.(gz|xz|bz2|zip)$", "", name) + ending
            made_from = _hash(chain([settings.encode()], file.blocks()))
            if earlier == target and records[target]["made_from"] == made_from:
                say(f"{name} is already translated.")
                continue
            if (output / target).exists() and not (
                earlier == target and _is_unedited(output, target, records)
            ):
                raise InputError(f"{folder / name} would overwrite {output / target}. Move one.")
            content = translated(translator, file, file_options, None)
        except InputError as error:
            warn(str(error))
            failed.append(name)
        else:
            if earlier and _is_unedited(output, earlier, records):
                with writing(output / earlier):
                    (output / earlier).unlink()
            # The record comes first, so that no translation is ever there without one.
            record = {"original": name, "made_from": made_from, "content": _hash([content])}
            write_versioned(output / _RECORDS / target, FORMAT_VERSION, origin | record)
            write_new(output / target, content)
    if failed:
        raise InputError(
            f"{len(names) - len(failed)} of {len(names)} files were translated into {output}. "
            f"The warnings say why these were not: {', '.join(failed)}."
        )


def _names(folder: Path) -> list[str]:
    paths = [path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file()]
    return [path.as_posix() for path in paths if not any(x.startswith(".") for x in path.parts)]


def _read_records(output: Path) -> _Records:
    """The record of each translation that is in `output`, by its name."""
    with writing(output):
        if output.exists() and any(output.iterdir()) and not (output / _RECORDS).is_dir():
            raise StoreError(f"{output} is not empty, and nothing is overwritten. Name a new one.")
    present = [name for name in _names(output / _RECORDS) if (output / name).is_file()]
    return {name: read_versioned(output / _RECORDS / name, FORMAT_VERSION) for name in present}


def _check_origin(output: Path, records: _Records, origin: Mapping[str, str]) -> None:
    """Refuse an output folder that holds the translations of another folder or language pair."""
    for record in records.values():
        for field, value in origin.items():
            if record.get(field, value) != value:
                raise StoreError(
                    f"{output} holds translations that were made with the {field} {record[field]}, "
                    f"not {value}, and nothing is overwritten. Name a new folder."
                )


def _is_unedited(output: Path, name: str, records: _Records) -> bool:
    file = output / name
    with writing(file):
        return file.exists() and _hash([file.read_bytes()]) == records[name]["content"]


def _settings_hash(translator: "Translator", options: FileOptions) -> str:
    """A hash of all that decides a translation, apart from its original."""
    settings = [version("docxfer"), str(METHODS["decoding"]), options.model_dump_json()]
    settings.append(repr(translator.setup))
    weights = (x.cpu().float().numpy().tobytes() for x in translator.module.state_dict().values())
    return _hash(chain(map(str.encode, settings), weights))


def _hash(blocks: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for block in blocks:
        digest.update(block)
    return digest.hexdigest()
