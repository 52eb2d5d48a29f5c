"""`kmeans` keeps k clusters in use whenever the data allows it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.checks import assert_consistent
from support.workloads import (
    FITS,
    column,
    every_algorithm,
    every_metric,
    load,
    noise,
    typical_workloads,
)

import kmns

every_seeding = pytest.mark.parametrize("init", ["k-means++", "random"])
THREE_ROWS = np.repeat([[0.1, 0.7], [0.3, 0.1], [0.9, 0.2]], 10, axis=0)


@every_algorithm
def test_idle_centre_moves_to_the_costliest_row(algorithm):
    result = FITS[algorithm]([0, 1, 2, 10, 11, 12, 20, 21, 22], [0, 10, 500])
    assert result.inertia == 6
    assert_array_equal(result.centers, column(1, 11, 21))


@every_algorithm
@typical_workloads
def test_many_idle_centres_are_all_put_to_use(name, algorithm):
    X, start = load(name)
    start = start.astype(float)
    start[1::3] = start[0]
    start[2::3] += 1e12
    assert_consistent(X, FITS[algorithm](X, start))


@every_metric
def test_identical_centres_are_separated(metric):
    X = noise(200, 3)
    assert_consistent(X, kmns.kmeans(X, init=np.ones((6, 3)), metric=metric), metric=metric)


@every_algorithm
def test_cluster_that_empties_in_mid_run_is_refilled(algorithm):
    X = column(2.9, 3.1, 4, 6, 6.9, 7.1)
    assert_consistent(X, FITS[algorithm](X, [2, 5, 8]))


@every_algorithm
@pytest.mark.parametrize(
    "init", ["k-means++", "random", noise(5, 2)], ids=["++", "random", "given"]
)
def test_spare_centres_repeat_others_and_hold_no_rows(init, algorithm):
    with pytest.warns(kmns.FewDistinctRowsWarning, match=r"\b3\b.*\b5\b|\b5\b.*\b3\b"):
        result = kmns.kmeans(THREE_ROWS, 5, init=init, algorithm=algorithm, rng=0)
    assert (result.inertia, result.converged) == (0, True)
    assert sorted(result.sizes) == [0, 0, 10, 10, 10]
    assert_array_equal(np.unique(result.centers, axis=0), np.unique(THREE_ROWS, axis=0))
    assert_array_equal(result.predict(THREE_ROWS), result.labels)
    assert_array_equal(result.variances, 0)


@every_metric
def test_constant_data_fills_one_cluster(metric):
    with pytest.warns(kmns.FewDistinctRowsWarning):
        result = kmns.kmeans(np.full((50, 3), 0.1), 4, metric=metric, rng=0)
    assert result.inertia == pytest.approx(0, abs=1e-28)
    assert sorted(result.sizes) == [0, 0, 0, 50]


def test_zero_weight_rows_do_not_count_as_distinct():
    with pytest.warns(kmns.FewDistinctRowsWarning):
        result = kmns.kmeans([0, 1, 50, 60], 3, weights=[1, 1, 0, 0], rng=0)
    assert set(result.centers.ravel()) == {0, 1}


@every_seeding
def test_just_enough_distinct_rows_get_a_cluster_each(init):
    X = np.vstack([np.zeros((500, 2)), THREE_ROWS[::10]])
    for seed in range(10):
        result = kmns.kmeans(X, 4, init=init, rng=seed)
        assert (result.inertia, sorted(result.sizes)) == (0, [1, 1, 1, 500])


@every_algorithm
@every_seeding
@pytest.mark.parametrize("n", [1, 2, 4, 40])
def test_k_equal_to_n_gives_each_row_a_cluster(n, init, algorithm):
    X = noise(n, 3)
    result = kmns.kmeans(X, n, init=init, algorithm=algorithm, rng=0)
    assert (result.inertia, result.converged) == (0, True)
    assert_array_equal(result.centers[result.labels], X)


@every_algorithm
def test_one_cluster_is_centred_on_the_mean(algorithm):
    X = noise(4, 3)
    result = kmns.kmeans(X, 1, algorithm=algorithm)
    assert result.converged
    assert_allclose(result.centers, [X.mean(axis=0)], rtol=1e-14)
    assert result.inertia == pytest.approx(result.total_ss)
