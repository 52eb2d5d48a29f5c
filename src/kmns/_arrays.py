"""Turns whatever table the caller holds into a matrix that the kernels read in place."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from kmns._errors import InputError, InputTypeError
from kmns._types import Matrix, Names, Table

_NUMERIC_KINDS = "biuf"
_KERNEL_TYPES = (np.dtype(np.float32), np.dtype(np.float64))
_CACHED_ELEMENTS = 1 << 16
_FRAME_ELEMENTS = 1 << 21


def row_blocks(rows: int, width: int, elements: int = _CACHED_ELEMENTS) -> Iterator[slice]:
    """Cut rows of the given width into blocks of about so many elements."""
    step = max(1, elements // max(1, width))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def as_matrix(table: Table, argument: str, wanted: Names = None) -> tuple[Matrix, Names]:
    """Return a table's values, copied once at most, and its column names if it has any.

    From a frame with named columns, the `wanted` ones are taken, in that order.
    """
    names = None
    if type(table) is np.ndarray:
        matrix = _from_array(table, argument)
    elif _is_a(table, "DataFrame"):
        matrix, names = _from_frame(table, argument, wanted)
    elif _is_a(table, "Series"):
        matrix, _ = _from_frame(table.to_frame(), argument, None)
    else:
        matrix = _from_array(_as_ndarray(table, argument), argument)
    if matrix.size == 0:
        raise InputError(f"{argument} has shape {matrix.shape}. It needs a row and a column.")
    return matrix, names


def describe_cell(row: int, column: int, names: Names) -> str:
    """Name a position in a table, for a message."""
    return f"row {row}, column {names[column] if names else column!r}"


def _is_a(table: Table, kind: str, libraries: Iterable[str] = ("pandas", "polars")) -> bool:
    # A library that has not been imported cannot have made the table.
    return any(isinstance(table, getattr(sys.modules.get(name), kind, ())) for name in libraries)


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


def _from_array(array: np.ndarray[Any, Any], argument: str) -> Matrix:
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
    # float32 where that is exact: half the memory for the same result.
    precision = np.float32 if np.can_cast(array.dtype, np.float32) else np.float64
    return _filled(array.shape, precision, array.__getitem__, _CACHED_ELEMENTS)


def _from_objects(
    array: np.ndarray[Any, Any], argument: str, names: Names = None, first_row: int = 0
) -> Matrix:
    """Accept numbers of any type, such as Decimal, but never read text as a number."""
    matrix = np.empty(array.shape)
    for (row, column), value in np.ndenumerate(array):
        try:
            if isinstance(value, str | bytes | np.complexfloating):
                raise TypeError
            matrix[row, column] = np.nan if value is None else float(value)
        except (TypeError, ValueError, OverflowError):
            raise InputTypeError(
                f"{argument} has {value!r:.60} at {describe_cell(first_row + row, column, names)}, "
                "which is not a real number. Drop that column or encode it as numbers."
            ) from None
    return matrix


def _filled(
    shape: tuple[int, ...], precision: type, read: Callable[[slice], Any], elements: int
) -> Matrix:
    """Copy by blocks, which keeps a transposition in cache and temporaries small."""
    matrix: Matrix = np.empty(shape, precision)
    with np.errstate(over="ignore"):  # The check of values reports the infinity
        for block in row_blocks(shape[0], shape[1], elements):
            matrix[block] = read(block)
    return matrix


def _from_frame(frame: Any, argument: str, wanted: Names) -> tuple[Matrix, Names]:
    labels = list(frame.columns)
    names = None if labels == list(range(len(labels))) else tuple(map(str, labels))
    if names and wanted and names != wanted:
        frame = frame[[labels[place] for place in _places(wanted, names, argument)]]
        names = wanted
    elif names:
        _places(names, names, argument)

    is_pandas = _is_a(frame, "DataFrame", ["pandas"])
    dtypes = list(frame.dtypes)
    objects = is_pandas and any(str(dtype) == "object" for dtype in set(dtypes))
    for column, dtype in enumerate(dtypes):
        if not (_is_numeric_in_pandas(dtype) if is_pandas else _is_numeric_in_polars(dtype)):
            raise InputTypeError(
                f"{argument} has column {names[column] if names else column!r} of type {dtype}, "
                "which is not numeric. Drop that column or encode it as numbers."
            )
    single = all(str(dtype).lower().startswith("float32") for dtype in set(dtypes))
    precision = np.float32 if single else np.float64

    def read(block: slice) -> Any:
        if not is_pandas:
            return frame[block].cast(sys.modules["polars"].Float64).to_numpy()
        if objects:
            values = frame.iloc[block].to_numpy(dtype=object, na_value=np.nan)
            return _from_objects(values, argument, names, block.start)
        if all(isinstance(dtype, np.dtype) for dtype in dtypes):
            return frame.iloc[block].to_numpy(dtype=precision)
        return frame.iloc[block].to_numpy(dtype=precision, na_value=np.nan)

    return _filled(frame.shape, precision, read, _FRAME_ELEMENTS), names


def _places(wanted: tuple[str, ...], names: tuple[str, ...], argument: str) -> list[int]:
    counts = Counter(names)
    for name in wanted:
        if counts[name] == 0:
            raise InputError(f"{argument} has no column {name!r}. It needs {list(wanted)}.")
        if counts[name] > 1:
            raise InputError(f"{argument} has {counts[name]} columns named {name!r}. Rename them.")
    place_of = {name: place for place, name in enumerate(names)}
    return [place_of[name] for name in wanted]


def _is_numeric_in_pandas(dtype: Any) -> bool:
    return dtype.kind in _NUMERIC_KINDS or str(dtype).startswith(("object", "decimal"))


def _is_numeric_in_polars(dtype: Any) -> bool:
    return bool(dtype.is_numeric()) or str(dtype) in ("Boolean", "Null")
