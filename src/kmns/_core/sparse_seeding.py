"""The step of greedy k-means++, for sparse rows."""

import numpy as np

from kmns._core.sparse_rows import SparseRows
from kmns._core.threads import threads_for
from kmns._core.variants import FORTRAN
from kmns._types import Floats, Integers


class SeedCosts:
    """Each row's squared distance to the nearest seed so far. Up to `rounding`, it counts as 0."""

    def __init__(self, rows: SparseRows, trials: int, rounding: float) -> None:
        length, stored = len(rows.values), rows.values.size
        starts = np.concatenate([[0], rows.values.survey.counts.cumsum()])
        lists = np.empty(stored, np.int32), np.empty(stored)
        rows.pass_to(FORTRAN[rows.dtype].transpose_sparse, starts[:-1].copy(), *lists)
        self._kernel, self._threads = (
            FORTRAN[rows.dtype].try_sparse_seeds,
            threads_for(rows, trials),
        )
        self._task = *rows.arrays(), starts, *lists, rounding
        self._lowered = np.empty((trials, length))
        self.costs: Floats = np.full(length, np.inf)

    def add_best(self, candidates: Integers) -> int:
        """Make a seed of the candidate that lowers the weighted cost most, and return it."""
        lowered, totals = self._lowered[: len(candidates)], np.empty(len(candidates))
        self._kernel(*self._task, self.costs, candidates, lowered.T, totals, self._threads)
        best = totals.argmin()
        self.costs[:] = lowered[best]
        return int(candidates[best])
