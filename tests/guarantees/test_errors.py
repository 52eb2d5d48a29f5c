"""Bad input gets a clear error, of a documented class, that survives pickling."""

import pickle
import re

import numpy as np
import pytest
import xarray as xr
from support.checks import assert_consistent, bits
from support.workloads import every_as136, load, noise

import kmns

X = noise(20, 3)

TAKES_ROWS = {
    "as136": lambda rows: kmns.as136(rows, X[:2]),
    "port": lambda rows: kmns.reference.as136(rows, X[:2]),
    "kmeans": lambda rows: kmns.kmeans(rows, 2),
    "manhattan": lambda rows: kmns.kmeans(rows, 2, metric="manhattan"),
    "cosine": lambda rows: kmns.kmeans(rows, 2, metric="cosine"),
    "predict": lambda rows: kmns.Model(X[:2]).predict(rows),
    "transform": lambda rows: kmns.Model(X[:2]).transform(rows),
    "nearest": lambda rows: kmns.Model(X[:2]).nearest(rows, 1),
}
every_entry = pytest.mark.parametrize("call", TAKES_ROWS.values(), ids=TAKES_ROWS)
INPUT_ERRORS = (kmns.InputError, kmns.InputTypeError)


def refusal(kind, call, *arguments, **options):
    """The error that the call must raise, as it arrives from another process."""
    with pytest.raises(kind) as caught:
        call(*arguments, **options)
    error = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(error, kmns.KmnsError)
    assert (type(error), str(error)) == (caught.type, str(caught.value))
    return error


def spoiled(array, value, *places):
    array = array.copy()
    for place in places:
        array[place] = value
    return array


def test_input_errors_are_also_the_builtin_ones():
    assert issubclass(kmns.InputError, ValueError)
    assert issubclass(kmns.InputTypeError, TypeError)
    assert issubclass(kmns.ClusterCountError, ValueError)


@every_entry
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "inf"), (-np.inf, "inf")])
def test_first_value_that_is_not_finite_is_located(value, word, dtype, call):
    message = str(refusal(kmns.InputError, call, spoiled(X.astype(dtype), value, (7, 2), (11, 0))))
    assert all(part in message for part in ("X", word, "row 7", "column 2")), message


@pytest.mark.parametrize("place", [(0, 0), (12_345, 5), (19_999, 9)])
def test_one_nan_is_found_in_large_data(place):
    rows = spoiled(load("threaded-panels")[0], np.nan, place)
    assert f"row {place[0]}" in str(refusal(kmns.InputError, kmns.kmeans, rows, 3)).replace(",", "")


@every_entry
@pytest.mark.parametrize(
    "rows",
    [
        pytest.param(np.ma.masked_greater(X, 1), id="masked"),
        pytest.param(X + 1j, id="complex"),
        pytest.param(X.astype(str), id="numerals"),
        pytest.param(spoiled(X.astype(object), "text", (3, 1)), id="text-among-numbers"),
        pytest.param(spoiled(X.astype(object), None, (3, 1)), id="none-among-numbers"),
        pytest.param(np.zeros((20, 3), "datetime64[s]"), id="dates"),
        pytest.param(np.zeros(20, "f8,f8,f8"), id="records"),
        pytest.param([[1, 2, 3], [4, 5], [6, 7, 8]], id="ragged"),
        pytest.param([[10**400, 0, 1]] * 5, id="beyond-float64"),
        pytest.param(np.zeros((20, 0)), id="no-columns"),
        pytest.param(np.ones((20, 3, 2)), id="three-dimensions"),
        pytest.param(3.0, id="scalar"),
        pytest.param(None, id="none"),
        pytest.param("rows.csv", id="path"),
        pytest.param({"a": [1, 2, 3]}, id="dict"),
        pytest.param(np.zeros((20, 3), "V2"), id="raw-bytes"),
        pytest.param(xr.Dataset({"a": ("row", X[:, 0])}), id="xarray-dataset"),
    ],
)
def test_what_is_not_a_real_table_is_refused(rows, call):
    assert "X" in str(refusal(INPUT_ERRORS, call, rows))


@every_entry
@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[1, 2, 3], [4, 5, 6], [7, 8], [9]], "length 2 at row 2, but length 3 at row 0"),
        (([1], [4, 5, 6], [7, 8, 9]), "length 1 at row 0, but length 3 at row 1"),
        ([X[0], X[1], X[2, :0]], "length 0 at row 2"),
        ([[1, 2, 3], 4, [7, 8, 9]], "a single value at row 1"),
        ([[1, 2, 3], None, [7, 8, 9]], "missing value at row 1"),
        ([[1, 2, 3], [4, [5], 6], [7, 8, 9]], r"\[5\] at row 1, column 1"),
    ],
)
def test_first_odd_row_of_a_ragged_list_is_named(rows, message, call):
    assert re.search(message, str(refusal(INPUT_ERRORS, call, rows)))


@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist, xr.DataArray])
def test_image_gets_advice_that_works(form):
    image = form(noise(20, 3).reshape(4, 5, 3))
    message = str(refusal(kmns.InputTypeError, kmns.kmeans, image, 2))
    advice = re.findall(r"\S+\.reshape\(.*?\)", message)
    assert [eval(code, {"np": np, "X": image}).shape for code in advice] == [(20, 3), (4, 15)]


