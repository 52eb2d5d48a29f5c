"""xmeans finds the number of clusters, also where the plain BIC or a greedy search does not."""

import pickle
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.checks import assert_consistent, assert_hartigan_optimal, assert_same_partition, bits
from support.probes import assert_ctrl_c_ends, traced_peak
from support.workloads import groups, noise, weights_of

import kmns

SQUARE = [[0, 0], [0, 10], [10, 0], [10, 10]]
GRID = 10 * np.array(list(product(range(4), repeat=2)))
SEPARATE = {
    "grid": lambda seed: groups(GRID, 50, 1, seed),
    "line": lambda seed: groups(12 * np.arange(7)[:, None], 60, 1, seed),
    "twenty-columns": lambda seed: groups(12 * np.eye(20)[:9], 60, 1, seed),
    "unequal-sizes": lambda seed: groups(2 * np.array(SQUARE), [800, 400, 30, 30], 1, seed),
    "unequal-spreads": lambda seed: groups(
        [[0, 0], [15, 0], [0, 30]], 200, np.repeat([0.5, 1, 3], 200)[:, None], seed
    ),
}
SINGLE = {
    "rounded": lambda seed: noise(500, 1, seed).round(),
    "twenty-values": lambda seed: noise(20, 1, seed),
    "constant-column": lambda seed: np.c_[noise(500, 2, seed), np.full(500, 0.1)],
    "repeated-column": lambda seed: noise(500, 1, seed)[:, [0, 0]],
    "constant": lambda seed: np.full((50, 3), 0.1 * seed),
    "one-row": lambda seed: noise(1, 3, seed),
} | {f"round-d{d}": lambda seed, d=d: noise(500, d, seed) for d in (1, 2, 10, 50)}


def chosen_k(X, **options):
    return len(kmns.xmeans(X, rng=0, **options).centers)


