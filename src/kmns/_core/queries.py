"""Distances from rows to centres, and each row's nearest centres."""

import enum
import functools

import numpy as np

from kmns._core.plans import Plans
from kmns._core.rows import NO_LABELS, Rows
from kmns._core.sparse_partition import SparsePartition
from kmns._core.sparse_rows import SparseRows
from kmns._core.threads import threads_for
from kmns._core.variants import ANY_FORTRAN, FORTRAN
from kmns._types import Floats, Labels, Matrix

#: Most centres that `rank` finds for a row.
MOST_RANKED: int = ANY_FORTRAN.constants()[0]

_MEASURES: list[int] = ANY_FORTRAN.constants()[2].tolist()
_NO_SQUARES: Floats = np.empty((0, 1))


class Measure(enum.IntEnum):
    """What a table holds, and what `label` and `rank` go by."""

    EUCLIDEAN = _MEASURES[0]
    MANHATTAN = _MEASURES[1]
    HALF_SQUARE = _MEASURES[2]


def squares(rows: Rows, centers: Floats, labels: Labels = NO_LABELS) -> Floats:
    """Return each row's squared distance to its own centre or, without labels, to the first."""
    if isinstance(rows, SparseRows):
        labels = labels if labels.size else np.zeros(len(rows.values), np.int32)
        return SparsePartition.of_centers(centers).squares(rows, labels)
    found = np.empty(len(rows.values))
    kernel = FORTRAN[rows.values.dtype].cost_rows
    rows.pass_to(kernel, centers.T, labels, found, threads_for(rows, 1))
    return found


class Codebook:
    """Centres that will not change, so that queries need convert them only once."""

    def __init__(self, centers: Floats, measure: Measure) -> None:
        self._centers, self._measure, self._plans = centers, measure, Plans()

    def label(self, rows: Rows) -> Labels:
        """Return each row's nearest centre, or -1 if no distance is finite."""
        labels = np.empty(len(rows.values), np.int32)
        self._find_nearest(rows, labels[:, np.newaxis], _NO_SQUARES)
        return labels

    def rank(self, rows: Rows, count: int) -> tuple[Labels, Floats]:
        """Return each row's nearest centres in order, and its squared or Manhattan distances."""
        shape = len(rows.values), count
        nearest, found = np.empty(shape, np.int32), np.empty(shape)
        self._find_nearest(rows, nearest, found)
        return nearest, found

    def tabulate(self, table: Matrix, rows: Rows, exact: bool) -> None:
        """Fill a table of either precision. Only an exact one has the same bits on every CPU."""
        if isinstance(rows, SparseRows):
            finish = np.sqrt if self._measure is Measure.EUCLIDEAN else lambda squares: squares / 2
            self._by_column.tabulate(table, rows, finish)
            return
        k, columns = self._centers.shape
        fortran, is_narrow = FORTRAN[rows.values.dtype], table.itemsize == 4
        task = self._measure, exact, threads_for(rows, k)
        size = fortran.table_bytes(columns, k, is_narrow, *task)
        tables = (np.empty((k, 0)), table.T) if is_narrow else (table.T, np.empty((k, 0), "f"))
        arguments = self._centers.T, *tables, *task
        self._plans.run(rows, fortran.tabulate, (is_narrow, task), size, *arguments)

    @functools.cached_property
    def _by_column(self) -> SparsePartition:
        return SparsePartition.of_centers(self._centers)

    def _find_nearest(self, rows: Rows, nearest: Labels, found: Floats) -> None:
        if isinstance(rows, SparseRows):
            self._by_column.rank(rows, nearest, found if found.size else np.empty(nearest.shape))
            return
        k, reused = len(self._centers), self._plans.used
        fortran, threads = FORTRAN[rows.values.dtype], threads_for(rows, k)
        manhattan = self._measure is Measure.MANHATTAN
        # Any plan for this task serves any rows. Their number only chooses one, and its size.
        task = nearest.shape[1], found.size > 0, manhattan, threads
        size = fortran.query_bytes(*rows.values.shape, k, *task, reused)
        arguments = self._centers.T, manhattan, nearest.T, found.T, threads, reused
        self._plans.run(rows, fortran.rank_centers, task, size, *arguments)


def label(rows: Rows, centers: Floats, measure: Measure = Measure.EUCLIDEAN) -> Labels:
    """Do as `Codebook.label` does, for centres that serve once."""
    return Codebook(centers, measure).label(rows)


def rank(
    rows: Rows, centers: Floats, count: int, measure: Measure = Measure.EUCLIDEAN
) -> tuple[Labels, Floats]:
    """Do as `Codebook.rank` does, for centres that serve once."""
    return Codebook(centers, measure).rank(rows, count)
