"""BIC as a guide to k. The plain formula falls without bound on degenerate data; this does not."""

import math
from typing import NamedTuple

import numpy as np

from kmns._bic import Variance, bic
from kmns._result import Result
from kmns._rows import Rows
from kmns._types import Floats

_SAMPLE_ROWS = 1024
# Directions weaker than this share of the strongest are float32's rounding, not the data's.
_NEGLIGIBLE = 1e-4
# Fewer rows can lie close together by chance, so their own variance is not believed.
_ROWS_FOR_A_VARIANCE = 5
# Reassigning a row changes its deviance by about this much, either way.
_NOISE_PER_ROW = 2.6


class Criterion(NamedTuple):
    """Scores fits of one data set."""

    #: The numerical rank of the centred rows: constant and repeated columns add no dimension.
    dimensions: int
    #: The variance, summed over columns, that rounding the data to its step has hidden.
    rounding: float
    #: The rows that the weights stand for, and how many of them a unit of weight is. Weights
    #: that average less than 1 are not counts, and are read as if they averaged 1.
    population: float
    unit: float

    @classmethod
    def of(cls, rows: Rows) -> "Criterion":
        """Measure a sample of the rows."""
        usable = np.flatnonzero(rows.weights) if rows.weights.size else range(len(rows.values))
        # Always the same shuffle: the criterion belongs to the data, not to a run's seed.
        places = np.random.default_rng(0).choice(len(usable), min(len(usable), _SAMPLE_ROWS), False)
        sample = rows.points([usable[place] for place in places.tolist()])
        total_weight = float(rows.weights.sum()) if rows.weights.size else len(usable)
        population = max(total_weight, len(usable))
        rank = _rank(sample, len(usable))
        return cls(rank, _rounding_variance(sample), population, population / total_weight)

    def score(self, fit: Result, variance: Variance) -> float:
        """Return the BIC; lower is better."""
        if variance == "auto":
            return min(self.score(fit, "shared"), self.score(fit, "per-cluster"))
        weights, inertias = fit.cluster_weights * self.unit, fit.cluster_inertia * self.unit
        if variance == "per-cluster":
            few = np.maximum(fit.sizes, weights) < _ROWS_FOR_A_VARIANCE
            inertias = np.where(few, weights * (inertias.sum() / self.population), inertias)
        return bic(weights, inertias + weights * self.rounding, self.dimensions, variance)

    def choose(self, scores: dict[int, float]) -> int:
        """Return the least k that no larger one beats by more than sampling noise.

        Going from k to K clusters reassigns about n ln(K / k) rows, which gives the standard error
        of the difference. The larger K is, the more ways there are to cut overlapping clusters, and
        the more standard errors the luckiest one gains: ln(K / 2), as a rule of thumb.
        """

        def is_beaten(k: int, larger: int) -> bool:
            error = _NOISE_PER_ROW * math.sqrt(self.population * math.log(larger / k))
            return scores[k] > scores[larger] + error * math.log(larger / 2)

        ks = sorted(scores)
        return next(k for k in ks if not any(is_beaten(k, other) for other in ks if other > k))


def _rank(sample: Floats, rows: int) -> int:
    """Count the directions between rows. Unlike their lengths, no distant group can swamp them."""
    steps = np.diff(sample, axis=0)
    steps = steps[steps.any(axis=1)][:, steps.any(axis=0)]
    if steps.shape[1] <= 1 or steps.shape[1] >= _SAMPLE_ROWS:
        return max(1, min(steps.shape[1], rows - 1))  # More than a sample can show, or quickly
    steps /= np.abs(steps).max(axis=1, keepdims=True)
    strengths = np.linalg.eigvalsh(steps.T @ steps)
    return int(np.count_nonzero(strengths > _NEGLIGIBLE**2 * strengths[-1]))


def _rounding_variance(sample: Floats) -> float:
    """Take a column's least gap as its step if it recurs; one gap may just part two clusters."""
    gaps = np.diff(np.sort(sample, axis=0), axis=0)
    gaps[gaps <= 16 * np.spacing(np.abs(sample).max(axis=0))] = np.inf
    steps = gaps.min(axis=0, initial=np.inf)
    recurs = np.isfinite(steps) & (np.count_nonzero(gaps <= 1.01 * steps, axis=0) > 1)
    return float(np.square(steps[recurs]).sum() / 12)
