"""Hugging Face encoder-decoders as stage one: T5, mT5, MADLAD, Marian, M2M-100 and NLLB.

transformers reads the files and tokenises the text. The weights are copied into docxfer's own
Transformer, so a stored model does not depend on how a release of transformers names them.
"""

from collections.abc import Sequence

from docxfer.method.model.transformer import Transformer
from docxfer.method.settings import Architecture, Pretrained
from docxfer.models.pretrained.checkpoint import Checkpoint
from docxfer.models.pretrained.conversion import architecture_of, converted
from docxfer.models.pretrained.tags import tags_for
from docxfer.models.pretrained.tokeniser import PretrainedVocabulary


def fingerprint(name: str, pairs: Sequence[Sequence[str]]) -> str:
    """Hash a model's files. One that cannot serve `pairs` fails before its weights are fetched."""
    checkpoint = Checkpoint(name)
    tags_for(checkpoint, pairs)
    return checkpoint.digest()


def load_vocabulary(name: str) -> PretrainedVocabulary:
    return PretrainedVocabulary(Checkpoint(name))


def architecture(name: str, use: Pretrained) -> Architecture:
    checkpoint = Checkpoint(name)
    return architecture_of(checkpoint.config, tags_for(checkpoint, use.pairs), use)


def load_model(name: str, use: Pretrained) -> Transformer:
    return converted(Checkpoint(name), architecture(name, use)).eval()
