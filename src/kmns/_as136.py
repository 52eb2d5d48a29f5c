"""Hartigan-Wong as published."""

import numpy as np

from kmns import _core
from kmns._core import Ifault, MeasuredRows
from kmns._errors import ClusterCountError, ConvergenceError, EmptyClusterError
from kmns._input.arguments import check_max_iter
from kmns._input.rows import check_centers, rows_to_fit
from kmns._input.sparse import refuse_sparse
from kmns._metrics import EUCLIDEAN
from kmns._result import Result, summarize
from kmns._types import Floats, StopReason, Table


def as136(
    X: Table, centers: Table, *, max_iter: int | None = None, threads: int | None = None
) -> Result:
    """Cluster by Hartigan and Wong's Algorithm AS 136, from given centres.

    It makes the published algorithm's transfers in their order, so labels and iteration count
    are those of R's ``kmeans``. Unlike that, it always ends and has no hidden step limit.

    Parameters
    ----------
    X : array-like of shape (n, d)
        One row for each point; 1-D means one column.
    centers : array-like of shape (k, d)
        Where to start, with 1 < k < n.
    max_iter : int, optional
        Most optimal-transfer passes. By default there is no limit.
    threads : int, optional
        By default, the cores that this process may use.

    Returns
    -------
    Result

    Raises
    ------
    EmptyClusterError
        If a centre attracts no row (IFAULT 1).
    ConvergenceError
        If `max_iter` is reached (IFAULT 2). Its ``result`` holds the work so far.
    ClusterCountError
        Unless 1 < k < n (IFAULT 3).

    Examples
    --------
    >>> import kmns
    >>> kmns.as136([0, 4, 7], [2, 7]).inertia
    4.5
    """
    rows, start, limit = check_arguments(X, centers, max_iter, threads)
    workspace = _core.Workspace(rows, start)
    ifault = workspace.advance(transfers=True, limit=limit)
    if ifault == Ifault.EMPTY_CLUSTER:
        sizes = np.bincount(_core.label(rows, start), minlength=len(start))
        raise EmptyClusterError.about(int(sizes.argmin()))
    reason: StopReason = "converged" if ifault == Ifault.CONVERGED else "max_iter"
    result = summarize(rows, EUCLIDEAN, *workspace.partition(), workspace.iteration, reason)
    if ifault == Ifault.ITERATION_LIMIT:
        raise ConvergenceError(result)
    return result


def check_arguments(
    X: Table, centers: Table, max_iter: int | None, threads: int | None = None
) -> tuple[MeasuredRows, Floats, int]:
    """Return the rows, starting centres and iteration limit of a call to either `as136`."""
    limit = check_max_iter(max_iter)
    refuse_sparse(X, "as136", "Use kmns.kmeans(X, init=centers, algorithm='hartigan-wong').")
    rows = rows_to_fit(X, threads=threads)
    length, columns = rows.values.shape
    start = check_centers(centers, "centers", columns, rows.names)
    if not 1 < len(start) < length:
        raise ClusterCountError(
            f"centers gives k = {len(start)} for n = {length} rows, but AS 136 needs 1 < k < n. "
            "kmns.kmeans also takes k = 1 and k = n."
        )
    return rows, start, limit
