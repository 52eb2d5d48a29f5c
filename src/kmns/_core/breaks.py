"""The steps of the exact fit of one column. An edge is the number of points before it."""

from typing import NamedTuple

import numpy as np

from kmns._core.rows import Rows
from kmns._core.variants import ANY_FORTRAN
from kmns._indexing import row_blocks
from kmns._types import Floats, Integers


def distinct_values(rows: Rows) -> tuple[Floats, Floats]:
    """Return one column's distinct values of positive weight, rising, and their total weights."""
    column = rows.values[:, 0]
    if rows.weights.size:
        values, weights = _sorted_together(column.astype(np.float64), rows.weights.copy())
    else:
        values, weights = np.sort(column).astype(np.float64, copy=False), np.ones(len(column))
    count = ANY_FORTRAN.keep_distinct(values, weights)
    return values[:count], weights[:count]


def _sorted_together(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    # Copies, so that the first pass, which cannot pause, need not wait for fresh pages too.
    pair, spare = (values, weights), (values.copy(), weights.copy())
    shift = 0
    while shift < 64:
        shift, moved = ANY_FORTRAN.sort_further(*pair, *spare, shift)
        if moved:
            pair, spare = spare, pair
    return pair


def measure_cells(
    values: Floats, weights: Floats, edges: Integers
) -> tuple[Floats, Floats, Floats]:
    """Return the weight between each two edges, and how far it reaches below and above its mean."""
    cell_weights, below, above = (np.empty(len(edges) - 1) for _ in range(3))
    for block in row_blocks(len(below), 1):
        measures = cell_weights[block], below[block], above[block]
        ANY_FORTRAN.measure_cells(values, weights, edges[block.start : block.stop + 1], *measures)
    return cell_weights, below, above


class Division(NamedTuple):
    """Clusters of consecutive points: their edges, outer ones included, and their inertia."""

    edges: Integers
    inertia: float

    @property
    def k(self) -> int:
        """The number of clusters."""
        return len(self.edges) - 1


class Line(NamedTuple):
    """Points in order: the distance across each edge (0 for the outer two), and their weights."""

    gaps: Floats
    weights: Floats

    def mirrored(self) -> Line:
        """Return the points in the opposite order."""
        return Line(self.gaps[::-1].copy(), self.weights[::-1].copy())

    def least_totals(self, penalty: float) -> Floats:
        """Return, for the points before each edge, the least inertia plus `penalty` a cluster."""
        return self._solve(penalty)[0]

    def divide(self, penalty: float) -> Division:
        """Return the clusters of least inertia plus `penalty` for each."""
        return self._trace(self._solve(penalty)[1])

    def undivided(self) -> Division:
        """Return the points as one cluster."""
        return self._trace(np.zeros(len(self.gaps), np.int64))

    def _solve(self, penalty: float) -> tuple[Floats, Integers]:
        totals, previous = np.empty(len(self.gaps)), np.empty(len(self.gaps), np.int64)
        sides, cursors = np.empty((len(self.gaps), 3)), np.zeros(3, np.int64)
        while cursors[0] < len(self.weights):
            ANY_FORTRAN.penalized_totals(*self, penalty, totals, previous, sides.T, cursors)
        return totals, previous

    def _trace(self, previous: Integers) -> Division:
        edges = np.empty_like(previous)
        k, inertia = ANY_FORTRAN.trace_clusters(*self, previous, edges)
        return Division(edges[k::-1].copy(), inertia)
