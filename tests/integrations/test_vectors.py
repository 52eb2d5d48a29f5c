"""A column of equal-length vectors is a matrix, whichever library holds it."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal
from support.checks import bits
from support.probes import traced_peak
from support.workloads import distinct_rows, integers, noise

import kmns
from kmns._input.arrays import as_matrix

X = integers(60, 3, 100)
START = distinct_rows(X, 4)


def objects(rows):
    return np.fromiter(rows, object)


def arrays(rows):
    return [row and np.array(row, float) for row in rows]


def in_arrow(rows, *width):
    return pa.array(rows, pa.list_(pa.float64(), *width))


def in_polars(rows):
    return pl.Series("embedding", rows, pl.List(pl.Float64))


def arrow_backed(column):
    return pd.Series(column, dtype=pd.ArrowDtype(column.type))


#: Each is given a list of lists.
ANY_LENGTH = {
    "object-lists": objects,
    "object-arrays": lambda rows: objects(arrays(rows)),
    "object-column": lambda rows: objects(arrays(rows))[:, np.newaxis],
    "pandas-lists": pd.Series,
    "pandas-arrays": lambda rows: pd.Series(arrays(rows), index=range(len(rows), 0, -1)),
    "pandas-frame": lambda rows: pd.DataFrame({"embedding": arrays(rows)}),
    "pandas-arrow": lambda rows: arrow_backed(in_arrow(rows)),
    "pandas-arrow-frame": lambda rows: arrow_backed(in_arrow(rows)).to_frame("embedding"),
    "polars-list": in_polars,
    "polars-frame": lambda rows: in_polars(rows).to_frame(),
    "polars-chunks": lambda rows: in_polars(rows[:2]).append(in_polars(rows)[2:]),
    "arrow-list": in_arrow,
    "arrow-large-list": lambda rows: pa.array(rows, pa.large_list(pa.float64())),
    "arrow-chunks": lambda rows: pa.chunked_array([in_arrow(rows)[:2], in_arrow(rows)[2:]]),
    "arrow-table": lambda rows: pa.table({"embedding": in_arrow(rows)}),
}
FORMS = ANY_LENGTH | {
    "polars-array": lambda rows: in_polars(rows).list.to_array(3),
    "arrow-fixed": lambda rows: in_arrow(rows, 3),
    "arrow-fixed-slice": lambda rows: in_arrow(rows[:2] + rows, 3)[2:],
    "arrow-tensor": lambda rows: in_arrow(rows, 3).cast(pa.fixed_shape_tensor(pa.float64(), [3])),
    "pandas-arrow-fixed": lambda rows: arrow_backed(in_arrow(rows, 3)),
}
every_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)


@every_form
def test_vectors_serve_wherever_a_table_does(form):
    rows, start, expected = form(X.tolist()), form(START.tolist()), kmns.kmeans(X, init=START)
    result = kmns.kmeans(rows, init=start)
    assert bits(result) == bits(expected)
    assert result.model.feature_names is None
    model = kmns.Model(start, feature_names=["a", "b", "c"])
    assert_array_equal(model.transform(rows), kmns.Model(START).transform(X))
    drawn = [kmns.plot.clusters(table, result, Figure().subplots()) for table in (rows, X)]
    assert_array_equal(*(axes.collections[0].get_offsets() for axes in drawn))


@every_form
@pytest.mark.parametrize("row", [0, 41])
@pytest.mark.parametrize(("hole", "column"), [(None, 0), ([1.0, None, 2.0], 1)])
def test_missing_vector_or_value_is_located(hole, column, row, form):
    rows = X.tolist()
    rows[row] = hole
    with pytest.raises(kmns.InputError, match=f"missing value at row {row}, column {column}"):
        kmns.kmeans(form(rows), 3)


@pytest.mark.parametrize("hole", [np.nan, pd.NA, np.ma.masked_all(3)], ids=["nan", "NA", "masked"])
def test_every_kind_of_null_is_a_missing_vector(hole):
    with pytest.raises(kmns.InputError, match=r"missing value at row 0, column 0 \(3 in all\)"):
        kmns.kmeans(objects([hole, *X]), 3)


@pytest.mark.parametrize("form", ANY_LENGTH.values(), ids=ANY_LENGTH)
@pytest.mark.parametrize("row", [0, 41])
def test_first_vector_of_another_length_is_named(row, form):
    rows = X.tolist()
    rows[50].append(rows[row].pop())  # The number of values still suits a matrix
    with pytest.raises(kmns.InputError, match=rf"length 2 at row {row}, but length 3.*2 odd"):
        kmns.kmeans(form(rows), 3)


@pytest.mark.parametrize("form", ANY_LENGTH.values(), ids=ANY_LENGTH)
def test_empty_vectors_are_refused(form):
    with pytest.raises(kmns.InputError, match="needs a row and a column"):
        kmns.kmeans(form([[], [], []]), 1)


@every_form
def test_column_without_rows_is_refused(form):
    with pytest.raises(kmns.InputError, match="needs a row and a column"):
        kmns.kmeans(form(X.tolist())[:0], 1)


@pytest.mark.parametrize(
    "vector", [[1, "2"], np.array(["1", "2"]), np.ones(2, complex), np.ones(2, "M8[ns]"), np.eye(2)]
)
def test_vector_that_is_not_numbers_is_located(vector):
    with pytest.raises(kmns.InputTypeError, match=r"(?s)at row 1, column \d, which is not a real"):
        kmns.kmeans(objects([np.ones(2), vector]), 1)


@pytest.mark.parametrize("library", [pd.Series, pl.Series, pa.array])
def test_vectors_of_numerals_are_refused_and_of_decimals_read(library):
    with pytest.raises(kmns.InputTypeError):
        kmns.Model(library([["1", "2"]]))
    assert kmns.Model(library([[Decimal("1.5"), Decimal(2)]])).centers.tolist() == [[1.5, 2]]


@pytest.mark.parametrize("library", [pd, pl])
def test_vectors_beside_other_columns_get_the_remedy(library):
    with pytest.raises(kmns.InputTypeError, match=r"column 'embedding'.*pass it alone"):
        kmns.kmeans(library.DataFrame({"id": range(60), "embedding": X.tolist()}), 3)


FROM_MATRIX = {
    "pandas": lambda matrix: pd.Series(list(matrix)),
    "polars": pl.Series,
    "arrow": lambda matrix: pa.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1]),
}
every_library = pytest.mark.parametrize("make", FROM_MATRIX.values(), ids=FROM_MATRIX)


@every_library
@pytest.mark.parametrize(
    ("dtype", "precision"), [("?", "f4"), ("i1", "f4"), ("f2", "f4"), ("f4", "f4"), ("i4", "f8")]
)
def test_vectors_become_float32_only_where_that_is_exact(make, dtype, precision):
    values = X.astype(dtype)
    assert_array_equal(as_matrix(make(values), "X")[0], values.astype(precision), strict=True)


def test_one_wide_vector_keeps_its_digits():
    assert kmns.Model(objects([np.float32([1, 2]), np.array([0.1, 2])])).centers[1, 0] == 0.1


@every_library
def test_vectors_are_copied_once_across_blocks(make):
    values = noise(20_001, 128).astype(np.float32)
    column = make(values)
    assert_array_equal(as_matrix(column, "X")[0], values)
    assert traced_peak(lambda: as_matrix(column, "X")) < 1.3 * values.nbytes
