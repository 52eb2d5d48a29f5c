"""Estimators that stand in for scikit-learn's. docs/migrating.md lists the differences."""

from __future__ import annotations

import abc
import dataclasses
import numbers
import warnings
from collections.abc import Callable, Iterable
from typing import Any, Literal, Self

import numpy as np

from kmns import _errors
from kmns._arrays import as_matrix
from kmns._bic import Variance
from kmns._checks import check_choice, check_integer, check_k, check_weights
from kmns._errors import InputError, InputTypeError, needs_extra
from kmns._estimator_state import PackedResult, are_as_fitted, with_changed_centers
from kmns._frames import is_frame
from kmns._kmeans import kmeans
from kmns._metrics import Metric
from kmns._model import Model
from kmns._progress import Progress, ProgressOption
from kmns._result import Result
from kmns._runs import Algorithm
from kmns._shortfalls import CATEGORIES
from kmns._types import Floats, Labels, Matrix, Seed, Table
from kmns._xmeans import CriterionName, xmeans

with needs_extra("sklearn"):
    from sklearn import base, exceptions
    from sklearn.utils import check_random_state
    from sklearn.utils.validation import check_is_fitted, validate_data

__all__ = ["ConvergenceWarning", "FewDistinctRowsWarning", "KMeans", "XMeans"]

_ALGORITHMS: dict[str, Algorithm] = {
    "auto": "auto",
    "hartigan-wong": "hartigan-wong",
    "lloyd": "lloyd",
    "elkan": "lloyd",
}
_AUTO_STARTS = 10


class ConvergenceWarning(_errors.ConvergenceWarning, exceptions.ConvergenceWarning):
    """`kmns.ConvergenceWarning`, which filters for scikit-learn's class also match."""


class FewDistinctRowsWarning(_errors.FewDistinctRowsWarning, exceptions.ConvergenceWarning):
    """`kmns.FewDistinctRowsWarning`, which filters for scikit-learn's class also match."""


