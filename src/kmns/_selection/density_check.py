"""Puts proposed clusters to the test of valleys, and looks for clusters that a cap has hidden."""

import math
from collections.abc import Iterator

import numpy as np

from kmns import _core, _tuning
from kmns._core import MeasuredRows
from kmns._fit.seeding import greedy_seeds
from kmns._metrics import EUCLIDEAN, Geometry
from kmns._selection.observations import Observations
from kmns._selection.projections import Projector
from kmns._selection.resolution import Resolution
from kmns._selection.search import Clusters
from kmns._selection.valleys import Valleys
from kmns._types import Floats, Integers

# A joined centre stops short of the mean, which for opposite unit vectors would have no direction.
_NEARLY_ALL = 1 - 1e-9


class DensityCheck:
    """Tests clusterings of one data set by its density."""

    def __init__(self, rows: MeasuredRows, geometry: Geometry, resolution: Resolution) -> None:
        self._rows, self._geometry, self._resolution = rows, geometry, resolution
        self._observations = Observations.of(rows, resolution)
        self._projector = Projector(rows, resolution)
        self.most_clusters = max(1, len(self._observations.numbers) // _tuning.LEAST_MEAN_SIZE)

    def confirmed(self, proposed: Clusters, fewest: int) -> Floats:
        """Return the centres that are left once clusters with no valley between them are joined."""
        centers = proposed.centers
        if len(centers) == 1:
            return centers
        members = self._members(centers)
        if len(divided := self._divided(proposed, members)) > len(centers):
            centers, members = divided, self._members(divided)
        groups = Valleys(self._projector, members, centers).join(fewest)
        if not fewest <= len(groups) < len(centers):
            return centers
        sizes = np.array([len(numbers) for numbers in members])
        joined = np.array([centers[group[0]] for group in groups])
        for center, group in zip(joined, groups, strict=True):
            shares = sizes[group] / sizes[group].sum() * _NEARLY_ALL
            center += np.einsum("j,jc->c", shares, centers[group] - center)
        return self._geometry.prepare_centers(joined, "centers")

    def hides_clusters(self, finest: Clusters) -> bool:
        """Say whether the costliest cluster has a valley inside it."""
        numbers = self._members(finest.centers)[finest.inertias.argmax()]
        rng = np.random.default_rng(0)
        return any(self._parts(sample, rng) for sample in self._samples(numbers, rng))

    def _divided(self, proposed: Clusters, members: list[Integers]) -> Floats:
        """Part small, wide clusters at their valleys, which the BIC overlooks beside large ones."""
        centers, weights, inertias = proposed
        largest, rng = weights.argmax(), np.random.default_rng(0)
        variance = inertias[largest] / weights[largest]
        variance *= 1 + _tuning.LUMP_EXCESS / self._resolution.dimensions
        may_be_lump = (weights < _tuning.SMALL_SHARE * weights[largest]) & (
            inertias > variance * weights
        )
        divided = list(centers)
        for cluster in np.flatnonzero(may_be_lump):
            if parts := self._parts(next(self._samples(members[cluster], rng)), rng):
                divided[cluster] = parts[0]
                divided += parts[1:]
        return self._geometry.prepare_centers(np.array(divided), "centers")

    def _members(self, centers: Floats) -> list[Integers]:
        labels = self._geometry.label(self._rows, centers)
        return self._observations.by_cluster(labels, len(centers))

    def _samples(self, numbers: Integers, rng: np.random.Generator) -> Iterator[Integers]:
        """A random sample shows large clusters, and the neighbours of one row show small ones."""
        size = min(
            max(_tuning.PROBE_VALUES // self._rows.values.shape[1], _tuning.FEWEST_PROBE_ROWS),
            _tuning.PROBE_ROWS,
        )
        if len(numbers) <= size:
            yield numbers
            return
        yield (sample := rng.choice(numbers, size, replace=False))
        squares = _core.squares(self._rows, self._rows.points(sample[:1]))[numbers]
        yield numbers[squares.argsort(kind="stable")[:size]]

    def _parts(self, numbers: Integers, rng: np.random.Generator) -> list[Floats]:
        """Return the means of the parts that valleys divide some rows into, if there are any.

        This seeds as many centres as the rows could fill, and tests as many as the BIC would keep.
        """
        count, dimensions = len(numbers), self._resolution.dimensions
        if count < 2 * _tuning.LEAST_MEAN_SIZE:
            return []
        rows = self._rows.part(numbers).unweighted()
        seeds = greedy_seeds(rows, count // _tuning.LEAST_MEAN_SIZE, rng)
        squares = np.minimum.accumulate(np.square(EUCLIDEAN.table(rows, seeds)), axis=1).sum(axis=0)
        k = np.arange(1, len(seeds) + 1)
        # In many dimensions, a row is twice as far from a seed, in squares, as from a mean.
        variances = squares / ((count - k) * (2 - 2 / (dimensions + 1)))
        variances[0] = rows.points(np.arange(count)).var(axis=0, ddof=1).sum()
        variances += np.square(self._resolution.steps).sum() / 12
        scores = count * (dimensions * np.log(variances + np.finfo(float).tiny) + 2 * np.log(k))
        seeds = seeds[: 1 + (scores + k * (dimensions + 1) * math.log(count)).argmin()]
        if len(seeds) == 1:
            return []
        labels = EUCLIDEAN.label(rows, seeds)
        members = [numbers[labels == cluster] for cluster in range(len(seeds))]
        groups = Valleys(self._projector, members, seeds).join(1)
        if len(groups) == 1:
            return []
        return [
            rows.points(np.flatnonzero(np.isin(labels, group))).mean(axis=0) for group in groups
        ]
