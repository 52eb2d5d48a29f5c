"""Allocates the kernels' arrays and calls them. Only this module knows their arguments.

Kernels return every 30 ms or so, and the loops here call them again. That is what lets Python
answer Ctrl-C.
"""

from __future__ import annotations

import enum
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from kmns._arrays import row_blocks
from kmns._types import Floats, Integers, Labels, Matrix
from kmns._variants import ANY_FORTRAN, FORTRAN, thread_count

if TYPE_CHECKING:
    from kmns._rows import Rows

#: Most centres that `rank` finds for a row, and the candidates in a step of `add_seeds`.
MOST_RANKED, TRIALS = ANY_FORTRAN.limits()

_NO_LABELS: Labels = np.empty(0, np.int32)
_NO_SQUARES: Floats = np.empty((0, 1))
# Less work than this, in rough multiply-adds, is over before a second thread would wake.
_WORK_FOR_THREADS = 1 << 20
_BOUND_BYTES_ON_DISK = 1 << 28


class Ifault(enum.IntEnum):
    """How a call to `Workspace.advance` ended; AS 136's codes."""

    CONVERGED = 0
    EMPTY_CLUSTER = 1
    ITERATION_LIMIT = 2
    BAD_CLUSTER_COUNT = 3


class Measure(enum.IntEnum):
    """What `tabulate` computes, and what `label` and `rank` go by."""

    EUCLIDEAN = 0
    MANHATTAN = 1
    HALF_SQUARE = 2


def threads_for(rows: Rows, centers: int, count: int | None = None) -> int:
    """Return the threads worth using to compare `count` rows, or all, with so many centres."""
    length, columns = rows.values.shape
    work = (length if count is None else count) * (columns + 8) * (centers + 16)
    return 1 if work < _WORK_FOR_THREADS else thread_count(rows.threads)


def _pass_over(rows: Rows, kernel: Callable[..., int], *arguments: Any) -> None:
    cursor = 0
    while cursor < len(rows.values):
        cursor = kernel(rows.values.T, rows.scales, *arguments, cursor)


def extremes(matrix: Matrix, threads: int | None) -> tuple[float, float]:
    """Return the lowest and highest values or, if any is not finite, float64's."""
    team = 1 if matrix.size < _WORK_FOR_THREADS // 4 else thread_count(threads)
    low, high = math.inf, -math.inf
    for block in row_blocks(len(matrix), matrix.shape[1], 1 << 24):
        block_low, block_high = FORTRAN[matrix.dtype].extremes(matrix[block].T, team)
        low, high = min(low, block_low), max(high, block_high)
    return low, high


