"""BIC as a guide to k. The plain formula falls without bound on degenerate data; this does not."""

import math
from typing import NamedTuple, Self

import numpy as np

from kmns import _tuning
from kmns._core import Rows
from kmns._metrics import Geometry
from kmns._result import Result
from kmns._selection.resolution import Resolution
from kmns._statistics.bic import Variance, bics
from kmns._statistics.weights import rows_per_weight

# Rows that repeat exactly have this share of the data's variance, which is float64's rounding.
_LEAST_SHARE = 2.0**-104
_LEAST_VARIANCE = 1e-300


class Criterion(NamedTuple):
    """Scores fits of one data set."""

    dimensions: int
    #: The variance, summed over columns, that rounding the data to its steps has hidden.
    rounding: float
    #: That of rows spread evenly over the data's ranges.
    overall: float
    #: The rows that the weights stand for, and how many of them a unit of weight is. Weights
    #: that average less than 1 are not counts, and are read as if they averaged 1.
    population: float
    unit: float
    #: The squared distance that a unit of cost is. Cosine's cost is half that of the unit rows.
    square_per_cost: float

    @classmethod
    def of(cls, rows: Rows, geometry: Geometry, resolution: Resolution) -> Self:
        """Return the criterion for prepared rows."""
        population, unit = float(len(rows.values)), 1.0
        if rows.weights.size:
            unit = rows_per_weight(rows.weights)
            population = max(float(rows.weights.sum()), int(np.count_nonzero(rows.weights)))
        return cls(
            resolution.dimensions,
            float(np.square(resolution.steps).sum() / 12),
            float(np.square(resolution.ranges).sum() / 12),
            population,
            unit,
            geometry.square_per_cost,
        )

    def score(self, fit: Result, variance: Variance) -> float:
        """Return the BIC; lower is better."""
        return self.scores(fit)[variance]

    def scores(self, fit: Result) -> dict[Variance, float]:
        """Return the BIC for each kind of variance."""
        weights = fit.cluster_weights * self.unit
        inertias = fit.cluster_inertia * (self.unit * self.square_per_cost)
        if _tuning.LEAST_MEAN_SIZE * len(weights) > self.population:
            inertias = np.maximum(inertias, weights * self.overall)
        if not (total := inertias.sum()):
            inertias = weights * max(_LEAST_SHARE * self.overall, _LEAST_VARIANCE)
            total = inertias.sum()
        few = np.maximum(fit.sizes, weights) < _tuning.ROWS_FOR_A_VARIANCE
        believed = np.where(few, weights * (total / self.population), inertias)
        hidden = self.rounding * self.population
        return bics(weights, total + hidden, believed + weights * self.rounding, self.dimensions)

    def choose(self, scores: dict[int, float]) -> int:
        """Return the least k that no larger one beats by more than sampling noise.

        Going from k to K clusters reassigns about n ln(K / k) rows, which gives the standard error
        of the difference. The larger K is, the more ways there are to cut overlapping clusters, and
        the more standard errors the luckiest one gains: ln(K / 2), as a rule of thumb.
        """

        def is_beaten(k: int, larger: int) -> bool:
            error = _tuning.NOISE_PER_ROW * math.sqrt(self.population * math.log(larger / k))
            return scores[k] > scores[larger] + error * math.log(larger / 2)

        # Only a k that scores no worse than every smaller one can be the answer, or beat it.
        ks: list[int] = []
        for k in sorted(scores):
            if not ks or scores[k] <= scores[ks[-1]]:
                ks.append(k)
        return next(k for k in ks if not any(is_beaten(k, other) for other in ks if other > k))
