"""Lloyd's steps for rows in memory, under any metric."""

import numpy as np

from kmns import _core
from kmns._core import Rows, map_on_threads
from kmns._fit.lloyd import LloydRun
from kmns._fit.repair import LocalAssignment
from kmns._indexing import positions_by_label
from kmns._metrics import Geometry
from kmns._statistics.inertia import inertia_of, weighted_sum
from kmns._types import Floats, Integers, Labels


class PlainRun(LloydRun[LocalAssignment]):
    """Measures every row in every iteration, without bounds."""

    def __init__(self, rows: Rows, geometry: Geometry, centers: Floats) -> None:
        super().__init__(geometry, centers.copy())
        self._rows = rows
        self._labels = np.full(len(rows.values), -1, np.int32)
        self._costs: Floats | None = None
        self._new_costs: Floats = np.empty(0)
        self._counted = rows.weights > 0 if rows.weights.size else np.True_

    def partition(self) -> tuple[Floats, Labels]:
        """Return the centres and labels now."""
        return self._centers, self._labels

    def inertia(self) -> float:
        """See `Run.inertia`."""
        return inertia_of(self._rows, self._geometry, *self.partition())

    def _assign(self) -> LocalAssignment:
        return LocalAssignment(self._rows, self._geometry, self._centers, self._label)

    def _accept(self, assignment: LocalAssignment) -> None:
        self._labels = assignment.labels

    def _update(self, assignment: LocalAssignment) -> bool:
        movers = np.flatnonzero((assignment.labels != self._labels) & self._counted)
        self.moved = len(movers)
        if not self.moved:
            self._accept(assignment)
            return False
        gained, origins = self._has_gained(assignment.labels, movers), self._labels[movers]
        self._accept(assignment)
        self._move_centers(movers, origins)
        return gained

    def _label(self, centers: Floats) -> Labels:
        nearest, table = self._geometry.rank(self._rows, centers, 1)
        self._new_costs = table[:, 0]
        return nearest[:, 0]

    def _has_gained(self, labels: Labels, movers: Integers) -> bool:
        """Say whether this assignment costs less than the last one did."""
        before, self._costs = self._costs, self._new_costs
        return before is None or weighted_sum(self._rows, before - self._new_costs) > 0

    def _move_centers(self, movers: Integers, origins: Labels) -> None:
        changed = np.union1d(origins[origins >= 0], self._labels[movers])
        self._center_afresh(changed.tolist())

    def _center_afresh(self, clusters: list[int]) -> None:
        k = len(self._centers)
        members = positions_by_label(np.where(self._counted, self._labels, k), k)

        def move(cluster: int) -> None:
            self._centers[cluster] = self._center_of(cluster, members[cluster])

        map_on_threads(move, clusters, _core.threads_for(self._rows, 1))

    def _center_of(self, cluster: int, members: Integers) -> Floats:
        return self._geometry.center(self._rows, members)
