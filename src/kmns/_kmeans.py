"""The call that most users make."""

import numpy as np

from kmns._errors import InputError, InputTypeError
from kmns._fit.compiled_run import Algorithm
from kmns._fit.matching import matching_order
from kmns._fit.refine import optimal_fit, refined
from kmns._fit.runs import fit_from
from kmns._fit.shortfalls import warn_of_shortfalls
from kmns._fit.starts import best_start, check_init
from kmns._fit.stopping import Rules
from kmns._fit.tails import PLAIN, quick_tail
from kmns._input.arguments import check_choice, check_integer, check_max_iter, check_rng, check_tol
from kmns._input.rows import rows_to_fit
from kmns._metrics import Geometry, Metric, geometry_of
from kmns._progress import ProgressOption, reporting
from kmns._result import Result
from kmns._types import Seed, Table

_ALGORITHMS: tuple[Algorithm, ...] = ("auto", "lloyd", "hartigan-wong")
_MOST_PATIENCE = 1_000_000


def kmeans(
    X: Table,
    k: int | None = None,
    *,
    init: str | Table = "auto",
    algorithm: Algorithm = "auto",
    metric: str | Metric = "euclidean",
    weights: Table = None,
    n_init: int = 1,
    refine: bool | int = False,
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
    init : {"auto", "k-means++", "random"} or array-like of shape (k, d)
        ``"auto"`` improves k-means++ seeds by swaps on a sample, so that true clusters are seldom
        missed. The others are plain: greedy k-means++, rows of distinct values drawn in proportion
        to weight, or given centres.
    algorithm : {"auto", "lloyd", "hartigan-wong"}
        ``"auto"`` is Lloyd and then, for the Euclidean and cosine metrics, Hartigan-Wong.
    metric : {"euclidean", "manhattan", "cosine"} or Metric
        The cost of a row, with its rule for centres.
    weights : array-like of shape (n,), optional
        Non-negative frequencies. A row of weight 0 gets a label and affects nothing but ``sizes``.
    n_init : int
        Starts. The lowest inertia wins, and the earliest on a tie.
    refine : bool or int
        Search for longer by swaps, from the winner. An integer is the number of failed tries in a
        row that end the search. It never raises the inertia, and with one column it gives the
        exact optimum, with centres in rising order. For the Euclidean and cosine metrics. From
        given centres, each cluster otherwise keeps the number of the one that it best matches.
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
    patience = _check_refine(refine, geometry)
    n_init = check_integer(n_init, "n_init")
    max_iter, tol = check_max_iter(max_iter), check_tol(tol)
    rows = geometry.prepare(rows_to_fit(X, weights, threads))
    start = check_init(rows, geometry, init, k, n_init)
    generator = check_rng(rng)

    with reporting(progress) as report:
        rules = Rules(max_iter, tol, report)
        if refine and geometry.has_sums_of_squares and rows.values.shape[1] == 1:
            result = optimal_fit(rows, geometry, start.k, rules)
        else:
            tail = quick_tail(rows, start.k) if start.is_auto and algorithm == "auto" else PLAIN
            result = best_start(
                rows,
                lambda rows, centers: fit_from(rows, geometry, centers, algorithm, rules, tail),
                start.seed,
                n_init,
                generator,
                in_turn=report is not None,
            )
            if refine:
                result = refined(rows, geometry, result, patience, rules, generator)
            if refine and start.given is not None:
                order = matching_order(result.centers, start.given, rows.threads)
                result = result._reordered(order)
    warn_of_shortfalls(result)
    return result


def _check_algorithm(algorithm: str, geometry: Geometry) -> Algorithm:
    checked = check_choice(algorithm, "algorithm", _ALGORITHMS)
    if checked == "hartigan-wong" and not geometry.centers_are_means:
        raise InputError(
            f"algorithm 'hartigan-wong' needs the Euclidean or cosine metric, but metric is "
            f"{geometry.metric!r:.60}. Use algorithm='auto'."
        )
    return checked


def _check_refine(refine: bool | int, geometry: Geometry) -> int | None:
    """Return the number of failed tries that end the search, if `refine` gives one."""
    if not isinstance(refine, int | np.integer | np.bool_):
        raise InputTypeError(f"refine is {refine!r:.60}. Pass True, False or a number of tries.")
    if refine and not geometry.centers_are_means:
        raise InputError(
            f"refine needs the Euclidean or cosine metric, but metric is {geometry.metric!r:.60}. "
            "Use n_init for more starts instead."
        )
    if isinstance(refine, bool | np.bool_):
        return None
    if not 0 <= refine <= _MOST_PATIENCE:
        raise InputError(f"refine is {refine}. Pass a number of tries up to {_MOST_PATIENCE:,}.")
    return int(refine)
