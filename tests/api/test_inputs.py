"""Any real array-like is accepted, and gives the answer of its float64 copy."""

import ml_dtypes
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_array_equal
from support.checks import assert_consistent, bits
from support.workloads import blobs, distinct_rows, every_as136, integers, noise

import kmns
from kmns._input.arrays import as_matrix

X = integers(120, 3, 100)
START = distinct_rows(X, 4)


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


FORMS = {
    "list": np.ndarray.tolist,
    "tuple": lambda array: tuple(array.tolist()),
    "fortran-order": np.asfortranarray,
    "row-stride": lambda array: np.repeat(array, 2, axis=0)[::2],
    "column-stride": lambda array: np.repeat(array, 2, axis=-1)[..., ::2],
    "negative-stride": lambda array: array[::-1].copy()[::-1],
    "unaligned": unaligned,
    "read-only": lambda array: np.broadcast_to(array, array.shape),
    "nothing-masked": lambda array: np.ma.array(array, mask=False),
    "xarray": xr.DataArray,
    "xarray-variable": lambda array: xr.DataArray(array).variable,
    "bfloat16": lambda array: array.astype(ml_dtypes.bfloat16),
} | {
    dtype: lambda array, dtype=dtype: array.astype(dtype)
    for dtype in [
        "uint8",
        "int16",
        "int64",
        "uint64",
        "float16",
        "float32",
        "longdouble",
        ">f4",
        ">f8",
        ">i4",
        "object",
    ]
}
every_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)


@every_as136
@every_form
def test_form_of_input_does_not_change_as136(form, as136):
    assert bits(as136(form(X), form(START))) == bits(as136(X, START))


@every_form
def test_form_of_input_does_not_change_kmeans_or_scores(form):
    expected = kmns.kmeans(X, 4, weights=X[:, 0].copy(), rng=0)
    assert bits(kmns.kmeans(form(X), 4, weights=form(X[:, 0].copy()), rng=0)) == bits(expected)
    assert_array_equal(expected.predict(form(X)), expected.predict(X))
    assert_array_equal(expected.transform(form(X)), expected.transform(X))


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2", "int4"])
@pytest.mark.parametrize(
    "form", [np.asarray, np.asfortranarray, list, pd.DataFrame, lambda rows: pd.Series(list(rows))]
)
def test_narrow_types_become_float32_exactly(form, name):
    rows = (2 * noise(50, 3)).astype(getattr(ml_dtypes, name))
    assert_array_equal(as_matrix(form(rows), "X")[0], rows.astype(np.float32), strict=True)


def test_xarray_in_memory_is_read_in_place():
    assert np.shares_memory(as_matrix(xr.DataArray(X), "X")[0], X)


def test_booleans_count_as_zero_and_one():
    flags = X > 50
    assert bits(kmns.kmeans(flags, 3, rng=0)) == bits(kmns.kmeans(flags.astype(float), 3, rng=0))


def test_large_integers_keep_their_digits():
    result = kmns.kmeans(np.array([0, 1, 10, 11], dtype=np.int32) + 2**30, 2, rng=0)
    assert sorted(result.centers.ravel() - 2**30) == [0.5, 10.5]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_read_only_memory_map_is_accepted(dtype, tmp_path):
    np.save(tmp_path / "rows.npy", X.astype(dtype))
    mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
    assert bits(kmns.kmeans(mapped, 4, rng=0)) == bits(kmns.kmeans(X, 4, rng=0))


def test_one_dimension_means_one_column():
    values, start = X[:, 0], [10, 50, 90]
    result = kmns.kmeans(values, init=start)
    assert result.centers.shape == (3, 1)
    assert bits(result) == bits(kmns.kmeans(X[:, :1], init=[[10], [50], [90]]))
    assert_array_equal(kmns.Model(start).predict([0, 55, 200]), [0, 1, 2])


def test_constant_column_is_accepted():
    padded = np.insert(blobs(300, 2, 4), 1, 0.1, axis=1)
    assert_consistent(padded, kmns.kmeans(padded, 4, rng=0))


def test_float32_fit_scores_float64_rows():
    rows = blobs(300, 2, 4).astype(np.float32)
    result = kmns.kmeans(rows, 4, rng=0)
    assert_array_equal(result.predict(rows.astype(float)), result.labels)


def test_float64_centres_are_not_rounded_for_float32_rows():
    rows, start = np.float32([0, 0.5, 1]), [0.25 - 1e-12, 0.75 - 1e-12]
    assert kmns.Model(start).predict(rows).tolist() == [0, 1, 1]
    assert kmns.kmeans(rows, init=start, algorithm="lloyd").labels.tolist() == [0, 1, 1]


def test_numpy_integers_serve_as_counts():
    counts = {"n_init": np.int8(2), "max_iter": np.uint16(500), "threads": np.int32(1)}
    assert bits(kmns.kmeans(X, np.int64(4), rng=0, **counts)) == bits(
        kmns.kmeans(X, 4, rng=0, n_init=2)
    )


def test_limits_too_large_to_reach_are_harmless():
    huge = {"max_iter": 10**30, "threads": 10**6}
    assert bits(kmns.as136(X, START, **huge)) == bits(kmns.as136(X, START))


@pytest.mark.parametrize("d", [*range(1, 19), 31, 32, 33, 65])
def test_every_remainder_of_a_vector_is_handled(d):
    for n, k in (d + 2, 2), (31 + d, 15), (63 + d, 17), (510 + d, 33):
        rows = noise(n, d)
        assert_consistent(rows, kmns.kmeans(rows, k, rng=0))
        assert_consistent(rows, kmns.as136(rows, rows[:k]))
