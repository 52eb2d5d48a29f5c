"""Drives the Fortran runs, for metrics whose centres are means."""

from typing import Literal

import numpy as np

from kmns import _core
from kmns._core import Ifault, MeasuredRows
from kmns._fit.repair import repair
from kmns._fit.tails import PLAIN, Tail
from kmns._metrics import Geometry, distinct_centers
from kmns._statistics.inertia import between_sum_of_squares, inertia_of
from kmns._types import Floats, Labels, StopReason

type Algorithm = Literal["auto", "lloyd", "hartigan-wong"]

# The relative error of a run's centres, and what that may make of an inertia taken from them.
_CENTER_ROUNDING, _INERTIA_TOLERANCE = 1e-15, 1e-10


class CompiledRun:
    """Lloyd, Hartigan-Wong or both in Fortran, restarted whenever a cluster must be repaired."""

    def __init__(
        self,
        rows: MeasuredRows,
        geometry: Geometry,
        centers: Floats,
        algorithm: Algorithm,
        tail: Tail = PLAIN,
    ) -> None:
        can_transfer = 1 < len(centers) < len(rows.values)
        self.stage = "hartigan-wong" if can_transfer and algorithm == "hartigan-wong" else "lloyd"
        self.iteration = 0
        self.moved = 0
        self._rows = rows
        self._geometry = geometry
        self._earlier_iterations = 0
        self._transfers = self.stage == "hartigan-wong"
        self._transfers_follow = can_transfer and algorithm == "auto"
        self._lloyd_steps = (tail if self._transfers_follow else PLAIN).lloyd_steps
        self._every_row_on_a_center: tuple[Floats, Labels] | None = None
        self._total_ss: float | None = None
        self._may_merge_twins = geometry.is_spherical
        centers = geometry.merge_twins(centers)
        if len(distinct_centers(centers)) < len(centers):  # A copy attracts no row
            self._repair(centers)
        else:
            self._workspace = _core.Workspace(
                rows, centers, tail.momentum, tail.batch_transfers and self._transfers_follow
            )

    def advance(self, limit: int) -> StopReason | None:
        """See `Run.advance`."""
        self.stage = "hartigan-wong" if self._transfers else "lloyd"
        if not self._transfers:
            limit = min(limit, self._lloyd_steps)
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
        if ifault != Ifault.CONVERGED and (self._transfers or self.iteration < self._lloyd_steps):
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
        if not self._geometry.has_sums_of_squares or self._every_row_on_a_center:
            return inertia_of(self._rows, self._geometry, *self.partition())
        centers, weights = self._workspace.clusters()
        between = between_sum_of_squares(centers, weights)
        magnitude = np.sqrt(np.einsum("j,jc,jc->", weights, centers, centers))
        rounding = _CENTER_ROUNDING * np.sqrt(between) * magnitude
        if self._total_ss is not None and rounding < _INERTIA_TOLERANCE * (
            self._total_ss - between
        ):
            return self._total_ss - between
        inertia = inertia_of(self._rows, self._geometry, *self.partition())
        self._total_ss = inertia + between
        return inertia

    def _repair(self, centers: Floats) -> None:
        centers, labels, all_in_use = repair(self._rows, self._geometry, centers)
        if all_in_use:
            self._workspace = _core.Workspace(self._rows, centers)
        else:
            self._every_row_on_a_center = centers, labels

    def _merged_twins(self) -> Floats | None:
        """Return the centres with twins merged, if there are any. Once only, lest the run cycle."""
        if not self._may_merge_twins:
            return None
        self._may_merge_twins = False
        centers = self._workspace.clusters()[0]
        merged = self._geometry.merge_twins(centers)
        return None if np.array_equal(merged, centers) else merged
