"""A model with all that it needs to translate, and its folder on disk."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import torch

from docxfer import pretrained
from docxfer.errors import StoreError
from docxfer.files import read_versioned, write_versioned
from docxfer.method.batches.ragged import Array, Ragged
from docxfer.method.batches.vocabulary import JointVocabulary, Vocabulary
from docxfer.method.model.transformer import Transformer
from docxfer.method.settings import Architecture, Context, Pretrained
from docxfer.method.training.checkpoints import read_tensors, set_weights, weights_of, write_tensors
from docxfer.pretrained import version_1

FORMAT_VERSION = 2

# A shortlist leaves out the rarest tokens, up to this share of the training text.
_LEFT_OUT = 1e-4


@dataclass(frozen=True)
class System:
    model: Transformer
    vocabulary: Vocabulary
    shortlists: list[Array]  # for each language, the tokens that fast mode may write

    @classmethod
    def open(cls, folder: Path, device: torch.device) -> Self:
        description = read_versioned(folder / "model.json", FORMAT_VERSION)
        tensors, _ = read_tensors(
            folder / "weights.safetensors", "Delete its folder and repeat the run."
        )
        try:
            if "pretrained" in description:  # version 1, which had a network of its own for these
                shape = pretrained.architecture(
                    str(folder), Pretrained(**description["pretrained"])
                )
                tensors = version_1.renamed(tensors)
            else:
                shape = Architecture(**description["transformer"])
            model = Transformer(shape)
            set_weights(model, {name: tensors[name] for name in weights_of(model)})
            shortlists = [
                tensors[f"shortlist/{index}"].numpy() for index in range(description["languages"])
            ]
        except (KeyError, TypeError, RuntimeError) as error:
            raise StoreError(f"The files in {folder} do not belong together: {error}") from error
        vocabulary = (
            pretrained.load_vocabulary(str(folder))
            if shape.tagged
            else JointVocabulary.open(folder)
        )
        return cls(model.to(device).eval(), vocabulary, shortlists)

    def save(self, folder: Path) -> None:
        shortlists = {
            f"shortlist/{index}": torch.tensor(one) for index, one in enumerate(self.shortlists)
        }
        write_tensors(folder / "weights.safetensors", weights_of(self.model) | shortlists)
        self.vocabulary.save(folder)
        description = {"transformer": asdict(self.model.architecture), "languages": len(shortlists)}
        write_versioned(folder / "model.json", FORMAT_VERSION, description)

    def with_context(self, context: Context) -> Self:
        """This sentence model, with the untrained weights that a kind of context adds to it."""
        reach = max(context.preceding, 1) if context.kind == "anchored" else 0
        shape = replace(
            self.model.architecture, multi_encoder=context.multi_encoder, gate_reach=reach
        )
        if shape == self.model.architecture:
            return self
        model = Transformer(shape).to(self.model.words.weight.device)
        own = weights_of(model)
        kept = {
            name: weight
            for name, weight in weights_of(self.model).items()
            if name in own and own[name].shape == weight.shape
        }
        set_weights(model, kept)
        return replace(self, model=model.eval())


def shortlist(targets: Sequence[Ragged], vocab_size: int) -> Array:
    """The tokens that make up nearly all of a language's training text."""
    counts, block = np.zeros(vocab_size, np.int64), 2**22
    for text in targets:
        for first in range(0, len(text.values), block):
            counts += np.bincount(text.values[first : first + block], minlength=vocab_size)
    rarest_first = np.argsort(counts, kind="stable")
    return np.sort(rarest_first[np.cumsum(counts[rarest_first]) > _LEFT_OUT * counts.sum()])
