"""Chooses starting centres among the rows."""

from __future__ import annotations

import math

import numpy as np

from kmns import _kernels
from kmns._checks import check_rng
from kmns._rows import Rows, rows_to_fit
from kmns._types import Floats, Integers, Labels, Seed, Table

# Enough that each candidate is judged by dozens of the rows that it would win.
_JUDGES_PER_CENTER = 48
_FEWEST_JUDGES = 2048
# Judges are drawn again once the seeds have taken all but this share of their cost.
_COST_LEFT_AT_REDRAW = 0.25


def seed_centers(X: Table, k: int, rng: Seed = None) -> Floats:
    """Check data and seed it, so that seeding can be measured alone."""
    return greedy_seeds(rows_to_fit(X), k, check_rng(rng))


def random_seeds(rows: Rows, k: int, rng: np.random.Generator) -> Floats:
    """Draw distinct rows in proportion to weight; if too few have any, repeat them."""
    if not rows.weights.size:
        return rows.points(rng.choice(len(rows.values), k, replace=False))
    usable = np.flatnonzero(rows.weights)
    with np.errstate(over="ignore"):
        arrivals = rng.exponential(size=len(usable)) / rows.weights[usable]
    earliest = np.argpartition(arrivals, min(k, len(usable)) - 1)[:k]
    return rows.points(np.resize(usable[earliest[np.argsort(arrivals[earliest])]], k))


def greedy_seeds(rows: Rows, k: int, rng: np.random.Generator) -> Floats:
    """Seed by greedy k-means++, with candidates judged on a sample if there are many rows."""
    draws = rng.random((k, min(2 + int(math.log(k)), _kernels.MOST_TRIALS)))
    if rows.weights.size:
        seeds = _positions(np.cumsum(rows.weights), draws[0, :1])
    else:
        seeds = np.array([int(draws[0, 0] * len(rows.values))])
    costs = _kernels.squares(rows, rows.points(seeds))
    owners = np.zeros(len(costs), np.int32)

    sample_size = max(_FEWEST_JUDGES, _JUDGES_PER_CENTER * k)
    if (np.count_nonzero(rows.weights) or len(costs)) <= 2 * sample_size:
        judges = np.flatnonzero(rows.weights) if rows.weights.size else np.arange(len(costs))
        weights = rows.weights[judges] if rows.weights.size else np.ones(len(costs))
        seeds = _kernels.add_seeds(
            rows, judges, weights, costs[judges], owners[judges], draws, 0.0, seeds
        )
    else:
        seeds = _seed_by_samples(rows, costs, owners, draws, seeds, sample_size, rng)
    # Seeds run out only when every row lies on one. The fit then reports the repeats.
    return rows.points(seeds if len(seeds) == k else np.resize(seeds, k))


def _seed_by_samples(
    rows: Rows,
    costs: Floats,
    owners: Labels,
    draws: Floats,
    seeds: Integers,
    sample_size: int,
    rng: np.random.Generator,
) -> Integers:
    """Draw judges in proportion to cost, so that no distant row is missed, and reweight them."""
    while len(seeds) < len(draws):
        running = np.cumsum(costs * rows.weights if rows.weights.size else costs)
        total = running[-1]
        if total == 0:
            break
        strata = (np.arange(sample_size) + rng.random(sample_size)) / sample_size
        judges, times_drawn = np.unique(_positions(running, strata), return_counts=True)
        del running
        # Each draw stands for an equal share of the total cost.
        judge_costs = costs[judges]
        weights = times_drawn * (total / sample_size) / judge_costs
        known = len(seeds)
        enough = total * _COST_LEFT_AT_REDRAW
        seeds = _kernels.add_seeds(
            rows, judges, weights, judge_costs, owners[judges], draws, enough, seeds
        )
        if len(seeds) == known:  # What cost is left underflows
            break
        if len(seeds) < len(draws):
            _credit_new_seeds(rows, costs, owners, seeds, known)
    return seeds


def _credit_new_seeds(
    rows: Rows, costs: Floats, owners: Labels, seeds: Integers, known: int
) -> None:
    points = rows.points(seeds[known:])
    nearest = _kernels.label(rows, points)
    new_costs = _kernels.squares(rows, points, nearest)
    np.maximum(owners, (nearest + known) * (new_costs < costs), out=owners)
    np.minimum(costs, new_costs, out=costs)


def _positions(running: Floats, fractions: Floats) -> Integers:
    """Return where a running total passes fractions of its end: never at a zero term."""
    levels = np.minimum(fractions * running[-1], np.nextafter(running[-1], 0))
    return np.asarray(np.searchsorted(running, levels, side="right"))
