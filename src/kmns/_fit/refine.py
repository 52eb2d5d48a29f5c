"""Escapes the local optimum of a finished fit, by a longer search than the default start's."""

from __future__ import annotations

import dataclasses
import math

import numpy as np

from kmns import _tuning
from kmns._core import MeasuredRows, SwapEffort
from kmns._fit.auto_start import carried, sample_size
from kmns._fit.breaks import optimal_centers
from kmns._fit.runs import fit_from, partition_from
from kmns._fit.samples import Sampler, weighty_rows
from kmns._fit.stopping import Rules
from kmns._fit.swaps import SwapSearch
from kmns._metrics import Geometry
from kmns._progress import Progress
from kmns._result import Result


def refined(
    rows: MeasuredRows,
    geometry: Geometry,
    fit: Result,
    patience: int | None,
    rules: Rules,
    rng: np.random.Generator,
) -> Result:
    """Return a fit with as many clusters and no more inertia. Without `patience`, be quick."""
    (length, columns), k = rows.values.shape, len(fit.sizes)
    if k == 1 or fit.inertia == 0 or fit.stop_reason == "callback":
        return fit
    size = sample_size(rows, k, _tuning.REFINED_PER_CENTER, _tuning.REFINED_VALUES)
    sampler = Sampler(rows, fit.centers, rng) if size < length else None
    sample = sampler.draw(size) if sampler else weighty_rows(rows)
    if len(sample.values) <= k:
        return fit
    start = partition_from(sample, geometry, fit.centers, _tuning.ITERATIONS_BEFORE_SWAPS)
    effort = SwapEffort(patience or 0, math.inf, _tuning.REFINE_NEIGHBORS)
    if not patience:
        share = _tuning.REFINE_WORK_SHARE * length * (columns + _tuning.OVERHEAD_COLUMNS)
        effort = effort._replace(
            patience=_tuning.LEAST_REFINE_PATIENCE + _tuning.REFINE_PATIENCE_PER_CENTER * k,
            work=_tuning.LEAST_REFINE_WORK + k * share,
        )
    search = SwapSearch(sample, start)
    for count in search.run(effort, rng):
        if rules.report and rules.report(Progress("refine", count.tries, 0, fit.inertia)):
            return dataclasses.replace(fit, stop_reason="callback")
    centers = carried(search.centers(), geometry, sampler, size) if sampler else search.centers()
    finished = fit_from(rows, geometry, centers, "auto", rules, accelerated=True)
    return finished if finished.inertia <= fit.inertia else fit


def optimal_fit(rows: MeasuredRows, geometry: Geometry, k: int, rules: Rules) -> Result:
    """Return the exact optimum for one column, with its centres in rising order."""
    fit = fit_from(rows, geometry, optimal_centers(rows, k), "auto", rules)
    if fit.sizes.all():
        return fit
    return fit._reordered(fit.centers[:, 0].argsort(kind="stable"))  # Spare ones repeat the first
