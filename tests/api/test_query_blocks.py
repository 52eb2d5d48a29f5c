"""Queries convert large input a block at a time."""

import tracemalloc

import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from support.workloads import every_metric, integers

import kmns
from kmns import _tuning
from kmns._input.arrays import as_matrix
from kmns.sklearn import KMeans

X = integers(1000, 12, 100) + 1.0
NARROW = [np.float16, ml_dtypes.bfloat16, np.uint8]
FORMS = {np.dtype(kind).name: lambda X, kind=kind: X.astype(kind) for kind in NARROW} | {
    "big-endian": lambda X: X.astype(">f2"),
    "int64": lambda X: X.astype(np.int64),
    "objects": lambda X: X.astype(object),
    "fortran": np.asfortranarray,
    "strided": lambda X: X.astype(np.float16).repeat(2, axis=1)[:, ::2],
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "vectors": lambda X: pd.Series(list(X.astype(np.float16))),
}
QUERIES = {
    "predict": lambda model, X: model.predict(X),
    "nearest": lambda model, X: np.hstack(model.nearest(X, 3)),
    "transform": lambda model, X: model.transform(X),
}
every_query = pytest.mark.parametrize("query", QUERIES.values(), ids=QUERIES)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(_tuning, "QUERIED_BLOCK_VALUES", 1700)
    monkeypatch.setattr(_tuning, "FEWEST_VALUES_A_READ", 1700)


@pytest.mark.parametrize("dtype", NARROW)
def test_every_narrow_value_is_converted_exactly(dtype):
    values = np.arange(5 << 16).astype(np.uint16).view(dtype).reshape(-1, 5)
    with np.errstate(invalid="ignore"):
        expected = values.astype(np.float32)
    found = as_matrix(values, "X", threads=3)[0]
    assert_array_equal(found, expected, strict=True)
    assert_array_equal(np.signbit(found), np.signbit(expected))


@every_metric
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_blocks_give_the_answers_of_the_whole(form, metric, small_blocks):
    model = kmns.Model(X[:10], metric)
    for query in QUERIES.values():
        assert_array_equal(query(model, form(X)), query(model, X), strict=True)


@pytest.mark.parametrize("form", ["float16", "bfloat16", "uint8", "pandas", "vectors"])
def test_estimator_reads_blocks(form, small_blocks):
    estimator = KMeans(10, random_state=0).fit(X)
    for query in estimator.predict, estimator.transform, estimator.score:
        assert_array_equal(query(FORMS[form](X)), query(X), strict=True)


@every_query
@every_metric
@pytest.mark.parametrize("form", ["float16", "bfloat16", "pandas"])
def test_error_is_that_of_the_whole(form, metric, query, small_blocks):
    model = kmns.Model(X[:10], metric)
    for value in [np.nan, -np.inf] + [0] * (metric == "cosine"):
        bad = X.copy()
        bad[[613, 990], 0 if value == 0 else 4 :] = value
        with pytest.raises(kmns.InputError, match="row 613") as whole:
            query(model, bad)
        with pytest.raises(kmns.InputError) as in_blocks:
            query(model, FORMS[form](bad))
        assert str(in_blocks.value) == str(whole.value)


def test_text_is_named_by_its_row(small_blocks):
    table = X.astype(object)
    table[613, 4] = "text"
    with pytest.raises(kmns.InputTypeError, match="row 613, column 4"):
        kmns.Model(X[:10]).predict(table)


@pytest.mark.parametrize("dtype", NARROW)
def test_narrow_input_is_never_converted_whole(dtype):
    rows = np.tile(integers(500, 512, 100).astype(dtype), (60, 1))
    estimator = KMeans(8, random_state=0, threads=2).fit(rows[:100])
    model = estimator.result_.model
    tracemalloc.start()
    model.predict(rows, 2), model.nearest(rows, 2, 2), model.transform(rows, threads=2)
    estimator.predict(rows), estimator.transform(rows), estimator.score(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * rows.size / 6
