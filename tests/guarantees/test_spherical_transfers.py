"""A cosine fit ends where no move of a single row lowers the inertia."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.checks import assert_consistent, assert_hartigan_optimal, assert_same_partition, bits
from support.workloads import load, noise, weights_of

import kmns

with_transfers = pytest.mark.parametrize("algorithm", ["auto", "hartigan-wong"])


def fit(X, start, algorithm="auto", **options):
    return kmns.kmeans(X, init=start, algorithm=algorithm, metric="cosine", **options)


def at_angles(*angles):
    return np.column_stack([np.cos(angles), np.sin(angles)])


@pytest.mark.parametrize("kind", [None, "zeros", "skewed"])
@pytest.mark.parametrize("name", ["two-centres", "d17-k6", "d60-k50", "tiny-clusters", "binary"])
def test_transfers_improve_on_lloyd_until_no_move_gains(name, kind):
    X, start = load(name)
    weights = weights_of(kind, len(X))
    results = [fit(X, start, algorithm, weights=weights) for algorithm in ["auto", "hartigan-wong"]]
    assert results[0].inertia <= fit(X, start, "lloyd", weights=weights).inertia
    for result in results:
        assert result.converged
        assert_consistent(X, result, weights, "cosine")
        assert_hartigan_optimal(X, result, weights, "cosine")
        assert_array_equal(result.predict(X), result.labels)


@with_transfers
@pytest.mark.parametrize("unit", [0.3, 1e-4, 1e-11])
def test_row_leaves_its_nearest_centre_however_small_the_angles(unit, algorithm):
    X, start = at_angles(0, 2 * unit, 3.5 * unit), at_angles(unit, 3.5 * unit)
    assert fit(X, start, "lloyd").labels.tolist() == [0, 0, 1]
    result = fit(X, start, algorithm)
    assert result.labels.tolist() == [0, 1, 1]
    assert_allclose(result.inertia, 4 * np.sin(0.375 * unit) ** 2)


@with_transfers
@pytest.mark.parametrize("weight", [1, 1e9, 1e20])
@pytest.mark.parametrize(("angle", "label"), [(0.999, 1), (1.001, 0)])
def test_heavy_row_joins_the_nearer_of_two_light_ones(angle, label, weight, algorithm):
    X = at_angles(-0.7, 0.3, 0.3 + angle)
    result = fit(X, X[1:], algorithm, weights=[1, weight, 1])
    assert_same_partition(result.labels, np.array([0, label, 1]))


@with_transfers
def test_rows_that_cancel_are_parted(algorithm):
    X = np.array([[1.0, 0, 0], [-1, 0, 0], [0, 0, 1]])
    start = [[0, 1, 0], [0, 0, 1]]
    assert_allclose(fit(X, start, "lloyd").inertia, 2)
    assert_allclose(fit(X, start, algorithm).inertia, 2 - 2**0.5)


@with_transfers
@pytest.mark.filterwarnings("ignore::kmns.FewDistinctRowsWarning")
def test_parallel_and_opposite_rows_end_where_no_move_gains(algorithm):
    for seed in range(150):
        rng = np.random.default_rng(seed)
        n, d, k = rng.integers(6, 30), rng.choice([1, 2, 3, 9]), rng.integers(2, 6)
        X = noise(3, d, seed)[rng.integers(3, size=n)] * noise(n, 1, seed + 1)
        weights = weights_of([None, "counts", "skewed"][seed % 3], n)
        result = fit(X, noise(k, d, seed + 2), algorithm, weights=weights)
        assert result.converged
        assert_hartigan_optimal(X, result, weights, "cosine")
        assert_array_equal(result.predict(X), result.labels)


def test_threads_and_watching_change_no_bit_and_inertia_never_rises():
    (X, start), records = load("threaded-groups"), []
    assert bits(fit(X, start, threads=3)) == bits(fit(X, start, threads=1, progress=records.append))
    assert any(record.stage == "hartigan-wong" and record.moved for record in records)
    assert (np.diff([record.inertia for record in records]) <= 1e-9).all()
