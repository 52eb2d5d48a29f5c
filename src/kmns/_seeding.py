"""Chooses starting centres among the rows."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from kmns import _kernels
from kmns._arrays import row_blocks
from kmns._checks import SMALLEST_SPREAD
from kmns._rows import ONES, Rows
from kmns._types import Floats, Integers

# Enough that each candidate is judged by dozens of the rows that it would win.
_JUDGES_PER_CENTER = 48
# A jury of more than a quarter of the rows would cost more than the fit.
_FEWEST_PER_CENTER = 16
_FEWEST_JUDGES = 2048
# Judges are drawn again once the seeds have taken all but this share of their cost.
_COST_LEFT_AT_REDRAW = 0.25
_GROWTH_OF_DRAWS = 8
# Directions that agree to this many steps in every column differ only by rounding.
_DIRECTION_STEPS = 2.0**40
# A jury of all rows is seated again, at a finer scale, before float32 loses what cost is left.
_COST_LEFT_AT_RESCALE = 2.0**-64
# A judge's cost, as a distance, is resolved if the screen's reach is at most this many times it.
_MOST_REACH = 2.0**40


def random_seeds(rows: Rows, k: int, rng: np.random.Generator) -> Floats:
    """Draw rows of distinct values in proportion to weight; if there are too few, repeat them."""
    first_with_value: dict[bytes, int] = {}
    for drawn in _growing_draws(rows, k, rng):
        for block in row_blocks(len(drawn), rows.values.shape[1] + 8):
            values = _values_as_bytes(rows, drawn[block])
            for value, row in zip(values, drawn[block].tolist(), strict=True):
                if value not in first_with_value:
                    first_with_value[value] = row
                    if len(first_with_value) == k:
                        return rows.points(list(first_with_value.values()))
    return rows.points(np.resize(list(first_with_value.values()), k))


def _growing_draws(rows: Rows, count: int, rng: np.random.Generator) -> Iterator[Integers]:
    """Yield ever more rows, drawn by weight without replacement, until a draw has all of them."""
    if not rows.weights.size:
        for size in _growing_sizes(count, len(rows.values)):
            yield rng.choice(len(rows.values), size, replace=False)
        return
    usable = np.flatnonzero(rows.weights)
    with np.errstate(over="ignore"):
        arrivals = rng.exponential(size=len(usable)) / rows.weights[usable]
    for size in _growing_sizes(count, len(usable)):
        earliest = np.argpartition(arrivals, size - 1)[:size]
        yield usable[earliest[np.argsort(arrivals[earliest])]]


def _growing_sizes(size: int, last: int) -> Iterator[int]:
    while size < last:
        yield size
        size *= _GROWTH_OF_DRAWS
    yield last


def _values_as_bytes(rows: Rows, chosen: Integers) -> list[bytes]:
    """Return keys that are equal for equal rows or, for cosine, for parallel ones."""
    values = rows.values[chosen]
    if rows.scales.size:
        # Unlike a length, the largest value is exact, so parallel rows give the same quotients.
        largest = np.abs(values).max(axis=1, keepdims=True).astype(np.float64)
        values = np.rint(values / largest * _DIRECTION_STEPS)
    values += 0.0  # Turns -0.0 into 0.0
    keys: list[bytes] = values.view(f"V{values[0].nbytes}").ravel().tolist()
    return keys


def greedy_seeds(rows: Rows, k: int, rng: np.random.Generator) -> Floats:
    """Seed by greedy k-means++, with candidates judged on a sample if there are many rows."""
    draws = rng.random((k, _kernels.TRIALS))
    if rows.weights.size:
        seeds = _kernels.draw_by_cost(rows.weights, ONES, draws[0, :1])[0]
    else:
        seeds = np.array([int(draws[0, 0] * len(rows.values))])

    usable = int(np.count_nonzero(rows.weights)) or len(rows.values)
    per_center = min(max(usable // (4 * k), _FEWEST_PER_CENTER), _JUDGES_PER_CENTER)
    sample_size = max(_FEWEST_JUDGES, per_center * k)
    if usable > 2 * sample_size:
        seeds = _seed_by_samples(rows, draws, seeds, sample_size, usable, rng)
    else:
        seeds = _seed_by_all(rows, draws, seeds)
    # Seeds run out only when every row lies on one. The fit then reports the repeats.
    return rows.points(seeds if len(seeds) == k else np.resize(seeds, k))


def _seed_by_all(rows: Rows, draws: Floats, seeds: Integers) -> Integers:
    """Let every row of positive weight judge."""
    weights = rows.weights if rows.weights.size else np.ones(len(rows.values))
    judges: Integers = np.flatnonzero(weights)
    weights = weights[judges]
    costs = _kernels.squares(rows, rows.points(seeds))[judges]
    while True:
        known = len(seeds)
        seeds = _add_seeds(rows, judges, weights, costs, draws, seeds, _COST_LEFT_AT_RESCALE)
        if len(seeds) in (known, len(draws)):
            return seeds
        _lower_costs(rows, costs, seeds, judges)
        if not costs.any():
            return seeds
        unseeded = costs > 0
        judges, weights, costs = judges[unseeded], weights[unseeded], costs[unseeded]


def _add_seeds(
    rows: Rows,
    judges: Integers,
    weights: Floats,
    costs: Floats,
    draws: Floats,
    seeds: Integers,
    share: float,
) -> Integers:
    """Call `_kernels.add_seeds`, with a screen that suits the judges' costs.

    The data's reach does not, once a few huge values have their seeds.
    """
    reach = _MOST_REACH * float(np.sqrt(costs.max()))
    if not 0 < reach < rows.reach:
        return _kernels.add_seeds(rows, judges, weights, draws, seeds, share)
    rows = rows._replace(reach=max(reach, SMALLEST_SPREAD))
    # The screen is centred on the first seed, which must not be one of the huge.
    home = _kernels.label(rows.part(judges[[len(judges) // 2]]), rows.points(seeds))[0]
    extended = _kernels.add_seeds(rows, judges, weights, draws, np.roll(seeds, -home), share)
    extended[: len(seeds)] = seeds
    return extended


def _seed_by_samples(
    rows: Rows,
    draws: Floats,
    seeds: Integers,
    sample_size: int,
    usable: int,
    rng: np.random.Generator,
) -> Integers:
    """Draw judges in proportion to cost, so that no distant row is missed, and reweight them.

    As seeds take up the cost, ever larger samples are drawn by the old costs and then thinned by
    the new. Only when they would be a good part of the data are all rows measured again.
    """
    costs = _kernels.squares(rows, rows.points(seeds))
    credited, oversampling = len(seeds), 1.0
    while len(seeds) < len(draws):
        if credited < len(seeds) and sample_size * oversampling > usable / 4:
            _lower_costs(rows, costs, seeds[credited:])
            credited, oversampling = len(seeds), 1.0
        fractions = rng.random(int(sample_size * oversampling))
        judges, weights, total = _kernels.draw_by_cost(costs, rows.weights, fractions)
        if not judges.size:
            break
        left, judge_costs = total, costs[judges]
        if credited < len(seeds):
            _lower_costs(rows, judge_costs, seeds[credited:], judges)
            kept, weights, left = _kernels.draw_by_cost(
                judge_costs, weights, rng.random(sample_size)
            )
            if left * oversampling < total / 2:  # Less was left than expected
                oversampling = total / max(left, total / usable)
                continue
            judges, judge_costs = judges[kept], judge_costs[kept]

        known = len(seeds)
        seeds = _add_seeds(rows, judges, weights, judge_costs, draws, seeds, _COST_LEFT_AT_REDRAW)
        if len(seeds) == known:  # What cost is left underflows
            break
        oversampling = total / max(left * _COST_LEFT_AT_REDRAW, total / usable)
    return seeds


def _lower_costs(
    rows: Rows, costs: Floats, new_seeds: Integers, chosen: Integers | None = None
) -> None:
    """Update the costs of the chosen rows, or all."""
    points = rows.points(new_seeds)
    for block in row_blocks(len(costs), rows.values.shape[1] + 4, 1 << 21):
        part = rows.part(block if chosen is None else chosen[block])
        new_costs = _kernels.squares(part, points, _kernels.label(part, points))
        np.minimum(costs[block], new_costs, out=costs[block])
