"""The second kind of rows, which have kernels of their own."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from kmns._core.csr import Csr
from kmns._core.measured_rows import MeasuredRows, extremes
from kmns._core.rows import ONES, Rows
from kmns._types import Floats, Integers


class SparseRows(Rows):
    """Rows whose values are a `Csr`, and are known to be in range."""

    values: Csr  # type: ignore[assignment,misc]

    def __init__(self, values: Csr, threads: int | None = None) -> None:
        super().__init__(values, threads=threads)  # type: ignore[arg-type]

    @property
    def row_length(self) -> int:
        """See `Rows.row_length`."""
        return self.values.size // len(self.values)

    def points(self, chosen: Integers | list[int]) -> Floats:
        """See `Rows.points`."""
        scales = self.scales[chosen] if self.scales.size else ONES
        return self.values.part(chosen).scaled(scales).dense(np.float64)

    def occupied_columns(self, chosen: Integers) -> Integers:
        """See `Rows.occupied_columns`."""
        return np.union1d(self.values.part(chosen).columns, [0])  # Never none

    def cells(self, chosen: Integers, columns: Integers) -> Floats:
        """See `Rows.cells`."""
        part = self.part(chosen)
        return part.values.with_columns(columns).scaled(part.scales).dense(np.float64)

    def packed(self) -> Self:
        """See `Rows.packed`."""
        occupied = self.occupied_columns(np.arange(len(self.values)))
        return self._replace(values=self.values.with_columns(occupied))

    def pass_to(self, kernel: Callable[..., int], *arguments: Any, until: int = -1) -> None:
        """Call a kernel that pauses, until it has been through all the rows or so many steps."""
        arrays, cursor = self.arrays(), 0
        while cursor < (len(self.values) if until < 0 else until):
            cursor = kernel(*arrays, *arguments, cursor)

    def arrays(self) -> tuple[Any, ...]:
        """Return the first arguments of every sparse kernel."""
        csr = self.values
        return csr.starts, csr.columns, csr.stored, csr.survey.squares, self.scales, self.weights

    def _values_of(self, chosen: slice | Integers) -> Any:
        return self.values.part(chosen)


class MeasuredSparseRows(SparseRows, MeasuredRows):
    """Sparse rows for a fit."""

    def __init__(self, rows: SparseRows, weights: Floats = ONES) -> None:
        low, high = extremes(rows.values.stored[:, np.newaxis], rows.threads)
        if rows.values.size < rows.shape[0] * rows.shape[1]:
            low, high = min(low, 0.0), max(high, 0.0)
        vars(self).update(vars(rows), weights=weights, limits=(low, high), value_range=high - low)


def measure(rows: Rows, weights: Floats) -> MeasuredRows:
    """Return rows of either kind with their value range."""
    if isinstance(rows, SparseRows):
        return MeasuredSparseRows(rows, weights)
    return MeasuredRows(rows, weights)
