"""Finds work for centres that attract no row."""

import numpy as np

from kmns._metrics import Geometry
from kmns._rows import Rows
from kmns._types import Floats, Integers, Labels


def empty_clusters(rows: Rows, labels: Labels, k: int) -> Integers:
    """Return the clusters that have no row of positive weight."""
    unused = np.ones(k, bool)
    unused[labels[rows.weights > 0] if rows.weights.size else labels] = False
    return np.flatnonzero(unused)


def repair(rows: Rows, geometry: Geometry, centers: Floats) -> tuple[Floats, Labels, bool]:
    """Move idle centres to the costliest rows; return centres, labels and whether all are in use.

    If not, every row already lies on a centre, and the spare ones repeat another.
    """
    centers = centers.copy()
    exhausted = False
    while True:
        labels = geometry.label(rows, centers)
        empty = empty_clusters(rows, labels, len(centers))
        if not empty.size:
            return centers, labels, True
        if exhausted:
            centers[empty] = centers[np.setdiff1d(np.arange(len(centers)), empty)[0]]
            return centers, geometry.label(rows, centers), False
        exhausted = not _relocate(rows, geometry, centers, labels, empty)


def _relocate(
    rows: Rows, geometry: Geometry, centers: Floats, labels: Labels, empty: Integers
) -> bool:
    """Move the empty clusters' centres in place, and say whether any found a row to help."""
    costs = geometry.costs(rows, centers, labels)
    if rows.weights.size:
        costs[rows.weights == 0] = -np.inf
    all_first = np.zeros_like(labels)
    for moved, cluster in enumerate(empty):
        row = int(costs.argmax())
        point = rows.points([row])
        costs_there = geometry.costs(rows, point, all_first)
        if not costs_there[row] < costs[row]:
            return moved > 0
        centers[cluster] = point[0]
        np.minimum(costs, costs_there, out=costs)
    return True
