"""The default start: seeds, then swaps on a sample, then Lloyd's steps on ever larger samples."""

import math

import numpy as np

from kmns import _tuning
from kmns._core import MeasuredRows, SwapEffort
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
    by_tree = _is_quicker_by_tree(length, columns, k)
    count = math.isqrt(_tuning.BRANCHES_SQUARED_PER_CENTER * k) if by_tree else k
    seeds = greedy_seeds(rows, count, rng, quick=True)

    per_center = _tuning.SEARCHED_PER_CENTER * (2 if columns <= _tuning.SHORT_ROW else 1)
    if by_tree:
        per_center = _tuning.TREE_ROWS_PER_CENTER
    sample = Sample(rows, seeds, sample_size(rows, k, per_center, _tuning.SEARCHED_VALUES), rng)
    if len(sample.rows.values) <= k:
        return greedy_seeds(rows, k, rng)
    if by_tree:
        start = tree_partition(sample.rows, geometry, seeds, k, rng)
    else:
        start = partition_from(sample.rows, geometry, seeds, _tuning.ITERATIONS_BEFORE_SWAPS)
    effort = _effort(rows, k)
    return sample.carry(_swapped(sample.rows, geometry, start, effort, by_tree, rng), geometry)


def _is_quicker_by_tree(length: int, columns: int, k: int) -> bool:
    scored = min(length, _tuning.FEWEST_SAMPLED_PER_CENTER * k)
    work = k * scored * (columns + _tuning.OVERHEAD_COLUMNS)
    return k >= _tuning.FEWEST_TREE_CENTERS and work >= _tuning.TREE_WORK


def _effort(rows: MeasuredRows, k: int) -> SwapEffort:
    length, columns = rows.values.shape
    visits = _tuning.SWAP_WORK_SHARE * length * k
    work = k * _tuning.SWAP_WORK_PER_CENTER + visits * (columns + _tuning.OVERHEAD_COLUMNS)
    return SwapEffort(_tuning.LEAST_PATIENCE + k, work, _tuning.SWAP_NEIGHBORS)


def _swapped(
    rows: MeasuredRows,
    geometry: Geometry,
    start: Partition,
    effort: SwapEffort,
    by_tree: bool,
    rng: np.random.Generator,
) -> Floats:
    """Search by swaps, and again after Lloyd's steps while clusters prove to be missed."""
    for searches_left in reversed(range(_tuning.MOST_SEARCHES)):
        search = SwapSearch(rows, start)
        count, centers = search.finish(effort, rng), search.centers()
        found = count.foreseen
        if by_tree:  # Steps are dear, some swaps always promise, and any mends a tiny cluster
            found = count.mends * (len(rows.values) >= _tuning.ROWS_TO_MEND * len(centers))
        if not searches_left or found <= _tuning.MENDED_SHARE * len(centers):
            break
        start = partition_from(rows, geometry, centers, _tuning.ITERATIONS_BETWEEN_SEARCHES)
    return centers
