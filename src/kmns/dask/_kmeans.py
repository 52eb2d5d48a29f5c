"""The fit."""

import dask.array as da
import numpy as np

from kmns._errors import InputError
from kmns._fit.shortfalls import warn_of_shortfalls
from kmns._fit.starts import check_given_centers
from kmns._fit.stopping import Rules, drive
from kmns._input.arguments import (
    check_choice,
    check_integer,
    check_k,
    check_max_iter,
    check_rng,
    check_tol,
)
from kmns._metrics import Geometry, geometry_with_means
from kmns._progress import ProgressOption, reporting
from kmns._types import Seed, Table
from kmns.dask._auto_start import sampled_start
from kmns.dask._borders import BorderRun
from kmns.dask._chunks import Chunks
from kmns.dask._gathering import gathered_share
from kmns.dask._lloyd import ChunkedRun
from kmns.dask._result import Result
from kmns.dask._seeding import parallel_seeds
from kmns.dask._survey import chunks_to_fit


def kmeans(
    X: da.Array,
    k: int | None = None,
    *,
    init: str | Table = "auto",
    metric: str = "euclidean",
    weights: Table = None,
    max_iter: int | None = None,
    tol: float = 0.0,
    rng: Seed = None,
    progress: ProgressOption = False,
) -> Result:
    """Divide the rows of a Dask array into `k` clusters by Lloyd's algorithm.

    It runs on the current Dask scheduler, and computes `X` once for each iteration. Pass
    ``X.persist()`` if the workers can hold it.

    Parameters
    ----------
    X : dask.array.Array of shape (n, d)
        One row for each point, in any chunks, even of unknown size. 1-D means one column.
    k : int, optional
        From 1 to n. Not needed if `init` is an array.
    init : {"auto", "k-means||"} or array-like of shape (k, d)
        ``"auto"`` starts from `kmns.kmeans` on a sample, and between passes settles the rows near
        a border on the client, so that few passes are needed. The others take Lloyd's plain steps:
        from greedy k-means++ on candidates that a few passes draw, or from given centres.
    metric : {"euclidean", "cosine"}
        The cost of a row, with its rule for centres.
    weights : dask.array.Array or array-like of shape (n,), optional
        Non-negative frequencies, in any chunks.
    max_iter : int, optional
        Most iterations. By default there is no limit.
    tol : float
        Stop when an iteration lowers the inertia by less than this fraction.
    rng : int or numpy.random.Generator, optional
        Anything that `numpy.random.default_rng` takes. The same seed and chunks give the same
        result on any scheduler.
    progress : bool or callable
        True for a tqdm bar, or a function given a `Progress` after each iteration. If it returns
        True, the run stops with what it has.

    Returns
    -------
    kmns.dask.Result

    Warns
    -----
    ConvergenceWarning
        If `max_iter` is reached.
    FewDistinctRowsWarning
        If there are fewer distinct rows than `k`.

    Examples
    --------
    >>> import dask.array as da
    >>> import kmns.dask
    >>> X = da.from_array([1, 2, 3, 11, 12, 13], chunks=4)
    >>> kmns.dask.kmeans(X, init=[0, 10]).labels.compute().tolist()
    [0, 0, 0, 1, 1, 1]
    """
    geometry = geometry_with_means(metric)
    max_iter, tol = check_max_iter(max_iter), check_tol(tol)
    k = _check_init(init, k)
    generator = check_rng(rng)

    with reporting(progress) as report:
        chunks, shape = chunks_to_fit(X, weights, geometry)
        run = _start(chunks, shape, geometry, init, k, generator)
        result = run.result(drive(run, Rules(max_iter, tol, report)))
    warn_of_shortfalls(result)
    return result


def _check_init(init: str | Table, k: int | None) -> int | None:
    """Return `k`, having checked what needs no pass over the data."""
    if isinstance(init, str):
        check_choice(init, "init", ["auto", "k-means||"])
        if k is None:
            raise InputError("k is missing. Pass it, or pass centres as init.")
    return None if k is None else check_integer(k, "k", least=None)


def _start(
    chunks: Chunks,
    shape: tuple[int, int],
    geometry: Geometry,
    init: str | Table,
    k: int | None,
    rng: np.random.Generator,
) -> ChunkedRun:
    if not isinstance(init, str):
        return ChunkedRun(chunks, geometry, check_given_centers(geometry, init, k, shape, None))
    k = check_k(k, shape[0])
    if init == "k-means||":
        return ChunkedRun(chunks, geometry, parallel_seeds(chunks, geometry, k, shape[1], rng))
    share = gathered_share(shape, k)
    return BorderRun(chunks, geometry, sampled_start(chunks, geometry, k, share, rng), share)
