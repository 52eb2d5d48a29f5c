"""What new data needs from a fit."""

import functools
import os
from collections.abc import Callable, Iterable
from typing import Any, overload

import numpy as np
from numpy.typing import DTypeLike

from kmns._core import Rows
from kmns._errors import InputError, InputTypeError
from kmns._input.arguments import check_integer, check_precision
from kmns._input.blocks import RowBlocks, rows_to_query
from kmns._input.rows import as_centers
from kmns._input.values import SHORTEST_ROW, check_range
from kmns._metrics import Geometry, Metric, geometry_of
from kmns._types import Floats, Labels, Matrix, Names, Table

# A row no further than this from a centre needs no check of its values.
_SURELY_IN_RANGE = 1e140


class Model:
    """Centres and a metric. It is immutable, and holds nothing for each row.

    It keeps the centres as its queries have converted them, so later calls are quicker than the
    first. Several threads may use it at once.

    Parameters
    ----------
    centers : array-like of shape (k, d)
        One row for each centre; 1-D means one column. Cosine scales them to unit length.
    metric : {"euclidean", "manhattan", "cosine"} or Metric
        How nearness is measured.
    feature_names : sequence of str, optional
        Names by which a frame's columns are matched. By default those of `centers`, if a frame.
    """

    def __init__(
        self,
        centers: Table,
        metric: str | Metric = "euclidean",
        feature_names: Iterable[str] | None = None,
    ) -> None:
        geometry = geometry_of(metric)
        names = _check_names(feature_names)
        matrix, own_names = as_centers(centers, "centers", names)
        check_range(matrix, "centers", own_names)
        if names is not None and len(names) != matrix.shape[1]:
            raise InputError(
                f"feature_names has {len(names)} names, but centers has {matrix.shape[1]} "
                "columns. Give one name for each column."
            )
        checked = geometry.prepare_centers(matrix.astype(np.float64), "centers")
        self._hold(checked, geometry, names or own_names)

    @classmethod
    def _from_fit(cls, centers: Floats, geometry: Geometry, names: Names) -> Model:
        model = cls.__new__(cls)
        model._hold(centers, geometry, names)
        return model

    def _hold(self, centers: Floats, geometry: Geometry, names: Names) -> None:
        centers.setflags(write=False)
        self._centers = centers
        self._geometry = geometry
        self._names = names
        self._scorer = geometry.scorer(centers)

    @property
    def centers(self) -> Floats:
        """The centres, as a read-only float64 array of shape (k, d)."""
        return self._centers

    @property
    def metric(self) -> str | Metric:
        """The metric's name, or the custom metric itself."""
        return self._geometry.metric

    @property
    def feature_names(self) -> Names:
        """The columns' names, or None."""
        return self._names

    def predict(self, X: Table, threads: int | None = None) -> Labels:
        """Find each row's nearest centre, the lowest-numbered on a tie.

        Parameters
        ----------
        X : array-like of shape (n, d)
            It may be sparse. A frame's columns are matched by name, and extra ones are ignored.
        threads : int, optional
            By default, the cores that this process may use. The answer does not depend on it.

        Returns
        -------
        ndarray of shape (n,)
            Cluster numbers, from 0.
        """
        rows = self._open(X, threads)
        if isinstance(rows, Rows):
            return self._label(rows)
        labels = np.empty(rows.shape[0], np.int32)
        self._each_block(rows, lambda block, part: np.copyto(labels[block], self._label(part)))
        return labels

    @overload
    def transform(self, X: Table, dtype: None = None, *, threads: int | None = None) -> Floats: ...

    @overload
    def transform(self, X: Table, dtype: DTypeLike, *, threads: int | None = None) -> Matrix: ...

    def transform(
        self, X: Table, dtype: DTypeLike | None = None, *, threads: int | None = None
    ) -> Matrix:
        """Measure the distance from each row to every centre.

        Parameters
        ----------
        X : array-like of shape (n, d)
            As for `predict`.
        dtype : {numpy.float64, numpy.float32}, optional
            The result's type. The default, float64, is typically accurate to 1e-13 of each
            distance, and float32, which takes about half the time, to 2e-5.
        threads : int, optional
            As for `predict`.

        Returns
        -------
        ndarray of shape (n, k)
            Euclidean distances, not squared; for other metrics, their costs. Their last digits
            may depend on the CPU.
        """
        precision, rows = check_precision(dtype), self._open(X, threads)
        table: Matrix = np.empty((rows.shape[0], len(self._centers)), precision)
        if isinstance(rows, Rows):
            self._fill(table, rows)
        else:
            self._each_block(rows, lambda block, part: self._fill(table[block], part))
        return table

    def nearest(self, X: Table, n: int, threads: int | None = None) -> tuple[Labels, Floats]:
        """Find each row's `n` nearest centres, without an array of rows by all centres.

        Parameters
        ----------
        X : array-like of shape (rows, d)
            As for `predict`.
        n : int
            From 1 to the number of centres.
        threads : int, optional
            As for `predict`.

        Returns
        -------
        indices : ndarray of shape (rows, n)
            The nearest first; the lowest-numbered first on a tie.
        distances : ndarray of shape (rows, n)
            Those of `transform`, to within its accuracy.
        """
        n = check_integer(n, "n")
        if n > len(self._centers):
            raise InputError(f"n is {n}, but the model has {len(self._centers)} centres. Lower n.")
        rows = self._open(X, threads)
        if isinstance(rows, Rows):
            return self._rank(rows, n)
        nearest, distances = np.empty((rows.shape[0], n), np.int32), np.empty((rows.shape[0], n))

        def keep(block: slice, part: Rows) -> None:
            nearest[block], distances[block] = self._rank(part, n)

        self._each_block(rows, keep)
        return nearest, distances

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a small ``.npz`` file that every later version of kmns opens.

        Parameters
        ----------
        path : str or path-like
            Used as given, with no suffix added. If writing fails, an older file there stays whole.

        Raises
        ------
        OSError
            If `path` is read-only or is not a regular file, or if writing fails.
        """
        from kmns._storage import write_model  # Imports zipfile, which is slow

        if (name := self._geometry.name) is None:
            raise InputError(
                f"The model's metric, {self.metric!r:.60}, is code, which a model file cannot "
                "hold. Store model.centers, and rebuild it with Model(centers, metric)."
            )
        write_model(path, self._centers, name, self._names)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Model:
        """Read a model that `save` wrote. No code in the file is ever run.

        Parameters
        ----------
        path : str or path-like
            The file.

        Returns
        -------
        Model

        Raises
        ------
        ModelFileError
            If the file is damaged, is not a model, or comes from a newer kmns.
        """
        from kmns._storage import read_model, unreadable

        parts = read_model(path)
        try:
            return cls(*parts)
        except (InputError, InputTypeError) as error:
            raise unreadable(path, error) from error

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._centers, self.metric, self._names)

    def __repr__(self) -> str:
        k, columns = self._centers.shape
        return f"<kmns.Model: {k} centres, {columns} columns, metric={self.metric!r}>"

    @functools.cached_property
    def _spread(self) -> float:
        return float(np.ptp(self._centers, axis=0).max())

    def _open(self, X: Table, threads: int | None) -> Rows | RowBlocks:
        rows = rows_to_query(X, threads, self._names)
        self._check_usable_on(rows.shape[1])
        return rows

    def _each_block(self, blocks: RowBlocks, answer: Callable[[slice, Rows], None]) -> None:
        for block, rows in blocks:
            try:
                answer(block, rows)
            except InputError:
                self._geometry.check_blocks(blocks)  # The block knew only its own rows
                raise

    def _label(self, rows: Rows) -> Labels:
        labels = self._scorer.label(self._prepare(rows))
        if labels.item(labels.argmin()) < 0:
            check_range(rows.values, "X", rows.names)
        return labels

    def _rank(self, rows: Rows, count: int) -> tuple[Labels, Floats]:
        nearest, distances = self._scorer.rank(self._prepare(rows), count)
        _check_if_far(rows, distances[:, -1])
        return nearest, distances

    def _fill(self, table: Matrix, rows: Rows) -> None:
        self._scorer.fill(table, self._prepare(rows))
        _check_if_far(rows, table[:, 0])

    def _prepare(self, rows: Rows) -> Rows:
        if not self._geometry.reveals_bad_rows:
            check_range(rows.values, "X", rows.names)
        return self._geometry.prepare(rows)

    def _check_usable_on(self, columns: int) -> None:
        if columns != self._centers.shape[1]:
            raise InputError(
                f"X has {columns} columns, but the model has {self._centers.shape[1]}. "
                "Pass the columns that it was fitted on; a single row needs shape (1, d)."
            )
        if 0 < self._spread < SHORTEST_ROW:
            raise InputError(
                f"The centres differ by {self._spread:.3g} at most, too little for float64 to hold "
                "squared distances. Rescale them and X."
            )


def _check_if_far(rows: Rows, distances: Matrix) -> None:
    if not float(distances.max()) <= _SURELY_IN_RANGE:
        check_range(rows.values, "X", rows.names)


def _check_names(feature_names: Iterable[str] | None) -> Names:
    if feature_names is None:
        return None
    if isinstance(feature_names, str) or not np.iterable(feature_names):
        raise InputTypeError(f"feature_names is {feature_names!r:.60}. Pass a list of names.")
    names = tuple(map(str, feature_names))
    if len(set(names)) < len(names):
        raise InputError(f"feature_names repeats a name: {names!r:.200}. Make them distinct.")
    return names
