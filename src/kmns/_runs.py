"""One start, from given centres to a result."""

from typing import Literal, TypeAlias

import numpy as np

from kmns import _kernels
from kmns._kernels import Ifault
from kmns._leads import Leads
from kmns._medians import Median
from kmns._metrics import EUCLIDEAN, Euclidean, Geometry, Manhattan
from kmns._pool import map_on_threads
from kmns._repair import empty_clusters, repair
from kmns._repeats import distinct_centers
from kmns._result import Result, between_sum_of_squares, summarize
from kmns._rows import Rows
from kmns._stopping import Rules, drive
from kmns._types import Floats, Integers, Labels, StopReason

Algorithm: TypeAlias = Literal["auto", "lloyd", "hartigan-wong"]


def fit_from(
    rows: Rows, geometry: Geometry, centers: Floats, algorithm: Algorithm, rules: Rules
) -> Result:
    """Cluster prepared rows from the given centres."""
    run: CompiledRun | PlainRun
    if isinstance(geometry, Euclidean):
        run = CompiledRun(rows, geometry, centers, algorithm)
    elif isinstance(geometry, Manhattan):
        run = MedianRun(rows, geometry, centers)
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
        self._earlier_iterations = 0
        self._transfers = self.stage == "hartigan-wong"
        self._transfers_follow = can_transfer and algorithm == "auto"
        self._every_row_on_a_center: tuple[Floats, Labels] | None = None
        self._total_ss: float | None = None
        self._may_merge_twins = True
        centers = geometry.merge_twins(centers)
        if len(distinct_centers(centers)) < len(centers):  # A copy attracts no row
            self._repair(centers)
        else:
            self._workspace = _kernels.Workspace(rows, centers)

    def advance(self, limit: int) -> StopReason | None:
        """See `Run.advance`."""
        self.stage = "hartigan-wong" if self._transfers else "lloyd"
        while not self._every_row_on_a_center:
            ifault = self._workspace.advance(self._transfers, limit - self._earlier_iterations)
            if ifault == Ifault.EMPTY_CLUSTER:
                centers = self._workspace.clusters()[0]
            elif ifault == Ifault.CONVERGED and (merged := self._merged_twins()) is not None:
                centers = merged
                self._earlier_iterations -= 1  # The repair stands in for the idle last iteration
            else:
                break
            self._earlier_iterations += self._workspace.iteration
            del self._workspace
            self._repair(centers)
        else:
            self.iteration = self._earlier_iterations + 1
            return "converged"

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

    def _repair(self, centers: Floats) -> None:
        centers, labels, all_in_use = repair(self._rows, self._geometry, centers)
        if all_in_use:
            self._workspace = _kernels.Workspace(self._rows, centers)
        else:
            self._every_row_on_a_center = centers, labels

    def _merged_twins(self) -> Floats | None:
        """Return the centres with twins merged, if there are any. Once only, lest the run cycle."""
        if self._geometry is EUCLIDEAN or not self._may_merge_twins:
            return None
        self._may_merge_twins = False
        centers = self._workspace.clusters()[0]
        merged = self._geometry.merge_twins(centers)
        return None if np.array_equal(merged, centers) else merged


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
        self._new_costs: Floats = np.empty(0)
        self._counted = rows.weights > 0 if rows.weights.size else np.True_

    def advance(self, limit: int) -> StopReason | None:
        """See `Run.advance`."""
        self.iteration += 1
        labels = self._assign()
        if empty_clusters(self._rows, labels, len(self._centers)).size:
            self._centers, _, all_in_use = repair(self._rows, self._geometry, self._centers)
            labels = self._assign()
            if not all_in_use:
                self._labels = labels
                return "converged"

        movers = np.flatnonzero((labels != self._labels) & self._counted)
        self.moved = len(movers)
        gained = self._has_gained(labels, movers)
        origins, self._labels = self._labels[movers], labels
        if not self.moved:
            return "converged"
        self._move_centers(movers, origins)
        return None if gained else self._end_without_gain()

    def partition(self) -> tuple[Floats, Labels]:
        """Return the centres and labels now."""
        return self._centers, self._labels

    def inertia(self) -> float:
        """See `Run.inertia`."""
        return _inertia_of(self._rows, self._geometry, *self.partition())

    def _assign(self) -> Labels:
        nearest, table = self._geometry.rank(self._rows, self._centers, 1)
        self._new_costs = table[:, 0]
        return nearest[:, 0]

    def _has_gained(self, labels: Labels, movers: Integers) -> bool:
        """Say whether this assignment costs less than the last one did."""
        before, self._costs = self._costs, self._new_costs
        return before is None or _weighted_sum(self._rows, before - self._new_costs) > 0

    def _move_centers(self, movers: Integers, origins: Labels) -> None:
        changed = np.union1d(origins[origins >= 0], self._labels[movers])
        self._center_afresh(changed.tolist())

    def _center_afresh(self, clusters: list[int]) -> None:
        k = len(self._centers)
        members = _positions_by_label(np.where(self._counted, self._labels, k), k)

        def move(cluster: int) -> None:
            self._centers[cluster] = self._center_of(cluster, members[cluster])

        map_on_threads(move, clusters, _kernels.threads_for(self._rows, 1))

    def _center_of(self, cluster: int, members: Integers) -> Floats:
        return self._geometry.center(self._rows, members)

    def _end_without_gain(self) -> StopReason | None:
        return "stalled"


