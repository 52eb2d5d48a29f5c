"""Frames give the answers of their values, and their column names travel with the model."""

import datetime
import pickle
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from support.checks import bits
from support.workloads import distinct_rows, integers, noise

import kmns
from kmns._input.arrays import as_matrix

NAMES = ("age", "income", "visits")
X = integers(60, 3, 100)
START = distinct_rows(X, 3)
MODEL = kmns.Model(START, feature_names=NAMES)
ARROW_DECIMAL = pd.ArrowDtype(pa.decimal128(22, 2))


def in_pandas(values=X, names=NAMES):
    return pd.DataFrame(values, columns=list(names))


def in_polars(values=X, names=NAMES):
    return pl.DataFrame(values, schema=list(names), orient="row")


every_library = pytest.mark.parametrize("make", [in_pandas, in_polars], ids=["pandas", "polars"])

PANDAS_TYPES = [
    *["float64", "float32", "float16", "int64", "uint8", "object", "Sparse[float]"],
    *["Float64", "Float32", "Int64", "UInt8", "double[pyarrow]", "int16[pyarrow]", ARROW_DECIMAL],
]
POLARS_TYPES = [pl.Float64, pl.Float32, pl.Int64, pl.UInt8, pl.Int128, pl.Decimal(22, 2)]
FRAMES = (
    {f"pandas-{kind}": in_pandas().astype(kind) for kind in PANDAS_TYPES}
    | {f"pandas-one-{kind}": in_pandas().astype({"income": kind}) for kind in PANDAS_TYPES}
    | {f"polars-{kind}": in_polars().cast(kind) for kind in POLARS_TYPES}
    | {f"polars-one-{kind}": in_polars().cast({"income": kind}) for kind in POLARS_TYPES}
    | {
        "pandas-decimal-objects": in_pandas().map(Decimal),
        "pandas-odd-index": in_pandas().set_axis([7] * 30 + list(range(30, 0, -1))),
        "pandas-mixed": in_pandas().astype({"age": object, "income": "Int8", "visits": "f4"}),
        "polars-chunked": pl.concat([in_polars(X[:7]), in_polars(X[7:])], rechunk=False),
    }
)

FITS = {
    "as136": lambda table: kmns.as136(table, START).model,
    "port": lambda table: kmns.reference.as136(table, START).model,
    "kmeans": lambda table: kmns.kmeans(table, 3, rng=0).model,
    "refine": lambda table: kmns.kmeans(table, 3, refine=True, rng=0).model,
    "cosine": lambda table: kmns.kmeans(table, 3, metric="cosine", rng=0).model,
    "manhattan": lambda table: kmns.kmeans(table, 3, metric="manhattan", rng=0).model,
    "xmeans": lambda table: kmns.xmeans(table, 3, 3, rng=0).model,
    "sweep": lambda table: kmns.sweep(table, [3], rng=0).models[0],
    "KMeans": lambda table: kmns.sklearn.KMeans(3, random_state=0).fit(table).result_.model,
    "XMeans": lambda table: kmns.sklearn.XMeans(3, 3, random_state=0).fit(table).result_.model,
    "Model": kmns.Model,
}
QUERIES = {
    "predict": MODEL.predict,
    "transform": MODEL.transform,
    "nearest": lambda table: MODEL.nearest(table, 2),
}
every_entry_point = pytest.mark.parametrize("call", (FITS | QUERIES).values(), ids=FITS | QUERIES)


@pytest.mark.parametrize("name", FRAMES)
def test_type_of_column_does_not_change_the_answer(name):
    assert bits(kmns.as136(FRAMES[name], START)) == bits(kmns.as136(X, START))
    assert_array_equal(MODEL.transform(FRAMES[name][list(NAMES[::-1])]), MODEL.transform(X))


@every_library
@pytest.mark.parametrize("fit", FITS.values(), ids=FITS)
def test_every_fit_takes_a_frame_and_keeps_its_names(fit, make):
    model = fit(make())
    assert model.feature_names == NAMES
    assert_array_equal(model.centers, fit(X).centers)


