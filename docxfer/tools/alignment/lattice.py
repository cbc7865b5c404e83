"""The best monotone path through a band of the (source, target) grid, and the sum over paths."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]

LONGEST_SPAN = 5
# How many source and target units a link takes. Only the last shape stays within a row.
SHAPES = np.array(
    [
        *((a, b) for a in range(1, LONGEST_SPAN + 1) for b in range(1, LONGEST_SPAN + 2 - a)),
        (1, 0),
        (0, 1),
    ],
    dtype=np.int32,
)


@dataclass(frozen=True)
class Lattice:
    """A node is a count of source units and of target units used. A link ends at a node.

    Scores of links are log-potentials, shaped (nodes, shapes).
    """

    row_starts: Integers  # (source units + 2,) a row holds the nodes of one source count
    source: Integers  # (nodes,)
    target: Integers  # (nodes,)
    origin: Integers  # (nodes, shapes) where each link starts; -1 outside the band

    @classmethod
    def around(cls, sources: Integers, targets: Integers, margin: int) -> Self:
        """The band within `margin` of a path, given by its nodes from (0, 0) to the end."""
        rows = np.arange(sources[-1] + 1, dtype=np.int32)
        before = (np.searchsorted(sources, rows - margin, "left") - 1).clip(0)
        after = np.searchsorted(sources, rows + margin, "right").clip(max=len(sources) - 1)
        low = (targets[before] - margin).clip(0)
        high = (targets[after] + margin).clip(max=targets[-1]) + 1
        row_starts = np.concatenate([[0], np.cumsum(high - low)])
        source = np.repeat(rows, high - low)
        target = (np.arange(len(source)) - (row_starts[:-1] - low)[source]).astype(np.int32)
        origin = np.empty((len(source), len(SHAPES)), np.int32)
        for shape, (a, b) in enumerate(SHAPES):
            row, column = (source - a).clip(0), target - b
            inside = (source >= a) & (column >= low[row]) & (column < high[row])
            origin[:, shape] = np.where(inside, row_starts[row] + column - low[row], -1)
        return cls(row_starts, source, target, origin)

    def node(self, source: int, target: int) -> int | None:
        first, last = self.row_starts[source], self.row_starts[source + 1] - 1
        inside = self.target[first] <= target <= self.target[last]
        return int(first + target - self.target[first]) if inside else None

    def best_path(self, scores: Floats) -> tuple[Integers, Integers]:
        """The node and the shape of each link on the best path, in order."""
        best = self._forward(scores, np.maximum)
        links = []
        node = len(self.source) - 1
        while node:
            shape = np.argmax(best[self.origin[node]] + scores[node])
            links.append((node, shape))
            node = self.origin[node, shape]
        nodes, shapes = np.array(links[::-1], dtype=np.int64).reshape(-1, 2).T
        return nodes, shapes

    def log_total(self, scores: Floats) -> float:
        """The log of all paths' summed weight."""
        return float(self._forward(scores, np.logaddexp)[-2])

    def posteriors(self, scores: Floats) -> Floats:
        """Each link's posterior probability, by the forward-backward algorithm."""
        forward = self._forward(scores, np.logaddexp)
        visits = np.zeros(len(forward))  # the probability of passing through a node
        visits[-2] = 1
        posteriors = np.zeros(scores.shape, np.float32)
        for row in reversed(self._rows()):
            along = np.cumsum(scores[row, -1], dtype=float) - forward[row]
            with np.errstate(divide="ignore"):
                through = np.logaddexp.accumulate((np.log(visits[row]) + along)[::-1])[::-1] - along
            arrivals = forward[self.origin[row]] + scores[row] - forward[row, None]
            posteriors[row] = np.exp(through[:, None] + arrivals)
            np.add.at(visits, self.origin[row, :-1], posteriors[row, :-1])
        return posteriors

    def _forward(self, scores: Floats, add: np.ufunc) -> Floats:
        total = np.full(len(self.source) + 1, -np.inf)  # origin -1 reads the extra element
        for row in self._rows():
            arrivals = add.reduce(total[self.origin[row, :-1]] + scores[row, :-1], axis=1)
            if row.start == 0:
                arrivals[0] = 0
            # Runs of unmatched targets move along the row. One prefix scan covers them all.
            along = np.cumsum(scores[row, -1], dtype=float)
            total[row] = add.accumulate(arrivals - along) + along
        return total

    def _rows(self) -> list[slice]:
        return list(map(slice, self.row_starts[:-1], self.row_starts[1:]))
