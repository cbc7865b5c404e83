"""A model with all that it needs to translate, and its folder on disk."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from docxfer.data.ragged import Array, Ragged
from docxfer.data.vocabulary import JointVocabulary, Vocabulary
from docxfer.engine.checkpoints import read_tensors, set_weights, weights_of, write_tensors
from docxfer.errors import StoreError
from docxfer.files import read_versioned, write_versioned
from docxfer.models import pretrained
from docxfer.models.protocol import Model
from docxfer.models.transformer import Transformer
from docxfer.settings import Architecture, Pretrained

FORMAT_VERSION = 1

# A shortlist leaves out the rarest tokens, up to this share of the training text.
_LEFT_OUT = 1e-4


@dataclass(frozen=True)
class System:
    design: Architecture | Pretrained
    model: Model
    vocabulary: Vocabulary
    shortlists: list[Array]  # for each language, the tokens that fast mode may write

    @classmethod
    def open(cls, folder: Path, device: torch.device) -> Self:
        description = read_versioned(folder / "model.json", FORMAT_VERSION)
        tensors, _ = read_tensors(
            folder / "weights.safetensors", "Delete its folder and repeat the run."
        )
        try:
            design, model, vocabulary = _build(description, folder)
            set_weights(model, {name: tensors[name] for name in weights_of(model)})
            shortlists = [
                tensors[f"shortlist/{index}"].numpy() for index in range(description["languages"])
            ]
        except (KeyError, TypeError, RuntimeError) as error:
            raise StoreError(f"The files in {folder} do not belong together: {error}") from error
        return cls(design, model.to(device).eval(), vocabulary, shortlists)

    def save(self, folder: Path) -> None:
        kind = "transformer" if isinstance(self.design, Architecture) else "pretrained"
        shortlists = {
            f"shortlist/{index}": torch.tensor(one) for index, one in enumerate(self.shortlists)
        }
        write_tensors(folder / "weights.safetensors", weights_of(self.model) | shortlists)
        self.vocabulary.save(folder)
        description = {kind: asdict(self.design), "languages": len(self.shortlists)}
        write_versioned(folder / "model.json", FORMAT_VERSION, description)

    def with_context_encoder(self) -> Self:
        """A multi-encoder that starts from this sentence model."""
        assert isinstance(self.design, Architecture)
        design = replace(self.design, multi_encoder=True)
        model = Transformer(design).to(self.model.output_layer()[0].device)
        set_weights(model, weights_of(self.model))
        return replace(self, design=design, model=model)


def _build(
    description: dict[str, Any], folder: Path
) -> tuple[Architecture | Pretrained, Model, Vocabulary]:
    if "transformer" in description:
        architecture = Architecture(**description["transformer"])
        return architecture, Transformer(architecture), JointVocabulary.open(folder)
    design = Pretrained(**description["pretrained"])
    return design, pretrained.empty_model(folder, design), pretrained.load_vocabulary(str(folder))


def shortlist(targets: Sequence[Ragged], vocab_size: int) -> Array:
    """The tokens that make up nearly all of a language's training text."""
    counts, block = np.zeros(vocab_size, np.int64), 2**22
    for text in targets:
        for first in range(0, len(text.values), block):
            counts += np.bincount(text.values[first : first + block], minlength=vocab_size)
    rarest_first = np.argsort(counts, kind="stable")
    return np.sort(rarest_first[np.cumsum(counts[rarest_first]) > _LEFT_OUT * counts.sum()])
