"""Two sets of centres are paired one to one, and refinement keeps the given numbers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linear_sum_assignment
from support.checks import assert_consistent, cost_table
from support.workloads import groups, noise, weights_of

import kmns
from kmns._fit.matching import _cheapest_assignment, matching_order


@pytest.mark.parametrize("size", [1, 2, 7, 60])
@pytest.mark.parametrize("levels", [1, 3, 10**6])
def test_assignment_is_the_cheapest(size, levels):
    for seed in range(10):
        costs = np.random.default_rng(seed).integers(levels, size=(size, size)) / 7
        columns = _cheapest_assignment(costs.__getitem__, size)
        assert sorted(columns) == list(range(size))
        assert_allclose(
            costs[range(size), columns].sum(), costs[linear_sum_assignment(costs)].sum()
        )


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-100, 0), (1e100, 0), (1, 1e9)])
def test_unrelated_centres_pair_at_the_least_squared_distance(scale, shift):
    centers, given = noise(80, 12, seed=1), 3 * noise(80, 12, seed=2) + 1
    expected = linear_sum_assignment(cost_table(given, centers))[1]
    assert_array_equal(matching_order(centers * scale + shift, given * scale + shift), expected)


def test_centre_that_moves_far_renumbers_none_along_its_way():
    given = np.arange(10.0)[:, None]
    assert matching_order(given + 1.01, given).tolist() == [9, *range(9)]


def test_thousands_of_shuffled_centres_are_put_back():
    centers, order = noise(4000, 16), np.random.default_rng(0).permutation(4000)
    assert_array_equal(matching_order(centers, centers[order] + 20), order)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("seed", range(4))
def test_refinement_keeps_the_numbers_of_given_centres(seed, metric):
    means = 10 * noise(12, 5, seed=seed)
    X, truth = groups(means, 40, 0.3)
    start = means.copy()
    start[3] = means[7] + 1  # Cluster 7 has two centres, and cluster 3 none
    weights = weights_of("fractions", len(X))
    result = kmns.kmeans(X, init=start, metric=metric, weights=weights, refine=True, rng=seed)
    assert_array_equal(result.labels, truth)
    assert_consistent(X, result, weights, metric=metric)
    direct = kmns.kmeans(X, init=means, metric=metric, weights=weights)
    assert_allclose(result.variances, direct.variances)


@pytest.mark.parametrize("k", [1, 4])
def test_equal_given_centres_each_get_a_cluster(k):
    X = noise(50, 2)
    assert_consistent(X, kmns.kmeans(X, init=np.zeros((k, 2)), refine=True, rng=0))


def test_unrelated_centres_on_a_line_keep_their_order():
    centers, given = noise(30, 1, seed=1), noise(30, 1, seed=2) + 100
    assert_array_equal(centers[matching_order(centers, given)].argsort(0), given.argsort(0))
