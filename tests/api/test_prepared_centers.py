"""A model keeps its converted centres, and no caller can tell but by the time taken."""

import copy
import multiprocessing
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.checks import digest
from support.workloads import every_metric, noise

import kmns

CENTERS, X = noise(300, 100, seed=1), noise(2100, 100)
QUERIES = [
    lambda model, rows: [model.predict(rows)],
    lambda model, rows: model.nearest(rows, 1),
    lambda model, rows: model.nearest(rows, 5, threads=3),
    lambda model, rows: [model.transform(rows)],
    lambda model, rows: [model.transform(rows, np.float32)],
]
CALLS = [
    (query, X[length : 2 * length].astype(dtype))
    for length in (1, 200, 3)
    for dtype in (np.float32, np.float64)
    for query in QUERIES
]


def answers(model):
    return [digest(*query(model, rows)) for query, rows in CALLS]


@every_metric
def test_used_model_answers_as_a_new_one(metric):
    centers = np.r_[CENTERS[:5], CENTERS]
    expected = [digest(*query(kmns.Model(centers, metric), rows)) for query, rows in CALLS]
    model = kmns.Model(centers, metric)
    assert answers(model) == expected
    model.predict(X)  # So many rows make it set copies aside
    with pytest.raises(kmns.InputError, match="NaN"):
        model.predict(X[:9] * np.nan)
    assert answers(model) == expected


def test_threads_can_share_a_model():
    model, expected = kmns.Model(CENTERS), answers(kmns.Model(CENTERS))
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(answers, [model] * 18)) == [expected] * 18


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_used_model_works_after_fork():
    model, context = kmns.Model(CENTERS), multiprocessing.get_context("fork")
    expected, queue = answers(model), context.Queue()
    child = context.Process(target=lambda: queue.put(answers(model)))
    child.start()
    assert queue.get(timeout=60) == expected
    child.join()


def test_pickles_and_copies_hold_only_the_centres():
    model = kmns.Model(CENTERS)
    unused, expected = pickle.dumps(model), answers(model)
    assert pickle.dumps(model) == unused
    assert answers(copy.copy(model)) == answers(copy.deepcopy(model)) == expected


@pytest.mark.parametrize("query", QUERIES)
def test_repeated_call_makes_no_copy_of_the_centres(query):
    model = kmns.Model(CENTERS)
    query(model, X[:8])
    tracemalloc.start()
    query(model, X[8:16])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < CENTERS.nbytes / 8


def test_memory_kept_does_not_grow_with_rows_or_calls():
    def kept_after(rows, repeats):
        model = kmns.Model(CENTERS)
        tracemalloc.start()
        for _ in range(repeats):
            model.predict(rows, 1), model.nearest(rows, 3, 1), model.transform(rows, threads=1)
        kept = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        return kept

    assert kept_after(X, 5) < kept_after(X[:10], 1) + 8000
