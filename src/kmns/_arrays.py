"""Turns whatever table the caller holds into a matrix that the kernels read in place."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from kmns._errors import InputError, InputTypeError
from kmns._frames import Frame, open_frame
from kmns._pool import map_on_threads
from kmns._types import Matrix, Names, Table
from kmns._variants import thread_count

_NUMERIC_KINDS = "biuf"
_KERNEL_TYPES = (np.dtype(np.float32), np.dtype(np.float64))
_CACHED_ELEMENTS = 1 << 16
_ELEMENTS_FOR_THREADS = 1 << 22
# float() takes these, but they are not real numbers.
_NOT_REAL = (str, bytes, np.complexfloating, np.datetime64, np.timedelta64)
_NARROW_COLUMNS = 4
_TILE_COLUMNS = 32


def row_blocks(rows: int, width: int, elements: int = _CACHED_ELEMENTS) -> Iterator[slice]:
    """Cut rows of the given width into blocks of about so many elements."""
    step = max(1, elements // max(1, width))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def as_matrix(
    table: Table, argument: str, wanted: Names = None, threads: int | None = 1
) -> tuple[Matrix, Names]:
    """Return a table's values, copied once at most, and its column names if it has any.

    From a frame with named columns, the `wanted` ones are taken, in that order.
    """
    names = None
    if type(table) is np.ndarray:
        matrix = _from_array(table, argument, threads)
    elif frame := open_frame(table, argument, wanted):
        matrix, names = _from_frame(frame, argument, threads), frame.names
    else:
        matrix = _from_array(_as_ndarray(table, argument), argument, threads)
    if matrix.size == 0:
        raise InputError(f"{argument} has shape {matrix.shape}. It needs a row and a column.")
    return matrix, names


def describe_cell(row: int, column: int, names: Names) -> str:
    """Name a position in a table, for a message."""
    return f"row {row}, column {names[column] if names else column!r}"


def _as_ndarray(table: Table, argument: str) -> np.ndarray[Any, Any]:
    if hasattr(table, "__dask_graph__"):
        raise InputTypeError(
            f"{argument} is a Dask collection, which this function would load whole. Use "
            f"kmns.dask.kmeans or kmns.dask.predict, or pass {argument}.compute()."
        )
    if hasattr(table, "nnz"):
        raise InputTypeError(f"{argument} is a sparse matrix. Pass {argument}.toarray() instead.")
    try:
        array = np.asarray(table)
    except ValueError as error:
        raise InputError(f"{argument} is not a table. Give every row the same length.") from error
    if hasattr(table, "mask") and np.ma.is_masked(table):
        cells = np.argwhere(table.mask.reshape(len(np.atleast_1d(array)), -1)).tolist()
        raise InputError(
            f"{argument} has a masked value at {describe_cell(cells[0][0], cells[0][1], None)} "
            f"({len(cells)} in all). Drop or fill those rows first."
        )
    return array


def _from_array(array: np.ndarray[Any, Any], argument: str, threads: int | None) -> Matrix:
    if array.ndim == 1:
        array = array[:, np.newaxis]
    if array.ndim != 2:
        found = (
            f"has shape {array.shape}"
            if array.ndim
            else f"is a single {type(array.item()).__name__}"
        )
        raise InputTypeError(f"{argument} {found}. Pass a table with one row for each point.")
    if array.dtype in _KERNEL_TYPES and array.flags.c_contiguous and array.flags.aligned:
        return array
    if array.dtype.kind in "OUS":
        return _from_objects(array, argument)
    if array.dtype.kind not in _NUMERIC_KINDS:
        raise InputTypeError(f"{argument} has dtype {array.dtype}. Convert it to real numbers.")
    matrix: Matrix = np.empty(array.shape, _precision_for([array.dtype]))
    _copy(array, matrix, threads)
    return matrix


def _from_frame(frame: Frame, argument: str, threads: int | None) -> Matrix:
    precision = _precision_for(set(frame.types))
    matrix: Matrix = np.empty(frame.shape, precision)
    # Each read costs time for every column, and may make a temporary copy of its rows.
    for block in row_blocks(*frame.shape, max(2 * _CACHED_ELEMENTS, matrix.size // 8)):
        values = frame.read(block, precision)
        if values.dtype == object:
            values = _from_objects(values, argument, frame.names, block.start)
        _copy(values, matrix[block], threads)
        del values
    return matrix


def _from_objects(
    array: np.ndarray[Any, Any], argument: str, names: Names = None, first_row: int = 0
) -> Matrix:
    """Accept numbers of any type, such as Decimal, but never read text as a number."""
    if not any(issubclass(kind, _NOT_REAL) for kind in set(map(type, array.flat))):
        with contextlib.suppress(TypeError, ValueError, OverflowError):
            return array.astype(np.float64, order="C")
    (row, column), value = next(cell for cell in np.ndenumerate(array) if not _is_real(cell[1]))
    raise InputTypeError(
        f"{argument} has {value!r:.60} at {describe_cell(first_row + row, column, names)}, "
        "which is not a real number. Drop that column or encode it as numbers."
    )


def _is_real(value: Any) -> bool:
    try:
        np.empty(1)[0] = value
    except (TypeError, ValueError, OverflowError):
        return False
    return not isinstance(value, _NOT_REAL)


def _precision_for(dtypes: Iterable[np.dtype[Any]]) -> type:
    """Choose float32 where that is exact: half the memory for the same result."""
    return np.float32 if all(np.can_cast(dtype, np.float32) for dtype in dtypes) else np.float64


def _copy(source: np.ndarray[Any, Any], target: Matrix, threads: int | None) -> None:
    if source.size < _ELEMENTS_FOR_THREADS:
        _copy_by_tiles(source, target)
        return
    team = thread_count(threads)
    length, columns = source.shape
    blocks = row_blocks(length, columns, min(source.size // team + columns, 1 << 23))
    map_on_threads(lambda block: _copy_by_tiles(source[block], target[block]), list(blocks), team)


def _copy_by_tiles(source: np.ndarray[Any, Any], target: Matrix) -> None:
    """Tiles keep a transposition in cache."""
    length, columns = source.shape
    width = max(1, columns)
    if abs(source.strides[0]) < abs(source.strides[1]):
        # NumPy's inner loop runs along a row of the tile, and is slow if that is very short.
        width = 1 if columns <= _NARROW_COLUMNS else min(columns, _TILE_COLUMNS)
    with np.errstate(over="ignore"):  # The check of values reports the infinity
        for block in row_blocks(length, width):
            for first in range(0, columns, width):
                target[block, first : first + width] = source[block, first : first + width]
