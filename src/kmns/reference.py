"""Algorithm AS 136 in plain Python: the specification that the Fortran is tested against.

It follows J. A. Hartigan and M. A. Wong, *Applied Statistics* 28 (1979), 100-108, whose names are
given in capitals. Only the checks of the arguments and the result's type are shared with the rest.
"""

import contextlib
import itertools
import math
from collections.abc import Sequence

import numpy as np

from kmns._as136 import check_arguments
from kmns._errors import ConvergenceError, EmptyClusterError
from kmns._model import Model
from kmns._result import Result
from kmns._types import Names, StopReason, Table

__all__ = ["as136"]

type _Point = list[float]
_LEAST_GAIN = 1e-12
_MOST_RUNNING_SWEEPS = 50  # Where R gives up
_MOST_RUNNING_ITERATIONS = 1000


def as136(X: Table, centers: Table, *, max_iter: int | None = None) -> Result:
    """Cluster exactly as `kmns.as136` does, with the same checks and exceptions, but slowly.

    Parameters
    ----------
    X : array-like of shape (n, d)
        One row for each point; 1-D means one column.
    centers : array-like of shape (k, d)
        Where to start, with 1 < k < n.
    max_iter : int, optional
        Most optimal-transfer passes. By default there is no limit.

    Returns
    -------
    Result
    """
    rows, start, limit = check_arguments(X, centers, max_iter)
    run = _HartiganWong(rows.values.tolist(), start.tolist())
    result = run.result(run.kmns(limit), rows.names)
    if not result.converged:
        raise ConvergenceError(result)
    return result


def _square(point: _Point, center: _Point) -> float:
    total = 0.0  # Not sum(), which rounds differently from Python 3.12 on
    for x, c in zip(point, center, strict=True):
        total += (x - c) * (x - c)
    return total


def _exact_mean(points: Sequence[_Point]) -> tuple[_Point, _Point]:
    """Return the mean, rounded once, and what the rounding took from it."""
    mean, residue = [], []
    for column in zip(*points, strict=True):
        quotient = math.fsum(column) / len(column)
        remainder = math.fsum(column + (-quotient,) * len(column)) / len(column)
        mean.append(quotient + remainder)
        residue.append(remainder - (mean[-1] - quotient))
    return mean, residue


class _GainsTooSmallError(Exception):
    """Even exact means have brought the run back to an earlier state."""


