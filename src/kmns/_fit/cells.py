"""Sorted values gathered into cells, which bound where the best breaks can lie.

A cell is *open* while a break may still lie inside it. Two small problems enclose the true one:

- With each cell *collapsed* to its mean, any clusters are also clusters of the values. Their
  inertia is the true one less a constant, the inertia within cells.
- With each open cell *spread* to its two ends, keeping its weight and mean, any centres cost at
  most that much plus the inertia of the spreading. This is Jensen's inequality, since
  min (x - c)² - x² is concave in x. Breaks stay in their cells.

The two differ by the square of the cells' width, so a few rounds leave very few values open.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmns._core import Division, Line, measure_cells
from kmns._indexing import row_blocks
from kmns._types import Floats, Integers

#: Lengths are scaled so that the range is about 2 to this power.
RANGE_EXPONENT = 250
# Well above the rounding of sums that have no negative term.
_SLACK = 1 + 1e-9
_TINY = math.ulp(0.0)


class Cells(NamedTuple):
    """Stretches of distinct, rising values. Lengths are scaled."""

    values: Floats
    value_weights: Floats
    #: The number of values before each cell, and of all; and the distances across those edges.
    edges: Integers
    gaps: Floats
    weights: Floats
    #: How far each cell reaches on either side of its mean.
    below: Floats
    above: Floats
    is_open: NDArray[np.bool_]

    @classmethod
    def of(
        cls, values: Floats, weights: Floats, edges: Integers, is_open: NDArray[np.bool_] | bool
    ) -> Cells:
        """Measure the cells between some edges. One that holds a single value is never open."""
        cell_weights, below, above = measure_cells(values, weights, edges)
        gaps = np.zeros(len(edges))
        for block in row_blocks(len(edges) - 2, 1):  # Python sees Ctrl-C between blocks
            inner = edges[1:-1][block]
            gaps[1:-1][block] = values[inner] - values[inner - 1]
        scale = 2.0 ** min(RANGE_EXPONENT - math.frexp(values[-1] - values[0])[1], 1000)
        for lengths in gaps, below, above:
            lengths *= scale
        is_open = is_open & (np.diff(edges) > 1)
        return cls(values, weights, edges, gaps, cell_weights, below, above, is_open)

    def collapsed(self) -> Line:
        """Return a point at the mean of each cell."""
        gaps = self.gaps.copy()
        gaps[1:-1] += self.above[:-1]
        gaps[1:-1] += self.below[1:]
        return Line(gaps, self.weights)

    def narrowed(self, best: Division, penalty: float) -> Cells:
        """Close and merge cells where a break would cost more than the `best` collapsed clusters.

        A bound through each place comes from the penalised problem, solved from both ends.
        """
        line, places = self._spread()
        totals = line.least_totals(penalty) + line.mirrored().least_totals(penalty)[::-1]
        possible = totals <= _SLACK * (best.inertia + penalty * best.k + self._spreading().sum())
        is_open = self.is_open & possible[places[:-1] + 1]
        kept = possible[places]
        kept[best.edges] = True
        kept[:-1] |= is_open
        kept[1:] |= is_open
        return Cells.of(self.values, self.value_weights, self.edges[kept], is_open[kept[:-1]])

    def split(self, count: int) -> Cells:
        """Cut the open cells into about `count` of equal looseness, or fewer if some are empty."""
        values, cells = self.values, np.flatnonzero(self.is_open)
        first, last = self.edges[cells], self.edges[cells + 1] - 1
        # The inertia of an even stretch grows as the cube of its width.
        shares = np.cbrt(np.maximum(self._spreading(), _TINY))
        cuts = np.minimum(shares * (count / shares.sum()), 2 * (last - first)).astype(np.int64)
        owners, numbers = _counted_out(cuts)
        steps = (values[last] - values[first]) / (cuts + 1)
        at = values[first][owners] + steps[owners] * numbers
        edges = np.minimum(values.searchsorted(at, "right"), last[owners])
        edges = np.sort(np.concatenate([self.edges, edges]))
        edges = edges[np.diff(edges, prepend=-1) > 0]
        parents = self.edges.searchsorted(edges[:-1], "right") - 1
        return Cells.of(values, self.value_weights, edges, self.is_open[parents])

    def most_cells(self) -> int:
        """Return how many cells there would be if the open ones were cut into single values."""
        return len(self.weights) + int((np.diff(self.edges)[self.is_open] - 1).sum())

    def possible_edges(self) -> Integers:
        """Return every edge at which a break may still lie, and the outer two."""
        owners, numbers = _counted_out(np.where(self.is_open, np.diff(self.edges), 1))
        return np.append(self.edges[owners] + numbers - 1, self.edges[-1])

    def _spreading(self) -> Floats:
        """Return the inertia of each open cell, once spread."""
        return (self.weights * self.below * self.above)[self.is_open]

    def _spread(self) -> tuple[Line, Integers]:
        """Return the points with open cells spread, and where the cells' edges fall among them."""
        places = np.concatenate([[0], np.cumsum(1 + self.is_open)])
        gaps, weights = np.empty(places[-1] + 1), np.empty(places[-1])
        closed = self._replace(below=self.below * ~self.is_open, above=self.above * ~self.is_open)
        gaps[places], weights[places[:-1]] = closed.collapsed()
        below, above = self.below[self.is_open], self.above[self.is_open]
        middles = places[:-1][self.is_open] + 1
        gaps[middles] = widths = np.maximum(below + above, _TINY)
        weights[middles - 1] = self.weights[self.is_open] * (above / widths)
        weights[middles] = self.weights[self.is_open] * (below / widths)
        return Line(gaps, np.maximum(weights, _TINY)), places


def _counted_out(counts: Integers) -> tuple[Integers, Integers]:
    """Return each position as many times as its count, and beside it the numbers from 1 to that."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(1, len(owners) + 1) - (counts.cumsum() - counts)[owners]
