"""Starting centres, seeds and restarts."""

import numpy as np
import pytest
from support.checks import assert_same_partition, bits
from support.probes import traced_peak
from support.workloads import blobs, every_metric, groups, load, noise, weights_of

import kmns
from kmns._fit.random_seeding import random_seeds
from kmns._input.rows import rows_to_fit
from kmns._metrics import geometry_of


@pytest.mark.parametrize(
    "make_rng",
    [int, np.int64, np.random.default_rng, np.random.SeedSequence, np.random.PCG64],
    ids=lambda make: make.__name__,
)
@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_one_seed_gives_one_result_in_any_form(init, make_rng):
    X, _ = load("plane")
    expected = bits(kmns.kmeans(X, 20, init=init, n_init=2, rng=5))
    assert bits(kmns.kmeans(X, 20, init=init, n_init=2, rng=make_rng(5))) == expected


@pytest.mark.parametrize("rng", [None, np.random.default_rng(0)], ids=["unseeded", "generator"])
def test_successive_calls_draw_different_starts(rng):
    X = noise(300, 4)
    assert kmns.kmeans(X, 30, rng=rng).inertia != kmns.kmeans(X, 30, rng=rng).inertia


@every_metric
@pytest.mark.parametrize(("d", "k", "rows_each"), [(3, 10, 30), (20, 40, 10), (12, 8, 3000)])
def test_greedy_seeding_finds_every_separate_group(d, k, rows_each, metric):
    X, truth = groups(noise(k, d, seed=1), rows_each, 1e-5)
    for seed in range(3):
        assert_same_partition(kmns.kmeans(X, k, metric=metric, rng=seed).labels, truth)


@pytest.mark.parametrize("gap", [1e5, 1e9, 1e13])
@pytest.mark.parametrize("rows_each", [20, 600])
def test_greedy_seeding_finds_groups_too_close_for_float32(rows_each, gap):
    centers = 10 * noise(12, 4, seed=1) + gap * (np.arange(12) % 2)[:, None]
    X, truth = groups(centers, rows_each, 1e-2)
    for seed in range(3):
        assert_same_partition(kmns.kmeans(X, 12, rng=seed).labels, truth)


@pytest.mark.filterwarnings("ignore::kmns.ConvergenceWarning")
def test_greedy_seeding_is_as_good_as_that_of_scikit_learn():
    kmeans_plusplus = pytest.importorskip("sklearn.cluster").kmeans_plusplus
    X, one_step = blobs(1500, 4, 40), {"algorithm": "lloyd", "max_iter": 1}
    ours, theirs = np.transpose(
        [
            (
                kmns.kmeans(X, 40, rng=seed, **one_step).inertia,
                kmns.kmeans(
                    X, init=kmeans_plusplus(X, 40, random_state=seed)[0], **one_step
                ).inertia,
            )
            for seed in range(40)
        ]
    )
    standard_error = np.sqrt((ours.var() + theirs.var()) / 40)
    assert ours.mean() < theirs.mean() + 3 * standard_error


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_first_centre_is_drawn_in_proportion_to_weight(init):
    weights = np.array([1, 3, 6])
    fits = (kmns.kmeans([0, 1, 2], 3, init=init, weights=weights, rng=seed) for seed in range(600))
    counts = np.bincount([int(fit.centers[0, 0]) for fit in fits])
    expected = 60 * weights
    assert np.all(np.abs(counts - expected) < 4 * np.sqrt(expected))


def test_more_starts_lower_inertia():
    X = blobs(400, 2, 25)
    inertias = np.array(
        [[kmns.kmeans(X, 25, n_init=n, rng=seed).inertia for n in (1, 3, 12)] for seed in range(8)]
    )
    assert np.all(np.diff(inertias, axis=1) <= 0)
    assert np.all(np.diff(inertias.mean(axis=0)) < 0)


def test_earliest_start_wins_a_tie():
    X = [0, 1, 100, 101, 200, 201, 300, 301]
    for seed in range(10):
        assert bits(kmns.kmeans(X, 4, n_init=6, rng=seed)) == bits(kmns.kmeans(X, 4, rng=seed))


def test_given_centres_supply_k_and_ignore_the_seed():
    X, start = load("plane")
    assert bits(kmns.kmeans(X, init=start, rng=1)) == bits(kmns.kmeans(X, 7, init=start, rng=2))


def random_start(X, k, weights=None, metric="euclidean", seed=0):
    rows = geometry_of(metric).prepare(rows_to_fit(X, weights))
    return random_seeds(rows, k, np.random.default_rng(seed))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", [None, "skewed", "zeros"])
@pytest.mark.parametrize("others", [4, 200])
def test_random_start_has_distinct_values(others, kind, dtype):
    X, weights = np.copysign(0, noise(2000, 3)).astype(dtype), weights_of(kind, 2000)
    usable = np.arange(2000) if weights is None else np.flatnonzero(weights)
    X[usable[:others]] = noise(others, 3)
    for seed in range(5):
        assert len(set(map(tuple, random_start(X, 5, weights, seed=seed).tolist()))) == 5


def test_random_cosine_start_has_distinct_directions():
    X = np.vstack([np.outer(weights_of("skewed", 500), [0.3, 0.7]), [[1, 0], [-0.3, -0.7]]])
    for seed in range(5):
        start = random_start(X, 3, metric="cosine", seed=seed)
        assert len(np.unique(start.round(6), axis=0)) == 3


def test_random_start_on_distinct_rows_is_one_plain_draw():
    X = noise(500, 2)
    drawn = np.random.default_rng(0).choice(500, 9, replace=False)
    assert random_start(X, 9).tolist() == X[drawn].tolist()


def test_replacement_for_a_repeat_is_drawn_in_proportion_to_weight():
    X, weights = [0] * 50 + [1, 2], [100] * 50 + [1, 3]
    twos = sum(2 in random_start(X, 2, weights, seed=seed) for seed in range(400))
    assert abs(twos - 300) < 35


@pytest.mark.parametrize("kind", [None, "fractions"])
def test_too_few_values_are_all_drawn_without_a_copy_of_the_rows(kind):
    X, weights = np.zeros((50_000, 40)), weights_of(kind, 50_000)
    X[[7, 40_000], 0] = 1, 2
    assert sorted(random_start(X, 6, weights)[:, 0]) == [0, 0, 1, 1, 2, 2]
    assert traced_peak(lambda: random_start(X, 6, weights)) < 96 * len(X)
