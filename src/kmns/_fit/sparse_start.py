"""Starts for sparse rows."""

import numpy as np

from kmns import _core, _tuning
from kmns._core import UNASSIGNED, SeedCosts, SparsePartition, SparseRows
from kmns._fit.samples import sensitivities
from kmns._fit.seeding import first_seed
from kmns._indexing import positions_by_label
from kmns._metrics import Geometry
from kmns._types import Floats, Integers, Labels


def sparse_seeds(rows: SparseRows, geometry: Geometry, k: int, rng: np.random.Generator) -> Floats:
    """Seed by greedy k-means++."""
    return rows.points(np.resize(_seed_rows(rows, geometry, k, rng), k))


def grown_start(
    rows: SparseRows, geometry: Geometry, k: int, rng: np.random.Generator
) -> SparsePartition | Floats:
    """Grow clusters from seeds: each row, in random order, joins where it adds least cost.

    Sparse rows share little with any one seed. Sent to the nearest, they would all crowd into the
    first cluster to get a short centre; but a small cluster is cheaper to join than a large one.
    A seed says little about its cluster, so spare ones are grown, and the least useful dissolved.
    """
    seeds = _quick_seed_rows(rows, geometry, k + int(_tuning.SPARE_SEEDS * k), rng)
    if len(seeds) < k:  # Every row lies on a seed. The fit then reports the repeats.
        return rows.points(np.resize(seeds, k))
    grown = _grown(rows, len(seeds), seeds, np.arange(len(seeds), dtype=np.int32), rng)
    if grown.k == k:
        return grown
    numbers = np.full(grown.k + 1, UNASSIGNED, np.int32)
    numbers[_most_useful(grown, k)] = np.arange(k)
    labels = numbers[grown.labels]
    del grown
    kept = np.flatnonzero(labels != UNASSIGNED)
    return _grown(rows, k, kept, labels[kept], rng)


def _grown(
    rows: SparseRows, k: int, placed: Integers, labels: Labels, rng: np.random.Generator
) -> SparsePartition:
    """Put some rows in the given clusters, and let the others join them."""
    clusters = SparsePartition(rows, k)
    clusters.move(placed, labels)
    waiting = (rows.weights_of() > 0) & (clusters.labels == UNASSIGNED)
    clusters.transfer(rng.permutation(np.flatnonzero(waiting)))
    return clusters


def usefulness(clusters: SparsePartition, counted: Integers, margins: Floats) -> Floats:
    """Return what each cluster's rows would lose, one by one, by going elsewhere."""
    losses = margins * clusters.rows.weights_of(counted)
    return np.asarray(np.bincount(clusters.labels[counted], losses, clusters.k), np.float64)


def _most_useful(clusters: SparsePartition, k: int) -> Integers:
    """Choose k clusters, by dropping those whose rows would lose least elsewhere.

    Two halves of one true cluster both look useless, so where the rows of one would go, the other
    is spared for as long as possible (Fritzke's breathing k-means, 2020).
    """
    counted = np.flatnonzero(clusters.rows.weights_of())
    targets, margins = clusters.transfer(counted)
    order = usefulness(clusters, counted, margins).argsort(kind="stable").tolist()
    members = positions_by_label(clusters.labels[counted], clusters.k)
    dropped: dict[int, None] = {}
    spared = set()
    for cluster in order:
        if cluster not in spared:
            dropped[cluster] = None
            spared.add(int(np.bincount(targets[members[cluster]]).argmax()))
    return np.array(sorted(list(dropped | dict.fromkeys(order))[-k:]))


def _quick_seed_rows(
    rows: SparseRows, geometry: Geometry, k: int, rng: np.random.Generator
) -> Integers:
    """Do as `_seed_rows` does, on a sample of many rows, or with fewer trials among few."""
    size = max(_tuning.SMALLEST_SPARSE_SAMPLE, _tuning.SAMPLED_PER_SPARSE_SEED * k)
    if len(rows.values) > _tuning.SAMPLING_PAYS_ABOVE * size:
        chances = sensitivities(rows, rows.points(first_seed(rows, rng.random())))
        drawn, weights, _ = _core.draw_by_cost(
            chances, rows.weights, rng.random(size), rows.threads
        )
        seeds = _seed_rows(rows.part(drawn).weighted(weights), geometry, k, rng)
        if len(seeds) == k:
            return drawn[seeds]
    trials = min(2 + len(rows.values) // (_tuning.ROWS_A_SPARSE_TRIAL * k), _core.TRIALS)
    return _seed_rows(rows, geometry, k, rng, trials)


def _seed_rows(
    rows: SparseRows,
    geometry: Geometry,
    k: int,
    rng: np.random.Generator,
    trials: int = _core.TRIALS,
) -> Integers:
    """Return k rows by greedy k-means++, or fewer if no other row is distinct from them."""
    rounding = geometry.rounding_cost(rows.shape[1]) * geometry.square_per_cost
    nearest = SeedCosts(rows, trials, rounding)
    draws = rng.random((k, trials))
    seeds = [nearest.add_best(first_seed(rows, draws[0, 0]))]
    for fractions in draws[1:]:
        candidates = _core.draw_by_cost(nearest.costs, rows.weights, fractions, rows.threads)[0]
        if not candidates.size:
            break
        seeds.append(nearest.add_best(candidates))
    return np.array(seeds)
