"""The best links between two sequences of units, found coarse to fine in linear time.

The approach is Vecalign's (Thompson and Koehn 2019): align halved sequences, then search only
near that path.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from docxfer.corpus.alignment.lattice import SHAPES, Floats, Integers, Lattice
from docxfer.corpus.alignment.scoring import link_scores
from docxfer.corpus.alignment.units import Sides, Units

_MARGIN = 12
_FULL_GRID = 64  # up to this many units a side, every path is tried
_ANCHOR_SCORE = 3.0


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


def balanced(pairs: Sequence[Sides]) -> list[Sides]:
    """Document pairs with lengths on one scale, on which a translation is as long as its source.

    The totals give a first scale, which text without a counterpart distorts. The one-to-one links
    of a first alignment correct it.
    """
    totals = np.sum([[side.length.sum() for side in pair] for pair in pairs], axis=0)
    pairs = [stretched(pair, totals) for pair in pairs]
    linked = np.sum([_one_to_one_lengths(*pair) for pair in pairs], axis=0)
    return [stretched(pair, linked) for pair in pairs]


def stretched(sides: Sides, equivalent_lengths: Floats) -> Sides:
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
    if max(len(source), len(target)) <= _FULL_GRID:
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
    """A unit is unmatched at whatever place of the other side it is passed over."""
    posteriors = lattice.posteriors(scores)
    for shape, unit in ((-2, lattice.source), (-1, lattice.target)):
        posteriors[:, shape] = np.bincount(unit, posteriors[:, shape])[unit]
    return posteriors
