"""A run of Lloyd or Hartigan-Wong, whose whole state lies in one buffer."""

import enum

import numpy as np

from kmns import _tuning
from kmns._core.measured_rows import MeasuredRows
from kmns._core.rows import NO_LABELS, Rows
from kmns._core.sums import ClusterSums
from kmns._core.threads import threads_for
from kmns._core.variants import FORTRAN
from kmns._types import Floats, Labels

# A row may use 4 d + 96 bytes, of which its labels and results take up to 72.
_SPARE_BYTES_A_COLUMN, _SPARE_BYTES_A_ROW = 4, 24
_FEWEST_SPARE_BYTES = 32


class Ifault(enum.IntEnum):
    """How a call to `Workspace.advance` ended; AS 136's codes."""

    CONVERGED = 0
    EMPTY_CLUSTER = 1
    ITERATION_LIMIT = 2
    BAD_CLUSTER_COUNT = 3


class Workspace:
    """One run of Lloyd, Hartigan-Wong, or the one and then the other."""

    def __init__(
        self,
        rows: MeasuredRows,
        centers: Floats,
        momentum: bool = False,
        batch_transfers: bool = False,
    ) -> None:
        length, columns = rows.values.shape
        allowance = (
            _spare_bytes(rows),
            not rows.on_disk,
            momentum,
            batch_transfers,
            threads_for(rows, len(centers)),
        )
        self._rows = rows
        self._shape = centers.shape
        self._fortran = FORTRAN[rows.values.dtype]
        size = self._fortran.run_bytes(length, columns, len(centers), *allowance)
        self._buffer = np.empty(size, np.int8)
        self._fortran.start_run(self._buffer, centers.T, length, rows.value_range, *allowance)
        self.iteration = 0
        self.moved = 0

    def advance(self, transfers: bool, limit: int) -> Ifault:
        """Run Hartigan-Wong if `transfers`, else Lloyd, to the end of iteration `limit` at most."""
        rows = self._rows
        ifault = -1
        while ifault < 0:
            ifault, self.iteration, self.moved = self._fortran.advance_run(
                rows.values.T, rows.scales, rows.weights, self._buffer, transfers, limit
            )
        return Ifault(ifault)

    def clusters(self) -> tuple[Floats, Floats]:
        """Return the centres as the run holds them, and the clusters' weights."""
        return self._read(NO_LABELS)[:2]

    def partition(self) -> tuple[Floats, Labels]:
        """Return the labels, and the centres that follow from them."""
        labels = np.empty(len(self._rows.values), np.int32)
        centers, _, exact = self._read(labels)
        if not exact:
            sums = ClusterSums.of(self._rows, labels, len(centers))
            centers = sums.means(centers, spherical=self._rows.scales.size > 0)
        return centers, labels

    def _read(self, labels: Labels) -> tuple[Floats, Floats, bool]:
        centers, weights = np.empty(self._shape), np.empty(self._shape[0])
        return centers, weights, self._fortran.read_run(self._buffer, centers.T, weights, labels)


def _spare_bytes(rows: Rows) -> int:
    """Return the bytes that each row's bounds may take."""
    length, columns = rows.values.shape
    spare = _SPARE_BYTES_A_COLUMN * columns + _SPARE_BYTES_A_ROW
    if rows.on_disk:
        spare = min(spare, _tuning.BOUND_BYTES_ON_DISK // length)
    return max(spare, _FEWEST_SPARE_BYTES)
