"""What the metrics with Fortran kernels share."""

import numpy as np

from kmns import _core, _tuning
from kmns._core import Codebook, Measure, Rows
from kmns._metrics.geometry import Geometry, Scorer
from kmns._metrics.repeats import distinct_centers
from kmns._types import Floats, Labels, Matrix


class Compiled(Geometry):
    """A metric whose distances the Fortran kernels take."""

    centers_are_optimal = True
    _measure: Measure

    def scorer(self, centers: Floats) -> Scorer:
        return _CompiledScorer(self, centers)

    def _fill(self, table: Matrix, rows: Rows, centers: Floats) -> None:
        Codebook(centers, self._measure).tabulate(table, rows, exact=True)

    def _distances(self, costs: Floats) -> Floats:
        return costs


class _CompiledScorer(Scorer):
    _geometry: Compiled

    def __init__(self, geometry: Compiled, centers: Floats) -> None:
        super().__init__(geometry, centers)
        self._codebook = Codebook(centers, geometry._measure)
        #: The centres that are no copies, and their numbers unless that is all of them.
        self._distinct: tuple[Codebook, Labels | None] | None = None

    def label(self, rows: Rows) -> Labels:
        if self._distinct is None:
            if len(rows.values) < _tuning.ROWS_TO_SKIP_COPIES:
                return self._codebook.label(rows)
            self._distinct = self._without_copies()
        codebook, numbers = self._distinct
        return codebook.label(rows) if numbers is None else numbers[codebook.label(rows)]

    def rank(self, rows: Rows, count: int) -> tuple[Labels, Floats]:
        if count > _core.MOST_RANKED:
            return super().rank(rows, count)
        nearest, costs = self._codebook.rank(rows, count)
        return nearest, self._geometry._distances(costs)

    def fill(self, table: Matrix, rows: Rows) -> None:
        self._codebook.tabulate(table, rows, exact=False)

    def _without_copies(self) -> tuple[Codebook, Labels | None]:
        """A copy wins no row, but would make every row of its original a close call."""
        distinct = distinct_centers(self._centers)
        if len(distinct) == len(self._centers):
            return self._codebook, None
        codebook = Codebook(self._centers[distinct], self._geometry._measure)
        return codebook, np.append(distinct, np.int32(-1))  # -1 stays -1