class MedianRun(PlainRun):
    """The same steps for the Manhattan metric, with work only where rows may move."""

    def __init__(self, rows: Rows, geometry: Geometry, centers: Floats) -> None:
        super().__init__(rows, geometry, centers)
        self._bounds = Leads(rows, centers)
        self._medians: dict[int, Median] = {}
        self._assigned_by = centers
        self._known_inertia = np.inf
        self._centers_without_gain: set[bytes] = set()

    def _assign(self) -> Labels:
        return self._bounds.label(self._centers)

    def _has_gained(self, labels: Labels, movers: Integers) -> bool:
        rows, earlier_centers = self._rows, self._assigned_by
        self._assigned_by = self._centers.copy()
        if self.iteration == 1 or not movers.size:
            return True
        # A mover gains its lead at least, and no step raises the inertia.
        weights = rows.weights[movers] if rows.weights.size else 1.0
        least_gain = (self._bounds.leads[movers] * weights).sum()
        if least_gain > self._bounds.rounding * self._known_inertia:
            return True
        before = self._geometry.costs(rows, earlier_centers, self._labels)
        self._known_inertia = _weighted_sum(rows, before)
        return _weighted_sum(rows, before - self._geometry.costs(rows, self._centers, labels)) > 0

    def _move_centers(self, movers: Integers, origins: Labels) -> None:
        k = len(self._centers)
        left = _positions_by_label(np.where(origins < 0, k, origins), k)
        joined = _positions_by_label(self._labels[movers], k)
        stale = []
        for cluster in range(k):
            if not (left[cluster].size or joined[cluster].size):
                continue
            median = self._medians.get(cluster)
            if median and median.follow(movers[left[cluster]], movers[joined[cluster]]):
                self._centers[cluster] = median.center
            else:
                stale.append(cluster)
        if stale:
            self._center_afresh(stale)

    def _center_of(self, cluster: int, members: Integers) -> Floats:
        self._medians[cluster] = Median(self._rows, members)
        return self._medians[cluster].center

    def _end_without_gain(self) -> StopReason | None:
        # Medians can trade tied rows at no gain and still converge; only a repeat is a cycle.
        state = self._centers.tobytes()
        if state in self._centers_without_gain:
            return "converged"
        self._centers_without_gain.add(state)
        return None


def _positions_by_label(labels: Labels, k: int) -> list[Integers]:
    """Return where each label from 0 to k is."""
    narrow = labels.astype(np.min_scalar_type(k))  # NumPy sorts narrow integers by radix
    return np.split(narrow.argsort(kind="stable"), np.bincount(narrow, minlength=k).cumsum())


def _weighted_sum(rows: Rows, values: Floats) -> float:
    return float((values * rows.weights if rows.weights.size else values).sum())


def _inertia_of(rows: Rows, geometry: Geometry, centers: Floats, labels: Labels) -> float:
    return _weighted_sum(rows, geometry.costs(rows, centers, labels))
