"""Weighted samples, on which any centres have about the inertia that they have on all rows."""

import math

import numpy as np

from kmns import _core, _tuning
from kmns._core import MeasuredRows, Rows
from kmns._fit.runs import partition_from
from kmns._fit.tails import Tail, quick_tail
from kmns._metrics import Geometry
from kmns._types import Floats

# Of the heaviest cluster. It keeps chances finite, and the weights of drawn rows positive.
_LEAST_SHARE = 1e-100


class Sample:
    """So many draws of rows, to search on. A draw of all takes those that have weight."""

    def __init__(
        self, rows: MeasuredRows, centers: Floats, size: int, rng: np.random.Generator
    ) -> None:
        self._source, self._size, self._rng = rows, size, rng
        if size < len(rows.values):
            self._chances = sensitivities(rows, centers)
            self.rows = self._draw(size)
        else:
            self.rows = rows if rows.weights.all() else rows.part(np.flatnonzero(rows.weights))

    def carry(self, centers: Floats, geometry: Geometry) -> Floats:
        """Take centres through Lloyd's steps on ever larger samples (Newling and Fleuret, 2016)."""
        sizes, growth = [], _tuning.SAMPLE_GROWTH
        size = min(len(self._source.values) // growth, _most_sampled(self._source))
        size = min(size, _tuning.MOST_CARRIED_PER_CENTER * len(centers))
        while size >= _tuning.LEAST_SAMPLE_GROWTH * self._size:
            sizes.append(size)
            size //= growth
        for rows in map(self._draw, reversed(sizes)):
            if len(rows.values) > len(centers):
                tail = Tail(quick_tail(rows, len(centers)).momentum)
                steps = _tuning.ITERATIONS_A_SAMPLE
                centers = partition_from(rows, geometry, centers, steps, tail=tail).centers
        return centers

    def _draw(self, size: int) -> MeasuredRows:
        rows, fractions = self._source, self._rng.random(size)
        drawn, weights, _ = _core.draw_by_cost(self._chances, rows.weights, fractions, rows.threads)
        return rows.part(drawn).weighted(weights)


def sensitivities(rows: Rows, centers: Floats) -> Floats:
    """Return each row's chance of being drawn, for a unit of its weight, given rough centres.

    Half of the draws follow cost, so that no distant row is missed. The rest are shared equally by
    the rough clusters, so that no small one is (Bachem, Lucic and Krause, 2018).
    """
    labels = _core.label(rows, centers)
    chances = _core.squares(rows, centers, labels)
    totals = _core.tally(rows, labels, chances, len(centers))
    floor = _LEAST_SHARE * totals.weights.max()
    with np.errstate(over="ignore"):  # In a far row of next to no weight
        chances /= math.fsum(totals.inertia.tolist()) or math.inf
    chances += (1 / len(centers) / np.maximum(totals.weights, floor))[labels]
    return np.minimum(chances, 1 / floor, out=chances)


def sample_size(rows: Rows, k: int, per_center: int, values: int) -> int:
    """Return so many rows for each centre, or values in all; but every row, if that is near."""
    length, columns = map(int, rows.values.shape)
    per_center = min(per_center, _tuning.MOST_VALUES_A_CLUSTER // columns)
    size = max(per_center * k, values // (columns + _tuning.OVERHEAD_COLUMNS))
    size = min(size, max(_most_sampled(rows), _tuning.FEWEST_SAMPLED_PER_CENTER * k))
    return size if length > _tuning.SAMPLING_PAYS_ABOVE * size else length


def _most_sampled(rows: Rows) -> int:
    return _tuning.MOST_SAMPLED_VALUES // int(rows.values.shape[1])
