"""The Bayesian information criterion of a clustering, seen as a mixture of round Gaussians."""

import math
from typing import Literal

import numpy as np

from kmns._types import Floats

type Variance = Literal["shared", "per-cluster", "auto"]
VARIANCES: tuple[Variance, ...] = ("shared", "per-cluster", "auto")


def bics(weights: Floats, inertia: float, inertias: Floats, d: int) -> dict[Variance, float]:
    """Score clusters in d dimensions, by their total inertia and by each one's; lower is better."""
    if not weights.all():
        inertias, weights = inertias[weights > 0], weights[weights > 0]
    k, n = len(weights), float(weights.sum())
    common = n * d * (math.log(2 * math.pi / d) + 1) - 2 * (weights * np.log(weights / n)).sum()
    shared, separate = -math.inf, math.inf
    if inertia:
        shared = common + n * d * math.log(inertia / n) + k * (d + 1) * math.log(n)
    if inertias.all():
        separate = common + d * (weights * np.log(inertias / weights)).sum()
        separate += (k * (d + 2) - 1) * math.log(n)
    shared, separate = float(shared), float(separate)
    return {"shared": shared, "per-cluster": separate, "auto": min(shared, separate)}
