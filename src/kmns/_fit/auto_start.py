"""The default start: seeds, then swaps on a sample, then Lloyd's steps on ever larger samples."""

from __future__ import annotations

import math

import numpy as np

from kmns import _tuning
from kmns._core import MeasuredRows, SwapEffort
from kmns._fit.runs import Partition, partition_from
from kmns._fit.samples import Sampler, most_sampled, weighty_rows
from kmns._fit.seeding import greedy_seeds
from kmns._fit.swaps import SwapSearch
from kmns._fit.tree import tree_partition
from kmns._metrics import Geometry
from kmns._types import Floats


def auto_start(rows: MeasuredRows, geometry: Geometry, k: int, rng: np.random.Generator) -> Floats:
    """Return the best centres that can be had cheaply."""
    length, columns = rows.values.shape
    if not geometry.centers_are_means or not 1 < k < length:
        return greedy_seeds(rows, k, rng)
    by_tree = k >= _tuning.FEWEST_TREE_CENTERS and k * k * columns >= _tuning.TREE_WORK
    seeds = greedy_seeds(rows, math.isqrt(_tuning.BRANCH_SQUARES * k) if by_tree else k, rng, quick=True)
    per_center = _tuning.TREE_ROWS_PER_CENTER if by_tree else _tuning.SEARCHED_PER_CENTER
    size = sample_size(rows, k, per_center, _tuning.SEARCHED_VALUES)
    sampler = Sampler(rows, seeds, rng) if size < length else None
    sample = sampler.draw(size) if sampler else weighty_rows(rows)
    if len(sample.values) <= k:
        return greedy_seeds(rows, k, rng) if by_tree else seeds
    if by_tree:
        start = tree_partition(sample, geometry, seeds, k, rng)
    else:
        start = partition_from(sample, geometry, seeds, _tuning.ITERATIONS_BEFORE_SWAPS)
    centers = _swapped(sample, geometry, start, _effort(rows, k), rng)
    return carried(centers, geometry, sampler, size) if sampler else centers


def _effort(rows: MeasuredRows, k: int) -> SwapEffort:
    length, columns = rows.values.shape
    share = _tuning.SWAP_WORK_SHARE * length * (columns + _tuning.OVERHEAD_COLUMNS)
    work = k * (_tuning.SWAP_WORK_PER_CENTER + share)
    return SwapEffort(_tuning.LEAST_PATIENCE + k, work, _tuning.SWAP_NEIGHBORS)


def _swapped(
    sample: MeasuredRows, geometry: Geometry, start: Partition, effort: SwapEffort, rng: np.random.Generator
) -> Floats:
    """Search by swaps, and again after Lloyd's steps while many clusters prove to be missed."""
    for rounds_left in reversed(range(_tuning.MOST_SEARCHES)):
        search = SwapSearch(sample, start)
        mends, centers = search.finish(effort, rng), search.centers()
        if not rounds_left or mends <= _tuning.FEW_MENDS + _tuning.MENDS_PER_CENTER * len(centers):
            break
        start = partition_from(sample, geometry, centers, _tuning.ITERATIONS_BETWEEN_SEARCHES)
    return centers


def sample_size(rows: MeasuredRows, k: int, per_center: int, values: int) -> int:
    """Return how many rows to search on: all, unless a sample is much smaller."""
    length, columns = rows.values.shape
    size = max(per_center * k, values // (columns + 8))
    size = min(size, max(most_sampled(rows), _tuning.FEWEST_SAMPLED_PER_CENTER * k))
    return size if length > _tuning.SAMPLING_PAYS_ABOVE * size else length


def carried(centers: Floats, geometry: Geometry, sampler: Sampler, size: int) -> Floats:
    """Return centres from a sample of the given size, once they have been through larger ones."""
    for sample in sampler.growing(size):
        if len(sample.values) > len(centers):
            centers = partition_from(
                sample, geometry, centers, _tuning.CARRY_ITERATIONS, momentum=_tuning.CARRY_M
            ).centers
    return centers
