"""Finds centres that repeat others."""

import numpy as np

from kmns._types import Floats, Labels


def distinct_centers(centers: Floats) -> Labels:
    """Return, in order, the centres that are no copy of an earlier one."""
    first: dict[bytes, int] = {}
    for number, center in enumerate(centers):
        first.setdefault(center.tobytes(), number)
    return np.fromiter(first.values(), np.int32)


def merge_directions(centers: Floats, tolerance: float) -> Floats:
    """Return unit centres, with each that is so near an earlier one made a copy of that."""
    # Only neighbours along an axis can be near. This one is at an odd angle to any lattice.
    axis = np.cos(np.arange(centers.shape[1]))
    heights = (centers * (axis / np.sqrt(np.square(axis).sum()))).sum(axis=1)
    order = heights.argsort()
    near = np.diff(heights[order]) <= 2 * tolerance
    suspects = np.union1d(order[:-1][near], order[1:][near])
    merged = centers.copy()
    while suspects.size:
        same = np.square(centers[suspects] - centers[suspects[0]]).sum(axis=1) <= tolerance**2
        merged[suspects[same]] = centers[suspects[0]]
        suspects = suspects[~same]
    return merged
