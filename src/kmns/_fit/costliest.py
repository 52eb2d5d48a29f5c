"""Farthest-first traversal (Gonzalez, 1985), with few passes over the rows.

A new centre can only lower costs. So a pass lists the costliest rows, and centres are taken from
that list for as long as its best row still beats every row that was left out.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from kmns import _tuning
from kmns._core import Rows
from kmns._indexing import row_blocks
from kmns._metrics import Geometry
from kmns._types import Floats, Integers, Matrix


class Shortlist(NamedTuple):
    """The costliest of some rows, in row order. Of rows that cost the same, the earliest."""

    points: Floats
    costs: Floats


def costliest_rows(
    geometry: Geometry, centers: Floats, wanted: int, shortlist: Callable[[Floats, int], Shortlist]
) -> Floats:
    """Return the costliest row, then the costliest were that a centre, while any would gain.

    `shortlist` makes a pass. It is given the centres with those rows so far, and a length.
    """
    k, columns = centers.shape
    length = max(_tuning.SHORTLIST_PER_CENTER * wanted, _tuning.SHORTLIST_VALUES // columns)
    length = 1 if wanted == 1 else length
    while len(centers) < k + wanted:
        in_turn = _traverse(geometry, shortlist(centers, length), length)
        taken = list(itertools.islice(in_turn, k + wanted - len(centers)))
        if not taken:
            break
        centers = np.vstack([centers, *taken])
    return centers[k:]


def _traverse(geometry: Geometry, listed: Shortlist, length: int) -> Iterator[Floats]:
    rows, costs = Rows(listed.points, threads=1), listed.costs.copy()
    all_first = np.zeros(len(costs), np.int32)
    last = len(costs) - 1 - int(costs[::-1].argmin())
    cut = (costs[last], -last) if len(costs) == length else (-np.inf, 0)
    while True:
        row = int(costs.argmax())
        if (costs[row], -row) < cut:
            return
        costs_there = geometry.costs(rows, listed.points[[row]], all_first)
        if not costs[row] - costs_there[row] > geometry.rounding_cost(listed.points.shape[1]):
            return
        yield listed.points[row]
        np.minimum(costs, costs_there, out=costs)


def list_costliest(rows: Rows, costs: Floats, length: int) -> Shortlist:
    """List the costliest rows of positive weight."""
    columns = rows.values.shape[1]
    listed = Shortlist(np.empty((0, columns)), np.empty(0))
    width = columns + _tuning.COST_WORK_COLUMNS
    for block in row_blocks(len(costs), width, max(_tuning.SHORTLIST_BLOCK_VALUES, length * width)):
        qualifies = costs[block] > (listed.costs.min() if len(listed.costs) == length else -np.inf)
        if rows.weights.size:
            qualifies &= rows.weights[block] > 0
        if (chosen := block.start + np.flatnonzero(qualifies)).size:
            chosen = chosen[_costliest(rows.values[chosen], costs[chosen], length)]
            listed = merge_shortlists(
                length, [listed, Shortlist(rows.points(chosen), costs[chosen])]
            )
    return listed


def merge_shortlists(length: int, parts: list[Shortlist]) -> Shortlist:
    """Merge the lists of consecutive runs of rows."""
    points, costs = map(np.concatenate, zip(*parts, strict=True))
    kept = _costliest(points, costs, length)
    return Shortlist(points[kept], costs[kept])


def _costliest(points: Matrix, costs: Floats, length: int) -> Integers:
    """Return where the costliest points are, without the repeats that would crowd out the rest."""
    order = np.argsort(-costs, kind="stable")
    is_new = np.ones(len(order), bool)
    tied = np.flatnonzero(np.diff(costs[order]) == 0)
    is_new[tied + 1] = (points[order[tied]] != points[order[tied + 1]]).any(axis=1)
    return np.sort(order[is_new][:length])
