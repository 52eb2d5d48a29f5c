"""The metric of k-means proper."""

import numpy as np

from kmns import _core
from kmns._core import Measure, Rows
from kmns._metrics.compiled import Compiled
from kmns._types import Floats, Labels


class Euclidean(Compiled):
    """Squared distance and the mean, which the Fortran kernels take themselves."""

    metric = name = "euclidean"
    centers_are_means = has_sums_of_squares = reveals_bad_rows = True
    square_per_cost = 1.0
    _measure = Measure.EUCLIDEAN

    def costs(self, rows: Rows, centers: Floats, labels: Labels) -> Floats:
        return _core.squares(rows, centers, labels)

    def costs_at(self, distances: Floats) -> Floats:
        return np.square(distances)

    def _distances(self, costs: Floats) -> Floats:
        return np.sqrt(costs, out=costs)


EUCLIDEAN = Euclidean()