def test_bic_has_the_known_values():
    X = [(2, 3), (3, 2), (3, 4), (4, 3), (8, 7), (9, 6), (9, 8), (10, 7)]
    one, two = kmns.kmeans(X, 1), kmns.kmeans(X, 2, rng=0)
    scores = [fit.bic(kind) for fit in (one, two) for kind in ("shared", "per-cluster", "auto")]
    assert_allclose(scores, [82.778920] * 3 + [57.882682, 59.962124, 57.882682], atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", SEPARATE)
def test_separate_clusters_are_found(name, seed):
    X, truth = SEPARATE[name](seed)
    result = kmns.xmeans(X, rng=seed)
    assert_same_partition(result.labels, truth)
    assert result.converged
    assert_consistent(X, result)
    assert_hartigan_optimal(X, result)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", SINGLE)
def test_data_without_structure_is_one_cluster(name, seed):
    assert chosen_k(SINGLE[name](seed)) == 1


@pytest.mark.parametrize(("scale", "shift"), [(1e-4, 0), (1e-100, 0), (1e100, 0), (-3, 1.7e9)])
def test_k_does_not_depend_on_shift_or_scale(scale, shift):
    assert chosen_k(groups(SQUARE, 50, 1)[0] * scale + shift) == 4
    assert chosen_k(SEPARATE["unequal-spreads"](0)[0] * scale + shift) == 3
    for name in ("rounded", "constant-column", "repeated-column"):
        assert chosen_k(SINGLE[name](0) * scale + shift) == 1


@pytest.mark.parametrize("variance", ["shared", "per-cluster", "auto"])
def test_scores_are_the_bic_when_no_guard_applies(variance):
    result = kmns.xmeans(groups(SQUARE, 50, 1)[0], 2, 9, variance=variance, rng=0)
    scores = result.bic_by_k
    assert list(scores) == sorted(scores)
    assert (min(scores), min(scores, key=scores.get), max(scores)) == (2, 4, 9)
    assert_allclose(scores[4], result.bic(variance), rtol=1e-6)
    assert pickle.loads(pickle.dumps(result)).bic_by_k == scores


def test_range_is_kept_to():
    X = groups(SQUARE, 50, 1)[0]
    assert chosen_k(X, k_min=6) == 6
    assert chosen_k(X, k_min=3, k_max=3) == 3
    assert max(kmns.xmeans(X, rng=0).bic_by_k) == 14  # the square root of 200
    with pytest.warns(kmns.KMaxWarning, match="k_max = 4"):
        assert chosen_k(X, k_max=4) == 4


def test_rows_of_zero_weight_form_no_cluster():
    X, truth = groups([*SQUARE, [500, 500]], 50, 1)
    weights = 1.0 * (truth < 4)
    result = kmns.xmeans(X, weights=weights, rng=0)
    assert_same_partition(result.labels[truth < 4], truth[truth < 4])
    assert len(result.centers) == 4
    assert_consistent(X, result, weights)


def test_counts_give_what_repeated_rows_do():
    X = groups(SQUARE, 100, 1)[0]
    weights = weights_of("counts", len(X))
    weighted = kmns.xmeans(X, weights=weights, rng=0)
    repeated = kmns.xmeans(X.repeat(weights.astype(int), axis=0), rng=0)
    assert len(weighted.centers) == len(repeated.centers) == 4
    assert_allclose(weighted.bic_by_k[4], repeated.bic_by_k[4], rtol=1e-6)


def test_same_rng_gives_the_same_bits_on_any_threads_watched_or_not():
    X = groups(GRID, 400, 2)[0]
    first = kmns.xmeans(X, rng=5, threads=1)
    for options in ({"threads": 2}, {"progress": lambda _: None}):
        again = kmns.xmeans(X, rng=5, **options)
        assert (bits(again), again.bic_by_k) == (bits(first), first.bic_by_k)


def test_progress_has_a_record_for_each_clustering():
    records = []
    result = kmns.xmeans(groups(SQUARE, 50, 1)[0], rng=0, progress=records.append)
    assert len(records) >= len(result.bic_by_k)
    assert [record[:2] for record in records] == [("xmeans", i + 1) for i in range(len(records))]


@pytest.mark.parametrize("last", [1, 4])
def test_callback_stops_it_with_what_it_has(last):
    X = groups(GRID, 50, 1)[0]
    result = kmns.xmeans(X, rng=0, progress=lambda record: record.iteration == last)
    assert (result.stop_reason, len(result.bic_by_k)) == ("callback", last)
    assert_consistent(X, result)


def test_ctrl_c_is_answered_and_the_next_fit_works():
    X = noise(300_000, 8)
    assert_ctrl_c_ends(lambda: kmns.xmeans(X, k_max=100_000))
    assert chosen_k(groups(SQUARE, 50, 1)[0]) == 4


def test_memory_is_bounded():
    X = groups(GRID, 2500, 1)[0]
    peak = traced_peak(lambda: kmns.xmeans(X, k_max=40, rng=0, threads=1))
    assert peak <= 4 * X.size + 96 * len(X) + (1 << 20)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"k_min": 0}, kmns.ClusterCountError, "k_min is 0"),
        ({"k_min": 21}, kmns.ClusterCountError, "k_min is 21, but X has 20 rows"),
        ({"k_max": 21}, kmns.ClusterCountError, "k_max is 21, but X has 20 rows"),
        ({"k_min": 5, "k_max": 4}, kmns.ClusterCountError, "k_max is 4, below k_min = 5"),
        ({"k_min": 2.5}, kmns.InputTypeError, "k_min is 2.5"),
        ({"k_max": "9"}, kmns.InputTypeError, "k_max is '9'"),
        ({"variance": "full"}, kmns.InputError, "variance is 'full'"),
        ({"weights": [1, 2]}, kmns.InputError, "weights has shape"),
        ({"rng": "seed"}, kmns.InputTypeError, "rng is 'seed'"),
        ({"progress": 3}, kmns.InputTypeError, "progress is 3"),
    ],
)
def test_bad_argument_is_named(options, error, message):
    with pytest.raises(error, match=message):
        kmns.xmeans(noise(20, 2), **options)


@pytest.mark.parametrize("distance", [1e6, 1e12])
@pytest.mark.parametrize("d", [2, 8])
def test_distant_rows_do_not_hide_the_near_clusters(d, distance):
    X, _ = groups(np.pad(SQUARE, [(0, 0), (0, d - 2)]), 200, 1, 0)
    assert len(kmns.xmeans(np.r_[X, X + distance], rng=0).centers) == 8
    assert len(kmns.xmeans(np.r_[X, np.full((1, d), distance)], rng=0).centers) == 5


@pytest.mark.parametrize("weight", [1 / 800, 0.01])
def test_weights_that_are_shares_choose_as_unit_weights_do(weight):
    X, _ = groups(SQUARE, 200, 1, 0)
    shares, plain = kmns.xmeans(X, weights=np.full(800, weight), rng=0), kmns.xmeans(X, rng=0)
    assert len(shares.centers) == 4
    assert_allclose(shares.bic_by_k[4], plain.bic_by_k[4])


@pytest.mark.parametrize("points", [[0, 100], [0, 10, 30], SQUARE])
def test_a_few_repeated_points_are_not_taken_for_rounding(points):
    result = kmns.xmeans(np.repeat(points, 100, axis=0), rng=0)
    assert (len(result.centers), result.inertia) == (len(points), 0)
