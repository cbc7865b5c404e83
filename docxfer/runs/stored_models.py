"""A trained system's folder, in the cache, in a run or in an export."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import torch

from docxfer import pretrained
from docxfer.errors import StoreError
from docxfer.files import read_versioned, write_versioned
from docxfer.method.batches.vocabulary import JointVocabulary, Vocabulary
from docxfer.method.model.transformer import Transformer
from docxfer.method.settings import Architecture, Pretrained
from docxfer.method.system import System
from docxfer.method.training.checkpoints import read_tensors, set_weights, weights_of, write_tensors
from docxfer.pretrained import version_1
from docxfer.runs.cache import digest, file_hashes

FORMAT_VERSION = 3


@dataclass(frozen=True)
class StoredModel:
    folder: Path
    digest: str  # A hash of its files, by which its outputs are found again wherever it lies.
    record: Mapping[str, Any] = field(default_factory=dict)  # the training's `losses` and `pools`
    _opened: dict[str, System] = field(default_factory=dict)

    @classmethod
    def at(cls, folder: Path) -> Self:
        return cls(folder, digest(file_hashes(folder)))

    def shared(self, device: str) -> System:
        """The one copy of the system that all decoding and scoring use."""
        if device not in self._opened:
            self._opened[device] = open_system(self.folder, device)
        return self._opened[device]


def open_system(folder: Path, device: torch.device | str = "cpu") -> System:
    description = read_versioned(folder / "model.json", FORMAT_VERSION)
    remedy = "Delete its folder and repeat the run."
    tensors, _ = read_tensors(folder / "weights.safetensors", remedy)
    try:
        if "pretrained" in description:  # Version 1 had a network of its own for these models.
            shape = pretrained.architecture(str(folder), Pretrained(**description["pretrained"]))
            tensors = version_1.renamed(tensors)
        else:
            shape = Architecture(**description["transformer"])
        if shape.tagged and description["format_version"] < 3:
            shape = replace(shape, barred_tokens=_barred_tokens(shape, tensors))
        model = Transformer(shape)
        set_weights(model, {name: tensors[name] for name in weights_of(model)})
        shortlists = [
            tensors[f"shortlist/{index}"].numpy() for index in range(description["languages"])
        ]
    except (KeyError, TypeError, RuntimeError) as error:
        raise StoreError(f"The files in {folder} do not belong together: {error}") from error
    vocabulary: Vocabulary = (
        pretrained.load_vocabulary(str(folder)) if shape.tagged else JointVocabulary.open(folder)
    )
    return System(model.to(device).eval(), vocabulary, shortlists)


def _barred_tokens(shape: Architecture, tensors: Mapping[str, torch.Tensor]) -> list[int]:
    """Versions 1 and 2 barred no token. [SEN] is barred if it is still a copy of another row."""
    rows = tensors.get("output.weight", tensors["words.weight"])
    separator = [len(rows) - 1] if (rows[:-1] == rows[-1]).all(1).any() else []
    return separator if shape.zero_token is None else [shape.zero_token, *separator]


def save_system(system: System, folder: Path) -> None:
    shortlists = {
        f"shortlist/{index}": torch.tensor(tokens) for index, tokens in enumerate(system.shortlists)
    }
    write_tensors(folder / "weights.safetensors", weights_of(system.model) | shortlists)
    system.vocabulary.save(folder)
    description = {"transformer": asdict(system.model.architecture), "languages": len(shortlists)}
    write_versioned(folder / "model.json", FORMAT_VERSION, description)
