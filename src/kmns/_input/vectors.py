"""Reads a column of equal-length vectors, such as embeddings, as the rows of a matrix."""

import abc
import itertools
import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from kmns._errors import InputError
from kmns._input.dtypes import holds_reals
from kmns._input.frames import is_a, polars_numpy_type
from kmns._types import Integers, Names, Table

# Stand-ins for the length of a cell that holds no vector.
_MISSING, _SCALAR = -1, -2
_OBJECT = np.dtype(object)


class Vectors(abc.ABC):
    """A column of vectors, read as a `Frame` is. A missing vector is a row of NaN."""

    #: Like any 1-D input, it is not matched by name.
    names: Names = None

    def __init__(self, lengths: Integers, types: list[np.dtype[Any]], argument: str) -> None:
        self._present = lengths != _MISSING
        self.shape = len(lengths), _common_length(lengths, argument)
        self.types = types

    def read(self, rows: slice, precision: type) -> np.ndarray[Any, Any]:
        """Return some rows, with NaN for missing values; objects stay objects."""
        present, width = self._present[rows], self.shape[1]
        if not (width and present.any()):
            return np.full((len(present), width), np.nan, precision)
        values = self._end_to_end(rows, precision).reshape(-1, width)
        if present.all():
            return values
        padded = np.full((len(present), width), np.nan, values.dtype)
        padded[present] = values
        return padded

    @abc.abstractmethod
    def _end_to_end(self, rows: slice, precision: type) -> np.ndarray[Any, Any]:
        """Join the vectors that are present in some rows."""


class ObjectVectors(Vectors):
    """Lists, tuples or arrays, one in each cell."""

    def __init__(self, cells: Sequence[Any] | np.ndarray[Any, Any], argument: str) -> None:
        self._cells = list(map(_unwrapped, cells))
        lengths = np.fromiter(map(_length_of, self._cells), np.int64, len(cells))
        types = {
            cell.dtype if isinstance(cell, np.ndarray) and cell.ndim == 1 else _OBJECT
            for cell in itertools.compress(self._cells, lengths >= 0)
        }
        super().__init__(lengths, list(types), argument)

    def _end_to_end(self, rows: slice, precision: type) -> np.ndarray[Any, Any]:
        vectors = list(itertools.compress(self._cells[rows], self._present[rows]))
        if all(map(holds_reals, self.types)):
            return np.concatenate(vectors, dtype=precision)
        return np.fromiter(itertools.chain.from_iterable(vectors), object)


class _PolarsVectors(Vectors):
    def __init__(self, series: Any, item_type: np.dtype[Any], argument: str) -> None:
        self._series = series
        lengths = (series.arr if is_a(series.dtype, "polars", "Array") else series.list).len()
        super().__init__(lengths.cast(int).fill_null(_MISSING).to_numpy(), [item_type], argument)

    def _end_to_end(self, rows: slice, precision: type) -> np.ndarray[Any, Any]:
        polars = sys.modules["polars"]
        item_type = polars.Float32 if precision is np.float32 else polars.Float64
        part = self._series[rows].drop_nulls().cast(polars.Array(item_type, self.shape[1]))
        return np.asarray(part.to_numpy()).ravel()


class _ArrowVectors(Vectors):
    def __init__(self, column: Any, argument: str) -> None:
        self._column = column
        lengths = [chunk.value_lengths().fill_null(_MISSING).to_numpy() for chunk in column.chunks]
        no_items = sys.modules["pyarrow"].array([], column.type.value_type)
        item_type = no_items.to_numpy(zero_copy_only=False).dtype
        super().__init__(np.concatenate([np.empty(0, np.int64), *lengths]), [item_type], argument)

    def _end_to_end(self, rows: slice, precision: type) -> np.ndarray[Any, Any]:
        arrow = sys.modules["pyarrow"]
        items = arrow.chunked_array([chunk.flatten() for chunk in self._column[rows].chunks])
        return np.asarray(items.cast(arrow.from_numpy_dtype(precision), safe=False).to_numpy())


