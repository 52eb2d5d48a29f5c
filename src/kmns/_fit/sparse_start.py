"""Starts for sparse rows."""

import numpy as np

from kmns import _core
from kmns._core import SeedCosts, SparsePartition, SparseRows
from kmns._fit.seeding import first_seed
from kmns._metrics import Geometry
from kmns._types import Floats, Integers


def sparse_seeds(rows: SparseRows, geometry: Geometry, k: int, rng: np.random.Generator) -> Floats:
    """Seed by greedy k-means++."""
    return rows.points(np.resize(_seed_rows(rows, geometry, k, rng), k))


def grown_start(
    rows: SparseRows, geometry: Geometry, k: int, rng: np.random.Generator
) -> SparsePartition | Floats:
    """Grow clusters from seeds: each row, in random order, joins where it adds least cost.

    Sparse rows share little with any one seed. Sent to the nearest, they would all crowd into the
    first cluster to get a short centre; but a small cluster is cheaper to join than a large one.
    """
    seeds = _seed_rows(rows, geometry, k, rng)
    if len(seeds) < k:  # Every row lies on a seed. The fit then reports the repeats.
        return rows.points(np.resize(seeds, k))
    partition = SparsePartition(rows, k)
    partition.move(seeds, np.arange(k, dtype=np.int32))
    waiting = rows.weights_of() > 0
    waiting[seeds] = False
    partition.transfer(rng.permutation(np.flatnonzero(waiting)))
    return partition


def _seed_rows(rows: SparseRows, geometry: Geometry, k: int, rng: np.random.Generator) -> Integers:
    """Return k rows by greedy k-means++, or fewer if no other row is distinct from them."""
    rounding = geometry.rounding_cost(rows.shape[1]) * geometry.square_per_cost
    nearest = SeedCosts(rows, _core.TRIALS, rounding)
    draws = rng.random((k, _core.TRIALS))
    seeds = [nearest.add_best(first_seed(rows, draws[0, 0]))]
    for fractions in draws[1:]:
        candidates = _core.draw_by_cost(nearest.costs, rows.weights, fractions, rows.threads)[0]
        if not candidates.size:
            break
        seeds.append(nearest.add_best(candidates))
    return np.array(seeds)
