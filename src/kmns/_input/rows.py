"""Where tables come in: each is converted once, and is `Rows` from then on."""

import numpy as np

from kmns._core import ONES, MeasuredRows, Rows, SparseRows, measure
from kmns._errors import InputError
from kmns._input.arguments import check_threads
from kmns._input.arrays import as_matrix
from kmns._input.sparse import as_csr, is_sparse
from kmns._input.values import check_limits, check_range, check_spread
from kmns._input.weights import check_weights, without_underflow
from kmns._types import Floats, Matrix, Names, Table


def as_rows(X: Table, threads: int | None = None, wanted: Names = None) -> Rows:
    """Convert a table, unless that has been done. Its values are not yet checked."""
    if isinstance(X, Rows):
        return X
    threads = check_threads(threads)
    if is_sparse(X):
        csr = as_csr(X, "X")
        check_range(csr, "X", None)
        # A single column is no larger than its labels, and only dense has an exact method.
        return SparseRows(csr, threads) if csr.shape[1] > 1 else Rows(csr[:], threads=threads)
    values, names = as_matrix(X, "X", wanted, threads)
    return Rows(values, names, ONES, threads, isinstance(X, np.memmap))


def rows_to_fit(X: Table, weights: Table = None, threads: int | None = None) -> MeasuredRows:
    """Convert, measure and check data for clustering, unless that has been done."""
    if isinstance(X, MeasuredRows):
        return X
    rows = as_rows(X, threads)
    checked = ONES if weights is None else check_weights(weights, len(rows.values))
    total_weight = checked.sum() if checked.size else len(rows.values)
    measured = measure(rows, checked)
    if checked.size:
        measured = measured.weighted(without_underflow(checked, measured.value_range))
    check_limits(measured.limits, rows.values, "X", rows.names, total_weight)
    check_spread(rows.values, "X")
    return measured


def as_centers(centers: Table, argument: str, wanted: Names) -> tuple[Matrix, Names]:
    """Do as `as_matrix` does. Centres are always dense, but may be given as sparse rows."""
    if is_sparse(centers):
        return as_csr(centers, argument)[:], None
    return as_matrix(centers, argument, wanted)


def check_centers(centers: Table, argument: str, columns: int, names: Names) -> Floats:
    """Return a float64 copy of centres that suit data with the given columns."""
    matrix, own_names = as_centers(centers, argument, names)
    if matrix.shape[1] != columns:
        raise InputError(
            f"{argument} has {matrix.shape[1]} columns, but X has {columns}. Give one row for "
            "each centre; a 1-D array means one column."
        )
    check_range(matrix, argument, own_names)
    return matrix.astype(np.float64)
