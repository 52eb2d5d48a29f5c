"""Looks for the clustering of least BIC, after Pelleg and Moore's X-means (2000).

X-means keeps a split only if it improves the BIC at once, which stalls on grids and wherever
many clusters look like one. This splits all the way to a cap, and merges back.
"""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from kmns import _tuning
from kmns._core import MeasuredRows
from kmns._fit.seeding import greedy_seeds
from kmns._metrics import Geometry
from kmns._result import Result
from kmns._selection.criterion import Criterion
from kmns._selection.polish import mended
from kmns._selection.split_merge import merge, settle, split
from kmns._statistics.bic import Variance
from kmns._types import Floats


class Clusters(NamedTuple):
    """What it takes to go on from a fit, without its arrays of rows."""

    centers: Floats
    weights: Floats
    inertias: Floats

    @classmethod
    def of(cls, fit: Result) -> Clusters:
        """Keep what is needed of a fit."""
        return cls(fit.centers, fit.cluster_weights, fit.cluster_inertia)


class Effort(NamedTuple):
    """How closely to search."""

    #: Merging stops below this share of the best k so far.
    descent: float
    #: Every k is tried next to so many of the best scores.
    leaders: int
    #: Times to split the best fit and merge back, if that keeps changing the best k.
    rounds: float


class Search:
    """The best clustering so far at each k. Its generators yield each fit once that is scored."""

    def __init__(
        self,
        rows: MeasuredRows,
        geometry: Geometry,
        criterion: Criterion,
        variance: Variance,
        k_min: int,
        effort: Effort,
        rng: np.random.Generator,
    ) -> None:
        self._rows, self._geometry, self._criterion = rows, geometry, criterion
        self._variance, self._k_min, self._rng = variance, k_min, rng
        self._effort, self._cap = effort, k_min
        self._examined: set[int] = set()
        self.clusters: dict[int, Clusters] = {}
        self.scores: dict[int, float] = {}
        #: Of the same clusterings, if they are taken to share one variance.
        self.shared_scores: dict[int, float] = {}

    @property
    def finest(self) -> Clusters:
        """The clustering of greatest k."""
        return self.clusters[max(self.clusters)]

    def grow(self, cap: int) -> Iterator[Result]:
        """Split the finest clustering until it has `cap` clusters, or none can be split."""
        self._cap = cap
        if self.clusters:
            centers = self.finest.centers
        else:
            centers = greedy_seeds(self._rows, self._k_min, self._rng)
        while True:
            yield (fit := self._try(centers, _tuning.SEARCH_ITERATIONS_AFTER_SPLIT))
            count = min(len(centers) // _tuning.CLUSTERS_PER_SPLIT + 1, cap - len(centers))
            centers = split(self._rows, fit, fit.cluster_inertia, count, self._rng)
            if len(centers) == len(fit.sizes):
                return

    def descend(self) -> Iterator[Result]:
        """Merge the finest clustering back, in coarse steps."""
        for fit in self._shrink(self.finest, self._k_min, coarsely=True):
            yield fit
            best_k = min(map(self._criterion.choose, (self.scores, self.shared_scores)))
            if len(fit.sizes) < self._effort.descent * best_k:
                return

    def narrow(self, scores: dict[int, float]) -> Iterator[Result]:
        """Try every k near the best of `scores` or `shared_scores`, while that changes."""
        rounds = self._effort.rounds
        while rounds > 0:
            k = self._criterion.choose(scores)
            if gap := _promising_gap(scores, self._effort.leaders):
                yield from self._shrink(self.clusters[gap[1]], gap[0] + 1)
            elif k not in self._examined:
                self._examined.add(k)
                rounds -= 1
                yield from self._look_around(k)
            else:
                return

    def isolate(self) -> Iterator[Result]:
        """Give the costliest row of the best fit a centre, for as long as that helps.

        Merges lose a tiny cluster sooner than they rejoin the parts of a large one.
        """
        while (k := self._criterion.choose(self.scores)) < self._cap:
            centers = self.clusters[k].centers
            # A repeated centre attracts no row, so the fit moves it to the costliest.
            yield self._try(
                np.vstack([centers, centers[0]]), _tuning.SEARCH_ITERATIONS_AFTER_ISOLATION
            )
            if self._criterion.choose(self.scores) != k + 1:
                return

    def _try(self, centers: Floats, iterations: int) -> Result:
        fit = settle(self._rows, self._geometry, centers, iterations)
        k, scores = len(centers), self._criterion.scores(fit)
        if scores[self._variance] <= self.scores.get(k, math.inf):
            self.scores[k], self.shared_scores[k] = scores[self._variance], scores["shared"]
            self.clusters[k] = Clusters.of(fit)
        return fit

    def _shrink(self, clusters: Clusters, last: int, coarsely: bool = False) -> Iterator[Result]:
        iterations = (
            _tuning.SEARCH_ITERATIONS_AFTER_MERGE
            if coarsely
            else _tuning.SEARCH_ITERATIONS_NEAR_BEST
        )
        while (k := len(clusters.centers)) > last:
            count = min(k - last, 1 + k // _tuning.CLUSTERS_PER_MERGE) if coarsely else 1
            squares = math.fsum(clusters.inertias.tolist()) * self._criterion.square_per_cost
            variance = squares / clusters.weights.sum() / self._criterion.dimensions
            centers = merge(clusters.centers, clusters.weights, count, variance)
            yield (fit := self._try(centers, iterations))
            clusters = Clusters.of(fit)

    def _look_around(self, k: int) -> Iterator[Result]:
        """Mend the best fit by swaps, split its widest clusters, and merge back to just below."""
        yield (fit := self._try(self.clusters[k].centers, _tuning.SEARCH_ITERATIONS_NEAR_BEST))
        if (centers := mended(self._rows, self._geometry, fit.centers, self._rng)) is not None:
            before = self.scores[k]
            yield (swapped := self._try(centers, _tuning.SEARCH_ITERATIONS_NEAR_BEST))
            if self.scores[k] < before:  # Swaps go by inertia, and may give up a tiny cluster
                fit = swapped
        count = min(_tuning.TRIAL_SPLITS, self._cap - k)
        centers = split(self._rows, fit, fit.variances, count, self._rng)
        yield (fit := self._try(centers, _tuning.SEARCH_ITERATIONS_NEAR_BEST))
        yield from self._shrink(Clusters.of(fit), max(self._k_min, k - 1))


def _promising_gap(scores: dict[int, float], count: int) -> tuple[int, int] | None:
    """Return two tried values of k with untried ones between, next to a leading score."""
    leaders = sorted(scores, key=scores.__getitem__)[:count]
    gaps = [(low, high) for low, high in pairwise(sorted(scores)) if high > low + 1]
    return next((gap for k in leaders for gap in gaps if k in gap), None)
