"""The call that most users make."""

from __future__ import annotations

import dataclasses
import warnings
from collections.abc import Callable

import numpy as np

from kmns._checks import (
    check_centers,
    check_choice,
    check_integer,
    check_max_iter,
    check_rng,
    check_tol,
)
from kmns._errors import (
    ClusterCountError,
    ConvergenceWarning,
    FewDistinctRowsWarning,
    InputError,
    InputTypeError,
)
from kmns._metrics import EUCLIDEAN, Euclidean, Geometry, Metric, geometry_of
from kmns._pool import map_on_threads
from kmns._progress import ProgressOption, reporting
from kmns._refine import refined
from kmns._result import Result
from kmns._rows import Rows, rows_to_fit
from kmns._runs import Algorithm, fit_from
from kmns._seeding import greedy_seeds, random_seeds
from kmns._stopping import Rules
from kmns._types import Floats, Seed, Table
from kmns._variants import thread_count

_ALGORITHMS: tuple[Algorithm, ...] = ("auto", "lloyd", "hartigan-wong")
_SEEDERS = {"k-means++": greedy_seeds, "random": random_seeds}
# Between these numbers of values, whole starts share threads better than their passes do.
_SIDE_BY_SIDE = range(1 << 11, 1 << 16)


def kmeans(
    X: Table,
    k: int | None = None,
    *,
    init: str | Table = "k-means++",
    algorithm: Algorithm = "auto",
    metric: str | Metric = "euclidean",
    weights: Table = None,
    n_init: int = 1,
    refine: bool = False,
    max_iter: int | None = None,
    tol: float = 0.0,
    rng: Seed = None,
    threads: int | None = None,
    progress: ProgressOption = False,
) -> Result:
    """Divide rows into `k` clusters of least total cost.

    By default it runs until no move of a single row can lower the inertia.

    Parameters
    ----------
    X : array-like of shape (n, d)
        One row for each point: an array, nested lists or a data frame. 1-D means one column.
    k : int, optional
        From 1 to n. Not needed if `init` is an array.
    init : {"k-means++", "random"} or array-like of shape (k, d)
        Greedy k-means++, distinct rows drawn in proportion to weight, or given centres.
    algorithm : {"auto", "lloyd", "hartigan-wong"}
        ``"auto"`` is Lloyd to convergence and then, for the Euclidean metric, Hartigan-Wong.
    metric : {"euclidean", "manhattan", "cosine"} or Metric
        The cost of a row, with its rule for centres.
    weights : array-like of shape (n,), optional
        Non-negative frequencies. A row of weight 0 gets a label and affects nothing but ``sizes``.
    n_init : int
        Starts. The lowest inertia wins, and the earliest on a tie.
    refine : bool
        Escape local optima of the winner by splitting and merging clusters, keeping `k`. It never
        raises the inertia. For the Euclidean and cosine metrics.
    max_iter : int, optional
        Most iterations of a start, over both stages. By default there is no limit.
    tol : float
        Stop when an iteration lowers the inertia by less than this fraction.
    rng : int or numpy.random.Generator, optional
        Anything that `numpy.random.default_rng` takes.
    threads : int, optional
        By default, the cores that this process may use. The result does not depend on it.
    progress : bool or callable
        True for a tqdm bar, or a function given a `Progress` after each iteration. If it returns
        True, the run stops with what it has.

    Returns
    -------
    Result

    Warns
    -----
    ConvergenceWarning
        If `max_iter` is reached, or a custom metric moves rows without lowering the inertia.
    FewDistinctRowsWarning
        If there are fewer distinct rows than `k`.

    Examples
    --------
    >>> import kmns
    >>> result = kmns.kmeans([1, 2, 3, 11, 12, 13], 2, rng=0)
    >>> sorted(result.centers[:, 0].tolist())
    [2.0, 12.0]
    """
    geometry = geometry_of(metric)
    algorithm = _check_algorithm(algorithm, geometry)
    _check_refine(refine, geometry)
    n_init = check_integer(n_init, "n_init")
    max_iter, tol = check_max_iter(max_iter), check_tol(tol)
    rows = geometry.prepare(rows_to_fit(X, weights, threads))
    seed = _check_init(rows, geometry, init, k, n_init)
    generator = check_rng(rng)

    with reporting(progress) as report:
        rules = Rules(max_iter, tol, report)
        result = _best_start(
            rows,
            lambda rows, centers: fit_from(rows, geometry, centers, algorithm, rules),
            seed,
            n_init,
            generator,
            in_turn=report is not None,
        )
        if refine:
            result = refined(rows, geometry, result, rules, generator)
    warn_of_shortfalls(result)
    return result


