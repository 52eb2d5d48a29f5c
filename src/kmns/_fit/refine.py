"""Escapes the local optimum of a finished fit, by a longer search than the default start's."""

import dataclasses
import math
from collections.abc import Iterable

import numpy as np

from kmns import _tuning
from kmns._core import MeasuredRows, MeasuredSparseRows, SwapEffort
from kmns._fit.breaks import optimal_centers
from kmns._fit.runs import fit_from, partition_from
from kmns._fit.samples import Sample, sample_size
from kmns._fit.sparse_refine import SparseSwaps
from kmns._fit.starts import best_of
from kmns._fit.stopping import Rules
from kmns._fit.swaps import SwapSearch
from kmns._fit.tails import quick_tail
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
    k = len(fit.sizes)
    if k == 1 or fit.stop_reason == "callback":
        return fit
    if isinstance(rows, MeasuredSparseRows):
        return _refined_sparse(rows, geometry, fit, patience, rules, rng)
    size = sample_size(rows, k, _tuning.REFINED_PER_CENTER, _tuning.REFINED_VALUES)
    sample, centers = Sample(rows, fit.centers, size, rng), fit.centers
    if len(sample.rows.values) > k:
        start = partition_from(sample.rows, geometry, centers, _tuning.ITERATIONS_BEFORE_SWAPS)
        search = SwapSearch(sample.rows, start)
        if _run_until_stopped(search.run(_effort(rows, k, patience), rng), fit, rules):
            del start, sample
            so_far = fit_from(rows, geometry, search.centers(), "lloyd", Rules(max_iter=1))
            return _best_when_stopped(fit, so_far)
        centers = sample.carry(search.centers(), geometry)
        del start, search
    del sample
    finished = fit_from(rows, geometry, centers, "auto", rules, quick_tail(rows, k))
    if finished.inertia <= fit.inertia:
        return finished
    if finished.stop_reason == "callback":
        return dataclasses.replace(fit, stop_reason="callback")
    # What suited the sample did not suit all the rows. The fit may itself lack a finish.
    finished = fit_from(rows, geometry, fit.centers, "auto", rules)
    return finished if finished.inertia <= fit.inertia else fit


def _refined_sparse(
    rows: MeasuredSparseRows,
    geometry: Geometry,
    fit: Result,
    patience: int | None,
    rules: Rules,
    rng: np.random.Generator,
) -> Result:
    if not fit.cluster_weights.all():  # Every row lies on a centre
        return fit
    search = SparseSwaps(rows, fit.labels, len(fit.sizes))
    if _run_until_stopped(search.run(patience, rng), fit, rules):
        so_far = fit_from(rows, geometry, search.clusters, "lloyd", Rules(max_iter=1))
        return _best_when_stopped(fit, so_far)
    finished = fit_from(rows, geometry, search.clusters, "auto", rules)
    if finished.stop_reason == "callback":
        return _best_when_stopped(fit, finished)
    return best_of([finished, fit])


def _run_until_stopped(rounds: Iterable[object], fit: Result, rules: Rules) -> bool:
    """Run a search and report each round. Say if the callback cut it short."""
    for number, _ in enumerate(rounds, start=1):
        if rules.report and rules.report(Progress("refine", number, 0, fit.inertia)):
            return True
    return False


def _best_when_stopped(fit: Result, so_far: Result) -> Result:
    return dataclasses.replace(best_of([fit, so_far]), stop_reason="callback")


def _effort(rows: MeasuredRows, k: int, patience: int | None) -> SwapEffort:
    if patience:
        return SwapEffort(patience, math.inf, _tuning.REFINE_NEIGHBORS)
    length, columns = rows.values.shape
    share = _tuning.REFINE_WORK_SHARE * length * (columns + _tuning.OVERHEAD_COLUMNS)
    patience = _tuning.LEAST_REFINE_PATIENCE + _tuning.REFINE_PATIENCE_PER_CENTER * k
    return SwapEffort(patience, _tuning.LEAST_REFINE_WORK + k * share, _tuning.REFINE_NEIGHBORS)


def optimal_fit(rows: MeasuredRows, geometry: Geometry, k: int, rules: Rules) -> Result:
    """Return the exact optimum for one column, with its centres in rising order."""
    fit = fit_from(rows, geometry, optimal_centers(rows, k), "auto", rules)
    if fit.sizes.all():
        return fit
    return fit._reordered(fit.centers[:, 0].argsort(kind="stable"))  # Spare ones repeat the first
