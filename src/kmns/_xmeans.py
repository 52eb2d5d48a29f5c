"""Chooses k by BIC, after Pelleg and Moore's X-means (2000).

X-means keeps a split only if it improves the BIC at once, which stalls on grids and wherever
many clusters look like one. This splits all the way to k_max, and merges back.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from kmns._bic import VARIANCES, Variance
from kmns._checks import check_choice, check_k, check_rng
from kmns._criterion import Criterion
from kmns._errors import ClusterCountError, KMaxWarning
from kmns._metrics import EUCLIDEAN
from kmns._progress import Progress, ProgressOption, reporting
from kmns._result import Result
from kmns._rows import Rows, rows_to_fit
from kmns._runs import fit_from
from kmns._seeding import greedy_seeds
from kmns._shortfalls import warn_caller, warn_of_shortfalls
from kmns._split_merge import merge, settle, split
from kmns._stopping import Rules
from kmns._types import Floats, Seed, Table

_DEFAULT_K_MAX = 256
_ITERATIONS_AFTER_SPLIT = 4
_ITERATIONS_AFTER_MERGE = 8
_ITERATIONS_NEAR_BEST = 24


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class XMeansResult(Result):
    """A `Result` with the scores that chose its k."""

    _scores: dict[int, float]

    @property
    def bic_by_k(self) -> dict[int, float]:
        """The best BIC found at each k that was tried, in rising order of k."""
        return dict(sorted(self._scores.items()))


def xmeans(
    X: Table,
    k_min: int = 1,
    k_max: int | None = None,
    *,
    variance: Variance = "auto",
    weights: Table = None,
    rng: Seed = None,
    threads: int | None = None,
    progress: ProgressOption = False,
) -> XMeansResult:
    """Cluster with the number of clusters that has the best BIC.

    A larger k must win by more than the BIC's sampling noise, so `bic_by_k` can show a slightly
    lower score above the chosen k.

    The BIC sees clusters as round Gaussians. It cuts long or skewed clusters into several, and
    splits on yes/no columns; for such data, compare the candidates with `sweep`.

    Parameters
    ----------
    X : array-like of shape (n, d)
        As for `kmeans`.
    k_min, k_max : int
        The range to search. `k_max` defaults to the square root of n, or of the total weight, and
        at most 256.
    variance : {"auto", "shared", "per-cluster"}
        One variance for all clusters, one for each, or whichever scores better.
    weights, rng, threads
        As for `kmeans`.
    progress : bool or callable
        As for `kmeans`, with one record for each clustering tried.

    Returns
    -------
    XMeansResult
        A `Result` that also has ``bic_by_k``.

    Warns
    -----
    KMaxWarning
        If the best k is `k_max`, so that a larger one may be better still.
    """
    variance = check_choice(variance, "variance", VARIANCES)
    rows = rows_to_fit(X, weights, threads)
    k_min, k_max = _check_range_of_k(rows, k_min, k_max)
    search = _Search(rows, variance, k_min, k_max, check_rng(rng))
    with reporting(progress) as report:
        for tried, fit in enumerate(search.fits(), start=1):
            if report and report(Progress("xmeans", tried, 0, fit.inertia)):
                return dataclasses.replace(search.finish(Rules(max_iter=1)), stop_reason="callback")
    result = search.finish(Rules())
    warn_of_shortfalls(result)
    if k_min < len(result.sizes) == k_max < len(rows.values):
        message = f"The best k is k_max = {k_max}, so a larger one may be better. Raise k_max."
        warn_caller(message, KMaxWarning)
    return result


def _check_range_of_k(rows: Rows, k_min: int, k_max: int | None) -> tuple[int, int]:
    length = len(rows.values)
    k_min = check_k(k_min, length, "k_min")
    if k_max is None:
        count = max(int(rows.weights.sum()), int(np.count_nonzero(rows.weights))) or length
        return k_min, max(k_min, min(_DEFAULT_K_MAX, math.isqrt(count), length))
    if check_k(k_max, length, "k_max") < k_min:
        raise ClusterCountError(f"k_max is {k_max}, below k_min = {k_min}. Raise it.")
    return k_min, int(k_max)


class _Clusters(NamedTuple):
    """What it takes to go on from a fit, without its arrays of rows."""

    centers: Floats
    weights: Floats
    inertia: float

    @classmethod
    def of(cls, fit: Result) -> _Clusters:
        return cls(fit.centers, fit.cluster_weights, fit.inertia)


class _Search:
    def __init__(
        self, rows: Rows, variance: Variance, k_min: int, k_max: int, rng: np.random.Generator
    ) -> None:
        self._rows, self._variance, self._rng = rows, variance, rng
        self._k_min, self._k_max = k_min, k_max
        self._criterion = Criterion.of(rows)
        self._scores: dict[int, float] = {}
        self._clusters: dict[int, _Clusters] = {}

    def fits(self) -> Iterator[Result]:
        """Try one clustering after another, and yield each once it is scored."""
        yield from self._grow()
        yield from self._shrink(self._clusters[max(self._scores)], self._k_min, coarsely=True)
        examined: set[int] = set()
        while True:
            k = self._criterion.choose(self._scores)
            if gap := self._promising_gap():
                yield from self._shrink(self._clusters[gap[1]], gap[0] + 1)
            elif k not in examined:
                examined.add(k)
                yield from self._look_around(k)
            else:
                return

    def finish(self, rules: Rules) -> XMeansResult:
        """Run the chosen clustering to its end."""
        k = self._criterion.choose(self._scores)
        fit = fit_from(self._rows, EUCLIDEAN, self._clusters[k].centers, "auto", rules)
        scores = self._scores | {k: self._criterion.score(fit, self._variance)}
        return XMeansResult(**vars(fit), _scores=scores)

    def _try(self, centers: Floats, iterations: int) -> Result:
        fit = settle(self._rows, EUCLIDEAN, centers, iterations)
        k, score = len(centers), self._criterion.score(fit, self._variance)
        if score <= self._scores.get(k, math.inf):
            self._scores[k], self._clusters[k] = score, _Clusters.of(fit)
        return fit

    def _grow(self) -> Iterator[Result]:
        centers = greedy_seeds(self._rows, self._k_min, self._rng)
        while len(centers) not in self._scores:
            yield (fit := self._try(centers, _ITERATIONS_AFTER_SPLIT))
            count = min(len(centers) // 2 + 1, self._k_max - len(centers))
            centers = split(self._rows, fit, fit.cluster_inertia, count, self._rng)

    def _shrink(self, clusters: _Clusters, last: int, coarsely: bool = False) -> Iterator[Result]:
        iterations = _ITERATIONS_AFTER_MERGE if coarsely else _ITERATIONS_NEAR_BEST
        while (k := len(clusters.centers)) > last:
            count = min(k - last, 1 + k // 5) if coarsely else 1
            variance = clusters.inertia / clusters.weights.sum() / self._criterion.dimensions
            centers = merge(clusters.centers, clusters.weights, count, variance)
            yield (fit := self._try(centers, iterations))
            clusters = _Clusters.of(fit)

    def _promising_gap(self) -> tuple[int, int] | None:
        """Return two tried values of k with untried ones between, next to a leading score."""
        leaders = sorted(self._scores, key=self._scores.__getitem__)[:3]
        gaps = [(low, high) for low, high in pairwise(sorted(self._scores)) if high > low + 1]
        return next((gap for k in leaders for gap in gaps if k in gap), None)

    def _look_around(self, k: int) -> Iterator[Result]:
        """Split the best fit's widest clusters, and merge back one at a time to just below it."""
        yield (fit := self._try(self._clusters[k].centers, _ITERATIONS_NEAR_BEST))
        count = min(2 + k // 16, self._k_max - k)
        centers = split(self._rows, fit, fit.variances, count, self._rng)
        yield (fit := self._try(centers, _ITERATIONS_NEAR_BEST))
        yield from self._shrink(_Clusters.of(fit), max(self._k_min, k - 1))
