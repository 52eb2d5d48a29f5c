"""Rows that a query converts a block at a time, so that it never holds a copy of them all."""

import math
from collections.abc import Iterator

import numpy as np

from kmns import _tuning
from kmns._core import ONES, Rows, extremes
from kmns._indexing import row_blocks
from kmns._input.arguments import check_threads
from kmns._input.arrays import (
    Source,
    as_whole_matrix,
    is_kernel_ready,
    open_table,
    precision_of,
    read_block,
    values_a_read,
)
from kmns._input.rows import as_rows
from kmns._input.sparse import is_sparse
from kmns._input.values import count_alike, first_beyond, largest_allowed, out_of_range
from kmns._types import Matrix, Names, Table


class RowBlocks:
    """Yields each block's place and its rows, which the next block overwrites."""

    def __init__(self, source: Source, threads: int | None) -> None:
        self._source, self._threads = source, threads
        self.shape = source.shape
        self.dtype: np.dtype[np.floating] = np.dtype(precision_of(source))
        self.names = None if isinstance(source, np.ndarray) else source.names

    def __iter__(self) -> Iterator[tuple[slice, Rows]]:
        size = _tuning.QUERIED_BLOCK_VALUES
        if not isinstance(self._source, np.ndarray):
            size = max(size, values_a_read(self._source))
        blocks = list(row_blocks(self.shape[0], self.shape[1], size))
        room: Matrix = np.empty((blocks[0].stop, self.shape[1]), self.dtype)
        for block in blocks:
            values = room[: block.stop - block.start]
            read_block(self._source, block, values, "X", self._threads)
            yield block, Rows(values, self.names, ONES, self._threads)

    def check_range(self) -> None:
        """Refuse what `values.check_range` would refuse in the whole table, in the same words."""
        largest = largest_allowed(self.shape[1], 1)
        for block, rows in self:
            if max(map(abs, extremes(rows.values, self._threads))) > largest:
                cell = first_beyond(largest, rows.values)
                cell = cell._replace(row=block.start + cell.row)
                count = sum(count_alike(cell.value, part.values) for _, part in self)
                raise out_of_range("X", self.names, cell, count, largest) from None


type Queried = Rows | RowBlocks


def rows_to_query(X: Table, threads: int | None = None, wanted: Names = None) -> Queried:
    """Do as `as_rows` does, but leave a large table that needs converting to be read in blocks."""
    if isinstance(X, Rows | RowBlocks):
        return X
    if is_sparse(X):
        return as_rows(X, threads)
    threads = check_threads(threads)
    source = open_table(X, "X", wanted)
    if isinstance(source, np.ndarray) and is_kernel_ready(source):
        return Rows(source, None, ONES, threads)
    if math.prod(source.shape) > _tuning.QUERIED_BLOCK_VALUES:
        return RowBlocks(source, threads)
    return Rows(*as_whole_matrix(source, "X", threads), ONES, threads)
