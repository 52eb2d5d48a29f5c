"""Finds work for centres that attract no row."""

from collections.abc import Iterator
from typing import Protocol, Self, TypeVar

import numpy as np

from kmns._metrics import Geometry
from kmns._rows import Rows
from kmns._types import Floats, Integers, Labels


class Assignment(Protocol):
    """Rows, wherever they are held, each given to the nearest of some centres."""

    centers: Floats
    #: The clusters that have no row of positive weight.
    empty: Integers

    def redone(self, centers: Floats) -> Self:
        """Return the same rows given to other centres."""

    def costliest_rows(self) -> Iterator[Floats]:
        """Yield the costliest row, then the costliest were that a centre, while any would gain."""


AnyAssignment = TypeVar("AnyAssignment", bound=Assignment)


def refill(assignment: AnyAssignment) -> AnyAssignment:
    """Move idle centres to the costliest rows until all are in use.

    If clusters are still empty, every row lies on a centre, and the spare centres repeat another.
    """
    while (empty := assignment.empty).size:
        centers = assignment.centers.copy()
        moves = list(zip(empty, assignment.costliest_rows(), strict=False))
        if not moves:
            centers[empty] = np.delete(centers, empty, axis=0)[0]
            return assignment.redone(centers)
        for cluster, row in moves:
            centers[cluster] = row
        assignment = assignment.redone(centers)
    return assignment


def counted_costs(rows: Rows, geometry: Geometry, centers: Floats, labels: Labels) -> Floats:
    """Return each row's cost, such that a row without weight is never the costliest."""
    costs = geometry.costs(rows, centers, labels)
    if rows.weights.size:
        costs[rows.weights == 0] = -np.inf
    return costs


def empty_clusters(rows: Rows, labels: Labels, k: int) -> Integers:
    """Return the clusters that have no row of positive weight."""
    unused = np.ones(k, bool)
    unused[labels[rows.weights > 0] if rows.weights.size else labels] = False
    return np.flatnonzero(unused)


def repair(rows: Rows, geometry: Geometry, centers: Floats) -> tuple[Floats, Labels, bool]:
    """Apply `refill` to rows at hand; return centres, labels and whether all are in use."""
    repaired = refill(_LocalAssignment(rows, geometry, centers.copy()))
    return repaired.centers, repaired.labels, not repaired.empty.size


class _LocalAssignment:
    def __init__(self, rows: Rows, geometry: Geometry, centers: Floats) -> None:
        self._rows = rows
        self._geometry = geometry
        self.centers = centers
        self.labels = geometry.label(rows, centers)
        self.empty = empty_clusters(rows, self.labels, len(centers))

    def redone(self, centers: Floats) -> Self:
        return type(self)(self._rows, self._geometry, centers)

    def costliest_rows(self) -> Iterator[Floats]:
        costs = counted_costs(self._rows, self._geometry, self.centers, self.labels)
        all_first = np.zeros_like(self.labels)
        while True:
            row = int(costs.argmax())
            point = self._rows.points([row])
            costs_there = self._geometry.costs(self._rows, point, all_first)
            if not costs_there[row] < costs[row]:
                return
            yield point[0]
            np.minimum(costs, costs_there, out=costs)