@pytest.mark.parametrize(
    "flags",
    [in_pandas(X > 50).astype(kind) for kind in ["bool", "boolean", "bool[pyarrow]", "object"]]
    + [in_polars(X > 50)],
)
def test_booleans_count_as_zero_and_one(flags):
    assert_array_equal(kmns.Model(flags).centers, X > 50)


@every_library
@pytest.mark.parametrize(
    ("dtype", "precision"), [("u1", "f4"), ("i2", "f4"), ("f4", "f4"), ("i4", "f8"), ("f8", "f8")]
)
def test_frame_becomes_float32_only_where_that_is_exact(make, dtype, precision):
    assert as_matrix(make(X.astype(dtype)), "X")[0].dtype == precision


@pytest.mark.parametrize("library", [pd, pl])
def test_wide_integers_beside_float32_keep_their_digits(library):
    frame = library.DataFrame({"a": np.float32([0.1]), "b": np.int32([2**30 + 1])})
    assert kmns.Model(frame).centers.tolist() == [[float(np.float32(0.1)), 2**30 + 1]]


@every_library
@pytest.mark.parametrize("query", QUERIES.values(), ids=QUERIES)
def test_columns_are_matched_by_name_and_extra_ones_ignored(query, make):
    frame = make()[["visits", "age", "income"]]
    frame = frame.assign(note="text") if make is in_pandas else frame.with_columns(note=pl.lit("a"))
    assert_array_equal(query(frame), query(X))


@every_library
def test_starting_centres_are_matched_by_name(make):
    start = make(START)[list(NAMES[::-1])]
    assert bits(kmns.as136(make(), start)) == bits(kmns.as136(X, START))
    assert bits(kmns.kmeans(make(), init=start)) == bits(kmns.kmeans(X, init=START))


def test_names_survive_save_and_pickle(tmp_path):
    names = ("größe", "*", "^a.*$")
    model = kmns.as136(in_pandas(names=names), START).model
    model.save(tmp_path / "model.npz")
    for copy in kmns.Model.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model)):
        assert copy.feature_names == names
        for values in X, X.astype(int):
            frame = in_polars(values[:, ::-1], names[::-1])
            assert_array_equal(copy.transform(frame), model.transform(X))


def test_columns_numbered_from_zero_have_no_names_and_go_by_position():
    assert kmns.Model(pd.DataFrame(X)).feature_names is None
    assert_array_equal(MODEL.transform(pd.DataFrame(X)), MODEL.transform(X))


@pytest.mark.parametrize(
    "labels", [[2, 0, 1], [1990, 2000, 2010], pd.MultiIndex.from_product([["a"], [1, 2, 3]])]
)
def test_other_labels_are_matched_as_text(labels):
    frame = pd.DataFrame(X, columns=labels)
    model = kmns.as136(frame, START).model
    assert model.feature_names == tuple(map(str, labels))
    for shuffled in frame.sort_index(axis=1), frame.iloc[:, ::-1]:
        assert_array_equal(model.transform(shuffled), model.transform(X))


@every_library
def test_series_is_one_column_or_the_weights(make):
    frame = make()
    assert bits(kmns.kmeans(frame["age"], 3, weights=frame["visits"], rng=0)) == bits(
        kmns.kmeans(X[:, 0], 3, weights=X[:, 2], rng=0)
    )


@every_library
def test_missing_column_is_named(make):
    with pytest.raises(kmns.InputError, match="X has no column 'income'"):
        MODEL.predict(make()[["age", "visits"]])


def test_repeated_name_is_refused_unless_the_column_is_not_needed():
    with pytest.raises(kmns.InputError, match="2 columns named 'age'"):
        kmns.kmeans(in_pandas(names=["age", "age", "visits"]), 3)
    padded = in_pandas(np.hstack([X, X[:, :2]]), [*NAMES, "spare", "spare"])
    assert_array_equal(MODEL.predict(padded), MODEL.predict(X))


@every_library
@every_entry_point
def test_every_entry_point_names_a_missing_value(call, make):
    holed = X.copy()
    holed[41, 1] = np.nan
    with pytest.raises(kmns.InputError, match="missing value at row 41, column 'income'"):
        call(make(holed))


