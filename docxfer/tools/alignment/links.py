"""`docxfer.align`, which finds the best links between two sequences in linear time.

The search is Vecalign's (Thompson and Koehn 2019): align halved sequences, then look only near
that path.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from docxfer.support.errors import ParameterError, warn
from docxfer.tools.alignment.features import link_scores
from docxfer.tools.alignment.lattice import LONGEST_SPAN, SHAPES, Floats, Integers, Lattice
from docxfer.tools.alignment.units import UnitPair, Units, as_units, chosen_model, embed

_MARGIN = 12
_FULL_GRID = 64  # up to this many units a side, every path is tried
_EXCERPT_GRID = 200_000  # up to this many nodes, an excerpt is tried in every place
_ANCHOR_SCORE = 3.0
# A side may be an excerpt if the other has this many more sentences, in number and as a share.
_EXCERPT_SURPLUS, _EXCERPT_SHARE = 10, 0.3
_DOUBT_OF_MERGES = 0.35  # Merging all the surplus sentences gives this much chance evidence each.
# The order evidence that arises by chance, per square root of the number of sentences.
_ORDER_BY_CHANCE = 3, 1  # with embeddings, and without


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
        warn(
            f"No translation was found between these {len(sources):,} and {len(targets):,} "
            "sentences, so all are left unmatched. If one side is an excerpt, cut the other down "
            "to the same passage."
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
