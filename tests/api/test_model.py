"""Scoring new rows: `predict`, `transform` and `nearest` against brute force."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.checks import cost_table
from support.workloads import every_metric, every_workload, integers, load, noise, typical_workloads

import kmns


def distance_table(X, centers, metric):
    costs = cost_table(X, centers, metric)
    return np.sqrt(costs) if metric == "euclidean" else costs


def assert_scores_match_brute_force(X, centers, metric):
    model, table = kmns.Model(centers, metric), distance_table(X, centers, metric)
    order = cost_table(X, centers, metric).argsort(axis=1, kind="stable")
    tolerance = {"rtol": 1e-12, "atol": 1e-15 if metric == "cosine" else 0}
    assert_array_equal(model.predict(X), order[:, 0])
    assert_allclose(model.transform(X), table, **tolerance)
    narrow = model.transform(X, np.float32)
    with np.errstate(over="ignore"):
        expected = table.astype(np.float32)
    assert_allclose(narrow, expected, rtol=2e-5, atol=tolerance["atol"], strict=True)
    for n in {1, 2, min(5, len(centers)), len(centers)}:
        indices, distances = model.nearest(X, n)
        assert_array_equal(indices, order[:, :n])
        assert_allclose(distances, np.take_along_axis(table, indices, axis=1), **tolerance)


@every_workload
def test_euclidean_scores_match_brute_force(name):
    assert_scores_match_brute_force(*load(name), "euclidean")


@typical_workloads
def test_manhattan_scores_match_brute_force(name):
    X, centers = load(name)
    assert_scores_match_brute_force(X[:2000], centers, "manhattan")


@pytest.mark.parametrize(("d", "k"), [(2, 5), (9, 40), (70, 20), (130, 40)])
def test_cosine_scores_match_brute_force(d, k):
    lengths = np.logspace(-5, 5, 500)[:, None]
    assert_scores_match_brute_force(noise(500, d) * lengths, 3 * noise(k, d, seed=1), "cosine")


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize(("d", "k"), [(1, 5), (2, 40), (12, 9), (12, 70), (3, 200), (101, 40)])
def test_lowest_numbered_centre_wins_a_tie(d, k, metric):
    assert_scores_match_brute_force(integers(400, d, 5), 2 * integers(k, d, 3, seed=1), metric)


@pytest.mark.parametrize(("d", "k"), [(2, 20), (2, 200), (20, 20), (20, 90), (100, 20), (200, 20)])
@pytest.mark.parametrize("scale", [1e-30, 1e6, 1e30, 1e100])
def test_rows_on_another_scale_than_the_centres_are_scored(scale, d, k):
    assert_scores_match_brute_force(noise(100, d) * scale, noise(k, d, seed=1), "euclidean")


@pytest.mark.parametrize("d", [48, 64, 65, 200, 1536])
@pytest.mark.parametrize("shape", ["flat", "spike", "ramp"])
def test_rows_parallel_to_close_centres_are_scored(shape, d):
    """These give 16-bit dot products their largest sums and their most one-sided rounding."""
    axis = {"flat": np.ones(d), "spike": np.eye(d)[-1], "ramp": np.geomspace(1e-4, 1, d)}[shape]
    along = np.linspace(-1, 1, 51)[:, None] ** 3 + [[1e-3]]
    centers = along * axis + 1e-5 * noise(51, d, seed=1)
    assert_scores_match_brute_force(noise(300, 1) * axis, centers, "euclidean")


@every_workload
def test_nearest_is_the_head_of_the_sorted_table(name):
    X, centers = load(name)
    model, n = kmns.Model(centers), min(3, len(centers))
    table = model.transform(X[:1000])
    indices, distances = model.nearest(X[:1000], n)
    assert_allclose(distances, np.take_along_axis(table, indices, axis=1), rtol=1e-13)
    assert_allclose(distances, np.sort(table, axis=1)[:, :n], rtol=1e-13)
    assert_array_equal(indices[:, 0], table.argmin(axis=1))


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e200])
@pytest.mark.parametrize(
    "shape",
    [(3, 4, 5), (3, 4, 300), (40, 4, 5), (40, 4, 300), (40, 30, 1), (40, 200, 3), (40, 100, 40)],
)
def test_every_way_of_scoring_names_a_bad_value(shape, value):
    n, d, k = shape
    model, X = kmns.Model(noise(k, d, seed=1)), noise(n, d)
    X[2, 1] = value
    scores = model.predict, model.transform, lambda X: model.transform(X, np.float32)
    for score in *scores, lambda X: model.nearest(X, min(2, k)):
        with pytest.raises(kmns.InputError, match="row 2, column 1"):
            score(X)


@every_metric
def test_one_row_and_one_centre_are_scored(metric):
    model = kmns.Model([[3.0, 4.0]], metric)
    assert model.predict([[1, 1]]).tolist() == [0]
    assert model.transform([[3, 4]]).tolist() == [[0]]


def test_model_keeps_its_own_centres():
    centers = noise(3, 2)
    model = kmns.Model(centers, "manhattan", ["width", "height"])
    centers[:] = 0
    assert_array_equal(model.centers, noise(3, 2))
    assert (model.metric, list(model.feature_names)) == ("manhattan", ["width", "height"])


def test_rows_of_another_width_are_refused():
    model = kmns.Model(noise(4, 3))
    for score in model.predict, model.transform, lambda X: model.nearest(X, 1):
        with pytest.raises(kmns.InputError, match=r"\b5\b.*\b3\b|\b3\b.*\b5\b"):
            score(noise(10, 5))


@pytest.mark.parametrize("n", [0, -1, 5, 1.5])
def test_nearest_needs_n_from_one_to_k(n):
    with pytest.raises((kmns.InputError, kmns.InputTypeError), match=r"\bn\b"):
        kmns.Model(noise(4, 3)).nearest(noise(10, 3), n)


@pytest.mark.parametrize(
    "arguments",
    [([[np.nan]],), (np.zeros((0, 2)),), ([[1]], "hamming"), ([[1, 2]], "euclidean", ["one"])],
    ids=["nan", "no-centres", "unknown-metric", "too-few-names"],
)
def test_bad_model_is_refused(arguments):
    with pytest.raises(kmns.InputError):
        kmns.Model(*arguments)
