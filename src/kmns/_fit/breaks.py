"""The exact optimum for one column: Fisher's grouping, or Jenks' natural breaks."""

import math

import numpy as np

from kmns import _tuning
from kmns._core import MeasuredRows, distinct_values, measure_cells
from kmns._fit.cells import RANGE_EXPONENT, Cells
from kmns._fit.penalty_search import best_division
from kmns._types import Floats, Integers

# Weights are scaled so that inertias reach about 2**950, which leaves most room for small ones.
_WEIGHT_EXPONENT = 950 - 2 * RANGE_EXPONENT


def optimal_centers(rows: MeasuredRows, k: int) -> Floats:
    """Return the k centres of least inertia, rising. Spare ones repeat the last."""
    values, weights = distinct_values(rows)
    if len(values) <= k:
        # Adding 0 gives both zeros one sign, whichever the sort put first.
        return values[np.minimum(np.arange(k), len(values) - 1), np.newaxis] + 0.0
    weights *= 2.0 ** (_WEIGHT_EXPONENT - math.frexp(weights.sum())[1])
    edges = _optimal_edges(values, weights, k) if k > 1 else np.array([0, len(values)])
    _, below, above = measure_cells(values, weights, edges)
    # From the nearer end, a mean's rounding is small beside its distance to either break.
    means = np.where(below <= above, values[edges[:-1]] + below, values[edges[1:] - 1] - above)
    return means[:, np.newaxis]


def _optimal_edges(values: Floats, weights: Floats, k: int) -> Integers:
    """Rule out breaks on ever finer cells, and solve outright for those that are left."""
    cells = Cells.of(values, weights, np.array([0, len(values)]), is_open=True)
    count = fewest = max(_tuning.FEWEST_CELLS, _tuning.CELLS_PER_CLUSTER * k)
    penalty = None
    while cells.most_cells() > _tuning.ROUND_COST_IN_CELLS * count:
        cells = cells.split(count)
        if len(cells.weights) > max(k, count // 2):
            best, penalty = best_division(cells.collapsed(), k, penalty)
            cells = cells.narrowed(best, penalty)
            count = max(fewest, _tuning.CELL_GROWTH * len(cells.weights))
    edges = cells.possible_edges()
    if len(edges) == k + 1:
        return edges
    line = Cells.of(values, weights, edges, is_open=False).collapsed()
    return edges[best_division(line, k, penalty)[0].edges]
