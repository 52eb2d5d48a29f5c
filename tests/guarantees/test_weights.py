"""Weights are frequencies."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.checks import assert_consistent, assert_hartigan_optimal, bits
from support.workloads import (
    FITS,
    TYPICAL,
    every_algorithm,
    every_metric,
    fitted,
    load,
    noise,
    typical_workloads,
    weights_of,
)

import kmns


@pytest.mark.parametrize("weight_kind", ["fractions", "skewed", "zeros"])
@pytest.mark.parametrize("name", [*TYPICAL, "tiny-clusters", "outliers", "lattice"])
@every_algorithm
def test_weighted_fit_is_consistent_and_optimal(algorithm, name, weight_kind):
    X, start = load(name)
    weights = weights_of(weight_kind, len(X))
    result = kmns.kmeans(X, len(start) * 3 // 4, algorithm=algorithm, weights=weights, rng=0)
    assert result.converged
    assert_consistent(X, result, weights)
    if algorithm != "lloyd":
        assert_hartigan_optimal(X, result, weights)


@every_metric
@pytest.mark.parametrize("name", ["plane", "d9-k17", "d3-k300", "d67-k10"])
def test_integer_weights_equal_repeated_rows_under_lloyd(name, metric):
    X, start = load(name)
    counts = weights_of("counts", len(X)).astype(int)
    weighted = FITS["lloyd"](X, start, metric=metric, weights=counts)
    repeated = FITS["lloyd"](np.repeat(X, counts, axis=0), start, metric=metric)
    assert_array_equal(np.repeat(weighted.labels, counts), repeated.labels)
    assert_array_equal(weighted.cluster_weights, repeated.sizes)
    assert weighted.n_iter == repeated.n_iter
    for field in "centers", "cluster_inertia", "variances":
        assert_allclose(getattr(weighted, field), getattr(repeated, field), rtol=1e-10, atol=1e-12)
    if metric == "euclidean":
        figures = [(fit.total_ss, fit.between_ss, fit.bic()) for fit in (weighted, repeated)]
        assert_allclose(*figures, rtol=1e-10)


@every_algorithm
@pytest.mark.parametrize("name", ["plane", "d40-k33", "lattice", "tenths"])
def test_unit_weights_change_nothing(name, algorithm):
    X, start = load(name)
    assert bits(FITS[algorithm](X, start, weights=np.ones(len(X)))) == bits(fitted(name, algorithm))


@every_algorithm
@pytest.mark.parametrize("scale", [2.0**-150, 2.0**-10, 2.0**150])
@pytest.mark.parametrize("name", ["plane", "d40-k33"])
def test_scale_of_the_weights_changes_no_label(name, scale, algorithm):
    X, start = load(name)
    weights = weights_of("fractions", len(X))
    plain, scaled = (
        kmns.kmeans(X, len(start), algorithm=algorithm, weights=weights * factor, rng=0)
        for factor in (1, scale)
    )
    assert_array_equal(scaled.labels, plain.labels)
    assert_allclose(scaled.inertia, plain.inertia * scale, rtol=1e-12)


@every_algorithm
@typical_workloads
def test_zero_weight_rows_might_as_well_be_absent(name, algorithm):
    X, start = load(name)
    weights = weights_of("zeros", len(X))
    kept = weights > 0
    whole = FITS[algorithm](X, start, weights=weights)
    without = FITS[algorithm](X[kept], start, weights=weights[kept])
    assert_array_equal(whole.labels[kept], without.labels)
    assert_array_equal(whole.labels[~kept], whole.predict(X[~kept]))
    assert (whole.n_iter, whole.sizes.sum()) == (without.n_iter, len(X))
    assert_allclose([whole.inertia, whole.total_ss], [without.inertia, without.total_ss], 1e-9)


@every_metric
@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_position_of_zero_weight_rows_does_not_affect_seeding(init, metric):
    X, _ = load("d9-k17")
    weights = weights_of("zeros", len(X))
    moved = np.where(weights[:, None] > 0, X, 1e6 * X)
    options = {"init": init, "metric": metric, "weights": weights, "rng": 0}
    assert_allclose(*(kmns.kmeans(rows, 17, **options).centers for rows in (X, moved)), atol=1e-12)


@every_algorithm
@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_zero_weight_outlier_never_becomes_a_centre(init, algorithm):
    for seed in range(25):
        options = {"init": init, "algorithm": algorithm, "rng": seed}
        result = kmns.kmeans([0, 1, 10, 11, 1000], 2, weights=[1, 1, 1, 1, 0], **options)
        assert sorted(result.centers.ravel()) == [0.5, 10.5]
        assert result.costs[4] == 989.5**2


@every_algorithm
def test_centre_with_only_zero_weight_rows_counts_as_idle(algorithm):
    result = FITS[algorithm]([0, 1, 10, 11, 1000], [5, 1000], weights=[1, 1, 1, 1, 0])
    assert sorted(result.centers.ravel()) == [0.5, 10.5]


def test_light_clusters_have_no_negative_variance():
    result = kmns.kmeans([0, 1, 10, 11], init=[0, 10], weights=[0.1, 0.1, 0.5, 0.5])
    assert np.all(np.isfinite(result.variances) & (result.variances >= 0))


def test_row_with_nearly_all_of_its_clusters_weight_can_leave():
    X, weights = [0, 1e20, -1, -2], [1, 1e-17, 1, 1]
    result = kmns.kmeans(X, init=[0, -1.5], weights=weights, algorithm="hartigan-wong")
    assert result.labels.tolist() == result.predict(X).tolist() == [1, 0, 1, 1]


@pytest.mark.parametrize("weight", [1e-90, 0.005, 0.01, 0.0102, 0.5, 1])
def test_equal_shares_give_the_sample_variance_and_bic(weight):
    X = noise(100, 1)
    result = kmns.kmeans(X, 1, weights=np.full(100, weight))
    assert_allclose(result.variances, X.var(ddof=1), rtol=1e-12)
    assert_allclose(result.bic(), kmns.kmeans(X, 1).bic(), rtol=1e-12)


@pytest.mark.parametrize("scale", [1e-7, 0.02, 1, 1.7])
@pytest.mark.parametrize("kind", ["counts", "fractions", "skewed", "zeros"])
def test_variance_has_the_stated_divisor_even_after_pickling(kind, scale):
    X, weights = noise(200, 2), scale * weights_of(kind, 200)
    result = pickle.loads(pickle.dumps(kmns.kmeans(X, 8, weights=weights, rng=0)))
    for j, variance in enumerate(result.variances):
        exact = [Fraction(weight) for weight in weights[result.members(j)]]
        divisor = sum(exact) - min(1, sum(weight**2 for weight in exact) / sum(exact))
        assert_allclose(variance * float(divisor), result.cluster_inertia[j], rtol=1e-12)


@pytest.mark.parametrize("weights", [(1, 1e-17), (0.3, 1e-14), (1e-90, 1e-200)])
def test_two_rows_have_one_variance_however_unequal_their_shares(weights):
    assert_allclose(kmns.kmeans([0, 2], 1, weights=weights).variances, 2, rtol=1e-12)


@every_metric
@pytest.mark.parametrize("weight", [1e-9, 0.1, 1, 1 + 1e-15, 7.3])
def test_only_row_with_weight_has_no_variance(weight, metric):
    for row in noise(10, 3):
        result = kmns.kmeans([row, row + 1], 1, weights=[weight, 0], metric=metric)
        assert result.variances.tolist() == [0]


def test_silhouette_sees_the_neighbours_of_a_row_that_far_outweighs_them():
    table = kmns.sweep([0, 1, 100, 101], [2], weights=[1, 1e-17, 1e-17, 1], rng=0)
    assert_allclose(table.silhouette, 1 - 1 / 101)
