"""A link's score, which is a weighted sum of its features, as in a conditional random field."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from docxfer.tools.alignment.lattice import LONGEST_SPAN, SHAPES, Floats, Integers, Lattice
from docxfer.tools.alignment.units import Ending, Units

# Fitted on Text+Berg's dev article alone, by `python -m benchmarks.alignment fit`.
WEIGHTS = {  # with embeddings, and without
    "meaning": (5.5, 0.0),
    "spelling": (2.5, 7.3),
    "length mismatch": (-0.6, -0.8),
    "merges": (-1.0, -2.1),
    "endings differ": (-2.1, -2.5),
    "ends in a pause": (-0.5, -0.3),
    "unmatched": (-2.6, -3.2),
    "unmatched length": (0.9, -0.4),
    "unmatched fragment": (1.9, 2.0),
}

_SOURCES, _TARGETS = SHAPES.T
_MATCHED = (SHAPES.min(axis=1) > 0).astype(np.float32)
_BLOCK_ROWS = 256
_UNSHARED_SPELLING = 1.0  # the squared norm that each character adds


def link_scores(source: Units, target: Units, lattice: Lattice) -> Floats:
    """Every link's score, shaped (nodes, shapes)."""
    scores = np.zeros(lattice.origin.shape, np.float32)
    for name, values in link_features(source, target, lattice):
        scores += WEIGHTS[name][not source.is_embedded] * values
    # It costs nothing to skip the text that an excerpt leaves out.
    for shape, side, used, other in (
        (-2, source, lattice.target, target),
        (-1, target, lattice.source, source),
    ):
        if side.surplus:
            scores[np.isin(used, (0, len(other))) | (side.surplus == "anywhere"), shape] = 0
    return scores


def link_features(source: Units, target: Units, lattice: Lattice) -> Iterator[tuple[str, Floats]]:
    """Each feature's values, which broadcast to (nodes, shapes). One is in memory at a time."""
    source_length = _span_sums(source.length)[:, _SOURCES][lattice.source]
    target_length = _span_sums(target.length)[:, _TARGETS][lattice.target]
    spread = np.sqrt(source_length + target_length).clip(1)
    size = spread / 10  # 1 for a link of 100 characters: longer ones hold more evidence
    if source.is_embedded:
        yield "meaning", size * _cosines(source.meaning, target.meaning, lattice, 1e-6)
    # Unshared text must count too, or one shared number would make any two spans look alike.
    unshared = _UNSHARED_SPELLING * spread**2
    yield "spelling", size * _cosines(source.spelling, target.spelling, lattice, unshared)
    yield "length mismatch", _MATCHED * np.abs(source_length - target_length) / spread
    yield "merges", _MATCHED * (_SOURCES + _TARGETS - 2)
    endings = source.ending[lattice.source - 1, None], target.ending[lattice.target - 1, None]
    yield "endings differ", _MATCHED * (endings[0] != endings[1])
    yield "ends in a pause", _MATCHED * sum(np.float32(end == Ending.PAUSE) for end in endings)
    yield "unmatched", 1 - _MATCHED
    yield "unmatched length", (1 - _MATCHED) * size
    source_fragment = _fragments(source)[lattice.source - 1, None] * (_TARGETS == 0)
    target_fragment = _fragments(target)[lattice.target - 1, None] * (_SOURCES == 0)
    yield "unmatched fragment", source_fragment + target_fragment


def _fragments(units: Units) -> Floats:
    """Mark units without final punctuation, such as captions. The mark is weak if they abound."""
    bare = (units.ending == Ending.NONE).astype(np.float32)
    return np.asarray(bare * (1 - bare.mean()))


def _span_sums(values: Floats) -> Floats:
    """The sum of each span, by where it ends and by its size."""
    totals = np.concatenate([[0], np.cumsum(values, dtype=float)])
    starts = (np.arange(len(totals))[:, None] - np.arange(LONGEST_SPAN + 1)).clip(0)
    return np.asarray(totals[:, None] - totals[starts], np.float32)


def _span_norms(vectors: Floats | csr_array) -> Floats:
    """The norm of each span's summed vector, by where it ends and by its size."""
    count = vectors.shape[0]
    norms = np.ones((count + 1, LONGEST_SPAN + 1), np.float32)
    sums = vectors
    for size in range(1, min(count, LONGEST_SPAN) + 1):
        if size > 1:
            sums = sums[:-1] + vectors[size - 1 :]
        norms[size:, size] = np.sqrt((sums * sums).sum(axis=1))
    return norms


def _cosines(
    source: Floats | csr_array, target: Floats | csr_array, lattice: Lattice, slack: Floats | float
) -> Floats:
    """The cosine between the summed vectors of each link's two spans, or 0 if one is empty."""
    products = np.empty(lattice.origin.shape, np.float32)
    bounds = np.append(lattice.row_starts[:-1:_BLOCK_ROWS], len(lattice.source))
    for nodes in map(slice, bounds[:-1], bounds[1:]):
        products[nodes] = _products(source, target, lattice.source[nodes], lattice.target[nodes])
    norms = _span_norms(source)[:, _SOURCES][lattice.source]
    norms *= _span_norms(target)[:, _TARGETS][lattice.target]
    return products / (norms + slack)


def _products(
    source: Floats | csr_array, target: Floats | csr_array, rows: Integers, columns: Integers
) -> Floats:
    """The dot product of each link's two span sums, read from 2-D prefix sums of unit products."""
    top, left = max(rows[0] - LONGEST_SPAN, 0), max(columns[0] - LONGEST_SPAN, 0)
    single = source[top : rows[-1]] @ target[left : columns[-1]].T
    table = np.pad(single if isinstance(single, np.ndarray) else single.toarray(), (1, 0))
    table = table.cumsum(axis=0, dtype=float).cumsum(axis=1)
    row, column = rows[:, None] - top, columns[:, None] - left
    first_row, first_column = (row - _SOURCES).clip(0), (column - _TARGETS).clip(0)
    up_to_column = table[row, column] - table[first_row, column]
    return np.asarray(up_to_column - (table[row, first_column] - table[first_row, first_column]))
