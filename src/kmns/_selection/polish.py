"""Mends a fit by swaps, at the number of clusters that it has."""

import numpy as np

from kmns import _tuning
from kmns._core import MeasuredRows, SwapEffort
from kmns._fit.runs import partition_from
from kmns._fit.samples import Sample, sample_size
from kmns._fit.swaps import SwapSearch
from kmns._metrics import Geometry
from kmns._types import Floats


def mended(
    rows: MeasuredRows, geometry: Geometry, centers: Floats, rng: np.random.Generator
) -> Floats | None:
    """Return other centres, if swaps on a sample show that these have missed a cluster."""
    k = len(centers)
    if k == 1 or rows.values.shape[1] > _tuning.LONGEST_SWAPPED:
        return None
    size = sample_size(rows, k, _tuning.SEARCHED_PER_CENTER, _tuning.SEARCHED_VALUES)
    sample = Sample(rows, centers, size, rng).rows
    if len(sample.values) <= k:
        return None
    start = partition_from(sample, geometry, centers, _tuning.ITERATIONS_BETWEEN_SEARCHES)
    work = k * _tuning.SWAP_WORK_PER_CENTER
    effort = SwapEffort(_tuning.LEAST_PATIENCE + k, work, _tuning.SWAP_NEIGHBORS)
    search = SwapSearch(sample, start)
    return search.centers() if search.finish(effort, rng).mends else None
