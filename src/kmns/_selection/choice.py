"""The two rules by which `xmeans` chooses k, each with its range to search."""

import math
from collections.abc import Iterator

import numpy as np

from kmns import _tuning
from kmns._core import MeasuredRows
from kmns._metrics import Geometry
from kmns._result import Result
from kmns._selection.criterion import Criterion
from kmns._selection.density_check import DensityCheck
from kmns._selection.resolution import Resolution
from kmns._selection.search import Effort, Search
from kmns._statistics.bic import Variance
from kmns._types import Floats


class BicChoice:
    """The least k whose BIC no larger one beats."""

    def __init__(
        self,
        rows: MeasuredRows,
        geometry: Geometry,
        variance: Variance,
        k_min: int,
        k_max: int | None,
        rng: np.random.Generator,
    ) -> None:
        resolution = Resolution.of(rows)
        self._variance, self._k_min, self._k_max = variance, k_min, k_max
        self._length = len(rows.values)
        self._criterion = Criterion.of(rows, geometry, resolution)
        self._density_check = DensityCheck(rows, geometry, resolution)
        self._search = Search(rows, geometry, self._criterion, variance, k_min, self._effort(), rng)
        root = math.isqrt(int(self._criterion.population))
        #: The largest k to try.
        self.cap = k_max or max(k_min, min(_tuning.LARGEST_FIRST_CAP, root, self._length))

    def fits(self) -> Iterator[Result]:
        """Try one clustering after another, and yield each once it is scored."""
        yield from self._search.grow(self.cap)
        yield from self._search.descend()
        yield from self._search.narrow(self._search.scores)

    def centers(self) -> Floats:
        """Return the best centres so far."""
        return self._search.clusters[self._best_k()].centers

    def scores_with(self, fit: Result) -> dict[int, float]:
        """Return the score of each k tried, given the final fit."""
        return self._search.scores | {len(fit.sizes): self._criterion.score(fit, self._variance)}

    def is_capped(self) -> bool:
        """Say, after all the fits, whether a higher cap might have given a larger k."""
        if not self._k_min < self.cap < self._length or not self._search.finest.inertias.any():
            return False
        return self._presses_on_cap() or self._density_check.hides_clusters(self._search.finest)

    def _effort(self) -> Effort:
        return Effort(_tuning.BIC_DESCENT, _tuning.BIC_LEADERS, _tuning.BIC_ROUNDS)

    def _presses_on_cap(self) -> bool:
        return self._best_k() > _tuning.NEAR_CAP * self.cap

    def _best_k(self) -> int:
        return self._criterion.choose(self._search.scores)


class ValleyChoice(BicChoice):
    """The BIC's clusters, less those with no dip in density between them."""

    _confirmed: Floats | None = None

    def fits(self) -> Iterator[Result]:
        """Search as for the BIC, and further for as long as a default cap may be in the way."""
        search, limit = self._search, self._limit()
        self.cap = min(self.cap, limit)
        while True:
            yield from search.grow(self.cap)
            is_last = self.cap == limit or self.cap not in search.scores
            if is_last or not self._density_check.hides_clusters(search.finest):
                yield from self._confirm()
                # Many proposals are no sign of many clusters, unless most of them stand.
                if (
                    is_last
                    or not super()._presses_on_cap()
                    or len(self.centers()) <= _tuning.STANDING_SHARE * self.cap
                ):
                    return
            self.cap = min(_tuning.GROWTH_OF_CAP * self.cap, limit)

    def centers(self) -> Floats:
        """Return the centres that valleys confirm."""
        if self._confirmed is None:
            return self._tested(self._best_k())
        return self._confirmed

    def is_capped(self) -> bool:
        """Only the caller's own `k_max` can be in the way."""
        return self.cap == self._k_max and super().is_capped()

    def _effort(self) -> Effort:
        return Effort(_tuning.VALLEY_DESCENT, _tuning.VALLEY_LEADERS, _tuning.VALLEY_ROUNDS)

    def _presses_on_cap(self) -> bool:
        return len(self.centers()) == self.cap

    def _limit(self) -> int:
        most = max(self._k_min, self._density_check.most_clusters)
        return min(self._k_max or most, most)

    def _tested(self, k: int) -> Floats:
        proposed = self._search.clusters[k]
        return self._density_check.confirmed(proposed, self._k_min)[: self._limit()]

    def _confirm(self) -> Iterator[Result]:
        search, self._confirmed = self._search, None
        yield from search.descend()
        if not super()._presses_on_cap():
            yield from search.narrow(search.scores)
            yield from search.isolate()
        self._confirmed = self.centers()
        # Separate variances can propose a core and a halo for each of several overlapping clusters.
        # Joined, those are ragged and lose their valleys, where one shared variance keeps them.
        k = self._criterion.choose(search.shared_scores)
        is_ragged = len(self._confirmed) < self._best_k() > _tuning.HALO_RATIO * k
        # They can also lump small clusters, and leave the nearest with a large one.
        was_lumped = len(self._confirmed) > self._best_k()
        if self._variance == "auto" and (is_ragged or was_lumped):
            yield from search.narrow(search.shared_scores)
            k = self._criterion.choose(search.shared_scores)
            if k > len(self._confirmed) and len(confirmed := self._tested(k)) >= k:
                self._confirmed = confirmed