def open_vectors(table: Table, argument: str) -> Vectors | None:
    """Return a reader for a column of vectors, or a table of just that; otherwise None."""
    column = _only_column(table)
    if is_a(column, "polars", "Series"):
        if not is_a(column.dtype, "polars", "Array", "List"):
            return None
        item_type = polars_numpy_type(column.dtype.inner)
        return None if item_type is None else _PolarsVectors(column, item_type, argument)
    if is_a(column, "pandas", "Series", "Index"):
        if is_a(column.dtype, "pandas", "ArrowDtype"):
            column = sys.modules["pyarrow"].array(column)
        elif column.dtype == _OBJECT:
            column = column.to_numpy()
    if is_a(column, "pyarrow", "Array"):
        column = sys.modules["pyarrow"].chunked_array([column])
    if is_a(column, "pyarrow", "ChunkedArray"):
        return _open_arrow(column, argument)
    if type(column) is np.ndarray and column.dtype == _OBJECT and column.ndim == 1:
        first = next((length for length in map(_length_of, column) if length != _MISSING), _SCALAR)
        return None if first == _SCALAR else ObjectVectors(column, argument)
    return None


def _only_column(table: Table) -> Table:
    """Return the column of a table that has just one, and anything else as it is."""
    if is_a(table, "pandas", "DataFrame"):
        return table.iloc[:, 0] if table.shape[1] == 1 else table
    if type(table) is np.ndarray or is_a(table, "polars", "DataFrame"):
        return table[:, 0] if table.shape[1:] == (1,) else table
    if is_a(table, "pyarrow", "Table", "RecordBatch") and table.num_columns == 1:
        return table.column(0)
    return table


def _open_arrow(column: Any, argument: str) -> Vectors | None:
    if is_a(column.type, "pyarrow", "FixedShapeTensorType") and len(column.type.shape) == 1:
        column = column.cast(column.type.storage_type)
    if not is_a(column.type, "pyarrow", "FixedSizeListType", "ListType", "LargeListType"):
        return None
    types, item = sys.modules["pyarrow"].types, column.type.value_type
    kinds = types.is_floating, types.is_integer, types.is_boolean, types.is_decimal
    return _ArrowVectors(column, argument) if any(is_kind(item) for is_kind in kinds) else None


def _unwrapped(cell: Any) -> Any:
    """Turn any library's vector into NumPy's, with NaN for masked values."""
    if type(cell) is np.ndarray or not hasattr(cell, "__array__"):
        return cell
    return np.where(cell.mask, np.nan, cell.data) if np.ma.is_masked(cell) else np.asarray(cell)


def _length_of(cell: Any) -> int:
    if getattr(cell, "shape", ()) or (
        isinstance(cell, Sequence) and not isinstance(cell, str | bytes | bytearray)
    ):
        return len(cell)
    is_nan = isinstance(cell, float) and math.isnan(cell)
    is_null = cell is None or cell is getattr(sys.modules.get("pandas"), "NA", None)
    return _MISSING if is_nan or is_null else _SCALAR


def _common_length(lengths: Integers, argument: str) -> int:
    """Return the vectors' length, or name the first row that differs from most."""
    found, first_rows, counts = np.unique(lengths, return_index=True, return_counts=True)
    of_vectors = np.flatnonzero(found >= 0)
    if not of_vectors.size:
        return 0
    usual = min(of_vectors, key=lambda place: (-counts[place], first_rows[place]))
    odd_rows = np.flatnonzero((lengths != found[usual]) & (lengths != _MISSING))
    if odd_rows.size:
        length = lengths[odd_rows[0]]
        odd = "a single value" if length == _SCALAR else f"length {length}"
        raise InputError(
            f"{argument} has {odd} at row {odd_rows[0]}, but length {found[usual]} at row "
            f"{first_rows[usual]} ({odd_rows.size} odd in all). Give every row the same length."
        )
    return int(found[usual])
