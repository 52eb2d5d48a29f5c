"""Tells clusters from the cells into which k-means cuts one cloud of many dimensions.

Such cells are cones that are narrowest where they meet, so every pair seems to have a dip. But
they explain no more of the variance than the cells of a Gaussian cloud would. The comparison
follows SigClust (Liu, Hayes, Nobel and Marron, 2008).
"""

import functools
import math
from collections.abc import Sequence

import numpy as np

from kmns import _tuning
from kmns._core import MeasuredRows, Rows
from kmns._metrics import EUCLIDEAN
from kmns._selection.projections import Group, Projector
from kmns._selection.split_merge import settle
from kmns._types import Floats


def is_single_cloud(groups: Sequence[Group], projector: Projector) -> bool:
    """Say whether a Gaussian cloud with the groups' overall covariance clusters as well."""
    whole = functools.reduce(Group.joined, groups)
    if (
        sum(group.squares.sum() for group in groups)
        < (1 - _tuning.CLOUD_MOST_EXPLAINED) * whole.squares.sum()
    ):
        return False
    rng = np.random.default_rng(0)
    size = max(
        _tuning.CLOUD_SAMPLE_VALUES // len(whole.mean), _tuning.CLOUD_ROWS_PER_GROUP * len(groups)
    )
    sample = projector.sample(rng.permutation(whole.rows)[:size], whole.mean)
    if _effective_dimensions(sample) < _tuning.CLOUD_FEWEST_DIMENSIONS:
        return False
    cloud = np.zeros_like(sample)
    for _ in range(_tuning.CLOUD_MIXED_ROWS):
        cloud += rng.permutation(sample) * rng.choice([-1, 1], (len(sample), 1))
    cloud /= math.sqrt(_tuning.CLOUD_MIXED_ROWS)
    centers = np.array([group.mean for group in groups]) - whole.mean
    return _variance_ratio(sample, centers) < _tuning.ADVANTAGE_OVER_CLOUD * _variance_ratio(
        cloud, centers
    )


def _effective_dimensions(centred: Floats) -> float:
    """Return (Σλ)² / Σλ² for the eigenvalues of the covariance."""
    gram = centred @ centred.T if len(centred) < centred.shape[1] else centred.T @ centred
    return float(1 / np.square(gram / gram.trace()).sum())


def _variance_ratio(points: Floats, centers: Floats) -> float:
    rows = MeasuredRows(Rows(points, threads=1))
    fit = settle(rows, EUCLIDEAN, centers, _tuning.CLOUD_ITERATIONS)
    return fit.between_ss / fit.inertia if fit.inertia else math.inf