class _Clusterer(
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
    def _cluster(self, X: Table, weights: Table) -> Result: ...

    def fit(self, X: Table, y: object = None, sample_weight: Table = None) -> Self:
        """Cluster the rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            An array or a frame. It is never changed.
        y : ignored
            Accepted for pipelines.
        sample_weight : array-like of shape (n_samples,) or float, optional
            Non-negative frequencies.

        Returns
        -------
        self
        """
        X = self._validate(X, reset=True)
        weights = _as_weights(sample_weight, len(X))
        usual = CATEGORIES.set((ConvergenceWarning, FewDistinctRowsWarning))
        try:
            result = self._cluster(X, weights)
        finally:
            CATEGORIES.reset(usual)

        self.result_ = result
        # Copies, because a result is read-only and scripts write to these.
        self.cluster_centers_ = result.centers.astype(_output_precision(X), order="C")
        self.n_iter_ = result.n_iter
        if result.converged:
            self.labels_, self.inertia_ = result.labels.copy(), result.inertia
        else:
            self.labels_, self.inertia_ = _assign(result.model, X, weights, self.threads)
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
        return self._model().predict(self._validate(X, reset=False))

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
        model, X = self._model(), self._validate(X, reset=False)
        return model._transform(X, _output_precision(X))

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
        model = self._model()
        distances = model.nearest(self._validate(X, reset=False), 1)[1]
        return -_inertia(model, distances, _as_weights(sample_weight, len(distances)))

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

    def _validate(self, X: Table, reset: bool) -> Table:
        """Check shape and names as scikit-learn does; kmns converts and checks the values."""
        if _holds_vectors(X):
            precision = _output_precision(np.asarray(next(iter(X))))
            X = as_matrix(X, "X")[0]
            X = X.astype(np.promote_types(X.dtype, precision), copy=False)
        known = vars(self)
        names = list(known.get("feature_names_in_", ()))
        # Where validate_data would find nothing, it would take longer than a small prediction.
        if isinstance(X, np.ndarray) and X.ndim == 2 and X.size and X.dtype.kind in "biuf":
            if reset and not names:
                self.n_features_in_ = X.shape[1]
            if X.shape[1] == known.get("n_features_in_") and not names:
                return X
        elif not is_frame(X):
            # scikit-learn's "numeric" takes types such as bfloat16 for bytes, so kmns judges those.
            is_opaque = getattr(getattr(X, "dtype", None), "kind", None) == "V"
            dtype = None if is_opaque else "numeric"
            return validate_data(self, X, reset=reset, dtype=dtype, ensure_all_finite=False)
        elif not reset and names and list(X.columns) == names:
            return X
        validate_data(self, X, reset=reset, skip_check_array=True)
        if not reset and is_frame(X):
            # scikit-learn goes by position unless both frames have text for names.
            return as_matrix(X, "X")[0].astype(_output_precision(X), copy=False)
        return X


class KMeans(_Clusterer):
    """K-means clustering, with the parameters of ``sklearn.cluster.KMeans`` and `kmns.kmeans`.

    Parameters
    ----------
    n_clusters : int
        From 1 to the number of rows.
    init : {"k-means++", "random"}, array-like of shape (n_clusters, n_features) or callable
        A callable is given ``(X, n_clusters, random_state=...)`` and returns centres.
    n_init : int or "auto"
        Starts; the lowest inertia wins. ``"auto"`` is 10 for ``"random"`` or a callable, else 1.
    max_iter : int, optional
        Most iterations of a start. By default there is no limit.
    tol : float
        Stop when an iteration lowers the inertia by less than this fraction.
    verbose : int
        If not 0, print a line after each iteration, unless `progress` is given.
    random_state : int, RandomState or Generator, optional
        By default NumPy's global state, which ``numpy.random.seed`` sets.
    copy_x : bool
        Has no effect, because the data is never changed.
    algorithm : {"auto", "lloyd", "elkan", "hartigan-wong"}
        ``"auto"`` is Lloyd and then Hartigan-Wong. ``"elkan"`` means ``"lloyd"``.
    metric, refine, threads, progress
        As for `kmns.kmeans`.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        It is float32 if the data was. If you change it, `predict` and the rest follow.
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster. If the run stopped short, the rows are assigned once more, as `predict`
        would.
    inertia_ : float
        The total weighted cost of ``labels_``.
    n_iter_ : int
        Iterations of the winning start.
    result_ : kmns.Result
        Everything about the fit, in float64, as `kmns.kmeans` returns it. Its model follows
        ``cluster_centers_``. A pickle or copy of the estimator keeps all of it but ``costs``.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if the data was a frame with text for names.

    Examples
    --------
    >>> from kmns.sklearn import KMeans
    >>> KMeans(2, random_state=0).fit([[1], [2], [3], [11], [12], [13]]).inertia_
    4.0
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: str | Table | Callable[..., Table] = "k-means++",
        n_init: int | Literal["auto"] = "auto",
        max_iter: int | None = None,
        tol: float = 0.0,
        verbose: int = 0,
        random_state: Seed = None,
        copy_x: bool = True,
        algorithm: Algorithm | Literal["elkan"] = "auto",
        metric: str | Metric = "euclidean",
        refine: bool = False,
        threads: int | None = None,
        progress: ProgressOption = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.metric = metric
        self.refine = refine
        self.threads = threads
        self.progress = progress

    def _cluster(self, X: Table, weights: Table) -> Result:
        k = check_k(self.n_clusters, len(X), "n_clusters")
        algorithm = _ALGORITHMS[check_choice(self.algorithm, "algorithm", _ALGORITHMS)]
        starts, rng = self._starts(), _as_rng(self.random_state)

        def fit_from(init: Table, n_init: int) -> Result:
            if not isinstance(init, str) and np.shape(init)[:1] != (k,):
                raise InputError(
                    f"init gives centres of shape {np.shape(init)}, but n_clusters is {k}. "
                    "Give one row for each cluster."
                )
            return kmeans(
                X,
                k,
                init=as_matrix(init, "init")[0] if is_frame(init) else init,  # By position
                algorithm=algorithm,
                metric=self.metric,
                weights=weights,
                n_init=n_init,
                refine=self.refine,
                max_iter=self.max_iter,
                tol=self.tol,
                rng=rng,
                threads=self.threads,
                progress=self.progress or (_print_progress if self.verbose else False),
            )

        if not callable(self.init):
            return fit_from(self.init, starts)
        values = as_matrix(X, "X")[0].view()
        values.flags.writeable = False  # It may be the caller's own array
        state = np.random.RandomState(np.random.default_rng(rng).bit_generator)
        seedings = (self.init(values, k, random_state=state) for _ in range(starts))
        return _best_fit(fit_from(centers, 1) for centers in seedings)

    def _starts(self) -> int:
        named = isinstance(self.init, str)
        if isinstance(self.n_init, str):
            check_choice(self.n_init, "n_init", ["auto"])
            return _AUTO_STARTS if callable(self.init) or (named and self.init == "random") else 1
        starts = check_integer(self.n_init, "n_init")
        if starts == 1 or named or callable(self.init):
            return starts
        message = f"n_init is {starts}, but init fixes the start, so only one is made."
        warnings.warn(message, RuntimeWarning, stacklevel=4)
        return 1


class XMeans(_Clusterer):
    """K-means that chooses the number of clusters, as `kmns.xmeans` does.

    Parameters
    ----------
    k_min, k_max, criterion, metric, variance, threads, progress
        As for `kmns.xmeans`.
    random_state : int, RandomState or Generator, optional
        By default NumPy's global state, which ``numpy.random.seed`` sets.

    Attributes
    ----------
    n_clusters_ : int
        The number chosen.
    cluster_centers_, labels_, inertia_, n_iter_, result_, n_features_in_, feature_names_in_
        As for `KMeans`. ``result_.bic_by_k`` has the score of each number tried.
    """

    criterion: CriterionName = "valleys"

    def __init__(
        self,
        k_min: int = 1,
        k_max: int | None = None,
        *,
        criterion: CriterionName = "valleys",
        metric: str | Metric = "euclidean",
        variance: Variance = "auto",
        random_state: Seed = None,
        threads: int | None = None,
        progress: ProgressOption = False,
    ) -> None:
        self.k_min = k_min
        self.k_max = k_max
        self.criterion = criterion
        self.metric = metric
        self.variance = variance
        self.random_state = random_state
        self.threads = threads
        self.progress = progress

    def _cluster(self, X: Table, weights: Table) -> Result:
        result = xmeans(
            X,
            self.k_min,
            self.k_max,
            criterion=self.criterion,
            metric=self.metric,
            variance=self.variance,
            weights=weights,
            rng=_as_rng(self.random_state),
            threads=self.threads,
            progress=self.progress,
        )
        self.n_clusters_ = len(result.centers)
        return result


def _best_fit(fits: Iterable[Result]) -> Result:
    """Return the earliest fit of least inertia. None is made after one that a callback stops."""
    best = None
    for fit in fits:
        if best is None or fit.inertia < best.inertia:
            best = fit
        if fit.stop_reason == "callback":
            return dataclasses.replace(best, stop_reason="callback")
    assert best is not None
    return best


def _assign(model: Model, X: Table, weights: Table, threads: int | None) -> tuple[Labels, float]:
    """Return what `predict` and minus `score` would, within a fit's limit on threads."""
    rows = model._rows(as_matrix(X, "X", threads=threads)[0])._replace(threads=threads)
    inertia = _inertia(model, model._geometry.rank(rows, model.centers, 1)[1], weights)
    return model._geometry.label(rows, model.centers), inertia


def _inertia(model: Model, distances: Floats, weights: Table) -> float:
    """Total the weighted costs of rows at the given distances from their centres."""
    costs = np.square(distances[:, 0]) if model.metric == "euclidean" else distances[:, 0]
    if weights is not None:
        costs *= check_weights(weights, len(costs))
    return float(costs.sum())


def _holds_vectors(X: Table) -> bool:
    """Say whether a table is a column of vectors, or a list of arrays."""
    if isinstance(X, list | tuple):
        return bool(X) and isinstance(X[0], np.ndarray) and X[0].ndim == 1
    return len(getattr(X, "shape", ())) == 1 and np.ndim(next(iter(X), 0)) > 0


def _as_rng(random_state: Seed) -> Seed:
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


def _as_weights(sample_weight: Table, rows: int) -> Table:
    is_one_number = isinstance(sample_weight, numbers.Real)
    return np.full(rows, sample_weight) if is_one_number else sample_weight


def _output_precision(X: Table) -> type:
    if isinstance(X, np.ndarray):
        return np.float32 if X.dtype == np.float32 else np.float64
    return (
        np.float32 if all(str(kind).lower() == "float32" for kind in set(X.dtypes)) else np.float64
    )


def _print_progress(record: Progress) -> None:
    print(
        f"{record.stage} iteration {record.iteration}: {record.moved} rows moved, "
        f"inertia {record.inertia:.10g}"
    )
