"""Greedy k-means++. Candidates are scored on the seed sample: all the rows, or some of them."""

import numpy as np

from kmns import _core, _tuning
from kmns._core import ONES, MeasuredRows, Rows
from kmns._indexing import row_blocks
from kmns._types import Floats, Integers


def greedy_seeds(
    rows: MeasuredRows, k: int, rng: np.random.Generator, quick: bool = False
) -> Floats:
    """Seed by greedy k-means++, with candidates scored on a sample if there are many rows.

    `quick` takes a smaller sample, for seeds that a search will improve.
    """
    draws = rng.random((k, _core.TRIALS))
    seeds = first_seed(rows, draws[0, 0])
    usable = int(np.count_nonzero(rows.weights)) or len(rows.values)
    sample_size = _quick_sample_size(k) if quick else _sample_size(usable, k)
    if usable > _tuning.SAMPLING_PAYS_ABOVE * sample_size:
        seeds = _seed_by_samples(rows, draws, seeds, sample_size, usable, rng)
    else:
        weights = rows.weights_of()
        sample = weights.nonzero()[0]
        seeds = _core.add_seeds(rows, sample, weights[sample], draws, seeds, share=0)
    # Seeds run out only when every row lies on one. The fit then reports the repeats.
    return rows.points(seeds if len(seeds) == k else np.resize(seeds, k))


def first_seed(rows: Rows, fraction: float) -> Integers:
    """Return one row, drawn in proportion to weight by a uniform fraction."""
    if rows.weights.size:
        return _core.draw_by_cost(rows.weights, ONES, np.array([fraction]), rows.threads)[0]
    return np.array([int(fraction * len(rows.values))])


def _sample_size(usable: int, k: int) -> int:
    per_center = int(usable * _tuning.SEED_SAMPLE_SHARE) // k
    per_center = max(per_center, _tuning.FEWEST_SAMPLED_PER_CENTER)
    return max(_tuning.SMALLEST_SEED_SAMPLE, min(per_center, _tuning.SAMPLED_PER_CENTER) * k)


def _quick_sample_size(k: int) -> int:
    return max(_tuning.SMALLEST_QUICK_SAMPLE, _tuning.FEWEST_SAMPLED_PER_CENTER * k)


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
        sample, weights, total = _core.draw_by_cost(costs, rows.weights, fractions, rows.threads)
        if not sample.size:
            break
        left = total
        if credited < len(seeds):
            sample_costs = costs[sample]
            _lower_costs(rows, sample_costs, seeds[credited:], sample)
            fractions = rng.random(sample_size)
            kept, weights, left = _core.draw_by_cost(sample_costs, weights, fractions, rows.threads)
            if left * oversampling < total * _tuning.LEAST_THINNING_YIELD:
                oversampling = total / max(left, total / usable)
                continue
            sample = sample[kept]

        known = len(seeds)
        seeds = _core.add_seeds(rows, sample, weights, draws, seeds, _tuning.COST_LEFT_AT_REDRAW)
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
