"""Escapes local optima at fixed k, after Fritzke's breathing k-means (arXiv:2006.15666)."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator

import numpy as np

from kmns import _tuning
from kmns._core import MeasuredRows
from kmns._fit.runs import fit_from
from kmns._fit.split_merge import merge, settle, split
from kmns._fit.stopping import Rules
from kmns._metrics import Geometry
from kmns._progress import Progress
from kmns._result import Result


def refined(
    rows: MeasuredRows, geometry: Geometry, fit: Result, rules: Rules, rng: np.random.Generator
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
    rows: MeasuredRows, geometry: Geometry, best: Result, rng: np.random.Generator
) -> Iterator[Result]:
    """Add centres where the cost is high and remove as many where it is low; yield the best fit."""
    k = len(best.sizes)
    depth = min(k, max(_tuning.LEAST_FIRST_DEPTH, k // _tuning.CLUSTERS_PER_DEPTH))
    failures = 0
    while failures < _tuning.FAILURES_ALLOWED and best.inertia > 0:
        # After a failure, the same clusters would fail again.
        priorities = best.cluster_inertia * rng.lognormal(
            0, _tuning.JITTER_PER_FAILURE * failures, k
        )
        centers = split(rows, best, priorities, min(depth, len(rows.values) - k), rng)
        if len(centers) == k:
            return
        trial = settle(rows, geometry, centers, _tuning.REFINE_ITERATIONS_AFTER_SPLIT)
        centers = merge(trial.centers, trial.cluster_weights, len(centers) - k)
        del trial
        trial = settle(rows, geometry, centers, _tuning.REFINE_ITERATIONS_AFTER_MERGE)
        if trial.inertia >= best.inertia * (1 - _tuning.WORTHWHILE_GAIN):
            failures += 1
            depth = max(int(depth * _tuning.DEPTH_KEPT), min(k, _tuning.LEAST_DEPTH))
        best = min(best, trial, key=lambda fit: fit.inertia)
        del trial
        yield best
