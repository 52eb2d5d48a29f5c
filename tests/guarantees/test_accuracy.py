"""Guarantee 6: offsets and scales cost nothing beyond float64 rounding."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_array_max_ulp
from support.checks import assert_consistent, assert_same_partition, centers_of
from support.workloads import FITS, every_fit, every_metric, fitted, groups, load, typical_workloads

import kmns


def two_blobs(scale, dtype):
    X, truth = groups([[1, 1], [5, -3]], 100, 0.2)
    return (X * scale).astype(dtype), truth


@pytest.mark.parametrize(("offset", "dtype"), [(1.7e9, np.float64), (1e5, np.float32)])
def test_common_offset_hides_no_group(offset, dtype):
    X, truth = groups(np.outer([0, 1, 2], np.ones(8)), 400, 0.1)
    X = (X + offset).astype(dtype)
    for result in kmns.kmeans(X, 3, rng=0), *(fit(X, X[::400]) for fit in FITS.values()):
        assert_same_partition(result.labels, truth)
        assert_array_equal(result.predict(X), result.labels)
        assert_array_max_ulp(result.centers, centers_of(X, result.labels), 4)


@pytest.mark.parametrize(("far", "dtype"), [(1e9, np.float64), (1e4, np.float32)])
def test_far_pairs_are_told_apart(far, dtype):
    X, truth = groups(np.outer([-far, 1 - far, far, far + 1], np.ones(8)), 300, 0.05)
    X = X.astype(dtype)
    for result in kmns.kmeans(X, 4, rng=0), *(fit(X, X[::300]) for fit in FITS.values()):
        assert_same_partition(result.labels, truth)
        assert_array_equal(result.predict(X), result.labels)
        assert result.inertia == pytest.approx(24, rel=0.05)


@pytest.mark.parametrize("fit", ["as136", "lloyd"])
def test_long_float32_sums_lose_nothing(fit):
    values = np.array([0.1, 100.1], dtype=np.float32)
    result = FITS[fit](np.tile(values, 1_000_000), [0, 100])
    assert_allclose(result.centers.ravel(), values.astype(float), rtol=1e-14)


@every_metric
@pytest.mark.parametrize(
    ("scale", "dtype"),
    [(1e20, np.float32), (5e37, np.float32), (1e-40, np.float32), (1e140, float), (1e-140, float)],
)
def test_extreme_scale_is_handled(scale, dtype, metric):
    X, truth = two_blobs(scale, dtype)
    result = kmns.kmeans(X, 2, metric=metric, rng=0)
    assert_same_partition(result.labels, truth)
    assert_consistent(X, result, metric=metric)


ALL_FITS = FITS | {"seeded": lambda X, _: kmns.kmeans(X, 2, rng=0), "port": kmns.reference.as136}
every_way_to_fit = pytest.mark.parametrize("fit", ALL_FITS.values(), ids=ALL_FITS)


@every_way_to_fit
@pytest.mark.parametrize("scale", [8e150, 1e-140])
def test_scale_just_within_the_limits_is_handled(scale, fit):
    X, truth = two_blobs(scale, float)
    result, unscaled = fit(X, X[::100]), fit(X / scale, X[::100] / scale)
    assert_same_partition(result.labels, truth)
    assert_array_equal(result.predict(X), result.labels)
    assert_allclose(result.inertia, unscaled.inertia * scale**2, rtol=1e-12)


@every_way_to_fit
@pytest.mark.parametrize("scale", [1e151, 1e153, 1e160, 3e307, 1e-141, 1e-160, 1e-170, 1e-320])
def test_scale_beyond_the_limits_is_refused(scale, fit):
    X, _ = two_blobs(scale, float)
    with pytest.raises(kmns.InputError, match="Rescale X"):
        fit(X, X[::100])


@every_fit
@typical_workloads
@pytest.mark.parametrize("scale", [2.0**-200, 2.0**200])
def test_exact_scaling_changes_no_label(scale, name, fit):
    X, start = (array.astype(float) * scale for array in load(name))
    result, unscaled = FITS[fit](X, start), fitted(name, fit)
    assert_array_equal(result.labels, unscaled.labels)
    assert_allclose(result.inertia, unscaled.inertia * scale**2, rtol=1e-14)


def test_total_sum_of_squares_survives_an_offset():
    X, start = load("offset")
    near_zero = X - 1.7e9
    expected = ((near_zero - near_zero.mean(axis=0)) ** 2).sum()
    assert kmns.as136(X, start).total_ss == pytest.approx(expected, rel=1e-7)


@every_fit
def test_huge_constant_column_changes_no_label(fit):
    X, start = (np.insert(array.astype(float), 1, 2.0**40, axis=1) for array in load("plane"))
    assert_same_partition(FITS[fit](X, start).labels, fitted("plane", fit).labels)
