"""Turns whatever table the caller holds into a matrix that the kernels read in place."""

import contextlib
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from kmns import _tuning
from kmns._errors import InputError, InputTypeError
from kmns._indexing import row_blocks
from kmns._input.copies import copy_values
from kmns._input.dtypes import holds_reals, precision_for
from kmns._input.frames import Frame, open_frame, remedy_for_column
from kmns._input.vectors import ObjectVectors, Vectors, open_vectors
from kmns._types import Matrix, Names, Table

_KERNEL_TYPES = (np.dtype(np.float32), np.dtype(np.float64))
# float() takes these, but they are not real numbers.
_NOT_REAL = (str, bytes, np.complexfloating, np.datetime64, np.timedelta64)


def as_matrix(
    table: Table, argument: str, wanted: Names = None, threads: int | None = 1
) -> tuple[Matrix, Names]:
    """Return a table's values, copied once at most, and its column names if it has any.

    From a frame with named columns, the `wanted` ones are taken, in that order.
    """
    source = _open(table, argument, wanted)
    if isinstance(source, np.ndarray):
        matrix, names = _from_array(source, argument, threads), None
    else:
        matrix, names = _from_frame(source, argument, threads), source.names
    if matrix.size == 0:
        raise InputError(f"{argument} has shape {matrix.shape}. It needs a row and a column.")
    return matrix, names


def describe_cell(row: int, column: int, names: Names) -> str:
    """Name a position in a table, for a message."""
    return f"row {row}, column {names[column] if names else column!r}"


def too_many_dimensions(argument: str, shape: tuple[int, ...], array: str) -> InputTypeError:
    """Build the error for an image or the like. `array` is code that gives it as an array."""
    return InputTypeError(
        f"{argument} has shape {shape}. Pass a table with one row for each point: "
        f"{array}.reshape(-1, {shape[-1]}) for the pixels of an image, or "
        f"{array}.reshape({shape[0]}, -1) for whole items of a stack."
    )


def _open(table: Table, argument: str, wanted: Names) -> np.ndarray[Any, Any] | Frame | Vectors:
    if type(table) is np.ndarray and table.ndim <= 2 and table.dtype.kind != "O":
        return table
    if reader := open_vectors(table, argument) or open_frame(table, argument, wanted):
        return reader
    _refuse_lazy_or_sparse(table, argument)
    try:
        array = np.asarray(table)
    except (TypeError, ValueError) as error:
        if isinstance(table, Sequence):  # Row by row, the odd one can be named
            return ObjectVectors(table, argument)
        raise InputTypeError(
            f"{argument} is a {type(table).__name__} that NumPy cannot read ({error}). Pass an "
            "array of numbers."
        ) from error
    if array.ndim > 2:
        as_array = argument if isinstance(table, np.ndarray) else f"np.asarray({argument})"
        raise too_many_dimensions(argument, array.shape, as_array)
    _refuse_masked(table, array, argument)
    return open_vectors(array, argument) or array


def _refuse_lazy_or_sparse(table: Table, argument: str) -> None:
    # Only Dask can tell: a wrapper such as xarray's has its methods even for data in memory.
    if (dask := sys.modules.get("dask")) and dask.is_dask_collection(table):
        raise InputTypeError(
            f"{argument} is a Dask collection, which this function would load whole. Use "
            f"kmns.dask.kmeans or kmns.dask.predict, or pass {argument}.compute()."
        )
    if hasattr(table, "nnz"):
        raise InputTypeError(f"{argument} is a sparse matrix. Pass {argument}.toarray() instead.")


def _refuse_masked(table: Table, array: np.ndarray[Any, Any], argument: str) -> None:
    if hasattr(table, "mask") and np.ma.is_masked(table):
        cells = np.argwhere(table.mask.reshape(len(np.atleast_1d(array)), -1)).tolist()
        raise InputError(
            f"{argument} has a masked value at {describe_cell(cells[0][0], cells[0][1], None)} "
            f"({len(cells)} in all). Drop or fill those rows first."
        )


def _from_array(array: np.ndarray[Any, Any], argument: str, threads: int | None) -> Matrix:
    if array.ndim == 1:
        array = array[:, np.newaxis]
    if array.ndim == 0:
        raise InputTypeError(
            f"{argument} is a single {type(array.item()).__name__}. Pass a table with one row for "
            "each point."
        )
    if array.dtype in _KERNEL_TYPES and (flags := array.flags).c_contiguous and flags.aligned:
        return array
    if array.dtype.kind in "OUS":
        return _from_objects(array, argument)
    if not holds_reals(array.dtype):
        raise InputTypeError(f"{argument} has dtype {array.dtype}. Convert it to real numbers.")
    matrix: Matrix = np.empty(array.shape, precision_for([array.dtype]))
    copy_values(array, matrix, threads)
    return matrix


def _from_frame(frame: Frame | Vectors, argument: str, threads: int | None) -> Matrix:
    precision = precision_for(set(frame.types))
    matrix: Matrix = np.empty(frame.shape, precision)
    # Each read costs time for every column, and may make a temporary copy of its rows.
    values_a_read = max(_tuning.FEWEST_VALUES_A_READ, matrix.size // _tuning.MOST_READS)
    for block in row_blocks(*frame.shape, values_a_read):
        values = frame.read(block, precision)
        if values.dtype == object:
            values = _from_objects(values, argument, frame.names, block.start)
        copy_values(values, matrix[block], threads)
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
        f"which is not a real number. {remedy_for_column(isinstance(value, list | np.ndarray))}"
    )


def _is_real(value: Any) -> bool:
    if isinstance(value, _NOT_REAL):
        return False
    try:
        np.empty(1)[0] = value
    except (TypeError, ValueError, OverflowError):
        return False
    return True
