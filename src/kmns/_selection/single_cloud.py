"""Tells clusters from the cells into which k-means cuts one cloud of many dimensions.

Such cells are cones that are narrowest where they meet, so every pair seems to have a dip. But
they explain no more of the variance than the cells of a Gaussian cloud would. The comparison
follows SigClust (Liu, Hayes, Nobel and Marron, 2008).
"""

import functools
import math
from collections.abc import Sequence

import numpy as np

from kmns._metrics import EUCLIDEAN
from kmns._rows import Rows
from kmns._selection.projections import Group, Projector
from kmns._split_merge import settle
from kmns._types import Floats

# Cells are no such cones if they explain more of the variance, or span fewer dimensions.
_MOST_EXPLAINED, _FEWEST_DIMENSIONS = 0.7, 3.5
# True clusters have at least this many times the cloud's ratio of between to within variance.
_LEAST_ADVANTAGE = 1.15
_SAMPLE_VALUES, _SAMPLE_ROWS_PER_GROUP = 1 << 18, 32
# A sum of this many rows with random signs is nearly Gaussian, and has their covariance.
_MIXED_ROWS = 8
_ITERATIONS = 30


def is_single_cloud(groups: Sequence[Group], projector: Projector) -> bool:
    """Say whether a Gaussian cloud with the groups' overall covariance clusters as well."""
    whole = functools.reduce(Group.joined, groups)
    if sum(group.squares.sum() for group in groups) < (1 - _MOST_EXPLAINED) * whole.squares.sum():
        return False
    rng = np.random.default_rng(0)
    size = max(_SAMPLE_VALUES // len(whole.mean), _SAMPLE_ROWS_PER_GROUP * len(groups))
    sample = projector.sample(rng.permutation(whole.rows)[:size], whole.mean)
    if _effective_dimensions(sample) < _FEWEST_DIMENSIONS:
        return False
    cloud = np.zeros_like(sample)
    for _ in range(_MIXED_ROWS):
        cloud += rng.permutation(sample) * rng.choice([-1, 1], (len(sample), 1))
    cloud /= math.sqrt(_MIXED_ROWS)
    centers = np.array([group.mean for group in groups]) - whole.mean
    return _variance_ratio(sample, centers) < _LEAST_ADVANTAGE * _variance_ratio(cloud, centers)


def _effective_dimensions(centred: Floats) -> float:
    """Return (Σλ)² / Σλ² for the eigenvalues of the covariance."""
    gram = centred @ centred.T if len(centred) < centred.shape[1] else centred.T @ centred
    return float(1 / np.square(gram / gram.trace()).sum())


def _variance_ratio(points: Floats, centers: Floats) -> float:
    fit = settle(Rows(points, reach=np.ptp(points), threads=1), EUCLIDEAN, centers, _ITERATIONS)
    return fit.between_ss / fit.inertia if fit.inertia else math.inf
