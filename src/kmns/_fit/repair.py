"""Finds work for centres that attract no row."""

import functools
from collections.abc import Callable
from typing import Protocol, Self

import numpy as np

from kmns._core import Rows
from kmns._fit.costliest import Shortlist, costliest_rows, list_costliest
from kmns._metrics import Geometry
from kmns._types import Floats, Integers, Labels


class Assignment(Protocol):
    """Rows, wherever they are held, each given to the nearest of some centres."""

    geometry: Geometry
    centers: Floats
    #: The clusters that have no row of positive weight.
    empty: Integers

    def redone(self, centers: Floats) -> Self:
        """Return the same rows given to other centres."""

    def shortlist(self, centers: Floats, length: int) -> Shortlist:
        """List the costliest rows, given the centres of the last call, or its own, and any more."""


def refill[AnyAssignment: Assignment](assignment: AnyAssignment) -> AnyAssignment:
    """Move idle centres to the costliest rows until all are in use.

    If clusters are still empty, every row lies on a centre, and the spare centres repeat another.
    """
    while (empty := assignment.empty).size:
        centers = assignment.centers.copy()
        targets = costliest_rows(assignment.geometry, centers, len(empty), assignment.shortlist)
        if not len(targets):
            centers[empty] = np.delete(centers, empty, axis=0)[0]
            return assignment.redone(centers)
        centers[empty[: len(targets)]] = targets
        assignment = assignment.redone(centers)
    return assignment


def _empty_clusters(rows: Rows, labels: Labels, k: int) -> Integers:
    """Return the clusters that have no row of positive weight."""
    unused = np.ones(k, bool)
    unused[labels[rows.weights > 0] if rows.weights.size else labels] = False
    return np.flatnonzero(unused)


def repair(rows: Rows, geometry: Geometry, centers: Floats) -> tuple[Floats, Labels, bool]:
    """Apply `refill` to rows at hand; return centres, labels and whether all are in use."""
    repaired = refill(
        LocalAssignment(rows, geometry, centers.copy(), functools.partial(geometry.label, rows))
    )
    return repaired.centers, repaired.labels, not repaired.empty.size


class LocalAssignment:
    """An `Assignment` of rows in memory. `label` finds their nearest among some centres."""

    def __init__(
        self, rows: Rows, geometry: Geometry, centers: Floats, label: Callable[[Floats], Labels]
    ) -> None:
        self._rows = rows
        self._label = label
        self.geometry = geometry
        self.centers = centers
        self.labels = label(centers)
        self.empty = _empty_clusters(rows, self.labels, len(centers))
        self._costs: Floats | None = None
        self._credited = len(centers)

    def redone(self, centers: Floats) -> Self:
        """See `Assignment.redone`."""
        return type(self)(self._rows, self.geometry, centers, self._label)

    def shortlist(self, centers: Floats, length: int) -> Shortlist:
        """See `Assignment.shortlist`."""
        rows, geometry = self._rows, self.geometry
        if self._costs is None:
            self._costs = geometry.costs(rows, self.centers, self.labels)
        if len(added := centers[self._credited :]):
            costs_there = geometry.costs(rows, added, geometry.label(rows, added))
            np.minimum(self._costs, costs_there, out=self._costs)
            self._credited = len(centers)
        return list_costliest(rows, self._costs, length)