class Workspace:
    """One run of Lloyd, Hartigan-Wong, or the one and then the other."""

    def __init__(self, rows: Rows, centers: Floats) -> None:
        length, columns = rows.values.shape
        # Of the 4 d + 96 bytes that a row may use, its labels and results take up to 72.
        spare_bytes = max(32, 4 * columns + 24)
        if rows.on_disk:
            spare_bytes = min(spare_bytes, max(32, _BOUND_BYTES_ON_DISK // length))
        allowance = spare_bytes, not rows.on_disk, threads_for(rows, len(centers))
        self._rows = rows
        self._shape = centers.shape
        self._fortran = FORTRAN[rows.values.dtype]
        size = self._fortran.run_bytes(length, columns, len(centers), *allowance)
        self._buffer = np.empty(size, np.int8)
        self._fortran.start_run(self._buffer, centers.T, length, rows.reach, *allowance)
        self.iteration = 0
        self.moved = 0

    def advance(self, transfers: bool, limit: int) -> Ifault:
        """Run Hartigan-Wong if `transfers`, else Lloyd, to the end of iteration `limit` at most."""
        rows = self._rows
        ifault = -1
        while ifault < 0:
            ifault, self.iteration, self.moved = self._fortran.advance_run(
                rows.values.T, rows.scales, rows.weights, self._buffer, transfers, limit
            )
        return Ifault(ifault)

    def clusters(self) -> tuple[Floats, Floats]:
        """Return the centres as the run holds them, and the clusters' weights."""
        return self._read(_NO_LABELS)[:2]

    def partition(self) -> tuple[Floats, Labels]:
        """Return the labels, and the centres that follow from them."""
        labels = np.empty(len(self._rows.values), np.int32)
        centers, _, exact = self._read(labels)
        if not exact:
            totals = cluster_sums(self._rows, labels, len(centers))
            centers = means(totals, centers, spherical=self._rows.scales.size > 0)
        return centers, labels

    def _read(self, labels: Labels) -> tuple[Floats, Floats, bool]:
        centers, weights = np.empty(self._shape), np.empty(self._shape[0])
        return centers, weights, self._fortran.read_run(self._buffer, centers.T, weights, labels)


def cluster_sums(rows: Rows, labels: Labels, k: int) -> Floats:
    """Return sums by cluster, part (high, low) and column; then come weight and row count."""
    totals = np.empty((k, 2, rows.values.shape[1] + 2))
    kernel = FORTRAN[rows.values.dtype].sum_clusters
    _pass_over(rows, kernel, rows.weights, labels, totals.T, threads_for(rows, 1))
    return totals


def means(totals: Floats, old_centers: Floats, spherical: bool) -> Floats:
    """Return the means, or their directions, that `cluster_sums` stand for, where there are any."""
    centers = old_centers.copy()
    ANY_FORTRAN.take_means(totals.T, centers.T, spherical, np.empty((2, centers.shape[1])).T)
    return centers


def squares(rows: Rows, centers: Floats, labels: Labels = _NO_LABELS) -> Floats:
    """Return each row's squared distance to its own centre or, without labels, to the first."""
    found = np.empty(len(rows.values))
    kernel = FORTRAN[rows.values.dtype].cost_rows
    _pass_over(rows, kernel, centers.T, labels, found, threads_for(rows, 1))
    return found


def tally(rows: Rows, labels: Labels, costs: Floats, k: int) -> tuple[Integers, Floats, Floats]:
    """Return each cluster's size, weight and weighted cost."""
    totals = np.zeros(k, np.int64), np.zeros(k), np.zeros(k)
    for block in row_blocks(len(labels), 1, 1 << 23):
        ANY_FORTRAN.tally(labels[block], costs[block], rows.weights[block], *totals)
    return totals


def label(rows: Rows, centers: Floats, measure: Measure = Measure.EUCLIDEAN) -> Labels:
    """Return each row's nearest centre, or -1 if no distance is finite."""
    labels = np.empty(len(rows.values), np.int32)
    _find_nearest(rows, centers, measure, labels[:, np.newaxis], _NO_SQUARES)
    return labels


def rank(
    rows: Rows, centers: Floats, count: int, measure: Measure = Measure.EUCLIDEAN
) -> tuple[Labels, Floats]:
    """Return each row's nearest centres in order, and its squared or Manhattan distances."""
    shape = len(rows.values), count
    nearest, found = np.empty(shape, np.int32), np.empty(shape)
    _find_nearest(rows, centers, measure, nearest, found)
    return nearest, found


def _find_nearest(
    rows: Rows, centers: Floats, measure: Measure, nearest: Labels, found: Floats
) -> None:
    fortran, threads = FORTRAN[rows.values.dtype], threads_for(rows, len(centers))
    manhattan = measure is Measure.MANHATTAN
    task = nearest.shape[1], found.size > 0, manhattan, threads
    buffer = np.empty(fortran.query_bytes(*rows.values.shape, len(centers), *task), np.int8)
    answers = nearest.T, found.T
    _pass_over(rows, fortran.rank_centers, centers.T, manhattan, *answers, buffer, threads)


def tabulate(table: Matrix, rows: Rows, centers: Floats, measure: Measure) -> None:
    """Fill a table of either precision with a measure from every row to every centre."""
    k, columns = centers.shape
    fortran, threads = FORTRAN[rows.values.dtype], threads_for(rows, k)
    buffer = np.empty(fortran.table_bytes(columns, k, threads), np.int8)
    narrow, wide = (table if table.dtype == kind else np.empty((0, k), kind) for kind in "fd")
    _pass_over(rows, fortran.tabulate, centers.T, measure, wide.T, narrow.T, buffer, threads)


def draw_by_cost(
    costs: Floats, weights: Floats, fractions: Floats
) -> tuple[Integers, Floats, float]:
    """Draw a row for each uniform fraction, in proportion to weighted cost.

    Return the distinct rows, weights that give every draw an equal share of the total, and that.
    """
    drawn, new_weights = np.empty(len(fractions), np.int64), np.empty(len(fractions))
    count, total = ANY_FORTRAN.draw_rows(costs, weights, fractions, drawn, new_weights)
    return drawn[:count], new_weights[:count], total


def add_seeds(
    rows: Rows, judges: Integers, weights: Floats, draws: Floats, seeds: Integers, share: float
) -> Integers:
    """Return `seeds`, which are row numbers, extended by greedy k-means++ among the judges.

    It stops when each row of `draws` has its seed, or only `share` of the judges' cost is left.
    """
    extended = np.empty(len(draws), np.int64)
    extended[: len(seeds)] = seeds
    fortran = FORTRAN[rows.values.dtype]
    size = fortran.seeding_bytes(len(judges), rows.values.shape[1], len(draws))
    jury = rows.values.T, rows.scales, rows.reach, judges, weights, draws.T, share, extended
    room = np.empty(size, np.int8), threads_for(rows, 16, len(judges))
    heard, enough, complete = 0, 0.0, False
    while not complete:
        heard, enough, complete = fortran.seed_greedily(*jury, len(seeds), *room, heard, enough)
    return extended[:heard]
