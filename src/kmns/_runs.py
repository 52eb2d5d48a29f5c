"""One start, from given centres to a result."""

from typing import Literal, TypeAlias

import numpy as np

from kmns import _kernels
from kmns._kernels import Ifault
from kmns._metrics import EUCLIDEAN, Custom, Euclidean, Geometry
from kmns._pool import map_on_threads
from kmns._repair import empty_clusters, repair
from kmns._result import Result, between_sum_of_squares, summarize
from kmns._rows import Rows
from kmns._stopping import Rules, drive
from kmns._types import Floats, Labels, StopReason

Algorithm: TypeAlias = Literal["auto", "lloyd", "hartigan-wong"]


def fit_from(
    rows: Rows, geometry: Geometry, centers: Floats, algorithm: Algorithm, rules: Rules
) -> Result:
    """Cluster prepared rows from the given centres."""
    run: CompiledRun | PlainRun
    if isinstance(geometry, Euclidean):
        run = CompiledRun(rows, geometry, centers, algorithm)
    else:
        run = PlainRun(rows, geometry, centers)
    reason = drive(run, rules)
    (centers, labels), iterations = run.partition(), run.iteration
    del run  # Frees the work arrays before the result's are allocated
    if rows.weights.size and not rows.weights.all():
        np.copyto(labels, geometry.label(rows, centers), where=rows.weights == 0)
    return summarize(rows, geometry, centers, labels, iterations, reason)


class CompiledRun:
    """Lloyd, Hartigan-Wong or both in Fortran, restarted whenever a cluster must be repaired."""

    def __init__(
        self, rows: Rows, geometry: Geometry, centers: Floats, algorithm: Algorithm
    ) -> None:
        can_transfer = geometry is EUCLIDEAN and 1 < len(centers) < len(rows.values)
        self.stage = "hartigan-wong" if can_transfer and algorithm == "hartigan-wong" else "lloyd"
        self.iteration = 0
        self.moved = 0
        self._rows = rows
        self._geometry = geometry
        self._workspace = _kernels.Workspace(rows, centers)
        self._earlier_iterations = 0
        self._transfers = self.stage == "hartigan-wong"
        self._transfers_follow = can_transfer and algorithm == "auto"
        self._every_row_on_a_center: tuple[Floats, Labels] | None = None
        self._total_ss: float | None = None

    def advance(self, limit: int) -> StopReason | None:
        """See `Run.advance`."""
        self.stage = "hartigan-wong" if self._transfers else "lloyd"
        while True:
            ifault = self._workspace.advance(self._transfers, limit - self._earlier_iterations)
            if ifault != Ifault.EMPTY_CLUSTER:
                break
            self._earlier_iterations += self._workspace.iteration
            centers = self._workspace.clusters()[0]
            del self._workspace
            centers, labels, all_in_use = repair(self._rows, self._geometry, centers)
            if not all_in_use:
                self._every_row_on_a_center = centers, labels
                self.iteration = self._earlier_iterations + 1
                return "converged"
            self._workspace = _kernels.Workspace(self._rows, centers)

        self.iteration = self._earlier_iterations + self._workspace.iteration
        self.moved = self._workspace.moved
        if ifault != Ifault.CONVERGED:
            return None
        if self._transfers_follow and not self._transfers:
            self._transfers = True
            return None
        return "converged"

    def partition(self) -> tuple[Floats, Labels]:
        """Return the centres and labels now."""
        return self._every_row_on_a_center or self._workspace.partition()

    def inertia(self) -> float:
        """See `Run.inertia`. The total sum of squares is fixed, so the centres often suffice."""
        if self._geometry is not EUCLIDEAN or self._every_row_on_a_center:
            return _inertia_of(self._rows, self._geometry, *self.partition())
        centers, weights = self._workspace.clusters()
        between = between_sum_of_squares(centers, weights)
        rounding = (
            1e-15 * np.sqrt(between) * np.sqrt(np.einsum("j,jc,jc->", weights, centers, centers))
        )
        if self._total_ss is not None and rounding < 1e-10 * (self._total_ss - between):
            return self._total_ss - between
        inertia = _inertia_of(self._rows, self._geometry, *self.partition())
        self._total_ss = inertia + between
        return inertia


class PlainRun:
    """Lloyd for any metric, without bounds."""

    stage = "lloyd"

    def __init__(self, rows: Rows, geometry: Geometry, centers: Floats) -> None:
        self.iteration = 0
        self.moved = 0
        self._rows = rows
        self._geometry = geometry
        self._centers = centers.copy()
        self._labels = np.full(len(rows.values), -1, np.int32)
        self._costs: Floats | None = None
        self._counted = rows.weights > 0 if rows.weights.size else np.True_
        self._centers_without_gain: set[bytes] = set()

    def advance(self, limit: int) -> StopReason | None:
        """See `Run.advance`."""
        self.iteration += 1
        nearest, table = self._geometry.rank(self._rows, self._centers, 1)
        labels, costs = nearest[:, 0], table[:, 0]
        if empty_clusters(self._rows, labels, len(self._centers)).size:
            self._centers, labels, all_in_use = repair(self._rows, self._geometry, self._centers)
            if not all_in_use:
                self._labels = labels
                return "converged"
            costs = self._geometry.costs(self._rows, self._centers, labels)

        movers = (labels != self._labels) & self._counted
        self.moved = int(np.count_nonzero(movers))
        changed = np.zeros(len(self._centers), bool)
        changed[labels[movers]] = changed[self._labels[movers]] = True
        gained = self._costs is None or _weighted_sum(self._rows, self._costs - costs) > 0
        self._labels, self._costs = labels, costs
        self._move_centers(np.flatnonzero(changed).tolist())
        if not self.moved:
            return "converged"
        return None if gained else self._end_without_gain()

    def partition(self) -> tuple[Floats, Labels]:
        """Return the centres and labels now."""
        return self._centers, self._labels

    def inertia(self) -> float:
        """See `Run.inertia`."""
        return _inertia_of(self._rows, self._geometry, *self.partition())

    def _move_centers(self, clusters: list[int]) -> None:
        k = len(self._centers)
        # NumPy sorts narrow integers by radix.
        labels = np.where(self._counted, self._labels, k).astype(np.min_scalar_type(k))
        members = np.split(labels.argsort(kind="stable"), np.bincount(labels, minlength=k).cumsum())

        def move(cluster: int) -> None:
            self._centers[cluster] = self._geometry.center(self._rows, members[cluster])

        map_on_threads(move, clusters, _kernels.threads_for(self._rows, 1))

    def _end_without_gain(self) -> StopReason | None:
        if isinstance(self._geometry, Custom):
            return "stalled"
        # Medians can trade tied rows at no gain and still converge; only a repeat is a cycle.
        state = self._centers.tobytes()
        if state in self._centers_without_gain:
            return "converged"
        self._centers_without_gain.add(state)
        return None


def _weighted_sum(rows: Rows, values: Floats) -> float:
    return float((values * rows.weights if rows.weights.size else values).sum())


def _inertia_of(rows: Rows, geometry: Geometry, centers: Floats, labels: Labels) -> float:
    return _weighted_sum(rows, geometry.costs(rows, centers, labels))