def _check_algorithm(algorithm: str, geometry: Geometry) -> Algorithm:
    checked = check_choice(algorithm, "algorithm", _ALGORITHMS)
    if checked == "hartigan-wong" and geometry is not EUCLIDEAN:
        raise InputError(
            f"algorithm 'hartigan-wong' needs the Euclidean metric, but metric is "
            f"{geometry.metric!r:.60}. Use algorithm='auto'."
        )
    return checked


def _check_refine(refine: bool, geometry: Geometry) -> None:
    if not isinstance(refine, bool | np.bool_):
        raise InputTypeError(f"refine is {refine!r:.60}. Pass True or False.")
    if refine and not isinstance(geometry, Euclidean):
        raise InputError(
            f"refine needs the Euclidean or cosine metric, but metric is {geometry.metric!r:.60}. "
            "Use n_init for more starts instead."
        )


def check_k(k: object, rows: int, argument: str = "k") -> int:
    """Return a number of clusters that so many rows can fill."""
    checked = check_integer(k, argument, least=None)
    if not 1 <= checked <= rows:
        raise ClusterCountError(
            f"{argument} is {checked}, but X has {rows} rows. Choose from 1 to {rows} clusters."
        )
    return checked


def _check_init(
    rows: Rows, geometry: Geometry, init: str | Table, k: int | None, n_init: int
) -> Callable[[Rows, np.random.Generator], Floats]:
    """Return a function that gives starting centres."""
    length, columns = rows.values.shape
    if isinstance(init, str):
        seeder = _SEEDERS[check_choice(init, "init", _SEEDERS)]
        if k is None:
            raise InputError("k is missing. Pass it, or let kmns.xmeans choose one.")
        count = check_k(k, length)
        return lambda rows, rng: seeder(rows, count, rng)

    centers = geometry.prepare_centers(check_centers(init, "init", columns, rows.names), "init")
    if k is not None and check_integer(k, "k", least=None) != len(centers):
        raise InputError(f"k is {k}, but init has {len(centers)} centres. Leave k out.")
    if n_init > 1:
        raise InputError(f"n_init is {n_init}, but init fixes the start. Leave n_init out.")
    check_k(len(centers), length, "The number of centres in init")
    return lambda rows, rng: centers


def _best_start(
    rows: Rows,
    fit: Callable[[Rows, Floats], Result],
    seed: Callable[[Rows, np.random.Generator], Floats],
    n_init: int,
    rng: np.random.Generator,
    in_turn: bool,
) -> Result:
    # The first start draws as a lone one would, so more starts never give a worse result.
    first = seed(rows, rng)
    if n_init == 1:
        return fit(rows, first)
    streams = rng.integers(2**63, size=n_init).tolist()
    side_by_side = not in_turn and rows.values.size in _SIDE_BY_SIDE
    threads = min(n_init, thread_count(rows.threads)) if side_by_side else 1
    share = rows._replace(threads=1) if threads > 1 else rows

    def start(number: int) -> Result:
        return fit(share, seed(share, np.random.default_rng(streams[number])) if number else first)

    best = None
    group = 1 if threads == 1 else 8 * threads
    for done in range(0, n_init, group):
        for result in map_on_threads(start, range(done, min(done + group, n_init)), threads):
            if best is None or result.inertia < best.inertia:
                best = result
            if result.stop_reason == "callback":
                return dataclasses.replace(best, stop_reason="callback")
        del result  # A loser's arrays need not outlive it
    assert best is not None
    return best


def warn_of_shortfalls(result: Result) -> None:
    """Warn the caller of a public function if its result is less than was asked for."""
    in_use, k = np.count_nonzero(result.cluster_weights), len(result.sizes)
    if in_use < k:
        message = (
            f"X has only {in_use} distinct rows for k = {k} clusters. The spare centres are "
            "repeats, with size 0."
        )
        warnings.warn(message, FewDistinctRowsWarning, stacklevel=3)
    elif result.stop_reason == "max_iter":
        message = (
            f"Not converged after max_iter={result.n_iter} iterations. Raise or omit max_iter."
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    elif result.stop_reason == "stalled":
        message = (
            f"Rows moved without lowering the inertia in iteration {result.n_iter}. Check that "
            "the metric's center() minimises its costs()."
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
