"""What the estimators share."""

import abc
from typing import Any, Self

import numpy as np
from sklearn import base
from sklearn.utils.validation import check_is_fitted

from kmns._core import ONES, MeasuredRows
from kmns._fit.shortfalls import CATEGORIES
from kmns._input.arrays import as_matrix
from kmns._input.blocks import Queried
from kmns._input.rows import rows_to_fit
from kmns._input.weights import check_weights
from kmns._metrics import Metric
from kmns._model import Model
from kmns._result import Result
from kmns._types import Floats, Labels, Matrix, Table
from kmns.sklearn._input import as_weights, samples_to_fit, samples_to_query
from kmns.sklearn._state import PackedResult, are_as_fitted, with_changed_centers
from kmns.sklearn._warnings import ConvergenceWarning, FewDistinctRowsWarning


class Clusterer(
    base.ClassNamePrefixFeaturesOutMixin,
    base.TransformerMixin,
    base.ClusterMixin,
    base.BaseEstimator,
    abc.ABC,
):
    """All of an estimator but its parameters and the call that clusters."""

    cluster_centers_: Matrix
    labels_: Labels
    inertia_: float
    n_iter_: int

    metric: str | Metric = "euclidean"
    threads: int | None

    @abc.abstractmethod
    def _cluster(self, rows: MeasuredRows) -> Result: ...

    def fit(self, X: Table, y: object = None, sample_weight: Table = None) -> Self:
        """Cluster the rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            An array, a frame or, for `KMeans`, a sparse matrix. It is never changed.
        y : ignored
            Accepted for pipelines.
        sample_weight : array-like of shape (n_samples,) or float, optional
            Non-negative frequencies.

        Returns
        -------
        self
        """
        samples = samples_to_fit(self, X)
        rows = rows_to_fit(samples.rows, as_weights(sample_weight, samples.rows.shape[0]))
        usual = CATEGORIES.set((ConvergenceWarning, FewDistinctRowsWarning))
        try:
            result = self._cluster(rows)
        finally:
            CATEGORIES.reset(usual)

        self.result_ = result
        # Copies, because a result is read-only and scripts write to these.
        self.cluster_centers_ = result.centers.astype(samples.precision, order="C")
        self.n_iter_ = result.n_iter
        if result.converged:
            self.labels_, self.inertia_ = result.labels.copy(), result.inertia
        else:
            self.labels_ = result.model.predict(rows)
            self.inertia_ = _inertia(result.model, rows, rows.weights)
        return self

    @property
    def result_(self) -> Result:
        """Everything about the fit, with a model that predicts as the estimator does."""
        fit = self._stored_result
        if fit is None:
            raise AttributeError(f"This {type(self).__name__} has no result_. Call fit first.")
        if not self.__sklearn_is_fitted__() or (model := self._model()) is fit.model:
            return fit
        return with_changed_centers(fit, self.cluster_centers_, model)

    @result_.setter
    def result_(self, result: Result) -> None:
        self.__dict__["result_"] = result

    @result_.deleter
    def result_(self) -> None:
        self.__dict__.pop("result_", None)

    def fit_predict(self, X: Table, y: object = None, sample_weight: Table = None) -> Labels:
        """Cluster the rows as `fit` does, and return ``labels_``."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(self, X: Table, y: object = None, sample_weight: Table = None) -> Table:
        """Cluster the rows as `fit` does, and return their distances as `transform` does."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def predict(self, X: Table) -> Labels:
        """Find each row's nearest centre, the lowest-numbered on a tie.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            With the columns that `fit` saw, in the same order.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self._model().predict(samples_to_query(self, X).rows)

    def transform(self, X: Table) -> Table:
        """Measure the distance from each row to every centre.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            As for `predict`.

        Returns
        -------
        ndarray of shape (n_samples, n_clusters)
            Or a frame, after ``set_output``. It is float32 if `X` is.
        """
        model, samples = self._model(), samples_to_query(self, X)
        return model.transform(samples.rows, samples.precision)

    def score(self, X: Table, y: object = None, sample_weight: Table = None) -> float:
        """Measure how well the centres suit some rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            As for `predict`.
        y, sample_weight
            As for `fit`.

        Returns
        -------
        float
            Minus the rows' total weighted cost, so that higher is better.
        """
        model, rows = self._model(), samples_to_query(self, X).rows
        length = rows.shape[0]
        weights = as_weights(sample_weight, length)
        return -_inertia(model, rows, ONES if weights is None else check_weights(weights, length))

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if (fit := self._stored_result) is not None:
            state["result_"] = PackedResult.of(fit, state.get("labels_"))
            centers = state.get("cluster_centers_")
            if isinstance(centers, np.ndarray) and are_as_fitted(centers, fit.centers):
                state["_centers_dtype"] = state.pop("cluster_centers_").dtype
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        if isinstance(packed := state.get("result_"), PackedResult):
            state["result_"] = fit = packed.unpack(state.get("labels_"))
            if "_centers_dtype" in state:
                state["cluster_centers_"] = fit.centers.astype(state.pop("_centers_dtype"))
        super().__setstate__(state)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    @property
    def _stored_result(self) -> Result | None:
        return vars(self).get("result_")

    def _model(self) -> Model:
        """Return the fitted model, unless the caller has since changed ``cluster_centers_``."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        centers, fit = self.cluster_centers_, self._stored_result
        if fit is None:
            return Model(centers, self.metric)
        if are_as_fitted(centers, fit.centers):
            return fit.model
        values = as_matrix(centers, "cluster_centers_")[0]
        same_columns = values.shape[1] == fit.centers.shape[1]
        return Model(values, fit.model.metric, fit.model.feature_names if same_columns else None)


def _inertia(model: Model, rows: Queried, weights: Floats) -> float:
    """Total the weighted costs of rows at their nearest centres."""
    costs = model._geometry.costs_at(model.nearest(rows, 1)[1][:, 0])
    return float((costs * weights if weights.size else costs).sum())
