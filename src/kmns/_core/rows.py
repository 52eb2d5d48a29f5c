"""The caller's data, in the form that every kernel takes."""

from collections.abc import Callable
from typing import Any, Final, Self

import numpy as np

from kmns._types import Floats, Integers, Labels, Matrix, Names

#: Stands for scales or weights that are all 1.
ONES: Floats = np.empty(0)
#: Tells a kernel that there are no labels to read or write.
NO_LABELS: Labels = np.empty(0, np.int32)


class Rows:
    """Rows with their weights, and how many threads may work on them. Queries take these."""

    def __init__(
        self,
        values: Matrix,
        names: Names = None,
        weights: Floats = ONES,
        threads: int | None = None,
        on_disk: bool = False,
    ) -> None:
        self.values: Final = values
        self.names: Final = names
        self.weights: Final = weights
        #: Cosine multiplies each row by its scale, to get unit rows without a copy.
        self.scales: Final = ONES
        self.threads: Final = threads
        self.on_disk: Final = on_disk

    @property
    def shape(self) -> tuple[int, ...]:
        """The numbers of rows and columns."""
        return self.values.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type in which kernels get the rows."""
        return self.values.dtype

    @property
    def row_length(self) -> int:
        """The values that a typical row stores."""
        return int(self.values.shape[1])

    def points(self, chosen: Integers | list[int]) -> Floats:
        """Return some rows, scaled, in float64."""
        points = self.values.take(chosen, axis=0).astype(np.float64, copy=False)
        return points * self.scales[chosen, np.newaxis] if self.scales.size else points

    def occupied_columns(self, chosen: Integers) -> Integers:
        """Return the columns in which some rows may have other values than 0."""
        return np.arange(self.shape[1])

    def cells(self, chosen: Integers, columns: Integers) -> Floats:
        """Return some columns of some rows, scaled, in float64."""
        cells = self.values[chosen[:, np.newaxis], columns].astype(np.float64, copy=False)
        return cells * self.scales[chosen, np.newaxis] if self.scales.size else cells

    def packed(self) -> Self:
        """Return rows with the same distances between them, in no more columns than they occupy."""
        return self

    def weights_of(self, chosen: Integers | None = None) -> Floats:
        """Return the weights of some rows, or all, written out even if they are 1."""
        if self.weights.size:
            return self.weights if chosen is None else self.weights[chosen]
        return np.ones(len(self.values if chosen is None else chosen))

    def part(self, chosen: slice | Integers) -> Self:
        """Return some rows with their weights and scales."""
        return self._replace(
            values=self._values_of(chosen),
            weights=self.weights[chosen] if self.weights.size else ONES,
            scales=self.scales[chosen] if self.scales.size else ONES,
        )

    def on_one_thread(self) -> Self:
        """Return the rows for a caller that is itself one of several threads."""
        return self._replace(threads=1)

    def weighted(self, weights: Floats) -> Self:
        """Return the rows with other weights."""
        return self._replace(weights=weights)

    def unweighted(self) -> Self:
        """Return the rows, each with weight 1."""
        return self._replace(weights=ONES)

    def normalized(self, scales: Floats) -> Self:
        """Return the rows as unit vectors, given the reciprocals of their lengths."""
        return self._replace(scales=scales)

    def pass_to(self, kernel: Callable[..., int], *arguments: Any) -> None:
        """Call a kernel that pauses at a row, until it has been through all of them."""
        cursor = 0
        while cursor < len(self.values):
            cursor = kernel(self.values.T, self.scales, *arguments, cursor)

    def _values_of(self, chosen: slice | Integers) -> Matrix:
        return self.values[chosen] if isinstance(chosen, slice) else self.values.take(chosen, 0)

    def _replace(self, **changes: Any) -> Self:
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), **changes)
        return copy
