"""A matrix in compressed sparse row form."""

import functools
from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmns._core.variants import FORTRAN
from kmns._indexing import row_blocks
from kmns._types import Floats, Integers, Matrix


class Survey(NamedTuple):
    """Each row's squared length, and the number of rows that have each column."""

    squares: Floats
    counts: Integers


class Csr:
    """Each row's columns rise strictly and lie in range, and no stored value is zero.

    It is indexed by row as an array is, which gives those few rows dense.
    """

    def __init__(
        self, starts: Integers, columns: NDArray[np.int32], stored: Matrix, width: int
    ) -> None:
        self.starts: Final = starts
        self.columns: Final = columns
        self.stored: Final = stored
        self.shape: Final = len(starts) - 1, width
        self.size: Final = len(stored)
        self.dtype: Final[np.dtype[Any]] = stored.dtype

    @classmethod
    def of(cls, matrix: Matrix) -> Csr:
        """Return the non-zeros of a dense matrix."""
        length, width = matrix.shape
        places = np.concatenate(
            [
                np.flatnonzero(matrix[block] != 0) + block.start * width
                for block in row_blocks(length, width)
            ]
        )
        starts = places.searchsorted(np.arange(length + 1) * width)
        return cls(starts, (places % width).astype(np.int32), matrix.take(places), width)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, chosen: slice | Integers | list[int]) -> Matrix:
        return self.part(chosen).dense(self.dtype.type)

    def part(self, chosen: slice | Integers | list[int]) -> Csr:
        """Return some rows, still sparse."""
        firsts = self.starts[:-1][chosen]
        lengths = self.starts[1:][chosen] - firsts
        starts = np.concatenate([[0], lengths.cumsum()])
        entries = np.repeat(firsts - starts[:-1], lengths) + np.arange(starts[-1])
        return Csr(starts, self.columns[entries], self.stored[entries], self.shape[1])

    def with_columns(self, kept: Integers) -> Csr:
        """Return only some columns, which are given in rising order."""
        is_kept = np.zeros(self.shape[1], bool)
        is_kept[kept] = True
        entries = np.flatnonzero(is_kept[self.columns])
        columns = kept.searchsorted(self.columns[entries]).astype(np.int32)
        return Csr(entries.searchsorted(self.starts), columns, self.stored[entries], len(kept))

    def scaled(self, scales: Floats) -> Csr:
        """Return the rows in float64, each times its scale if there are any."""
        stored = self.stored.astype(np.float64)
        if scales.size:
            stored *= scales[self.row_numbers()]
        return Csr(self.starts, self.columns, stored, self.shape[1])

    def dense[Real: np.floating[Any]](self, dtype: type[Real]) -> NDArray[Real]:
        """Return the rows with their zeros written out."""
        matrix = np.zeros(self.shape, dtype)
        matrix[self.row_numbers(), self.columns] = self.stored
        return matrix

    def row_numbers(self) -> Integers:
        """Return the row of each stored value."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    @functools.cached_property
    def survey(self) -> Survey:
        """What the kernels need besides the arrays themselves."""
        found, cursor = Survey(np.empty(len(self)), np.zeros(self.shape[1], np.int64)), 0
        while cursor < len(self):
            kernel = FORTRAN[self.dtype].survey_sparse
            cursor = kernel(self.starts, self.columns, self.stored, *found, cursor)
        return found
