"""Guarantees 4 and 5 hold for the default call's momentum, batches and early handover."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.checks import assert_consistent, assert_hartigan_optimal, bits
from support.workloads import load, noise, weights_of

import kmns
from kmns._fit.tails import Tail

NEVER = 1 << 62
NAMES = ["one-column", "plane", "d17-k6", "d67-k10", "heavy-tails", "far-pairs", "lattice"]


@pytest.fixture(params=["momentum", "handover"])
def tail(request, tune):
    """Small data then ends as large data does."""
    per_center = 0 if request.param == "momentum" else NEVER
    tune(ROWS_FOR_A_QUICK_TAIL=0, ROWS_PER_CENTER_FOR_MOMENTUM=per_center)
    return request.param


@pytest.mark.usefixtures("tail")
@pytest.mark.parametrize("kind", [None, "skewed", "zeros"])
@pytest.mark.parametrize("name", NAMES)
def test_default_ends_converged_where_no_move_gains(name, kind, tune):
    X, start = load(name)
    weights = weights_of(kind, len(X))
    tune(SEARCHED_PER_CENTER=4, SEARCHED_VALUES=1)  # A rough start leaves a long tail
    result = kmns.kmeans(X, len(start), weights=weights, rng=0)
    assert result.converged
    assert_consistent(X, result, weights)
    assert_hartigan_optimal(X, result, weights)


@pytest.mark.usefixtures("tail")
@pytest.mark.parametrize("seed", range(5))
def test_cosine_ends_where_no_move_gains(seed):
    X = noise(3000, 3)
    result = kmns.kmeans(X, 6, metric="cosine", rng=seed)
    assert result.converged
    assert_consistent(X, result, metric="cosine")
    assert_hartigan_optimal(X, result, metric="cosine")


def test_watching_changes_no_bit_and_shows_the_tail(tail, tune):
    X, records, plain = noise(6000, 3), [], []
    result = kmns.kmeans(X, 8, rng=0, progress=records.append)
    assert bits(result) == bits(kmns.kmeans(X, 8, rng=0))
    assert [record.iteration for record in records] == list(range(1, result.n_iter + 1))
    assert_allclose(records[-1].inertia, result.inertia)

    tune(ROWS_FOR_A_QUICK_TAIL=NEVER)
    kmns.kmeans(X, 8, rng=0, progress=plain.append)
    steps, plain_steps = (sum(r.stage == "lloyd" for r in run) for run in (records, plain))
    assert steps < plain_steps
    assert (steps == 2) == (tail == "handover")


@pytest.mark.usefixtures("tail")
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("max_iter", [1, 2, 3, 4])
def test_run_that_is_cut_short_agrees_with_itself(max_iter, metric):
    X, records = noise(6000, 5), []
    with pytest.warns(kmns.ConvergenceWarning):
        result = kmns.kmeans(X, 8, metric=metric, max_iter=max_iter, rng=0)
    assert result.n_iter == max_iter
    assert_consistent(X, result, metric=metric)

    def stop(record):
        records.append(record)
        return record.iteration == max_iter

    assert bits(kmns.kmeans(X, 8, metric=metric, rng=0, progress=stop)) == bits(result)
    assert_allclose(records[-1].inertia, result.inertia)


@pytest.mark.usefixtures("tail")
def test_tolerance_is_judged_by_steps_that_never_raise_the_inertia():
    records = []
    kmns.kmeans(noise(6000, 3), 8, tol=1e-9, rng=0, progress=records.append)
    assert (np.diff([record.inertia for record in records]) <= 1e-9).all()


def test_batches_leave_few_transfers_and_a_lower_inertia(monkeypatch):
    X = noise(10_000, 24)

    def transfers_and_inertia():
        records = []
        inertia = kmns.kmeans(X, 20, rng=0, progress=records.append).inertia
        return sum(record.moved for record in records if record.stage != "lloyd"), inertia

    few, low = transfers_and_inertia()
    monkeypatch.setattr(kmns._kmeans, "quick_tail", lambda rows, k: Tail(momentum=True))
    many, high = transfers_and_inertia()
    assert few < many / 2
    assert low < high


@pytest.mark.parametrize("kind", [None, "skewed"])
@pytest.mark.parametrize("columns", [3, 70])
def test_batches_have_the_same_bits_on_every_path(columns, kind, force, tune):
    tune(ROWS_FOR_A_QUICK_TAIL=0, ROWS_PER_CENTER_FOR_MOMENTUM=0)
    X, weights, answers = noise(1200, columns), weights_of(kind, 1200), []
    for threads, paths in [
        (1, {}),
        (3, {"groups": 3, "quantize": 1, "bits": 0, "steps": 1}),
        (2, {"groups": 3, "rows_in_lanes": 0, "fine_slots": 48, "bits": 16}),
        (1, {"groups": 1, "quantize": 0, "bits": 8}),
    ]:
        force(**paths)
        answers.append(bits(kmns.kmeans(X, 36, weights=weights, rng=0, threads=threads)))
    assert all(answer == answers[0] for answer in answers)
