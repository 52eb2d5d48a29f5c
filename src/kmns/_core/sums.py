"""Totals over each cluster's rows."""

from typing import NamedTuple

import numpy as np

from kmns import _tuning
from kmns._core.rows import Rows
from kmns._core.threads import threads_for
from kmns._core.variants import ANY_FORTRAN, FORTRAN
from kmns._indexing import row_blocks
from kmns._types import Floats, Integers, Labels


class ClusterSums:
    """Each cluster's weighted sum of rows, in double-double. Only this class knows the layout."""

    def __init__(self, parts: Floats) -> None:
        # By cluster, part (high, low) and column. After the columns come weight and row count.
        self._parts = parts

    @classmethod
    def of(cls, rows: Rows, labels: Labels, k: int) -> ClusterSums:
        """Sum the rows of each of k clusters."""
        parts = np.zeros((k, 2, rows.values.shape[1] + 2))  # No kernel is called for no rows
        kernel = FORTRAN[rows.values.dtype].sum_clusters
        rows.pass_to(kernel, rows.weights, labels, parts.T, threads_for(rows, 1))
        return cls(parts)

    def __add__(self, other: ClusterSums) -> ClusterSums:
        """Add the high parts by Knuth's two-sum, and their rounding error to the low parts."""
        left, right = self._parts, other._parts
        high = left[:, 0] + right[:, 0]
        absorbed = high - left[:, 0]
        error = (left[:, 0] - (high - absorbed)) + (right[:, 0] - absorbed)
        return ClusterSums(np.stack([high, left[:, 1] + right[:, 1] + error], axis=1))

    def by_column(self) -> Floats:
        """Return the sums in float64, with shape (k, d)."""
        return self._parts[:, 0, :-2].copy()

    def empty_clusters(self) -> Integers:
        """Return the clusters that have no row of positive weight."""
        return np.flatnonzero(self._parts[:, 0, -1] == 0)

    def means(self, old_centers: Floats, spherical: bool) -> Floats:
        """Return the means, or their directions; where there is none, the old centre."""
        centers = old_centers.copy()
        # Sums that came from another process may be read-only or unaligned.
        parts = self._parts if self._parts.flags.carray else self._parts.copy()
        ANY_FORTRAN.take_means(parts.T, centers.T, spherical)
        return centers


class Tally(NamedTuple):
    """Each cluster's number of rows, their weight and their weighted cost."""

    sizes: Integers
    weights: Floats
    inertia: Floats


def tally(rows: Rows, labels: Labels, costs: Floats, k: int) -> Tally:
    """Total each cluster's rows, weights and weighted costs."""
    totals = np.zeros(k, np.int64), np.zeros(k), np.zeros(k)
    for block in row_blocks(len(labels), 1, _tuning.TALLIED_ROWS_A_CALL):
        ANY_FORTRAN.tally(labels[block], costs[block], rows.weights[block], *totals)
    return Tally(*totals)
