"""Pairs two sets of centres, one to one."""

import functools
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from kmns import _core, _tuning
from kmns._core import Rows
from kmns._types import Floats, Integers


def matching_order(centers: Floats, given: Floats, threads: int | None = None) -> Integers:
    """Return the order in which `centers` best match as many `given` ones.

    Centres that have hardly moved are paired first, and the rest at the least total squared
    distance, which for unit vectors is the greatest total cosine. Without the first step, one
    centre that moved far would shift the numbers of all those along its way.
    """
    order = np.zeros(len(given), np.int64)
    if len(given) == 1:
        return order
    partners, is_clear = _nearest(given, centers, threads)
    returns, is_clear_in_return = _nearest(centers, given, threads)
    paired = is_clear & is_clear_in_return[partners] & (returns[partners] == np.arange(len(given)))
    order[paired] = partners[paired]
    if not paired.all():
        left = np.delete(np.arange(len(centers)), order[paired])
        order[~paired] = left[_least_squares_order(centers[left], given[~paired])]
    return order


def _nearest(
    points: Floats, targets: Floats, threads: int | None
) -> tuple[Integers, NDArray[np.bool_]]:
    """Return each point's nearest target, and whether it is so by a clear margin."""
    nearest, squares = _core.rank(Rows(points, threads=threads), targets, 2)
    is_clear = squares[:, 0] < squares[:, 1] / _tuning.CLEAR_MATCH_RATIO**2
    return nearest[:, 0].astype(np.int64), is_clear


def _least_squares_order(centers: Floats, given: Floats) -> Integers:
    if given.shape[1] == 1:  # On a line, the least squares keep the order
        return np.argsort(centers[:, 0], kind="stable")[
            given[:, 0].argsort(kind="stable").argsort()
        ]
    # Shifting or scaling either set changes no optimal order, and overlapping sets pair sooner.
    rows, points = Rows(_standardized(centers), threads=1), _standardized(given)

    @functools.lru_cache(_tuning.CACHED_MATCHING_COSTS // len(given))
    def costs_of(point: int) -> Floats:
        return _core.squares(rows, points[point : point + 1])

    return _cheapest_assignment(costs_of, len(given))


def _standardized(points: Floats) -> Floats:
    offsets: Floats = points - points.mean(axis=0)
    if offsets.any():
        offsets /= np.abs(offsets).max()  # So that the squares stay in range
        offsets /= offsets.std()
    return offsets


def _cheapest_assignment(costs_of: Callable[[int], Floats], size: int) -> Integers:
    """Give each row of a square table its own column, at the least total cost.

    This is the Hungarian method by shortest augmenting paths: each row in turn gets a column by
    Dijkstra's search over costs less prices, and the prices keep every earlier choice the cheapest.
    """
    column_of, row_of = np.full(size, -1), np.full(size, -1)
    prices = functools.reduce(np.minimum, map(costs_of, range(size))).copy()
    for new_row in range(size):
        lengths, reached_from = costs_of(new_row) - prices, np.full(size, new_row)
        open_prices = prices.copy()
        free = np.flatnonzero(row_of < 0)
        while True:
            column, nearest_free = lengths.argmin(), free[lengths[free].argmin()]
            if lengths[nearest_free] == (length := lengths[column]):
                break
            row = int(row_of[column])
            onward = costs_of(row) - open_prices
            onward += length - onward[column]
            prices[column] += length
            lengths[column] = onward[column] = np.inf
            open_prices[column] = -np.inf  # No path leads here again
            reached_from[onward < lengths] = row
            np.minimum(lengths, onward, out=lengths)
        prices[np.isinf(open_prices)] -= length

        column = nearest_free
        while column >= 0:
            row_of[column] = row = reached_from[column]
            column_of[row], column = column, column_of[row]
    return column_of
