"""The sentences of a text's rows, and the way back from their translations to the rows."""

from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from docxfer.inference.masking import Masked
from docxfer.method.batches.ragged import Array
from docxfer.method.search.translation import Translation
from docxfer.support.languages import joined


class Sentence(NamedTuple):
    """A sentence in its place in a text. A row may be a turn or a paragraph, and hold several."""

    row: int
    document: int
    masked: Masked
    known: str = ""  # its translation, if the caller has given one


def follows_of(sentences: Sequence[Sentence]) -> Array:
    """Whether each sentence continues the document of the one before it."""
    follows: Array = np.diff([sentence.document for sentence in sentences], prepend=-1) == 0
    return follows


def by_row(
    rows: Iterable[int], translations: Iterable[Translation], count: int, language: str
) -> list[Translation]:
    """Join the translations of each of `count` rows. One without sentences gets an empty one."""
    found, space = [Translation()] * count, joined(["", ""], language)
    for row, group in groupby(zip(rows, translations, strict=True), lambda pair: pair[0]):
        texts, cuts, positions, fallbacks, revisions = zip(*(x for _, x in group), strict=True)
        # Even in Chinese, two copied addresses must not run together.
        gaps = [" " if (a[-1:] + b[:1]).isascii() else space for a, b in pairwise(texts)]
        text = "".join(gap + text for gap, text in zip(["", *gaps], texts, strict=True))
        found[row] = Translation(text, any(cuts), positions[0], any(fallbacks), sum(revisions, ()))
    return found
