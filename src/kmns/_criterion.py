"""BIC as a guide to k. The plain formula falls without bound on degenerate data; this does not."""

import math
from typing import NamedTuple

import numpy as np

from kmns._bic import Variance, bic
from kmns._result import Result
from kmns._rows import Rows
from kmns._types import Floats

_SAMPLE_ROWS = 1024
# Differences below this share of the widest spread are arithmetic's, not the data's.
_NEGLIGIBLE = 1e-5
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
    total_weight: float

    @classmethod
    def of(cls, rows: Rows) -> "Criterion":
        """Measure a sample of the rows."""
        usable = np.flatnonzero(rows.weights) if rows.weights.size else range(len(rows.values))
        # Multiples of the golden ratio spread evenly, yet follow no period in the rows' order.
        places = np.arange(min(len(usable), _SAMPLE_ROWS))
        if len(usable) > _SAMPLE_ROWS:
            places = (places * 0.6180339887498949 % 1 * len(usable)).astype(int)
        sample = rows.points([usable[place] for place in places.tolist()])
        sample -= sample[0]
        total_weight = rows.weights.sum() if rows.weights.size else len(usable)
        return cls(_rank(sample), _rounding_variance(sample), float(total_weight))

    def score(self, fit: Result, variance: Variance) -> float:
        """Return the BIC; lower is better."""
        if variance == "auto":
            return min(self.score(fit, "shared"), self.score(fit, "per-cluster"))
        weights, inertias = fit.cluster_weights, fit.cluster_inertia
        if variance == "per-cluster":
            few = np.maximum(fit.sizes, weights) < _ROWS_FOR_A_VARIANCE
            inertias = np.where(few, weights * (fit.inertia / weights.sum()), inertias)
        return bic(weights, inertias + weights * self.rounding, self.dimensions, variance)

    def choose(self, scores: dict[int, float]) -> int:
        """Return the least k that no larger one beats by more than sampling noise.

        Going from k to K clusters reassigns about n ln(K / k) rows, which gives the standard error
        of the difference. The larger K is, the more ways there are to cut overlapping clusters, and
        the more standard errors the luckiest one gains: ln(K / 2), as a rule of thumb.
        """

        def is_beaten(k: int, larger: int) -> bool:
            error = _NOISE_PER_ROW * math.sqrt(self.total_weight * math.log(larger / k))
            return scores[k] > scores[larger] + error * math.log(larger / 2)

        ks = sorted(scores)
        return next(k for k in ks if not any(is_beaten(k, other) for other in ks if other > k))


def _rank(sample: Floats) -> int:
    varying = sample[:, sample.any(axis=0)]
    if varying.shape[1] <= 1 or varying.shape[1] >= len(sample) == _SAMPLE_ROWS:
        return max(1, varying.shape[1])  # Nothing to find, or more than the sample can show
    centered = (varying - varying.mean(axis=0)) / np.abs(varying).max()
    gram = centered.T @ centered if len(centered) > varying.shape[1] else centered @ centered.T
    variances = np.linalg.eigvalsh(gram)
    return int(np.count_nonzero(variances > _NEGLIGIBLE**2 * variances[-1]))


def _rounding_variance(sample: Floats) -> float:
    """Take each column's least gap as its step. In unrounded data it is too small to matter."""
    gaps = np.diff(np.sort(sample, axis=0), axis=0)
    real = gaps > _NEGLIGIBLE**2 * gaps.sum(axis=0)
    steps = gaps.min(axis=0, initial=np.inf, where=real)
    return float(np.square(steps[np.isfinite(steps)]).sum() / 12)