@pytest.mark.parametrize("entry", ["as136", "port", "kmeans"])
def test_no_rows_are_refused(entry):
    refusal(kmns.InputError, TAKES_ROWS[entry], np.zeros((0, 3)))


@pytest.mark.parametrize("entry", ["as136", "port", "manhattan"])
def test_sparse_matrix_is_refused_where_there_is_no_method(entry):
    sparse = pytest.importorskip("scipy.sparse")
    assert "sparse" in str(refusal(INPUT_ERRORS, TAKES_ROWS[entry], sparse.csr_array(X)))


@pytest.mark.parametrize(
    "centers",
    [X[:2, :2], spoiled(X[:2], np.nan, (1, 1)), X[:2] * np.inf, X[:2] + 1j, X[:4].reshape(2, 2, 3)],
    ids=["too-narrow", "nan", "infinite", "complex", "three-dimensions"],
)
def test_bad_centres_are_refused_by_name(centers):
    assert "centers" in str(refusal(INPUT_ERRORS, kmns.as136, X, centers))
    assert "centers" in str(refusal(INPUT_ERRORS, kmns.reference.as136, X, centers))
    assert "init" in str(refusal(INPUT_ERRORS, kmns.kmeans, X, init=centers))


@pytest.mark.parametrize(
    ("argument", "value"),
    [
        *[("k", value) for value in (2.5, "3", True, None)],
        *[("init", value) for value in ("kmeans++", "", None)],
        *[("algorithm", value) for value in ("elkan", None, ["lloyd"])],
        *[("metric", value) for value in ("chebyshev", None, abs)],
        *[("n_init", value) for value in (0, -1, 1.5, "auto")],
        *[("max_iter", value) for value in (0, -1, 2.5, "10")],
        *[("tol", value) for value in (-0.1, np.nan, "small")],
        *[("threads", value) for value in (0, -2, 1.5, "all")],
        *[("rng", value) for value in (-1, 0.5, "seed")],
        ("progress", "yes"),
    ],
)
def test_bad_option_is_refused_by_name(argument, value):
    message = str(refusal(INPUT_ERRORS, kmns.kmeans, X, **{"k": 3, argument: value}))
    assert argument in message


@pytest.mark.parametrize(
    "weights",
    [
        pytest.param(spoiled(np.ones(20), -1e-9, 4), id="negative"),
        pytest.param(spoiled(np.ones(20), np.nan, 4), id="nan"),
        pytest.param(spoiled(np.ones(20), np.inf, 4), id="infinite"),
        pytest.param(np.zeros(20), id="all-zero"),
        pytest.param(np.ones(19), id="too-few"),
        pytest.param(np.ones((20, 2)), id="two-columns"),
        pytest.param(["heavy"] * 20, id="text"),
    ],
)
def test_bad_weights_are_refused_by_name(weights):
    assert "weights" in str(refusal(INPUT_ERRORS, kmns.kmeans, X, 3, weights=weights))


@pytest.mark.parametrize(
    "options",
    [
        {"k": 4, "init": X[:3]},
        {"init": X[:3], "n_init": 2},
        {"k": 3, "algorithm": "hartigan-wong", "metric": "manhattan"},
    ],
    ids=["two-counts", "starts-from-given-centres", "manhattan-transfers"],
)
def test_conflicting_options_are_refused(options):
    refusal(kmns.InputError, kmns.kmeans, X, **options)


@pytest.mark.parametrize("k", [-1, 0, 21, 2**70])
def test_kmeans_needs_k_from_one_to_n(k):
    error = refusal(kmns.ClusterCountError, kmns.kmeans, X, k)
    assert error.ifault == 3
    assert str(k) in str(error).replace(",", "")


@every_as136
@pytest.mark.parametrize("k", [1, 20, 21])
def test_as136_needs_k_strictly_between_one_and_n(k, as136):
    assert refusal(kmns.ClusterCountError, as136, X, noise(k, 3)).ifault == 3


@every_as136
@pytest.mark.parametrize(
    ("rows", "start"),
    [([0, 1, 2, 10, 11, 12, 20, 21, 22], [0, 10, 500]), ([1, 1, 1, 2, 2], [1, 2, 1])],
    ids=["idle-centre", "few-distinct-rows"],
)
def test_as136_reports_a_centre_that_attracts_no_row(rows, start, as136):
    assert refusal(kmns.EmptyClusterError, as136, rows, start).ifault == 1


@every_as136
def test_as136_reports_the_iteration_limit_with_its_work_so_far(as136):
    rows = noise(100, 2)
    finished = as136(rows, rows[:8])
    assert bits(as136(rows, rows[:8], max_iter=finished.n_iter)) == bits(finished)

    error = refusal(kmns.ConvergenceError, as136, rows, rows[:8], max_iter=finished.n_iter - 1)
    assert error.ifault == 2
    assert (error.result.converged, error.result.stop_reason) == (False, "max_iter")
    assert error.result.n_iter == finished.n_iter - 1
    assert_consistent(rows, error.result)


@every_as136
@pytest.mark.parametrize("max_iter", [0, -1, 2.5])
def test_as136_refuses_a_bad_iteration_limit(max_iter, as136):
    assert "max_iter" in str(refusal(INPUT_ERRORS, as136, X, X[:3], max_iter=max_iter))
