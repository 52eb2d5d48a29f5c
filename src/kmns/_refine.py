"""Escapes local optima at fixed k, after Fritzke's breathing k-means (arXiv:2006.15666)."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator

import numpy as np

from kmns._metrics import Geometry
from kmns._progress import Progress
from kmns._result import Result
from kmns._rows import Rows
from kmns._runs import fit_from
from kmns._split_merge import merge, settle, split
from kmns._stopping import Rules

_ITERATIONS_AFTER_SPLIT = 8
_ITERATIONS_AFTER_MERGE = 40
# Smaller gains are kept, but do not prolong the search.
_WORTHWHILE_GAIN = 1e-3
_FAILURES_ALLOWED = 8


def refined(
    rows: Rows, geometry: Geometry, fit: Result, rules: Rules, rng: np.random.Generator
) -> Result:
    """Return a converged fit with as many clusters and no more inertia."""
    best = fit
    if len(fit.sizes) > 1 and fit.stop_reason != "callback":
        for breath, better in enumerate(_breaths(rows, geometry, fit, rng), start=1):
            moved = int(np.count_nonzero(better.labels != best.labels)) if rules.report else 0
            best = better
            if rules.report and rules.report(Progress("refine", breath, moved, best.inertia)):
                return dataclasses.replace(best, stop_reason="callback")
        finished = fit_from(rows, geometry, best.centers, "auto", rules)
        # Only rounding can make the finish look worse than the fit that it started from.
        best = finished if finished.inertia <= fit.inertia else fit
    return best


def _breaths(
    rows: Rows, geometry: Geometry, best: Result, rng: np.random.Generator
) -> Iterator[Result]:
    """Add centres where the cost is high and remove as many where it is low; yield the best fit."""
    k = len(best.sizes)
    depth = min(k, max(4, k // 8))
    failures = 0
    while failures < _FAILURES_ALLOWED and best.inertia > 0:
        # After a failure, the same clusters would fail again.
        priorities = best.cluster_inertia * rng.lognormal(0, 0.1 * failures, k)
        centers = split(rows, best, priorities, min(depth, len(rows.values) - k), rng)
        if len(centers) == k:
            return
        trial = settle(rows, geometry, centers, _ITERATIONS_AFTER_SPLIT)
        centers = merge(trial.centers, trial.cluster_weights, len(centers) - k)
        del trial
        trial = settle(rows, geometry, centers, _ITERATIONS_AFTER_MERGE)
        if trial.inertia >= best.inertia * (1 - _WORTHWHILE_GAIN):
            failures += 1
            depth = max(depth * 2 // 3, min(k, 2))
        best = min(best, trial, key=lambda fit: fit.inertia)
        del trial
        yield best
