"""Scoring new rows: `predict`, `transform` and `nearest` against brute force."""

import numpy as np
import pytest
from checks import cost_table
from numpy.testing import assert_allclose, assert_array_equal
from workloads import every_metric, every_workload, integers, load, noise, typical_workloads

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


@pytest.mark.parametrize(("d", "k"), [(2, 5), (9, 40), (70, 20)])
def test_cosine_scores_match_brute_force(d, k):
    lengths = np.logspace(-5, 5, 500)[:, None]
    assert_scores_match_brute_force(noise(500, d) * lengths, 3 * noise(k, d, seed=1), "cosine")


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize(("d", "k"), [(1, 5), (2, 40), (12, 9), (12, 70)])
def test_lowest_numbered_centre_wins_a_tie(d, k, metric):
    assert_scores_match_brute_force(integers(400, d, 5), 2 * integers(k, d, 3, seed=1), metric)


@pytest.mark.parametrize("d", [2, 20])
@pytest.mark.parametrize("scale", [1e-30, 1e6, 1e30, 1e100])
def test_rows_on_another_scale_than_the_centres_are_scored(scale, d):
    assert_scores_match_brute_force(noise(100, d) * scale, noise(20, d, seed=1), "euclidean")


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
