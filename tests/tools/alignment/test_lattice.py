"""The dynamic programmes against a plain list of every path."""

import numpy as np
import pytest

from docxfer.tools.alignment.lattice import SHAPES, Lattice


def every_path(lattice, i, j):
    if (i, j) == (0, 0):
        yield []
    for shape, (a, b) in enumerate(SHAPES):
        if i >= a and j >= b and lattice.node(i - a, j - b) is not None:
            for path in every_path(lattice, i - a, j - b):
                yield [*path, (lattice.node(i, j), shape)]


@pytest.mark.parametrize(
    ("sources", "targets", "nodes"),
    [([0, 4], [0, 3], 20), ([0, 1], [0, 6], 14), ([0, 1, 2, 3, 4], [0, 1, 2, 3, 5], 15)],
)
def test_best_path_total_and_posteriors(sources, targets, nodes):
    lattice = Lattice.around(np.array(sources), np.array(targets), margin=0)
    assert len(lattice.source) == nodes
    scores = np.random.default_rng(1).normal(size=lattice.origin.shape)
    paths = list(every_path(lattice, sources[-1], targets[-1]))
    weights = np.exp([sum(scores[link] for link in path) for path in paths])
    expected = np.zeros_like(scores)
    for path, weight in zip(paths, weights, strict=True):
        for link in path:
            expected[link] += weight / weights.sum()

    assert list(zip(*lattice.best_path(scores), strict=True)) == paths[weights.argmax()]
    assert lattice.log_total(scores) == pytest.approx(np.log(weights.sum()))
    assert lattice.posteriors(scores) == pytest.approx(expected, abs=1e-6)
