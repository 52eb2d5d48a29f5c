"""Lloyd's steps and Hartigan's transfers, for sparse rows."""

import numpy as np

from kmns import _tuning
from kmns._core import SparsePartition, SparseRows
from kmns._fit.compiled_run import Algorithm
from kmns._fit.repair import repair
from kmns._metrics import Geometry
from kmns._statistics.inertia import inertia_of, weighted_sum
from kmns._types import Floats, Integers, Labels, StopReason

_TRANSFERS = "hartigan-wong"


class SparseRun:
    """Starts from centres, or takes over a partition. The latter needs no Lloyd's steps first."""

    def __init__(
        self,
        rows: SparseRows,
        geometry: Geometry,
        start: Floats | SparsePartition,
        algorithm: Algorithm,
    ) -> None:
        self.iteration = 0
        self.moved = 0
        self._rows, self._geometry = rows, geometry
        self._counted = np.flatnonzero(rows.weights_of())
        self._every_row_on_a_center: tuple[Floats, Labels] | None = None
        self._transfers_follow = algorithm != "lloyd"
        self._transfers = algorithm == _TRANSFERS
        if isinstance(start, SparsePartition):
            self._clusters, self._given = start, None
            self._transfers = self._transfers_follow
        else:
            self._given = geometry.merge_twins(start)
        self.stage = _TRANSFERS if self._transfers else "lloyd"

    def advance(self, limit: int) -> StopReason | None:
        """See `Run.advance`."""
        self.iteration += 1
        self.stage = _TRANSFERS if self._transfers else "lloyd"
        if self._given is not None:
            self._assign_to(self._given)
            self.moved, self._given = len(self._counted), None
        elif self._transfers:
            self._transfer()
        else:
            self._step()
        if self._every_row_on_a_center:
            return "converged"
        if self.moved:
            return None
        if self._transfers or not self._transfers_follow:
            return "converged"
        self._transfers = True
        return None

    def partition(self) -> tuple[Floats, Labels]:
        """Return the centres and labels now. Rows without weight are in cluster 0."""
        if self._every_row_on_a_center:
            return self._every_row_on_a_center
        centers, labels = self._clusters.centers(), self._clusters.labels
        if self._geometry.is_spherical:
            # Where unit rows cancel, every direction costs the same.
            for cluster in np.flatnonzero(~centers.any(axis=1)):
                centers[cluster] = self._rows.points([int(np.argmax(labels == cluster))])[0]
        return centers, np.maximum(labels, 0)

    def inertia(self) -> float:
        """See `Run.inertia`."""
        if self._every_row_on_a_center:
            return inertia_of(self._rows, self._geometry, *self._every_row_on_a_center)
        squares = self._clusters.squares(self._rows, self._clusters.labels)
        return weighted_sum(self._rows, squares) / self._geometry.square_per_cost

    def _assign_to(self, centers: Floats) -> None:
        centers, labels, all_in_use = repair(self._rows, self._geometry, centers)
        if all_in_use:
            self._clusters = SparsePartition(self._rows, len(centers))
            self._clusters.move(self._counted, labels[self._counted])
        else:
            self._every_row_on_a_center = centers, labels

    def _step(self) -> None:
        clusters, counted = self._clusters, self._counted
        targets = clusters.nearest(counted)
        moves = targets != clusters.labels[counted]
        self.moved = int(np.count_nonzero(moves))
        if np.bincount(targets, minlength=clusters.k).all():
            clusters.move(counted[moves], targets[moves])
        else:
            self._assign_to(self.partition()[0])

    def _transfer(self) -> None:
        before = self._clusters.labels.copy()
        give_turns(self._clusters, self._counted)
        self.moved = int(np.count_nonzero(self._clusters.labels != before))


def give_turns(clusters: SparsePartition, chosen: Integers, depth: int = 0) -> bool:
    """Give rows a turn each, and then more to those that came nearest to moving. Say if any moved.

    Like AS 136's quick transfers, the further turns make most of the moves for little of the work.
    """
    before = clusters.labels[chosen]
    margins = clusters.transfer(chosen).margins
    moved = int(np.count_nonzero(clusters.labels[chosen] != before))
    count = int(len(chosen) * _tuning.DOUBTFUL_SHARE)
    if 0 < moved * _tuning.DOUBTFUL_PER_MOVE < count and depth < _tuning.DOUBTFUL_DEPTH:
        doubtful = chosen[margins <= np.partition(margins, count)[count]]
        for _ in range(_tuning.DOUBTFUL_PASSES):
            if not give_turns(clusters, doubtful, depth + 1):
                break
    return moved > 0
