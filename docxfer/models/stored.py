"""A trained system's folder, in the cache, in a run or in an export.

Gates and adapters have files of their own. Where only they were trained, a run's systems then have
the same file of weights, which is stored once, and an export can leave it to the checkpoint.
"""

import filecmp
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch

from docxfer.method.batches.vocabulary import JointVocabulary, Vocabulary
from docxfer.method.devices import place
from docxfer.method.model.transformer import Transformer
from docxfer.method.model.weights import read_tensors, set_weights, weights_of, write_tensors
from docxfer.method.settings import Architecture, Pretrained
from docxfer.method.system import System
from docxfer.models import pretrained
from docxfer.models.pretrained import version_1
from docxfer.models.pretrained.checkpoint import Checkpoint
from docxfer.models.pretrained.conversion import converted
from docxfer.support.errors import DocxferError, ParameterError, StoreError
from docxfer.support.files import read_versioned, write_versioned

FORMAT_VERSION = 4  # Earlier versions also hold a shortlist of tokens, which is no longer read.

WEIGHTS, _GATES, _ADAPTERS = "weights.safetensors", "gates.safetensors", "adapters.safetensors"
SHARED = "weights.in-baseline"  # This empty file stands for the baseline's file of weights.
_REMEDY = "Delete its folder and repeat the run."


def open_system(folder: Path, device: torch.device | str = "cpu") -> System:
    description = read_versioned(folder / "model.json", FORMAT_VERSION)
    tensors: dict[str, torch.Tensor] = {}
    for file in filter(Path.exists, [folder / _GATES, folder / _ADAPTERS]):
        tensors |= read_tensors(file, _REMEDY)[0]
    source = str(folder)  # where a pretrained model's tokeniser is
    try:
        if "checkpoint" in description:  # an export of the gates alone
            checkpoint = _find_checkpoint(folder, **description["checkpoint"])
            source, shape = checkpoint.name, Architecture(**description["transformer"])
            tensors |= _checkpoint_weights(checkpoint, shape)
        else:
            tensors |= read_tensors(_weights_file(folder), _REMEDY)[0]
        if "pretrained" in description:  # Version 1 had a network of its own for these models.
            shape = pretrained.architecture(source, Pretrained(**description["pretrained"]))
            tensors = version_1.renamed(tensors)
        else:
            shape = Architecture(**description["transformer"])
        if shape.tagged and description["format_version"] < 3:
            shape = replace(shape, barred_tokens=_barred_tokens(shape, tensors))
        model = Transformer(shape)
        set_weights(model, {name: tensors[name] for name in weights_of(model)})
    except (KeyError, TypeError, RuntimeError) as error:
        raise StoreError(f"The files in {folder} do not belong together: {error}") from error
    vocabulary: Vocabulary = (
        pretrained.load_vocabulary(source) if shape.tagged else JointVocabulary.open(folder)
    )
    return System(place(model, device).eval(), vocabulary)


def _barred_tokens(shape: Architecture, tensors: Mapping[str, torch.Tensor]) -> list[int]:
    """Versions 1 and 2 barred no token. [SEN] is barred if it is still a copy of another row."""
    rows = tensors.get("output.weight", tensors["words.weight"])
    separator = [len(rows) - 1] if (rows[:-1] == rows[-1]).all(1).any() else []
    return separator if shape.zero_token is None else [shape.zero_token, *separator]


def _weights_file(folder: Path) -> Path:
    return (folder.parent / "baseline" if (folder / SHARED).exists() else folder) / WEIGHTS


def _find_checkpoint(folder: Path, name: str, fingerprint: str) -> Checkpoint:
    """The checkpoint of exported gates. A copy inside the export takes the place of `name`."""
    export = folder.parent.parent
    copy = export / "checkpoint"
    remedy = f"Copy or link the checkpoint that they were trained on, {name}, to {copy}."
    checkpoint = Checkpoint(str(copy) if copy.is_dir() else name)
    try:
        found = checkpoint.digest()
    except DocxferError as error:
        raise StoreError(f"{export} holds only gates. {remedy} ({error})") from error
    if found != fingerprint:
        raise StoreError(
            f"{checkpoint.name} is the wrong checkpoint for the gates in {export}: its "
            f"fingerprint is {found}, and they need {fingerprint}. {remedy}"
        )
    return checkpoint


def _checkpoint_weights(checkpoint: Checkpoint, shape: Architecture) -> dict[str, torch.Tensor]:
    return weights_of(converted(checkpoint, replace(shape, gate_reach=0, adapter_rank=0)))


def save_system(system: System, folder: Path) -> None:
    for file, weights in _by_file(system).items():
        write_tensors(folder / file, weights)
    system.vocabulary.save(folder)
    write_versioned(folder / "model.json", FORMAT_VERSION, _description(system))


def save_gates(system: System, folder: Path, name: str, fingerprint: str) -> None:
    """Store a system as its gates, and the name and fingerprint of its other weights' source."""
    check_fit(system, name, fingerprint)
    write_tensors(folder / _GATES, _by_file(system)[_GATES])
    origin = {"checkpoint": {"name": name, "fingerprint": fingerprint}}
    write_versioned(folder / "model.json", FORMAT_VERSION, origin | _description(system))


def check_fit(system: System, name: str, fingerprint: str) -> None:
    """Refuse a system that is more than the checkpoint `name` with gates or adapters."""
    checkpoint, others = Checkpoint(name), _by_file(system)[WEIGHTS]
    part, setting = ("gates", "gates_only=true and ") if system.model.gates() else ("adapters", "")
    if checkpoint.digest() != fingerprint:
        raise ParameterError(
            f"{name} has changed since the run, so its {part} no longer fit it. Restore that "
            "checkpoint, or leave out --format to export the whole model."
        )
    original = _checkpoint_weights(checkpoint, system.model.architecture)
    if not all(torch.equal(others[key], original[key]) for key in others):
        raise ParameterError(
            f"This model's other weights differ from those of {name}, so its {part} alone would "
            "not give its translations. Leave out --format to export the whole model, or train "
            f"with {setting}pretrain_steps=0."
        )


def share_weights(folder: Path) -> None:
    """Drop a system's file of weights if the baseline beside it has the same."""
    own, baseline = folder / WEIGHTS, folder.parent / "baseline" / WEIGHTS
    if own != baseline and baseline.exists() and filecmp.cmp(own, baseline, shallow=False):
        (folder / SHARED).touch()
        own.unlink()


def _by_file(system: System) -> dict[str, dict[str, torch.Tensor]]:
    files: dict[str, dict[str, torch.Tensor]] = {}
    for name, weight in weights_of(system.model).items():
        file = _GATES if ".gates." in name else _ADAPTERS if "_adapter." in name else WEIGHTS
        files.setdefault(file, {})[name] = weight
    return files


def _description(system: System) -> dict[str, Any]:
    return {"transformer": asdict(system.model.architecture)}
