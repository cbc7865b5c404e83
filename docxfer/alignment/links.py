"""`docxfer.align`, which finds the best links between two sequences in linear time.

A link's score is a weighted sum of its features, as in a conditional random field. The search is
Vecalign's (Thompson and Koehn 2019): align halved sequences, then look only near that path.
"""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from docxfer.alignment.lattice import LONGEST_SPAN, SHAPES, Floats, Integers, Lattice
from docxfer.alignment.units import Ending, UnitPair, Units, as_units, chosen_model, embed
from docxfer.errors import DocxferWarning, ParameterError

_MARGIN = 12
_FULL_GRID = 64  # up to this many units a side, every path is tried
_EXCERPT_GRID = (
    200_000  # An excerpt is tried in every place, if that takes no more nodes than this.
)
_ANCHOR_SCORE = 3.0
# A side may be an excerpt if the other has this many more sentences, in number and as a share.
_EXCERPT_SURPLUS, _EXCERPT_SHARE = 10, 0.3
_DOUBT_OF_MERGES = 0.35  # Merging all the surplus sentences gives this much chance evidence each.
# The order evidence that arises by chance, per square root of the number of sentences.
_ORDER_BY_CHANCE = 3, 1  # with embeddings, and without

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


@dataclass(frozen=True)
class Link:
    """Indices that translate each other. One side is empty where a text has no counterpart.

    `confidence`, from 0 to 1, is the probability that exactly this link is right.
    """

    source: tuple[int, ...]
    target: tuple[int, ...]
    confidence: float


def best_links(
    source: Units, target: Units, anchors: Mapping[tuple[int, int], float] | None = None
) -> list[Link]:
    """Links that hold every unit once, in order. Lengths must be on one scale: see `balanced`.

    `anchors` are places between units that the path should pass, each with a confidence.
    """
    lattice = band(source, target)
    scores = link_scores(source, target, lattice)
    for place, confidence in (anchors or {}).items():
        if (node := lattice.node(*place)) is not None:
            scores[node] += _ANCHOR_SCORE * confidence
    nodes, shapes = lattice.best_path(scores)
    confidences = _confidences(lattice, scores)[nodes, shapes].clip(0, 1)
    ends = zip(lattice.source[nodes], lattice.target[nodes], strict=True)
    return [
        Link(tuple(range(i - a, i)), tuple(range(j - b, j)), float(confidence))
        for (i, j), (a, b), confidence in zip(ends, SHAPES[shapes], confidences, strict=True)
    ]


def balanced(pairs: Sequence[UnitPair]) -> list[UnitPair]:
    """Rescale the lengths of document pairs, so that a translation is as long as its source.

    The totals give a first scale, which text without a counterpart distorts. The one-to-one links
    of a first alignment correct it. A pair in which one side is an excerpt gets its own scale.
    """
    readings = [*map(best_reading, pairs, _by_totals(pairs))]
    whole = [
        pair for pair, reading in zip(pairs, readings, strict=True) if not _is_excerpt(reading)
    ]
    scaled = iter(_by_links(_by_totals(whole)))
    return [_by_links([pair])[0] if _is_excerpt(pair) else next(scaled) for pair in readings]


def _by_totals(pairs: Sequence[UnitPair]) -> list[UnitPair]:
    totals = np.sum([[side.length.sum() for side in pair] for pair in pairs], axis=0)
    return [stretched(pair, totals) for pair in pairs]


def _by_links(pairs: Sequence[UnitPair]) -> list[UnitPair]:
    linked = np.sum([_one_to_one_lengths(*pair) for pair in pairs], axis=0)
    return [stretched(pair, linked) for pair in pairs]


def best_reading(pair: UnitPair, whole: UnitPair) -> UnitPair:
    """`whole`, which is `pair` rescaled, unless its shorter side aligns better as an excerpt."""
    fewer, more = sorted(pair, key=len)
    surplus = len(more) - len(fewer)
    if surplus < max(_EXCERPT_SURPLUS, _EXCERPT_SHARE * len(fewer)):
        return whole
    source, target = stretched(pair, np.array([side.length.mean() for side in pair]))
    excerpts = [
        (replace(source, surplus=place), target)
        if more is pair[0]
        else (source, replace(target, surplus=place))
        for place in ("at the ends", "anywhere")
    ]
    excerpt, evidence = max(((x, order_evidence(x)) for x in excerpts), key=lambda x: x[1])
    # A side with half the sentences, and far less text, is unlikely to be a whole translation.
    is_short = surplus >= len(fewer) and more.length.sum() > 1.5 * fewer.length.sum()
    if is_short and len(more) >= (LONGEST_SPAN - 1) * len(fewer):  # Links hardly merge so many.
        return excerpt
    rival = order_evidence(whole)
    rival = rival - _DOUBT_OF_MERGES * surplus if is_short else max(rival, 0)
    return excerpt if evidence >= rival else whole


