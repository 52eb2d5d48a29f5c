"""`transform` in each precision."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.checks import cost_table
from support.workloads import blobs, integers, noise

import kmns
from kmns.sklearn import KMeans

ACCURACY = {np.float64: 1e-13, np.float32: 2e-5}
every_precision = pytest.mark.parametrize("dtype", ACCURACY)


def assert_accurate(X, centers, dtype):
    table = kmns.Model(centers).transform(X, dtype)
    assert table.dtype == dtype
    assert_allclose(table, np.sqrt(cost_table(X, centers)), rtol=ACCURACY[dtype])
    return table


@every_precision
@pytest.mark.parametrize("offset", [0, 1e4, 1e12])
@pytest.mark.parametrize(("n", "d", "k"), [(1, 8, 8), (53, 9, 33), (101, 384, 47), (97, 3, 20)])
def test_offsets_cost_no_accuracy_and_a_row_on_a_centre_is_at_zero(n, d, k, offset, dtype):
    X = blobs(n + k, d, 5) + offset
    assert not assert_accurate(X, X[:k], dtype).diagonal().any()


@every_precision
@pytest.mark.parametrize("scale", [1e-30, 1e-21, 1e-17, 1e18, 1e19, 1e30])
def test_squares_need_not_fit_the_type(scale, dtype):
    assert_accurate(noise(50, 20) * scale, noise(20, 20, seed=1) * scale, dtype)


@every_precision
def test_fill_values_cost_other_distances_no_accuracy(dtype):
    X, centers = noise(50, 20), noise(20, 20, seed=1)
    X[7, 3] = centers[0, 3] = centers[11, 5] = 1e37
    assert_accurate(X, centers, dtype)


@every_precision
def test_least_distance_is_to_the_predicted_centre_on_a_tie(dtype):
    X, model = integers(2000, 12, 5) / 8 + 0.3, kmns.Model(integers(70, 12, 3, seed=1) / 4 + 0.3)
    table = model.transform(X, dtype)
    assert_array_equal(table[np.arange(len(X)), model.predict(X)], table.min(axis=1))


@every_precision
def test_distances_do_not_depend_on_the_other_rows(dtype):
    X, model = noise(60, 70), kmns.Model(noise(30, 70, seed=1))
    alone = [model.transform(row[np.newaxis], dtype)[0] for row in X]
    assert_array_equal(alone, model.transform(X, dtype))


def test_result_and_estimator_give_the_table_of_their_model():
    X = blobs(300, 20, 10).astype(np.float32)
    estimator = KMeans(10, random_state=0).fit(X)
    expected = estimator.result_.model.transform(X, "float32")
    assert_array_equal(estimator.result_.transform(X, dtype=np.float32), expected, strict=True)
    assert_array_equal(estimator.transform(X), expected, strict=True)
    assert estimator.result_.transform(X).dtype == np.float64


@pytest.mark.parametrize("dtype", [np.float16, int, "no type", 2, ">f4"])
def test_other_types_are_refused(dtype):
    with pytest.raises((kmns.InputError, kmns.InputTypeError), match=r"dtype is .*numpy\.float32"):
        kmns.Model(noise(3, 2)).transform(noise(3, 2), dtype)
