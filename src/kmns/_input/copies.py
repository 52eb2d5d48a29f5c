"""Copies a table of any layout and real type into a matrix."""

from typing import Any

import numpy as np

from kmns import _tuning
from kmns._core import can_widen, map_on_threads, thread_count, widen
from kmns._indexing import row_blocks
from kmns._types import Matrix


def copy_values(source: np.ndarray[Any, Any], target: Matrix, threads: int | None) -> None:
    """Fill a matrix from an array of its shape."""
    if can_widen(source, target):
        team = 1 if source.size < _tuning.WIDENED_VALUES_FOR_THREADS else thread_count(threads)
        for block in row_blocks(len(source), source.shape[1], _tuning.COPIED_VALUES_A_TASK):
            widen(source[block], target[block], team)
        return
    if source.size < _tuning.COPIED_VALUES_FOR_THREADS:
        _copy_by_tiles(source, target)
        return
    team = thread_count(threads)
    length, columns = source.shape
    blocks = row_blocks(
        length, columns, min(source.size // team + columns, _tuning.COPIED_VALUES_A_TASK)
    )
    map_on_threads(lambda block: _copy_by_tiles(source[block], target[block]), list(blocks), team)


def _copy_by_tiles(source: np.ndarray[Any, Any], target: Matrix) -> None:
    """Tiles keep a transposition in cache."""
    length, columns = source.shape
    width = max(1, columns)
    if abs(source.strides[0]) < abs(source.strides[1]):
        # NumPy's inner loop runs along a row of the tile, and is slow if that is very short.
        width = 1 if columns <= _tuning.NARROW_COLUMNS else min(columns, _tuning.TILE_COLUMNS)
    with np.errstate(over="ignore"):  # The check of values reports the infinity
        for block in row_blocks(length, width):
            for first in range(0, columns, width):
                target[block, first : first + width] = source[block, first : first + width]
