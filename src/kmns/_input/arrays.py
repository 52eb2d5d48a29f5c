"""Turns whatever table the caller holds into a matrix that the kernels read in place."""

import contextlib
import math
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

#: A table whose kind and shape are known, and whose values are not yet converted.
type Source = np.ndarray[Any, Any] | Frame | Vectors

_KERNEL_TYPES = (np.dtype(np.float32), np.dtype(np.float64))
# float() takes these, but they are not real numbers.
_NOT_REAL = (str, bytes, np.complexfloating, np.datetime64, np.timedelta64)


def as_matrix(
    table: Table, argument: str, wanted: Names = None, threads: int | None = 1
) -> tuple[Matrix, Names]:
    """Return a table's values, copied once at most, and its column names if it has any.

    From a frame with named columns, the `wanted` ones are taken, in that order.
    """
    return as_whole_matrix(open_table(table, argument, wanted), argument, threads)


def open_table(table: Table, argument: str, wanted: Names) -> Source:
    """Return a reader for a table, or an array with two dimensions."""
    source = _open(table, argument, wanted)
    if isinstance(source, np.ndarray):
        source = _with_two_dimensions(source, argument)
    if 0 in source.shape:
        raise InputError(f"{argument} has shape {source.shape}. It needs a row and a column.")
    return source


def is_kernel_ready(array: np.ndarray[Any, Any]) -> bool:
    """Say whether the kernels can read an array in place."""
    return array.dtype in _KERNEL_TYPES and (flags := array.flags).c_contiguous and flags.aligned


def precision_of(source: Source) -> type:
    """Return the type to which a table is converted."""
    return precision_for([source.dtype] if isinstance(source, np.ndarray) else set(source.types))


def as_whole_matrix(source: Source, argument: str, threads: int | None) -> tuple[Matrix, Names]:
    """Do as `as_matrix` does, for an open table."""
    if isinstance(source, np.ndarray):
        if is_kernel_ready(source):
            return source, None
        if source.dtype.kind in "OUS":
            return _from_objects(source, argument), None
        matrix: Matrix = np.empty(source.shape, precision_of(source))
        copy_values(source, matrix, threads)
        return matrix, None
    matrix = np.empty(source.shape, precision_of(source))
    for block in row_blocks(*source.shape, values_a_read(source)):
        read_block(source, block, matrix[block], argument, threads)
    return matrix, source.names


def values_a_read(frame: Frame | Vectors) -> int:
    """Each read costs time for every column, and may make a temporary copy of its rows."""
    return max(_tuning.FEWEST_VALUES_A_READ, math.prod(frame.shape) // _tuning.MOST_READS)


def read_block(
    source: Source, block: slice, target: Matrix, argument: str, threads: int | None
) -> None:
    """Fill a matrix with some rows of a table."""
    if isinstance(source, np.ndarray):
        values, names = source[block], None
    else:
        values, names = source.read(block, target.dtype.type), source.names
    if values.dtype.kind in "OUS":
        values = _from_objects(values, argument, names, block.start)
    copy_values(values, target, threads)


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


def _open(table: Table, argument: str, wanted: Names) -> Source:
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
        raise InputTypeError(
            f"{argument} is a sparse {type(table).__name__}, which cannot be used here. Rows and "
            "centres may be SciPy's sparse arrays, in memory; pass anything else dense."
        )


def _refuse_masked(table: Table, array: np.ndarray[Any, Any], argument: str) -> None:
    if hasattr(table, "mask") and np.ma.is_masked(table):
        cells = np.argwhere(table.mask.reshape(len(np.atleast_1d(array)), -1)).tolist()
        raise InputError(
            f"{argument} has a masked value at {describe_cell(cells[0][0], cells[0][1], None)} "
            f"({len(cells)} in all). Drop or fill those rows first."
        )


def _with_two_dimensions(array: np.ndarray[Any, Any], argument: str) -> np.ndarray[Any, Any]:
    if array.ndim == 1:
        array = array[:, np.newaxis]
    if array.ndim == 0:
        raise InputTypeError(
            f"{argument} is a single {type(array.item()).__name__}. Pass a table with one row for "
            "each point."
        )
    if not (holds_reals(array.dtype) or array.dtype.kind in "OUS"):
        raise InputTypeError(f"{argument} has dtype {array.dtype}. Convert it to real numbers.")
    return array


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
    except TypeError, ValueError, OverflowError:
        return False
    return True
