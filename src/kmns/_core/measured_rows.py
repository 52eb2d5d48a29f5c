"""Rows whose value range is known."""

import math
from typing import Final, Self

from kmns import _tuning
from kmns._core.rows import ONES, Rows
from kmns._core.threads import thread_count
from kmns._core.variants import FORTRAN
from kmns._indexing import row_blocks
from kmns._types import Floats, Matrix


class MeasuredRows(Rows):
    """What fits and seeding take. Their screens are scaled by the value range.

    A range that was too small would give wrong answers without a sign, so it cannot be passed in:
    making these rows measures them.
    """

    def __init__(self, rows: Rows, weights: Floats = ONES) -> None:
        assert not rows.scales.size, "rows are measured before they are normalised"
        super().__init__(rows.values, rows.names, weights, rows.threads, rows.on_disk)
        #: No value as stored lies outside these; see `extremes`.
        self.limits: Final = extremes(rows.values, rows.threads)
        #: No two values, once scaled, differ by more.
        self.value_range: Final = self.limits[1] - self.limits[0]

    def normalized(self, scales: Floats) -> Self:
        """Return the rows as unit vectors, whose values lie between -1 and 1."""
        return self._replace(scales=scales, value_range=2.0)


def extremes(matrix: Matrix, threads: int | None) -> tuple[float, float]:
    """Return the lowest and highest values or, if any is not finite, float64's."""
    team = 1 if matrix.size < _tuning.MEASURED_VALUES_FOR_THREADS else thread_count(threads)
    low, high = math.inf, -math.inf
    for block in row_blocks(len(matrix), matrix.shape[1], _tuning.MEASURED_VALUES_A_CALL):
        block_low, block_high = FORTRAN[matrix.dtype].extremes(matrix[block].T, team)
        low, high = min(low, block_low), max(high, block_high)
    return low, high
