"""The Bayesian information criterion of a clustering, seen as a mixture of round Gaussians."""

import math
from typing import Literal, TypeAlias

import numpy as np

from kmns._types import Floats

Variance: TypeAlias = Literal["shared", "per-cluster", "auto"]
VARIANCES: tuple[Variance, ...] = ("shared", "per-cluster", "auto")


def bic(weights: Floats, inertias: Floats, d: int, variance: Variance) -> float:
    """Score clusters of the given weights and inertias in d dimensions; lower is better."""
    if variance == "auto":
        return min(bic(weights, inertias, d, "shared"), bic(weights, inertias, d, "per-cluster"))
    inertias, weights = inertias[weights > 0], weights[weights > 0]
    k, n = len(weights), weights.sum()
    if variance == "shared":
        if not inertias.any():
            return -math.inf
        variances, parameters = inertias.sum() / (n * d), k * (d + 1)
    else:
        if not inertias.all():
            return math.inf
        variances, parameters = inertias / (weights * d), k * (d + 2) - 1
    deviances = d * (np.log(2 * np.pi * variances) + 1) - 2 * np.log(weights / n)
    return float((weights * deviances).sum() + parameters * math.log(n))
