"""Weighted samples on which any centres have about the inertia that they have on all rows."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from kmns import _core, _tuning
from kmns._core import MeasuredRows, Rows, Tally
from kmns._types import Floats, Labels


class Sampler:
    """Draws rows by their sensitivity to rough centres (Bachem, Lucic and Krause, 2018).

    Half of the draws follow cost, so that no distant row is missed. The rest are shared equally by
    the rough clusters, so that no small one is.
    """

    def __init__(self, rows: MeasuredRows, centers: Floats, rng: np.random.Generator) -> None:
        self._rows, self._rng = rows, rng
        labels = _core.label(rows, centers)
        costs = _core.squares(rows, centers, labels)
        totals = _core.tally(rows, labels, costs, len(centers))
        self._chances = sensitivities(costs, labels, totals)

    def draw(self, size: int) -> MeasuredRows:
        """Return the distinct rows among so many draws, reweighted."""
        rows, fractions = self._rows, self._rng.random(size)
        drawn, weights, _ = _core.draw_by_cost(self._chances, rows.weights, fractions, rows.threads)
        return rows.part(drawn).weighted(weights)

    def growing(self, size: int) -> Iterator[MeasuredRows]:
        """Yield ever larger samples after one of the given size, up to a share of all rows."""
        sizes = []
        largest = min(len(self._rows.values) // _tuning.SAMPLE_GROWTH, most_sampled(self._rows))
        while largest >= _tuning.LEAST_SAMPLE_GROWTH * size:
            sizes.append(largest)
            largest //= _tuning.SAMPLE_GROWTH
        return map(self.draw, reversed(sizes))


def sensitivities(costs: Floats, labels: Labels, totals: Tally) -> Floats:
    """Turn rows' costs, in place, into their chances of being drawn for each unit of weight."""
    weights = np.maximum(totals.weights, np.finfo(float).tiny)
    costs /= math.fsum(totals.inertia.tolist()) or 1.0
    costs += (1 / len(weights) / weights)[labels]
    return costs


def most_sampled(rows: Rows) -> int:
    """Return the most rows that a sample may copy."""
    length, columns = rows.values.shape
    return _tuning.SAMPLED_VALUES_ON_DISK // columns if rows.on_disk else length


def weighty_rows(rows: MeasuredRows) -> MeasuredRows:
    """Return the rows without those of weight 0."""
    return rows if rows.weights.all() else rows.part(np.flatnonzero(rows.weights))
