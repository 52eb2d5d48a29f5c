"""The caller's data, in the form that every kernel takes."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from kmns._arrays import as_matrix
from kmns._checks import check_integer, check_range, check_spread, check_weights
from kmns._types import Floats, Integers, Matrix, Names, Table

#: Stands for scales or weights that are all 1.
ONES: Floats = np.empty(0)


class Rows(NamedTuple):
    """Rows with their weights, and how many threads may work on them."""

    values: Matrix
    names: Names = None
    weights: Floats = ONES
    #: Cosine multiplies each row by its scale, to get unit rows without a copy.
    scales: Floats = ONES
    #: No two values in a column differ by more. Fits and seeding need it; scoring does not.
    reach: float = 0.0
    on_disk: bool = False
    threads: int | None = None

    def points(self, chosen: Integers | list[int]) -> Floats:
        """Return some rows, scaled, in float64."""
        points = self.values.take(chosen, axis=0).astype(np.float64, copy=False)
        return points * self.scales[chosen, np.newaxis] if self.scales.size else points

    def part(self, chosen: slice | Integers) -> Rows:
        """Return some rows with their weights and scales."""
        values = self.values[chosen] if isinstance(chosen, slice) else self.values.take(chosen, 0)
        return self._replace(
            values=values,
            weights=self.weights[chosen] if self.weights.size else ONES,
            scales=self.scales[chosen] if self.scales.size else ONES,
        )


def rows_to_fit(X: Table, weights: Table = None, threads: int | None = None) -> Rows:
    """Check data for clustering, unless that has been done."""
    if isinstance(X, Rows):
        return X
    if threads is not None:
        threads = check_integer(threads, "threads")
    values, names = as_matrix(X, "X", threads=threads)
    checked = ONES if weights is None else check_weights(weights, len(values))
    total_weight = checked.sum() if checked.size else len(values)
    reach = check_range(values, "X", names, total_weight, threads)
    check_spread(values, "X")
    return Rows(values, names, checked, ONES, reach, isinstance(X, np.memmap), threads)
