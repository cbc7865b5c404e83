"""The aligner's features of sentences, in a form that can be summed over paragraphs.

The `meaning` feature comes from a sentence-transformers model, if one is chosen.
"""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import lru_cache
from importlib.util import find_spec
from typing import Any, Literal, Self

import numpy as np
from scipy.sparse import csr_array, diags_array

from docxfer.support.errors import ParameterError, import_extra, warn
from docxfer.support.files import from_root
from docxfer.support.progress import progress
from docxfer.tools.alignment.lattice import Floats, Integers

_GRAM = 4
_LAST_MARK = re.compile(r"([^\w\s])[\s\"'»«”“’)\]」』）]*$")
DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LENGTH = "length"

_BATCH = 32


class Ending(IntEnum):
    NONE = 0
    STOP = 1
    PAUSE = 2
    QUESTION = 3


_ENDINGS = {
    **dict.fromkeys(".!…。！．।۔։።", Ending.STOP),
    **dict.fromkeys(",:;，：；、،؛", Ending.PAUSE),
    **dict.fromkeys("?？؟", Ending.QUESTION),
}


@dataclass(frozen=True)
class Units:
    """One side's sentences, or runs of them, in order."""

    length: Floats  # characters
    ending: Integers
    meaning: Floats  # (units, dimensions); no dimensions without an embedding model
    spelling: csr_array  # (units, character n-grams that both sides have)
    # If the other side translates only a part of this one, this is where the rest may lie.
    surplus: Literal["at the ends", "anywhere"] | None = None

    def __len__(self) -> int:
        return len(self.length)

    @property
    def is_embedded(self) -> bool:
        return bool(self.meaning.shape[1])

    def grouped(self, bounds: Integers) -> Self:
        """Merge the units between each two neighbouring `bounds` into one."""
        members = csr_array((np.ones(len(self), np.float32), np.arange(len(self)), bounds))
        return type(self)(
            members @ self.length,
            self.ending[bounds[1:] - 1],
            members @ self.meaning,
            members @ self.spelling,
            self.surplus,
        )

    def reversed(self) -> Self:
        features = self.length[::-1], self.ending[::-1], self.meaning[::-1].copy()
        return type(self)(*features, self.spelling[::-1], self.surplus)

    def stretched(self, factor: float) -> Self:
        return replace(self, length=self.length * np.float32(factor))


UnitPair = tuple[Units, Units]  # source, target


def as_units(
    sources: Sequence[str], targets: Sequence[str], source_vectors: Floats, target_vectors: Floats
) -> UnitPair:
    """Both sides' texts as units, given their embeddings."""
    source_spelling, target_spelling = _spellings(sources, targets)
    return (
        _units(sources, source_vectors, source_spelling),
        _units(targets, target_vectors, target_spelling),
    )


def _units(texts: Sequence[str], vectors: Floats, spelling: csr_array) -> Units:
    length = np.array([len(text.strip()) for text in texts], np.float32)
    # The mean vector encodes the language and topic, which all units share, so it is subtracted.
    # It is shrunk towards zero, because in a very short text nothing else would be left.
    centred = vectors - vectors.sum(axis=0) / (len(vectors) + 5)
    norms = np.linalg.norm(centred, axis=1).clip(1e-6)
    meaning = centred * (np.sqrt(length) / norms)[:, None]
    return Units(length, np.array([_ending(text) for text in texts], np.int8), meaning, spelling)


def _ending(text: str) -> Ending:
    mark = _LAST_MARK.search(text.rstrip()[-8:])
    return _ENDINGS.get(mark[1], Ending.NONE) if mark else Ending.NONE


def _spellings(sources: Sequence[str], targets: Sequence[str]) -> tuple[csr_array, csr_array]:
    """Weight the n-grams that are rare and equally frequent on both sides, such as in names."""
    numbers: dict[str, int] = {}
    rows = [
        np.array([numbers.setdefault(gram, len(numbers)) for gram in _grams(text)], np.int32)
        for text in (*sources, *targets)
    ]
    starts = np.cumsum([0, *map(len, rows)])
    present = csr_array(
        (np.ones(starts[-1], np.float32), np.concatenate(rows), starts),
        shape=(len(rows), len(numbers)),
    )
    counts = np.stack([present[: len(sources)].sum(axis=0), present[len(sources) :].sum(axis=0)])
    rarity = np.log((len(rows) + 1) / counts.sum(axis=0))
    weights = rarity * np.sqrt(counts.min(axis=0) / counts.max(axis=0))
    shared = np.flatnonzero(weights)
    weighted = present[:, shared] @ diags_array(weights[shared])
    return weighted[: len(sources)], weighted[len(sources) :]


def _grams(text: str) -> dict[str, None]:
    # Chinese and Japanese write numbers and foreign names with no space around them.
    words = re.findall(r"\d+|[\u3040-\u9fff]+|[^\W\d\u3040-\u9fff]+", text.lower())
    padded = [f" {word} " for word in words]
    return dict.fromkeys(
        word[start : start + _GRAM]
        for word in padded
        for start in range(max(1, len(word) - _GRAM + 1))
    )


def chosen_model(model: str | os.PathLike[str] | None) -> str:
    """The model's hub name or folder, or `LENGTH`. `None` chooses the best that is installed."""
    if model is not None:
        name = os.fspath(model)
        return LENGTH if name.lower() == LENGTH else name
    if find_spec("sentence_transformers"):
        return DEFAULT_MODEL
    warn(
        "Aligning by length and spelling, since sentence-transformers is not installed. For better "
        'links, run pip install ".[align]" in your docxfer checkout, or choose model="length".',
        depth=2,
    )
    return LENGTH


def embed(sentences: Sequence[str], model: str) -> Floats:
    """A unit vector for each sentence. Under `LENGTH` the vectors have no dimensions."""
    if model == LENGTH:
        return np.zeros((len(sentences), 0), np.float32)
    encoder = _encoder(model)
    distinct = sorted(dict.fromkeys(sentences), key=len)  # similar lengths need little padding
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
        name = str(folder) if folder.is_dir() else model
        return library.SentenceTransformer(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise ParameterError(
            f"model {model!r} cannot be loaded: {str(error).strip().partition(chr(10))[0]} Give a "
            f'sentence-transformers model by its hub name or folder, or "{LENGTH}", which needs no '
            "download."
        ) from error
