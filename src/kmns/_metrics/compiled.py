"""What the metrics with Fortran kernels share."""

import numpy as np

from kmns import _core, _tuning
from kmns._core import Measure, Rows
from kmns._metrics.geometry import Geometry
from kmns._metrics.repeats import distinct_centers
from kmns._types import Floats, Labels, Matrix


class Compiled(Geometry):
    """A metric whose distances the Fortran kernels take."""

    centers_are_optimal = True
    _measure: Measure

    def label(self, rows: Rows, centers: Floats) -> Labels:
        if len(rows.values) < _tuning.ROWS_TO_SKIP_COPIES:
            return _core.label(rows, centers, self._measure)
        # A copy wins no row, but would make every row of its original a close call.
        distinct = distinct_centers(centers)
        if len(distinct) == len(centers):
            return _core.label(rows, centers, self._measure)
        labels = _core.label(rows, centers[distinct], self._measure)
        return np.append(distinct, np.int32(-1))[labels]  # -1 stays -1

    def rank(self, rows: Rows, centers: Floats, count: int) -> tuple[Labels, Floats]:
        if count > _core.MOST_RANKED:
            return super().rank(rows, centers, count)
        nearest, costs = _core.rank(rows, centers, count, self._measure)
        return nearest, self._distances(costs)

    def _fill(self, table: Matrix, rows: Rows, centers: Floats) -> None:
        _core.tabulate(table, rows, centers, self._measure)

    def _distances(self, costs: Floats) -> Floats:
        return costs
