"""Greedy k-means++. Candidates are scored on the seed sample: all the rows, or some of them."""

from __future__ import annotations

import numpy as np

from kmns import _core, _tuning
from kmns._core import ONES, MeasuredRows, Rows
from kmns._indexing import row_blocks
from kmns._input.values import SMALLEST_SPREAD
from kmns._types import Floats, Integers

# All rows are screened again, at a finer scale, before float32 loses what cost is left.
_COST_LEFT_AT_RESCALE = 2.0**-64
# A cost, as a distance, is resolved if the screen's value range is at most this many times it.
_WIDEST_RANGE = 2.0**40


def greedy_seeds(rows: MeasuredRows, k: int, rng: np.random.Generator) -> Floats:
    """Seed by greedy k-means++, with candidates scored on a sample if there are many rows."""
    draws = rng.random((k, _core.TRIALS))
    if rows.weights.size:
        seeds = _core.draw_by_cost(rows.weights, ONES, draws[0, :1])[0]
    else:
        seeds = np.array([int(draws[0, 0] * len(rows.values))])

    usable = int(np.count_nonzero(rows.weights)) or len(rows.values)
    sample_size = _sample_size(usable, k)
    if usable > _tuning.SAMPLING_PAYS_ABOVE * sample_size:
        seeds = _seed_by_samples(rows, draws, seeds, sample_size, usable, rng)
    else:
        seeds = _seed_by_all(rows, draws, seeds)
    # Seeds run out only when every row lies on one. The fit then reports the repeats.
    return rows.points(seeds if len(seeds) == k else np.resize(seeds, k))


def _sample_size(usable: int, k: int) -> int:
    per_center = int(usable * _tuning.SEED_SAMPLE_SHARE) // k
    per_center = max(per_center, _tuning.FEWEST_SAMPLED_PER_CENTER)
    return max(_tuning.SMALLEST_SEED_SAMPLE, min(per_center, _tuning.SAMPLED_PER_CENTER) * k)


def _seed_by_all(rows: MeasuredRows, draws: Floats, seeds: Integers) -> Integers:
    """Take every row of positive weight as the sample."""
    weights = rows.weights_of()
    sample: Integers = weights.nonzero()[0]
    weights = weights[sample]
    costs = _core.squares(rows, rows.points(seeds))[sample]
    while True:
        known = len(seeds)
        seeds = _add_seeds(rows, sample, weights, costs, draws, seeds, _COST_LEFT_AT_RESCALE)
        if len(seeds) in (known, len(draws)):
            return seeds
        _lower_costs(rows, costs, seeds, sample)
        if not costs.any():
            return seeds
        unseeded = costs > 0
        sample, weights, costs = sample[unseeded], weights[unseeded], costs[unseeded]


def _add_seeds(
    rows: MeasuredRows,
    sample: Integers,
    weights: Floats,
    costs: Floats,
    draws: Floats,
    seeds: Integers,
    share: float,
) -> Integers:
    """Call `_core.add_seeds`, with a screen that suits the sample's costs.

    The data's value range does not, once a few huge values have their seeds.
    """
    value_range = _WIDEST_RANGE * float(np.sqrt(costs.max()))
    if not 0 < value_range < rows.value_range:
        return _core.add_seeds(rows, sample, weights, draws, seeds, share)
    rows = rows._replace(value_range=max(value_range, SMALLEST_SPREAD))
    # The screen is centred on the first seed, which must not be one of the huge.
    home = _core.label(rows.part(sample[[len(sample) // 2]]), rows.points(seeds))[0]
    extended = _core.add_seeds(rows, sample, weights, draws, np.roll(seeds, -home), share)
    extended[: len(seeds)] = seeds
    return extended


def _seed_by_samples(
    rows: MeasuredRows,
    draws: Floats,
    seeds: Integers,
    sample_size: int,
    usable: int,
    rng: np.random.Generator,
) -> Integers:
    """Sample rows in proportion to cost, so that no distant row is missed, and reweight them.

    As seeds take up the cost, ever larger samples are drawn by the old costs and then thinned by
    the new. Only when they would be a good part of the data are all rows measured again.
    """
    costs = _core.squares(rows, rows.points(seeds))
    credited, oversampling = len(seeds), 1.0
    while len(seeds) < len(draws):
        if (
            credited < len(seeds)
            and sample_size * oversampling > usable * _tuning.OVERSAMPLED_SHARE
        ):
            _lower_costs(rows, costs, seeds[credited:])
            credited, oversampling = len(seeds), 1.0
        fractions = rng.random(int(sample_size * oversampling))
        sample, weights, total = _core.draw_by_cost(costs, rows.weights, fractions)
        if not sample.size:
            break
        left, sample_costs = total, costs[sample]
        if credited < len(seeds):
            _lower_costs(rows, sample_costs, seeds[credited:], sample)
            kept, weights, left = _core.draw_by_cost(sample_costs, weights, rng.random(sample_size))
            if left * oversampling < total * _tuning.LEAST_THINNING_YIELD:
                oversampling = total / max(left, total / usable)
                continue
            sample, sample_costs = sample[kept], sample_costs[kept]

        known = len(seeds)
        seeds = _add_seeds(
            rows, sample, weights, sample_costs, draws, seeds, _tuning.COST_LEFT_AT_REDRAW
        )
        if len(seeds) == known:  # What cost is left underflows
            break
        oversampling = total / max(left * _tuning.COST_LEFT_AT_REDRAW, total / usable)
    return seeds


def _lower_costs(
    rows: Rows, costs: Floats, new_seeds: Integers, chosen: Integers | None = None
) -> None:
    """Update the costs of the chosen rows, or all."""
    points = rows.points(new_seeds)
    width = rows.values.shape[1] + _tuning.COST_WORK_COLUMNS
    for block in row_blocks(len(costs), width, _tuning.SEEDING_BLOCK_VALUES):
        part = rows.part(block if chosen is None else chosen[block])
        new_costs = _core.squares(part, points, _core.label(part, points))
        np.minimum(costs[block], new_costs, out=costs[block])
