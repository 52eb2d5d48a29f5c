"""A few huge values, which the screen's scale does not follow, change no decision."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.checks import (
    assert_consistent,
    assert_hartigan_optimal,
    assert_same_partition,
    cost_table,
    plain_lloyd,
)
from support.workloads import blobs, groups, noise, weights_of, with_fill_values

import kmns

FILLS = {
    "netcdf": (np.float32, [9.97e36]),
    "several": (np.float32, [1e30, -3.4e38, 9.97e36]),
    "float64": (np.float64, [1e100, -1e140]),
    "around-the-horizon": (np.float64, [1e22, -2e23, 1e24, -1e25]),
}
every_fill = pytest.mark.parametrize("fill", FILLS)
every_shape = pytest.mark.parametrize(("d", "k"), [(2, 12), (17, 40), (64, 70), (130, 20)])


def filled(fill, d, n=600):
    dtype, values = FILLS[fill]
    return with_fill_values(blobs(n, d, 9), *values).astype(dtype)


def with_own_centres(X, k):
    huge = np.abs(X).max(axis=1) > 1e9
    return np.vstack([X[~huge][:1], X[huge], X[~huge][1:]])[:k]


@every_fill
@every_shape
def test_lloyd_takes_the_plain_steps(fill, d, k):
    X = filled(fill, d)
    start = with_own_centres(X, k)
    labels, n_iter = plain_lloyd(X, start)
    result = kmns.kmeans(X, init=start, algorithm="lloyd")
    assert_array_equal(result.labels, labels)
    assert result.n_iter == n_iter


@every_fill
@every_shape
@pytest.mark.parametrize("kind", [None, "skewed"])
def test_default_is_optimal_after_centres_leap_to_huge_rows(fill, d, k, kind):
    X, weights = filled(fill, d), weights_of(kind, 600)
    result = kmns.kmeans(X, init=X[-k:], weights=weights)
    assert_consistent(X, result, weights)
    assert_hartigan_optimal(X, result, weights)


@every_fill
@every_shape
def test_model_with_huge_centres_ranks_them_all_exactly(fill, d, k):
    X = filled(fill, d)
    model = kmns.Model(with_own_centres(X, k))
    order = cost_table(X, model.centers).argsort(axis=1, kind="stable")
    ordinary = np.abs(X).max(axis=1) < 1e9
    assert_array_equal(model.predict(X), order[:, 0])
    count = min(k - 1, 64)
    assert_array_equal(model.nearest(X[ordinary], count)[0], order[ordinary, :count])


@every_fill
@pytest.mark.parametrize("rows_each", [20, 1000], ids=["all-rows", "sampled"])
def test_seeds_find_every_group_beside_huge_rows(fill, rows_each):
    dtype, values = FILLS[fill]
    X, truth = groups(1e4 * noise(8, 5), rows_each, 1)
    X = with_fill_values(X, *values).astype(dtype)
    huge = np.abs(X).max(axis=1) > 1e9
    truth[huge] = 8 + np.arange(huge.sum())
    assert_same_partition(kmns.kmeans(X, truth.max() + 1, rng=0).labels, truth)
