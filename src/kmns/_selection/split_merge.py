"""Changes the number of clusters, starting from a fit."""

import numpy as np

from kmns import _core, _tuning
from kmns._core import MeasuredRows, Rows
from kmns._fit.runs import fit_from
from kmns._fit.stopping import Rules
from kmns._metrics import Geometry
from kmns._result import Result
from kmns._types import Floats

# A merged centre stops short of the mean, which for opposite unit vectors would have no direction.
_NEARLY_ALL = 0.999
# Keeps the ratios of empty clusters' weights finite.
_LEAST_WEIGHT = 1e-200


def settle(rows: MeasuredRows, geometry: Geometry, centers: Floats, iterations: int) -> Result:
    """Let Lloyd adjust centres that a split or a merge has left, for so many iterations at most."""
    start = geometry.prepare_centers(centers, "centers")
    return fit_from(rows, geometry, start, "lloyd", Rules(iterations))


def split(
    rows: Rows, fit: Result, priorities: Floats, count: int, rng: np.random.Generator
) -> Floats:
    """Return the centres with up to `count` clusters, those of highest priority, cut in two.

    Each cut passes through the centre, square to a random distant member. Such a member tends to
    lie along the cluster's longest axis, or in a second group that the cluster has swallowed.
    """
    pull = rng.random(len(fit.costs))
    pull *= fit.costs
    if rows.weights.size:
        pull *= rows.weights
    strongest = np.full(len(fit.sizes), np.finfo(float).tiny)
    np.maximum.at(strongest, fit.labels, pull)
    members = np.flatnonzero(pull == strongest[fit.labels])
    members = members[np.argsort(-priorities[fit.labels[members]], kind="stable")[:count]]

    clusters = fit.labels[members]
    steps = (rows.points(members) - fit.centers[clusters]) * _tuning.SPLIT_STEP
    centers = np.concatenate([fit.centers, fit.centers[clusters] + steps])
    centers[clusters] -= steps
    return centers


def merge(centers: Floats, weights: Floats, count: int, variance: float = 0.0) -> Floats:
    """Return the centres after the `count` merges that add least to the inertia (Ward 1963).

    Given the variance in a column, it is the BIC that they add least to. That rejoins the halves
    of a large cluster sooner, and small separate clusters later.
    """
    wanted = len(centers) - count
    while len(centers) > wanted:
        centers, weights = _merge_round(centers, weights, len(centers) - wanted, variance)
    return centers


def _merge_round(
    centers: Floats, weights: Floats, count: int, variance: float
) -> tuple[Floats, Floats]:
    """Make those of the cheapest merges that share no cluster."""
    k = len(centers)
    ranked = min(k, _tuning.MERGE_NEIGHBORS + 1)
    nearest, squares = _core.rank(Rows(centers, threads=1), centers, ranked)
    weights = np.maximum(weights, _LEAST_WEIGHT)
    mine, theirs = weights[:, np.newaxis], weights[nearest]
    both = mine + theirs
    costs = squares * (theirs / both * mine)
    if variance:
        costs += 2 * variance * (mine * np.log(mine / both) + theirs * np.log(theirs / both))
    costs[nearest == np.arange(k)[:, None]] = np.inf
    partners = nearest[np.arange(k), costs.argmin(axis=1)].tolist()

    centers = centers.copy()
    taken: set[int] = set()
    absorbed: list[int] = []
    # A pair usually appears twice, once from each side.
    for one in np.argsort(costs.min(axis=1), kind="stable")[: 2 * count - 1].tolist():
        other = partners[one]
        if one in taken or other in taken or len(absorbed) == count:
            continue
        taken |= {one, other}
        absorbed.append(other)
        weights[one] += weights[other]
        share = weights[other] / weights[one] * _NEARLY_ALL
        centers[one] += (centers[other] - centers[one]) * share
    kept = np.ones(k, bool)
    kept[absorbed] = False
    return centers[kept], weights[kept]
