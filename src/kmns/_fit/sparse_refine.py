"""The search by swaps, for sparse rows (compare Fränti's random swap, 2018)."""

import itertools
from collections.abc import Iterator

import numpy as np

from kmns import _core, _tuning
from kmns._core import UNASSIGNED, SparsePartition, SparseRows
from kmns._fit.sparse_run import give_turns
from kmns._fit.sparse_start import usefulness
from kmns._statistics.inertia import weighted_sum
from kmns._types import Integers, Labels

# A swap that gains a smaller share has only found the same clusters again.
_LEAST_GAIN = 1e-9


class SparseSwaps:
    """Dissolves a cluster, starts another from a costly row, and keeps the result if better."""

    def __init__(self, rows: SparseRows, labels: Labels, k: int) -> None:
        self._counted = np.flatnonzero(rows.weights_of())
        #: The best so far, between tries.
        self.clusters = SparsePartition(rows, k)
        self.clusters.move(self._counted, labels[self._counted])

    def run(self, patience: int | None, rng: np.random.Generator) -> Iterator[None]:
        """Search until so many tries in a row have failed, and pause after each."""
        best, failures = self._settle(), 0
        tries = itertools.count() if patience else range(_tuning.MOST_SPARSE_SWAPS)
        for _ in tries:
            if not best or failures == (patience or _tuning.SPARSE_PATIENCE):
                return
            labels = self.clusters.labels.copy()
            self._swap(rng)
            if (inertia := self._settle()) < best * (1 - _LEAST_GAIN):
                best, failures = inertia, 0
            else:
                moved = np.flatnonzero(self.clusters.labels != labels)
                self.clusters.move(moved, labels[moved])
                failures += 1
            yield

    def _swap(self, rng: np.random.Generator) -> None:
        clusters, rows = self.clusters, self.clusters.rows
        costs = clusters.squares(rows, clusters.labels)
        drawn = _core.draw_by_cost(costs, rows.weights, rng.random(1), rows.threads)[0]
        if not drawn.size:
            return
        # The cluster whose rows would lose least elsewhere, of a few that are drawn at random.
        worth = usefulness(clusters, self._counted, clusters.transfer(self._counted).margins)
        sizes = np.bincount(clusters.labels[self._counted], minlength=clusters.k)
        rivals = rng.choice(clusters.k, 1 + clusters.k // _tuning.SPARSE_RIVAL_SHARE, replace=False)
        dissolved = int(rivals[worth[rivals].argmin()])
        if sizes[clusters.labels[drawn[0]]] == 1:
            return
        members = np.setdiff1d(np.flatnonzero(clusters.labels == dissolved), drawn)
        self._put(members, UNASSIGNED)
        self._put(drawn, dissolved)
        clusters.transfer(rng.permutation(members))

    def _put(self, chosen: Integers, cluster: int) -> None:
        self.clusters.move(chosen, np.full(len(chosen), cluster, np.int32))

    def _settle(self) -> float:
        """Make the transfers that gain most, and return the sum of squares."""
        clusters = self.clusters
        for _ in range(_tuning.ITERATIONS_A_SPARSE_SWAP):
            if not give_turns(clusters, self._counted):
                break
        return weighted_sum(clusters.rows, clusters.squares(clusters.rows, clusters.labels))