def order_evidence(pair: UnitPair) -> float:
    """The log-odds of a translation, which aligns far better forwards than backwards."""
    source, target = pair
    totals = []
    for order in (target, target.reversed()):
        lattice = band(source, order)
        totals.append(lattice.log_total(link_scores(source, order, lattice)))
    by_chance = _ORDER_BY_CHANCE[not source.is_embedded] * (min(map(len, pair)) - 1) ** 0.5
    return float(totals[0] - totals[1] - by_chance)


def _is_excerpt(pair: UnitPair) -> bool:
    return any(side.surplus for side in pair)


def stretched(sides: UnitPair, equivalent_lengths: Floats) -> UnitPair:
    """Stretch the denser side, such as Chinese, until the two lengths would be equal."""
    ratio = (equivalent_lengths[0] + 1) / (equivalent_lengths[1] + 1)
    return sides[0].stretched(max(1, 1 / ratio)), sides[1].stretched(max(1, ratio))


def _one_to_one_lengths(source: Units, target: Units) -> tuple[float, float]:
    lattice = band(source, target)
    nodes, shapes = lattice.best_path(link_scores(source, target, lattice))
    singles = nodes[(SHAPES[shapes] == 1).all(axis=1)]
    sources, targets = lattice.source[singles] - 1, lattice.target[singles] - 1
    return float(source.length[sources].sum()), float(target.length[targets].sum())


def band(source: Units, target: Units) -> Lattice:
    """The part of the grid that is worth searching."""
    small_excerpt = _is_excerpt((source, target)) and len(source) * len(target) <= _EXCERPT_GRID
    if small_excerpt or max(len(source), len(target)) <= _FULL_GRID:
        return Lattice.around(np.array([0, len(source)]), np.array([0, len(target)]), 0)
    source_bounds, target_bounds = _pairs(len(source)), _pairs(len(target))
    halves = source.grouped(source_bounds), target.grouped(target_bounds)
    coarse = band(*halves)
    nodes = np.append(0, coarse.best_path(link_scores(*halves, coarse))[0])
    path = source_bounds[coarse.source[nodes]], target_bounds[coarse.target[nodes]]
    return Lattice.around(*path, _MARGIN)


def _pairs(count: int) -> Integers:
    return np.append(np.arange(0, count, 2), count)


def _confidences(lattice: Lattice, scores: Floats) -> Floats:
    """Each link's posterior. An unmatched unit's is summed over all places on the other side."""
    posteriors = lattice.posteriors(scores)
    for shape, unit in ((-2, lattice.source), (-1, lattice.target)):
        posteriors[:, shape] = np.bincount(unit, posteriors[:, shape])[unit]
    return posteriors


def align(
    source_sentences: Iterable[str],
    target_sentences: Iterable[str],
    *,
    model: str | os.PathLike[str] | None = None,
) -> list[Link]:
    """Links that hold every sentence of both sides once, in order.

    A link has `.source` and `.target`, which are tuples of 0-based indices, and a `.confidence`
    from 0 to 1. A sentence with no counterpart gets a link whose other side is empty.

    `model` is the hub name or the folder of a multilingual sentence-transformers model, or
    `"length"`, which compares lengths, punctuation and spelling alone. The default is a small
    multilingual model, or `"length"` with a warning where the `align` extra is not installed.
    """
    sources = _checked("source_sentences", source_sentences)
    targets = _checked("target_sentences", target_sentences)
    if sources and targets:
        name = chosen_model(model)
        (units,) = balanced(
            [as_units(sources, targets, embed(sources, name), embed(targets, name))]
        )
        # One sentence has no order, so its link's confidence alone says whether it was found.
        if not _is_excerpt(units) or min(map(len, units)) == 1 or order_evidence(units) > 0:
            return best_links(*units)
        warnings.warn(
            f"No translation was found between these {len(sources):,} and {len(targets):,} "
            "sentences, so all are left unmatched. If one side is an excerpt, cut the other down "
            "to the same passage.",
            DocxferWarning,
            stacklevel=2,
        )
    return [
        *(Link((index,), (), 1.0) for index in range(len(sources))),
        *(Link((), (index,), 1.0) for index in range(len(targets))),
    ]


def _checked(name: str, sentences: Iterable[str]) -> list[str]:
    if isinstance(sentences, str | bytes) or not isinstance(sentences, Iterable):
        raise ParameterError(
            f"{name} should be a list of sentences, not {type(sentences).__name__}. "
            "For files of running text, use notebooks/align.ipynb."
        )
    checked = list(sentences)
    for index, sentence in enumerate(checked):
        if not isinstance(sentence, str):
            raise ParameterError(f"{name}[{index}] should be text, not {sentence!r}.")
    return checked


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