@pytest.mark.parametrize(
    "income",
    [
        pd.Series([1, None, None], dtype=kind)
        for kind in ["Int64", "Float32", "boolean", "int8[pyarrow]", ARROW_DECIMAL, "Sparse[float]"]
    ]
    + [pd.Series([1, pd.NA, None], dtype=object)]
    + [pl.Series([1, None, None]).cast(kind) for kind in [*POLARS_TYPES, pl.Boolean]],
    ids=lambda series: str(series.dtype),
)
def test_every_kind_of_null_is_a_missing_value(income):
    library = pd if isinstance(income, pd.Series) else pl
    for columns in {"income": income}, {"age": [1, 2, 3], "income": income}:
        with pytest.raises(kmns.InputError, match=r"row 1, column 'income' \(2 in all\)"):
            kmns.kmeans(library.DataFrame(columns), 1)


@pytest.mark.parametrize(
    "frame", [pl.DataFrame({"a": [None]}), pd.DataFrame({"a": [None]}, dtype="null[pyarrow]")]
)
def test_column_of_nothing_but_nulls_is_missing_values(frame):
    with pytest.raises(kmns.InputError, match="missing value at row 0, column 'a'"):
        kmns.kmeans(frame, 1)


DAY = datetime.datetime(2020, 1, 1)


@pytest.mark.parametrize(
    "town",
    [pd.Series(["1"], dtype=kind) for kind in ["string", "string[pyarrow]", "category", object]]
    + [pd.Series([value]) for value in [DAY, DAY - DAY, 1j, pd.Period("2020"), [1], b"1"]]
    + [pd.Series([1], dtype="category"), pd.Series([DAY], dtype="timestamp[s][pyarrow]")]
    + [pd.Series([np.datetime64(1, "ns")], dtype=object), pd.Series([10**400], dtype=object)]
    + [pl.Series([value]) for value in ["1", DAY, DAY.date(), DAY - DAY, [1], {"a": 1}, b"1"]]
    + [pl.Series(["1"], dtype=pl.Categorical), pl.Series([object()])],
    ids=lambda series: str(series.dtype),
)
def test_column_that_is_not_numbers_is_named(town):
    library = pd if isinstance(town, pd.Series) else pl
    with pytest.raises(kmns.InputTypeError, match=r"column 'town'.*Drop that column"):
        kmns.kmeans(library.DataFrame({"age": [1], "town": town}), 1)


def test_text_deep_in_an_object_column_is_located():
    frame = in_pandas(np.zeros((50_000, 3))).astype({"income": object})
    frame.iloc[49_000, 1] = "n/a"
    with pytest.raises(kmns.InputTypeError, match="'n/a' at row 49000, column 'income'"):
        kmns.kmeans(frame, 1)


def test_lazy_frame_is_refused_with_the_remedy():
    with pytest.raises(kmns.InputTypeError, match=r"X\.collect\(\)"):
        kmns.kmeans(in_polars().lazy(), 3)


@pytest.mark.parametrize(
    "frame", [in_pandas()[:0], in_pandas()[[]], pd.DataFrame(), in_polars()[:0], pl.DataFrame()]
)
def test_empty_frame_is_refused(frame):
    with pytest.raises(kmns.InputError, match="needs a row and a column"):
        kmns.kmeans(frame, 1)


@pytest.mark.parametrize("shape", [(70_001, 3), (9001, 33), (300, 1000)])
def test_conversion_keeps_every_value_across_blocks(shape):
    values, names = noise(*shape), tuple(f"x{column}" for column in range(shape[1]))
    assert_array_equal(as_matrix(np.asfortranarray(values), "X")[0], values)
    for frame in in_pandas(values, names), in_polars(values, names):
        assert_array_equal(as_matrix(frame, "X")[0], values)
        assert_array_equal(as_matrix(frame, "X", names[:0:-1])[0], values[:, :0:-1])


@pytest.mark.parametrize("kind", ["float64", "Float64", "double[pyarrow]"])
def test_picking_and_converting_columns_makes_one_copy(kind):
    frame = in_pandas(np.ones((400_000, 3))).astype({"income": kind})
    tracemalloc.start()
    try:
        matrix, _ = as_matrix(frame, "X", NAMES[::-1])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1.4 * matrix.nbytes
