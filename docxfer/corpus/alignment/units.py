"""What the aligner knows of sentences, in a form that adds up to paragraphs and longer runs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Self

import numpy as np
from scipy.sparse import csr_array, diags_array

from docxfer.corpus.alignment.lattice import Floats, Integers

_GRAM = 4
_LAST_MARK = re.compile(r"([^\w\s])[\s\"'»«”“’)\]」』）]*$")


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

    def __len__(self) -> int:
        return len(self.length)

    @property
    def is_embedded(self) -> bool:
        return bool(self.meaning.shape[1])

    def grouped(self, bounds: Integers) -> Self:
        """One unit for each run from a bound up to the next."""
        members = csr_array((np.ones(len(self), np.float32), np.arange(len(self)), bounds))
        return type(self)(
            members @ self.length,
            self.ending[bounds[1:] - 1],
            members @ self.meaning,
            members @ self.spelling,
        )

    def reversed(self) -> Self:
        return type(self)(
            self.length[::-1], self.ending[::-1], self.meaning[::-1].copy(), self.spelling[::-1]
        )

    def stretched(self, factor: float) -> Self:
        return replace(self, length=self.length * np.float32(factor))


Sides = tuple[Units, Units]  # source, target


def describe(
    sources: Sequence[str], targets: Sequence[str], source_vectors: Floats, target_vectors: Floats
) -> Sides:
    """Both sides' texts as units, given their embeddings."""
    source_spelling, target_spelling = _spellings(sources, targets)
    return (
        _units(sources, source_vectors, source_spelling),
        _units(targets, target_vectors, target_spelling),
    )


def _units(texts: Sequence[str], vectors: Floats, spelling: csr_array) -> Units:
    length = np.array([len(text.strip()) for text in texts], np.float32)
    # The mean holds the language and the topic, which tell no two units apart. Of a few units
    # only a part is taken away, or nothing would be left.
    centred = vectors - vectors.sum(axis=0) / (len(vectors) + 5)
    norms = np.linalg.norm(centred, axis=1).clip(1e-6)
    meaning = centred * (np.sqrt(length) / norms)[:, None]
    return Units(length, np.array([_ending(text) for text in texts], np.int8), meaning, spelling)


def _ending(text: str) -> Ending:
    mark = _LAST_MARK.search(text.rstrip()[-8:])
    return _ENDINGS.get(mark[1], Ending.NONE) if mark else Ending.NONE


def _spellings(sources: Sequence[str], targets: Sequence[str]) -> tuple[csr_array, csr_array]:
    """Numbers, names and cognates: n-grams that are rare, and as frequent on both sides."""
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
