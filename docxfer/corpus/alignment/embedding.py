"""Sentence embeddings, from a sentence-transformers model or from none."""

import os
import warnings
from collections.abc import Sequence
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

import numpy as np

from docxfer.corpus.alignment.lattice import Floats
from docxfer.errors import DocxferWarning, ParameterError, import_extra
from docxfer.files import from_root
from docxfer.progress import progress

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LENGTH = "length"

_BATCH = 32


def chosen_model(model: str | os.PathLike[str] | None) -> str:
    """A hub name, a folder or `LENGTH`. `None` gives the best that is installed."""
    if model is not None:
        name = os.fspath(model)
        return LENGTH if name.lower() == LENGTH else name
    if find_spec("sentence_transformers"):
        return DEFAULT_MODEL
    warnings.warn(
        "Aligning by length and spelling, since sentence-transformers is not installed. For better "
        'links, run pip install ".[align]" in your docxfer checkout, or choose model="length".',
        DocxferWarning,
        stacklevel=3,
    )
    return LENGTH


def embed(sentences: Sequence[str], model: str) -> Floats:
    """A unit vector for each sentence. Under `LENGTH` the vectors have no dimensions."""
    if model == LENGTH:
        return np.zeros((len(sentences), 0), np.float32)
    encoder = _encoder(model)
    distinct = sorted(dict.fromkeys(sentences), key=len)  # like lengths need little padding
    vectors: dict[str, Floats] = {}
    with progress("Embedding", len(distinct), "sentences") as bar:
        for start in range(0, len(distinct), _BATCH):
            batch = distinct[start : start + _BATCH]
            encoded = encoder.encode(batch, normalize_embeddings=True, show_progress_bar=False)
            vectors.update(zip(batch, encoded, strict=True))
            bar.update(len(batch))
    return np.array([vectors[sentence] for sentence in sentences], np.float32)


@lru_cache(maxsize=1)
def _encoder(model: str) -> Any:
    library = import_extra("sentence_transformers", "align")
    folder = from_root(model)
    try:
        return library.SentenceTransformer(str(folder) if folder.is_dir() else model)
    except (OSError, ValueError) as error:
        raise ParameterError(
            f"model {model!r} cannot be loaded: {str(error).strip().partition(chr(10))[0]} Give a "
            f'sentence-transformers model by its hub name or folder, or "{LENGTH}", which needs no '
            "download."
        ) from error
