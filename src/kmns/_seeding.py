"""Chooses starting centres among the rows."""

from __future__ import annotations

import math

import numpy as np

from kmns import _kernels
from kmns._arrays import row_blocks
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
    sample_size = max(_FEWEST_JUDGES, _JUDGES_PER_CENTER * k)
    sampled = (np.count_nonzero(rows.weights) or len(rows.values)) > 2 * sample_size
    # Two more candidates make up for judging them less surely.
    draws = rng.random((k, min(2 + int(math.log(k)) + 2 * sampled, _kernels.MOST_TRIALS)))
    if rows.weights.size:
        seeds = _positions(np.cumsum(rows.weights), draws[0, :1])
    else:
        seeds = np.array([int(draws[0, 0] * len(rows.values))])
    costs = _kernels.squares(rows, rows.points(seeds))
    owners = np.zeros(len(costs), np.int32)

    if not sampled:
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
    """Draw judges in proportion to cost, so that no distant row is missed, and reweight them.

    As seeds take up the cost, ever larger samples are drawn by the old costs and then thinned by
    the new. Only when they would be a good part of the data are all rows measured again.
    """
    usable = np.count_nonzero(rows.weights) or len(costs)
    credited, oversampling = len(seeds), 1.0
    running = _running_total(costs, rows.weights)
    while len(seeds) < len(draws) and running[-1] > 0:
        if credited < len(seeds) and sample_size * oversampling > usable / 4:
            del running
            _credit_new_seeds(rows, costs, owners, seeds, credited)
            credited, oversampling = len(seeds), 1.0
            running = _running_total(costs, rows.weights)
            continue
        judges, weights = _sample(running, costs, int(sample_size * oversampling), rng)
        judge_costs, judge_owners = costs[judges], owners[judges]
        if credited < len(seeds):
            _credit_new_seeds(rows, judge_costs, judge_owners, seeds, credited, judges)
            thinned = _running_total(judge_costs, weights)
            if thinned[-1] * oversampling < running[-1] / 2:  # Less was left than expected
                oversampling = running[-1] / max(thinned[-1], running[-1] / usable)
                continue
            kept, weights = _sample(thinned, judge_costs, sample_size, rng)
            judges, judge_costs, judge_owners = judges[kept], judge_costs[kept], judge_owners[kept]

        known = len(seeds)
        enough = (weights * judge_costs).sum() * _COST_LEFT_AT_REDRAW
        seeds = _kernels.add_seeds(
            rows, judges, weights, judge_costs, judge_owners, draws, enough, seeds
        )
        if len(seeds) == known:  # What cost is left underflows
            break
        oversampling = running[-1] / max(enough, running[-1] / usable)
    return seeds


def _running_total(costs: Floats, weights: Floats) -> Floats:
    terms = costs * weights if weights.size else costs.copy()
    for block in row_blocks(len(terms), 1, 1 << 22):  # In parts, to answer Ctrl-C
        part = terms[max(block.start - 1, 0) : block.stop]
        np.cumsum(part, out=part)
    return terms


def _sample(
    running: Floats, costs: Floats, size: int, rng: np.random.Generator
) -> tuple[Integers, Floats]:
    """Draw rows by their running weighted cost, with weights that give each draw an equal share."""
    drawn = _positions(running, (np.arange(size) + rng.random(size)) / size)
    firsts = np.flatnonzero(np.diff(drawn, prepend=-1))
    chosen = drawn[firsts]
    return chosen, np.diff(firsts, append=size) * (running[-1] / size) / costs[chosen]


def _credit_new_seeds(
    rows: Rows,
    costs: Floats,
    owners: Labels,
    seeds: Integers,
    known: int,
    chosen: Integers | None = None,
) -> None:
    """Update the costs and owners of the chosen rows, or all, for the seeds after the known."""
    points = rows.points(seeds[known:])
    for block in row_blocks(len(costs), rows.values.shape[1] + 4, 1 << 21):
        part = rows.part(block if chosen is None else chosen[block])
        nearest = _kernels.label(part, points)
        new_costs = _kernels.squares(part, points, nearest)
        np.maximum(owners[block], (nearest + known) * (new_costs < costs[block]), out=owners[block])
        np.minimum(costs[block], new_costs, out=costs[block])


def _positions(running: Floats, fractions: Floats) -> Integers:
    """Return where a running total passes fractions of its end: never at a zero term."""
    levels = np.minimum(fractions * running[-1], np.nextafter(running[-1], 0))
    return np.asarray(np.searchsorted(running, levels, side="right"))
