"""Reads SciPy's sparse matrices and arrays, without importing SciPy or changing them."""

import sys
from typing import Any

import numpy as np

from kmns._core import Csr, SparseRows
from kmns._errors import InputError, InputTypeError
from kmns._input.dtypes import holds_reals, precision_for
from kmns._types import Table

_MOST_INDEXED = np.iinfo(np.int32).max


def is_sparse(table: Table) -> bool:
    """Say whether a table is one of SciPy's. If it is, SciPy has been imported."""
    if type(table) is np.ndarray:
        return False
    return (scipy := sys.modules.get("scipy.sparse")) is not None and bool(scipy.issparse(table))


def refuse_sparse(table: Table, function: str, remedy: str) -> None:
    """Refuse sparse rows for a function that has no method for them."""
    if is_sparse(table) or isinstance(table, SparseRows):
        raise InputTypeError(f"X is sparse, but {function} needs dense rows. {remedy}")


def as_csr(table: Table, argument: str) -> Csr:
    """Return a sparse table's rows. Arrays that are already as the kernels need are not copied."""
    _check_kind(table, argument)
    _check_indices(table, argument)
    if table.ndim == 1:
        table = table.tocoo().reshape(-1, 1)
    table = table.tocsr()
    csr = _arrays_of(table)
    if _is_canonical(csr):
        return csr
    table = table.tocsc().tocsr()  # A copy, and a quicker way to sort than SciPy's own
    table.sum_duplicates()
    table.eliminate_zeros()
    return _arrays_of(table)


def _arrays_of(table: Table) -> Csr:
    stored = int(table.indptr[-1])
    with np.errstate(over="ignore"):  # The check of values reports the infinity
        values = _plain(table.data[:stored], precision_for([table.dtype]))
    columns = _plain(table.indices[:stored], np.int32)
    return Csr(_plain(table.indptr, np.int64), columns, values, table.shape[1])


def _plain(array: Table, dtype: type) -> np.ndarray[Any, Any]:
    return np.require(np.asarray(array), dtype, ["C", "A"])


def _is_canonical(csr: Csr) -> bool:
    rises = np.empty(csr.size + 1, bool)
    np.greater(csr.columns[1:], csr.columns[:-1], out=rises[1 : csr.size])
    rises[csr.starts] = True
    return bool(rises.all() and csr.stored.all())


def _check_kind(table: Table, argument: str) -> None:
    if table.ndim > 2:
        raise InputTypeError(
            f"{argument} has shape {table.shape}. Reshape it to one row for each point."
        )
    if 0 in table.shape:
        raise InputError(f"{argument} has shape {table.shape}. It needs a row and a column.")
    if max(table.shape) > _MOST_INDEXED:
        raise InputError(
            f"{argument} has shape {table.shape}, but sparse data may have at most "
            f"{_MOST_INDEXED:,} rows and columns. Drop those that are empty."
        )
    if not holds_reals(table.dtype):
        raise InputTypeError(f"{argument} has dtype {table.dtype}. Convert it to real numbers.")


def _check_indices(table: Table, argument: str) -> None:
    """Neither SciPy's conversions nor the kernels check them, and a bad one would crash both."""
    if table.format == "coo":
        stored = len(table.data)
        faults = (_fault_in(*axis, stored) for axis in zip(table.coords, table.shape, strict=True))
        fault = next(filter(None, faults), None)
    elif table.format in ("csr", "csc", "bsr"):
        fault = _fault_in_compressed(table)
    else:
        return _check_indices(table.tocoo(), argument)
    if fault:
        raise InputError(
            f"{argument} is a damaged sparse matrix of shape {table.shape}: {fault}. Rebuild it."
        )
    return None


def _fault_in_compressed(table: Table) -> str | None:
    shape = np.floor_divide((1, *table.shape)[-2:], getattr(table, "blocksize", 1)).tolist()
    lines, width = shape[::-1] if table.format == "csc" else shape
    starts = table.indptr
    if starts.dtype.kind not in "iu" or starts.shape != (lines + 1,):
        return f"indptr should be {lines + 1} integers"
    if starts[0] != 0 or (starts[1:] < starts[:-1]).any() or starts[-1] > len(table.data):
        return f"indptr should rise from 0 to at most {len(table.data)}"
    return _fault_in(table.indices[: starts[-1]], width, int(starts[-1]))


def _fault_in(indices: np.ndarray[Any, Any], width: int, stored: int) -> str | None:
    if indices.dtype.kind not in "iu" or indices.shape != (stored,):
        return f"its {stored} values should have as many integer indices"
    if stored and not 0 <= indices.min() <= indices.max() < width:
        odd = indices[(indices < 0) | (indices >= width)][0]
        return f"index {odd} is not between 0 and {width - 1}"
    return None
