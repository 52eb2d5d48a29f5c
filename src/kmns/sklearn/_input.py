"""Reads arguments by scikit-learn's conventions."""

import numbers
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from kmns._core import Rows, SparseRows
from kmns._errors import InputTypeError
from kmns._input.arguments import check_integer
from kmns._input.blocks import Queried, rows_to_query
from kmns._input.frames import is_frame
from kmns._input.rows import as_rows
from kmns._input.sparse import is_sparse
from kmns._types import Matrix, Seed, Table


class Samples(NamedTuple):
    """An estimator's X, with its columns taken by position."""

    rows: Queried
    #: The array or frame whose types the caller chose.
    source: Table

    @property
    def precision(self) -> type:
        """The type of the estimator's output: float32 only if the input was."""
        if isinstance(self.source, np.ndarray) or is_sparse(self.source):
            is_narrow = self.source.dtype == self.rows.dtype == np.float32
        else:
            is_narrow = all(str(kind).lower() == "float32" for kind in set(self.source.dtypes))
        return np.float32 if is_narrow else np.float64


def samples_to_fit(estimator: Any, X: Table) -> Samples:
    """Convert X, and have the estimator note its columns."""
    return _read(estimator, X, as_rows, reset=True)


def samples_to_query(estimator: Any, X: Table) -> Samples:
    """Open X, whose columns must be those that the estimator noted."""
    return _read(estimator, X, rows_to_query, reset=False)


def _read(
    estimator: Any, X: Table, open_rows: Callable[[Table, int | None], Queried], reset: bool
) -> Samples:
    if _holds_vectors(X):
        rows = open_rows(X, estimator.threads)
        _validate(estimator, np.broadcast_to(0.0, rows.shape), reset)
        return Samples(rows, np.asarray(next(iter(X))))
    X = _validate(estimator, X, reset)
    return Samples(open_rows(X, estimator.threads), X)


def _validate(estimator: Any, X: Table, reset: bool) -> Table:
    """Check shape and names as scikit-learn does; kmns converts and checks the values."""
    known = vars(estimator)
    names = list(known.get("feature_names_in_", ()))
    # Where validate_data would find nothing, it would take longer than a small prediction.
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.size and X.dtype.kind in "biuf":
        if reset and not names:
            estimator.n_features_in_ = X.shape[1]
        if X.shape[1] == known.get("n_features_in_") and not names:
            return X
    elif is_sparse(X) and X.ndim == 2:
        pass  # scikit-learn's check would convert it, before its indices have been checked
    elif not is_frame(X):
        # scikit-learn's "numeric" takes types such as bfloat16 for bytes, so kmns judges those.
        is_opaque = getattr(getattr(X, "dtype", None), "kind", None) == "V"
        dtype = None if is_opaque else "numeric"
        return validate_data(estimator, X, reset=reset, dtype=dtype, ensure_all_finite=False)
    elif not reset and names and list(X.columns) == names:
        return X
    validate_data(estimator, X, reset=reset, skip_check_array=True)
    return X


def _holds_vectors(X: Table) -> bool:
    """Say whether a table is a column of vectors, or a list of arrays."""
    if isinstance(X, list | tuple):
        return bool(X) and isinstance(X[0], np.ndarray) and X[0].ndim == 1
    return not is_sparse(X) and len(getattr(X, "shape", ())) == 1 and np.ndim(next(iter(X), 0)) > 0


def for_callable(rows: Rows) -> Table:
    """Return rows as a callable `init` gets them. It must not change the caller's own."""
    if not isinstance(rows, SparseRows):
        return _read_only(rows.values)
    csr = rows.values
    return csr_array((csr.stored, csr.columns, csr.starts), csr.shape, copy=True)


def _read_only(values: Matrix) -> Matrix:
    view = values.view()
    view.flags.writeable = False
    return view


def as_rng(random_state: Seed) -> Seed:
    """Pass a number on as it is, so that an estimator and its function give the same result."""
    if isinstance(random_state, np.random.Generator):
        return random_state
    if isinstance(random_state, numbers.Integral):
        return check_integer(random_state, "random_state", least=0)
    try:
        state = check_random_state(random_state)
    except ValueError as error:
        raise InputTypeError(
            f"random_state is {random_state!r:.60}. Pass None, a non-negative integer, a "
            "RandomState or a Generator."
        ) from error
    return state.randint(2**63, dtype=np.int64)


def as_weights(sample_weight: Table, rows: int) -> Table:
    """Repeat a single number for every row."""
    is_one_number = isinstance(sample_weight, numbers.Real)
    return np.full(rows, sample_weight) if is_one_number else sample_weight
