"""The steps of greedy k-means++."""

import numpy as np

from kmns import _tuning
from kmns._core.measured_rows import MeasuredRows
from kmns._core.threads import thread_count, threads_for
from kmns._core.variants import ANY_FORTRAN, FORTRAN
from kmns._types import Floats, Integers

#: The candidates in a step of `add_seeds`.
TRIALS: int = ANY_FORTRAN.constants()[1]
_SECTION_ROWS: int = ANY_FORTRAN.constants()[3]


def draw_by_cost(
    costs: Floats, weights: Floats, fractions: Floats, threads: int | None
) -> tuple[Integers, Floats, float]:
    """Draw a row for each uniform fraction, in proportion to weighted cost.

    Return the distinct rows, weights that give every draw an equal share of the total, and that.
    """
    drawn, new_weights = np.empty(len(fractions), np.int64), np.empty(len(fractions))
    totals = np.empty(2 + (len(costs) - 1) // _SECTION_ROWS)
    team = thread_count(threads) if len(costs) > _SECTION_ROWS else 1
    count = ANY_FORTRAN.draw_rows(costs, weights, fractions, team, totals, drawn, new_weights)
    return drawn[:count], new_weights[:count], totals.item(-1)


def add_seeds(
    rows: MeasuredRows,
    sample: Integers,
    weights: Floats,
    draws: Floats,
    seeds: Integers,
    share: float,
) -> Integers:
    """Return `seeds`, which are row numbers, extended by greedy k-means++ within the seed sample.

    It stops when each row of `draws` has its seed, or only `share` of the sample's cost is left.
    """
    extended = np.empty(len(draws), np.int64)
    extended[: len(seeds)] = seeds
    fortran = FORTRAN[rows.values.dtype]
    size = fortran.seeding_bytes(len(sample), rows.values.shape[1], len(draws))
    task = rows.values.T, rows.scales, rows.value_range, sample, weights, draws.T, share, extended
    room = np.empty(size, np.int8), threads_for(rows, _tuning.SEEDING_WORK_CENTERS, len(sample))
    seeded, enough, complete = 0, 0.0, False
    while not complete:
        seeded, enough, complete = fortran.seed_greedily(*task, len(seeds), *room, seeded, enough)
    return extended[:seeded]
