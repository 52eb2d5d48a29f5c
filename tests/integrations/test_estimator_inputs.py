"""The estimators take the tables that the functions take."""

import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from numpy.testing import assert_array_equal
from support.workloads import groups

from kmns._input import arrays
from kmns.sklearn import KMeans, XMeans

# Small integers, which every type below holds exactly.
X = groups([[0, 0, 0], [60, 0, 0], [0, 60, 0]], 30, 4)[0].round()
FORMS = {
    "xarray": xr.DataArray,
    "pandas vectors": lambda rows: pd.Series(list(rows), index=range(5, 5 + len(rows))),
    "polars vectors": lambda rows: pl.Series("embedding", rows),
}


def assert_read_as(table, rows, estimator):
    expected = estimator.fit_transform(rows)
    assert_array_equal(estimator.fit_transform(table), expected, strict=True)
    assert estimator.n_features_in_ == 3
    assert_array_equal(estimator.predict(table), estimator.labels_)
    assert estimator.score(table) == estimator.score(rows)


@pytest.mark.parametrize("estimator", [KMeans(3, random_state=0), XMeans(random_state=0)], ids=repr)
@pytest.mark.parametrize("dtype", ["f4", "f8", "i2"])
@pytest.mark.parametrize("form", FORMS)
def test_table_is_read_as_its_array(form, dtype, estimator):
    assert_read_as(FORMS[form](X.astype(dtype)), X.astype(dtype), estimator)


@pytest.mark.parametrize("form", [np.asarray, xr.DataArray, list])
def test_bfloat16_is_read_as_its_values(form):
    assert_read_as(form(X.astype(ml_dtypes.bfloat16)), X, KMeans(3, random_state=0))


@pytest.mark.parametrize("form", FORMS)
def test_wrong_number_of_columns_is_refused(form):
    with pytest.raises(ValueError, match="X has 2 features"):
        KMeans(3, random_state=0).fit(X).predict(FORMS[form](X[:, :2]))


@pytest.mark.parametrize("form", [np.asarray, pd.Series, pl.Series])
def test_column_of_numbers_is_refused_as_in_scikit_learn(form):
    with pytest.raises(ValueError, match=r"2D array|2-dimensional"):
        KMeans(3).fit(form(X[:, 0]))


@pytest.mark.parametrize("table", [pd.DataFrame, list], ids=["frame", "vectors"])
def test_a_table_is_converted_once_for_all_starts_and_once_for_a_query(table, monkeypatch):
    X, converted, open_table = table(groups([[0, 0], [9, 9]], 20, 1)[0]), [], arrays._open

    def counting(*arguments):
        converted.append(arguments[1])
        return open_table(*arguments)

    monkeypatch.setattr(arrays, "_open", counting)
    estimator = KMeans(2, init=lambda X, k, random_state: X[:k], n_init=3, tol=1e9).fit(X)
    assert converted.count("X") == 1
    estimator.predict(X)
    assert converted.count("X") == 2
