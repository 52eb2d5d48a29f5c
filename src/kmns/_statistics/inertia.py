"""Totals of cost over all the rows."""

import numpy as np

from kmns._core import Rows
from kmns._metrics import Geometry
from kmns._types import Floats, Labels


def weighted_sum(rows: Rows, values: Floats) -> float:
    """Total a value for each row, by the rows' weights."""
    return float((values * rows.weights if rows.weights.size else values).sum())


def inertia_of(rows: Rows, geometry: Geometry, centers: Floats, labels: Labels) -> float:
    """Return the rows' total weighted cost at their own centres."""
    return weighted_sum(rows, geometry.costs(rows, centers, labels))


def between_sum_of_squares(centers: Floats, weights: Floats) -> float:
    """Return the weighted sum of squares of centres about their mean."""
    offsets = centers - centers[weights.argmax()]  # Keeps the digits of data far from the origin
    offsets -= np.einsum("j,jc->c", weights, offsets) / weights.sum()
    return float(np.einsum("j,jc,jc->", weights, offsets, offsets))
