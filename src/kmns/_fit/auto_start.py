"""The default start: seeds, then swaps on a sample, then Lloyd's steps on ever larger samples."""

import math
from collections.abc import Callable

import numpy as np

from kmns import _tuning
from kmns._core import MeasuredRows, SwapCount, SwapEffort
from kmns._fit.runs import Partition, partition_from
from kmns._fit.samples import Sample, sample_size
from kmns._fit.seeding import greedy_seeds
from kmns._fit.swaps import SwapSearch
from kmns._fit.tree import tree_partition
from kmns._metrics import Geometry
from kmns._types import Floats


def auto_start(rows: MeasuredRows, geometry: Geometry, k: int, rng: np.random.Generator) -> Floats:
    """Return the best centres that can be had cheaply."""
    length, columns = rows.values.shape
    if not geometry.centers_are_means or not 1 < k < length or columns > _tuning.LONGEST_SWAPPED:
        return greedy_seeds(rows, k, rng)
    scored = min(length, _tuning.FEWEST_SAMPLED_PER_CENTER * k)
    seeding_work = k * scored * (columns + _tuning.OVERHEAD_COLUMNS)
    if k >= _tuning.FEWEST_TREE_CENTERS and seeding_work >= _tuning.TREE_WORK:
        return _from_tree(rows, geometry, k, rng)
    return _from_seeds(rows, geometry, k, rng)


def _from_seeds(rows: MeasuredRows, geometry: Geometry, k: int, rng: np.random.Generator) -> Floats:
    if _has_tiny_clusters_of_long_rows(rows, k):
        return greedy_seeds(rows, k, rng)
    seeds = greedy_seeds(rows, k, rng, quick=True)
    is_short = rows.values.shape[1] <= _tuning.SHORT_ROW
    per_center = _tuning.SEARCHED_PER_CENTER * (2 if is_short else 1)
    sample = Sample(rows, seeds, sample_size(rows, k, per_center, _tuning.SEARCHED_VALUES), rng)
    if (size := len(sample.rows.values)) <= k:
        return greedy_seeds(rows, k, rng)
    start = partition_from(sample.rows, geometry, seeds, _tuning.ITERATIONS_BEFORE_SWAPS)
    effort = _effort(rows, k, least_visits=_tuning.VISITS_A_SEARCHED_ROW * size)
    centers = _swapped(sample.rows, geometry, start, effort, lambda count: count.foreseen, rng)
    return sample.carry(centers, geometry)


def _from_tree(rows: MeasuredRows, geometry: Geometry, k: int, rng: np.random.Generator) -> Floats:
    seeds = greedy_seeds(rows, math.isqrt(_tuning.BRANCHES_SQUARED_PER_CENTER * k), rng, quick=True)
    size = sample_size(rows, k, _tuning.TREE_ROWS_PER_CENTER, _tuning.SEARCHED_VALUES)
    sample = Sample(rows, seeds, size, rng)
    if len(sample.rows.values) <= k:
        return greedy_seeds(rows, k, rng)
    start = tree_partition(sample.rows, geometry, seeds, k, rng)
    if _has_tiny_clusters_of_long_rows(sample.rows, k):
        return start.centers
    # Among so many clusters some swaps always promise well, so only mends show a missed one.
    centers = _swapped(
        sample.rows, geometry, start, _effort(rows, k), lambda count: count.mends, rng
    )
    return sample.carry(centers, geometry)


def _has_tiny_clusters_of_long_rows(rows: MeasuredRows, k: int) -> bool:
    length, columns = rows.values.shape
    return bool(length < _tuning.ROWS_TO_MEND * k and columns > _tuning.SHORT_ROW)


def _effort(rows: MeasuredRows, k: int, least_visits: int = 0) -> SwapEffort:
    length, columns = rows.values.shape
    width = columns + _tuning.OVERHEAD_COLUMNS
    work = k * (_tuning.SWAP_WORK_PER_CENTER + _tuning.SWAP_WORK_SHARE * length * width)
    work = max(work, least_visits * width)
    return SwapEffort(_tuning.LEAST_PATIENCE + k, work, _tuning.SWAP_NEIGHBORS)


def _swapped(
    rows: MeasuredRows,
    geometry: Geometry,
    start: Partition,
    effort: SwapEffort,
    missed: Callable[[SwapCount], int],
    rng: np.random.Generator,
) -> Floats:
    """Search by swaps, and again after Lloyd's steps while clusters prove to have been missed."""
    # If each try settles every cluster, those steps have nothing to add.
    searches = _tuning.MOST_SEARCHES if len(start.centers) > effort.neighbors else 1
    for searches_left in reversed(range(searches)):
        search = SwapSearch(rows, start)
        count, centers = search.finish(effort, rng), search.centers()
        if not searches_left or missed(count) <= _tuning.MENDED_SHARE * len(centers):
            break
        start = partition_from(rows, geometry, centers, _tuning.ITERATIONS_BETWEEN_SEARCHES)
    return centers
