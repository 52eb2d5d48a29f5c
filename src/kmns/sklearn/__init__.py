"""Estimators that stand in for scikit-learn's. docs/migrating.md lists the differences."""

import warnings
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from kmns._core import MeasuredRows
from kmns._errors import InputError, needs_extra
from kmns._fit.compiled_run import Algorithm
from kmns._fit.starts import best_of
from kmns._input.arguments import check_choice, check_integer, check_k
from kmns._input.arrays import as_matrix
from kmns._input.frames import is_frame
from kmns._kmeans import kmeans
from kmns._metrics import Metric
from kmns._progress import Progress, ProgressOption
from kmns._result import Result
from kmns._statistics.bic import Variance
from kmns._types import Seed, Table
from kmns._xmeans import CriterionName, xmeans

with needs_extra("sklearn"):
    from kmns.sklearn._base import Clusterer
    from kmns.sklearn._input import as_rng, for_callable
    from kmns.sklearn._warnings import ConvergenceWarning, FewDistinctRowsWarning

__all__ = ["ConvergenceWarning", "FewDistinctRowsWarning", "KMeans", "XMeans"]

_ALGORITHMS: dict[str, Algorithm] = {
    "auto": "auto",
    "hartigan-wong": "hartigan-wong",
    "lloyd": "lloyd",
    "elkan": "lloyd",
}
# What scikit-learn means by n_init="auto" for random starts.
_AUTO_STARTS = 10


class KMeans(Clusterer):
    """K-means clustering, with the parameters of ``sklearn.cluster.KMeans`` and `kmns.kmeans`.

    Parameters
    ----------
    n_clusters : int
        From 1 to the number of rows.
    init : {"auto", "k-means++", "random"}, array-like of shape (n_clusters, n_features) or callable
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
        init: str | Table | Callable[..., Table] = "auto",
        n_init: int | Literal["auto"] = "auto",
        max_iter: int | None = None,
        tol: float = 0.0,
        verbose: int = 0,
        random_state: Seed = None,
        copy_x: bool = True,
        algorithm: Algorithm | Literal["elkan"] = "auto",
        metric: str | Metric = "euclidean",
        refine: bool | int = False,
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

    def _cluster(self, rows: MeasuredRows) -> Result:
        k = check_k(self.n_clusters, len(rows.values), "n_clusters")
        algorithm = _ALGORITHMS[check_choice(self.algorithm, "algorithm", _ALGORITHMS)]
        starts, rng = self._starts(), as_rng(self.random_state)

        def fit_from(init: Table, n_init: int) -> Result:
            if not isinstance(init, str) and np.shape(init)[:1] != (k,):
                raise InputError(
                    f"init gives centres of shape {np.shape(init)}, but n_clusters is {k}. "
                    "Give one row for each cluster."
                )
            return kmeans(
                rows,
                k,
                init=as_matrix(init, "init")[0] if is_frame(init) else init,  # By position
                algorithm=algorithm,
                metric=self.metric,
                n_init=n_init,
                refine=self.refine,
                max_iter=self.max_iter,
                tol=self.tol,
                rng=rng,
                progress=self.progress or (_print_progress if self.verbose else False),
            )

        if not callable(self.init):
            return fit_from(self.init, starts)
        values = for_callable(rows)
        state = np.random.RandomState(np.random.default_rng(rng).bit_generator)
        seedings = (self.init(values, k, random_state=state) for _ in range(starts))
        return best_of(fit_from(centers, 1) for centers in seedings)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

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


class XMeans(Clusterer):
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

    def _cluster(self, rows: MeasuredRows) -> Result:
        result = xmeans(
            rows,
            self.k_min,
            self.k_max,
            criterion=self.criterion,
            metric=self.metric,
            variance=self.variance,
            rng=as_rng(self.random_state),
            progress=self.progress,
        )
        self.n_clusters_ = len(result.centers)
        return result


def _print_progress(record: Progress) -> None:
    print(
        f"{record.stage} iteration {record.iteration}: {record.moved} rows moved, "
        f"inertia {record.inertia:.10g}"
    )
