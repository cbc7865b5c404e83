"""Hugging Face encoder-decoders as stage one: T5, Marian, and M2M-100 with NLLB.

transformers reads the files and tokenises. The layers are run here, on flat rows and with the
search's own cache, under weight names that no release of transformers can change.
"""

from collections.abc import Sequence
from pathlib import Path

from docxfer.models.pretrained.checkpoint import Checkpoint
from docxfer.models.pretrained.conversion import copy_weights, shape_of
from docxfer.models.pretrained.network import Network
from docxfer.models.pretrained.tags import tags_for
from docxfer.models.pretrained.vocabulary import PretrainedVocabulary
from docxfer.settings import Pretrained


def fingerprint(name: str, pairs: Sequence[Sequence[str]]) -> str:
    """A hash of a model's files. If it cannot serve `pairs`, its weights are not even fetched."""
    checkpoint = Checkpoint(name)
    tags_for(checkpoint, pairs)
    return checkpoint.digest()


def load_vocabulary(name: str) -> PretrainedVocabulary:
    return PretrainedVocabulary(Checkpoint(name))


def load_model(name: str, design: Pretrained) -> Network:
    checkpoint = Checkpoint(name)
    network = _network(checkpoint, design)
    copy_weights(checkpoint, network)
    return network.eval()


def empty_model(folder: Path, design: Pretrained) -> Network:
    """The model whose vocabulary was saved in `folder`, for the caller to set its weights."""
    return _network(Checkpoint(str(folder)), design)


def _network(checkpoint: Checkpoint, design: Pretrained) -> Network:
    return Network(shape_of(checkpoint.config), tags_for(checkpoint, design.pairs), design)
