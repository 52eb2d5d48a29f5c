"""Each metric's cost comes with the centre rule that minimises it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.checks import assert_consistent, center_of, cost_table, plain_lloyd
from support.workloads import blobs, fitted, integers, load, noise, weights_of

import kmns

other_metrics = pytest.mark.parametrize("metric", ["manhattan", "cosine"])


class PlainMetric:
    """A built-in metric, written as a user would write their own."""

    def __init__(self, name):
        self.name = name
        self.largest_block = 0

    def costs(self, X, centers):
        self.largest_block = max(self.largest_block, len(X))
        return cost_table(X, centers, self.name)

    def center(self, X, weights):
        return center_of(X, weights, self.name)


@other_metrics
@pytest.mark.parametrize("name", ["plane", "d9-k17", "d3-k300", "d67-k10", "d40-k33"])
def test_metric_takes_the_steps_of_plain_lloyd(name, metric):
    X, start = load(name)
    labels, n_iter = plain_lloyd(X, start, metric)
    result = kmns.kmeans(X, init=start, algorithm="lloyd", metric=metric)
    assert_array_equal(result.labels, labels)
    assert (result.n_iter, result.converged) == (n_iter, True)
    assert_consistent(X, result, metric=metric)


@other_metrics
@pytest.mark.parametrize("weight_kind", [None, "counts"])
@pytest.mark.parametrize("name", ["heavy-tails", "outliers", "offset", "binary", "threaded-wide"])
def test_seeded_fit_converges_and_agrees_with_itself(name, weight_kind, metric):
    X, start = load(name)
    weights = weights_of(weight_kind, len(X))
    result = kmns.kmeans(X, len(start), metric=metric, weights=weights, rng=0)
    assert result.converged
    assert_consistent(X, result, weights, metric)


@other_metrics
def test_ties_cannot_make_a_metric_cycle(metric):
    for seed in range(100):
        X = (1 + integers(30, 3, 4, seed)) / 10
        result = kmns.kmeans(X, 5, metric=metric, rng=seed)
        assert result.converged
        assert_consistent(X, result, metric=metric)


@pytest.mark.parametrize(
    ("rows", "weights", "median"),
    [
        ([0, 1, 2, 3, 94], None, 2),
        ([0, 1, 2, 94], None, 1.5),
        ([0, 1, 10], [1, 1, 2], 5.5),
        ([0, 1, 10], [1, 1, 3], 10),
        ([0, 4, 10], [1, 0, 1], 5),
        ([0, 1, 10], [0.25, 0.25, 0.5], 5.5),
        (list(range(10)), [0.1] * 10, 4.5),
    ],
)
def test_manhattan_centre_is_the_median(rows, weights, median):
    assert kmns.kmeans(rows, 1, metric="manhattan", weights=weights).centers.tolist() == [[median]]


def test_cosine_ignores_the_length_of_rows():
    X = blobs(400, 5, 6)
    lengths = 2.0 ** np.random.default_rng(0).integers(-100, 100, size=(400, 1))
    plain, stretched = (kmns.kmeans(rows, 6, metric="cosine", rng=0) for rows in (X, X * lengths))
    assert_array_equal(stretched.labels, plain.labels)
    assert_allclose(np.linalg.norm(stretched.centers, axis=1), 1, rtol=1e-14)


def test_cosine_resolves_tiny_angles():
    distance = kmns.Model([[1, 0]], "cosine").transform([[1, 1e-10]])
    assert_allclose(distance, [[5e-21]], rtol=1e-9)


def test_cosine_centre_of_opposite_rows_is_a_unit_vector():
    result = kmns.kmeans([[1, 0], [-1, 0]], 1, metric="cosine")
    assert np.linalg.norm(result.centers) == pytest.approx(1)
    assert result.inertia == pytest.approx(2)


def test_cosine_refuses_a_zero_row():
    X = np.insert(noise(10, 3), 6, 0, axis=0)
    with pytest.raises(kmns.InputError, match="row 6"):
        kmns.kmeans(X, 2, metric="cosine")
    with pytest.raises(kmns.InputError, match="row 6"):
        kmns.Model(X[:2], "cosine").predict(X)


@pytest.mark.parametrize("weight_kind", [None, "counts"])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_custom_metric_matches_the_built_in_one(metric, weight_kind):
    X, start = load("d9-k17")
    options = {"init": start, "weights": weights_of(weight_kind, len(X))}
    custom = kmns.kmeans(X, metric=PlainMetric(metric), **options)
    built_in = kmns.kmeans(X, metric=metric, algorithm="lloyd", **options)
    assert_array_equal(custom.labels, built_in.labels)
    assert_allclose(custom.centers, built_in.centers, atol=1e-12)
    assert_allclose(custom.inertia, built_in.inertia, rtol=1e-12)


def test_custom_metric_seeds_and_scores():
    X, _ = load("plane")
    result = kmns.kmeans(X, 5, metric=PlainMetric("manhattan"), n_init=2, rng=0)
    assert_consistent(X, result, metric="manhattan")
    table = cost_table(X, result.centers, "manhattan")
    assert_array_equal(result.transform(X), table)
    assert_array_equal(result.model.nearest(X, 2)[0], table.argsort(axis=1, kind="stable")[:, :2])


def test_custom_metric_sees_blocks_of_rows():
    X, metric = noise(100_000, 1), PlainMetric("euclidean")
    centers = noise(100, 1, seed=1)
    assert_array_equal(kmns.Model(centers, metric).predict(X), kmns.Model(centers).predict(X))
    assert metric.largest_block < len(X) / 2


def test_threads_do_not_change_a_custom_fit():
    X, _ = load("threaded-wide")
    lloyd = fitted("threaded-wide", "lloyd")
    for threads in 1, 3:
        result = kmns.kmeans(
            X, init=lloyd.centers, metric=PlainMetric("euclidean"), threads=threads
        )
        assert_array_equal(result.labels, lloyd.labels)


def test_centre_rule_that_raises_inertia_stalls_with_a_warning():
    class Restless(PlainMetric):
        def center(self, X, weights):
            return X[np.abs(X - X.mean(axis=0)).sum(axis=1).argmax()]

    with pytest.warns(kmns.ConvergenceWarning):
        result = kmns.kmeans(noise(300, 2), 5, metric=Restless("euclidean"), rng=0)
    assert (result.converged, result.stop_reason) == (False, "stalled")


@pytest.mark.parametrize(
    ("method", "answer"),
    [
        ("costs", lambda X, centers: np.zeros(len(X))),
        ("costs", lambda X, centers: np.full((len(X), len(centers)), np.nan)),
        ("center", lambda X, weights: np.zeros(7)),
        ("center", lambda X, weights: np.full(2, np.nan)),
    ],
    ids=["costs-shape", "costs-nan", "center-shape", "center-nan"],
)
def test_bad_answer_from_a_custom_metric_is_named(method, answer):
    metric = PlainMetric("euclidean")
    setattr(metric, method, answer)
    with pytest.raises(kmns.InputError, match=method):
        kmns.kmeans(noise(50, 2), 3, metric=metric, rng=0)


def test_exception_in_a_custom_metric_reaches_the_caller():
    metric = PlainMetric("euclidean")
    metric.costs = lambda X, centers: 1 / 0
    with pytest.raises(ZeroDivisionError):
        kmns.kmeans(load("threaded-wide")[0], 3, metric=metric, threads=2)