class _HartiganWong:
    def __init__(self, points: list[_Point], centers: list[_Point]) -> None:
        self.points = points  # A
        self.clusters = range(len(centers))
        self.labels: list[int] = []  # IC1
        self.second: list[int] = []  # IC2
        for point in points:
            squares = [_square(point, center) for center in centers]
            nearest = sorted(self.clusters, key=squares.__getitem__)
            self.labels.append(nearest[0])
            self.second.append(nearest[1])

        self.sizes = [0] * len(centers)  # NC
        sums = [[0.0] * len(center) for center in centers]
        for point, own in zip(points, self.labels, strict=True):
            self.sizes[own] += 1
            sums[own] = [total + x for total, x in zip(sums[own], point, strict=True)]
        if 0 in self.sizes:
            raise EmptyClusterError.about(self.sizes.index(0))
        self.centers = [[total / self.sizes[j] for total in sums[j]] for j in self.clusters]  # C

        #: By cluster; filled once a cycle has shown that the paper's running means will not do.
        self.residues: dict[int, _Point] = {}
        self.iteration = 0
        self.step = 0  # One for each row of each pass
        self.optimal_step = 0  # Likewise, in optimal transfer alone
        self.idle_steps = 0  # INDX
        self.updated_at = [0] * len(centers)  # NCP
        self.live_until = [len(points) + 1] * len(centers)  # LIVE and ITRAN
        self.passes = 0
        self.checkpoint: object = None

    def kmns(self, limit: int) -> StopReason:
        """Alternate the two stages until no row moves."""
        with contextlib.suppress(_GainsTooSmallError):
            while True:
                if self.iteration == limit:
                    return "max_iter"
                self.escape_cycle("optimal", overdue=self.iteration >= _MOST_RUNNING_ITERATIONS)
                self.iteration += 1
                if self.optra():
                    break
                self.qtran()
                if len(self.clusters) == 2:  # Every row's second choice was its only one
                    break
        return "converged"

    def optra(self) -> bool:
        """Move each row to its best cluster, and say whether a whole round of rows has stayed."""
        for row, point in enumerate(self.points):
            self.step += 1
            self.optimal_step += 1
            self.idle_steps += 1
            own, second = self.labels[row], self.second[row]
            if self.sizes[own] > 1:
                best = second
                least_cost = _square(point, self.centers[best]) * self.joining_factor(best)  # R2
                for other in self.clusters:
                    if other in (own, second) or not (self.is_live(own) or self.is_live(other)):
                        continue
                    square = _square(point, self.centers[other])
                    if square < least_cost / self.joining_factor(other):
                        best, least_cost = other, square * self.joining_factor(other)
                self.second[row] = best
                if least_cost < self.saving(row) and self.is_real_gain(row):
                    self.transfer(row, live_until=self.optimal_step + len(self.points))
            if self.idle_steps == len(self.points):
                return True
        return False

    def qtran(self) -> None:
        """Swap rows with their second choices until a whole round of them has stayed."""
        rows = len(self.points)
        last_transfer = self.step
        for sweeps in itertools.count():
            self.escape_cycle("quick", overdue=sweeps >= _MOST_RUNNING_SWEEPS)
            for row, point in enumerate(self.points):
                self.step += 1
                own, second = self.labels[row], self.second[row]
                changed = self.step < max(self.updated_at[own], self.updated_at[second]) + rows
                if changed and self.sizes[own] > 1:
                    break_even = self.saving(row) / self.joining_factor(second)
                    if _square(point, self.centers[second]) < break_even and self.is_real_gain(row):
                        self.transfer(row, live_until=self.optimal_step + rows + 1)
                        last_transfer = self.step
                if self.step == last_transfer + rows:  # ICOUN
                    return

    def is_live(self, cluster: int) -> bool:
        return self.optimal_step < self.live_until[cluster]

    def joining_factor(self, cluster: int) -> float:  # AN2
        return self.sizes[cluster] / (self.sizes[cluster] + 1)

    def leaving_factor(self, cluster: int) -> float:  # AN1
        return self.sizes[cluster] / (self.sizes[cluster] - 1)

    def saving(self, row: int) -> float:  # D
        own = self.labels[row]
        return _square(self.points[row], self.centers[own]) * self.leaving_factor(own)

    def transfer(self, row: int, live_until: int) -> None:
        """Swap a row's cluster with its second choice."""
        own, second = self.labels[row], self.second[row]
        self.labels[row], self.second[row] = second, own
        self.idle_steps = 0
        for cluster, change in (own, -1), (second, 1):
            size = self.sizes[cluster]
            self.sizes[cluster] += change
            self.updated_at[cluster] = self.step
            self.live_until[cluster] = live_until
            if self.residues:
                self.center_exactly(cluster)
            else:
                self.centers[cluster] = [
                    (c * size + change * x) / (size + change)
                    for c, x in zip(self.centers[cluster], self.points[row], strict=True)
                ]

    # The rest is not in the paper, whose loops never end if rounding makes a tie gain both ways.

    def escape_cycle(self, stage: str, overdue: bool) -> None:
        """Turn to exact means if overdue, or if the state repeats that at pass 8, 16, 32, ..."""
        if self.state(stage) == self.checkpoint or (overdue and not self.residues):
            if self.residues:
                raise _GainsTooSmallError
            for cluster in self.clusters:
                self.center_exactly(cluster)
            self.passes, self.checkpoint = 0, None
        self.passes += 1
        if self.passes >= 8 and self.passes.bit_count() == 1:
            self.checkpoint = self.state(stage)

    def state(self, stage: str) -> object:
        return stage, list(self.centers), list(self.labels), list(self.second)

    def center_exactly(self, cluster: int) -> None:
        members = [p for p, own in zip(self.points, self.labels, strict=True) if own == cluster]
        self.centers[cluster], self.residues[cluster] = _exact_mean(members)

    def is_real_gain(self, row: int) -> bool:
        """After a cycle, say whether a swap gains for the unrounded means, beyond rounding."""
        if not self.residues:
            return True

        def square_to(cluster: int) -> float:
            gaps = [x - c for x, c in zip(self.points[row], self.centers[cluster], strict=True)]
            return _square(gaps, self.residues[cluster])

        own, second = self.labels[row], self.second[row]
        saving = square_to(own) * self.leaving_factor(own)
        return square_to(second) * self.joining_factor(second) < saving * (1 - _LEAST_GAIN)

    def result(self, reason: StopReason, names: Names) -> Result:
        for cluster in self.clusters:
            self.center_exactly(cluster)
        costs, inertia = [], [0.0] * len(self.clusters)  # WSS
        for point, own in zip(self.points, self.labels, strict=True):
            costs.append(_square(point, self.centers[own]))
            inertia[own] += costs[-1]
        return Result(
            model=Model(self.centers, feature_names=names),
            labels=np.array(self.labels, np.int32),
            costs=np.array(costs),
            sizes=np.array(self.sizes, np.int64),
            cluster_weights=np.array(self.sizes, np.float64),
            cluster_inertia=np.array(inertia),
            n_iter=self.iteration,
            stop_reason=reason,
        )
