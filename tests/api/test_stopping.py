"""`max_iter`, `tol` and `progress`: watching a run, and ending it early."""

import itertools
import sys

import numpy as np
import pytest
from support.checks import assert_consistent, bits
from support.workloads import FITS, every_algorithm, every_metric, fitted, load

import kmns

NAME = "d20-k40"
X, START = load(NAME)


def iterations_of(algorithm, name=NAME, **options):
    records = []
    result = FITS[algorithm](*load(name), progress=records.append, **options)
    return result, records


@every_algorithm
def test_iteration_limit_warns_and_returns_the_work_so_far(algorithm):
    finished, inertias = fitted(NAME, algorithm), []
    for max_iter in range(1, finished.n_iter):
        with pytest.warns(kmns.ConvergenceWarning, match="max_iter"):
            result = FITS[algorithm](X, START, max_iter=max_iter)
        assert (result.n_iter, result.converged, result.stop_reason) == (
            max_iter,
            False,
            "max_iter",
        )
        assert_consistent(X, result)
        inertias.append(result.inertia)
    assert inertias == sorted(inertias, reverse=True)
    assert bits(FITS[algorithm](X, START, max_iter=finished.n_iter)) == bits(finished)


def test_default_counts_the_iterations_of_both_stages():
    result, records = iterations_of("auto")
    stages = [stage for stage, _ in itertools.groupby(record.stage for record in records)]
    assert stages == ["lloyd", "hartigan-wong"]
    assert result.n_iter > fitted(NAME, "lloyd").n_iter


def test_warning_points_at_the_caller():
    with pytest.warns(kmns.ConvergenceWarning) as caught:
        kmns.kmeans(X, 40, n_init=3, max_iter=1, rng=0)
    assert [warning.filename for warning in caught] == [__file__]


@every_algorithm
@pytest.mark.parametrize("name", [NAME, "offset", "far-pairs", "threaded-narrow"])
def test_progress_reports_each_iteration_and_changes_nothing(name, algorithm):
    result, records = iterations_of(algorithm, name)
    assert bits(result) == bits(fitted(name, algorithm))
    assert all(isinstance(record, kmns.Progress) for record in records)
    assert [record.iteration for record in records] == list(range(1, result.n_iter + 1))
    inertias = np.array([record.inertia for record in records])
    assert np.all(inertias[1:] <= inertias[:-1] * (1 + 1e-6))
    assert inertias[-1] == pytest.approx(result.inertia, rel=1e-6)
    assert records[-1].moved == 0


@every_metric
@pytest.mark.filterwarnings("ignore::kmns.ConvergenceWarning")
def test_progress_counts_the_rows_that_moved(metric):
    _, records = iterations_of("lloyd", metric=metric)
    second, third = (FITS["lloyd"](X, START, metric=metric, max_iter=limit) for limit in (2, 3))
    assert records[2].moved == np.count_nonzero(second.labels != third.labels)
    assert records[2].inertia == pytest.approx(third.inertia, rel=1e-9)


@every_algorithm
def test_callback_can_stop_the_run(algorithm):
    result = FITS[algorithm](X, START, progress=lambda record: record.iteration == 2)
    assert (result.n_iter, result.converged, result.stop_reason) == (2, False, "callback")
    assert_consistent(X, result)


def test_callback_stops_the_remaining_starts_too():
    records = []
    result = kmns.kmeans(X, 40, n_init=5, rng=0, progress=lambda r: records.append(r) or True)
    assert (len(records), result.stop_reason) == (1, "callback")
    assert_consistent(X, result)


def test_exception_in_a_callback_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        kmns.kmeans(X, 5, n_init=3, progress=lambda record: 1 / 0)


def test_progress_bar_goes_to_stderr_and_changes_nothing(capsys):
    pytest.importorskip("tqdm")
    assert bits(kmns.kmeans(X, init=START, progress=True)) == bits(fitted(NAME, "auto"))
    printed = capsys.readouterr()
    assert printed.err
    assert not printed.out


def test_progress_bar_without_tqdm_says_what_to_install(monkeypatch):
    for module in "tqdm", "tqdm.auto":
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match="install"):
        kmns.kmeans(X, 3, progress=True)


@pytest.mark.parametrize(
    ("algorithm", "metric", "tol"),
    [
        ("auto", "euclidean", 3e-3),
        ("lloyd", "euclidean", 1e-2),
        ("hartigan-wong", "euclidean", 1e-2),
        ("lloyd", "manhattan", 1e-2),
        ("lloyd", "cosine", 1e-2),
    ],
)
def test_tolerance_ends_the_run_at_the_first_small_gain(algorithm, metric, tol):
    _, records = iterations_of(algorithm, metric=metric)
    pairs = itertools.pairwise(records)
    last = next(new for old, new in pairs if old.inertia - new.inertia < tol * old.inertia)
    result = FITS[algorithm](X, START, metric=metric, tol=tol)
    assert (result.n_iter, result.stop_reason, result.converged) == (last.iteration, "tol", False)
    assert_consistent(X, result, metric=metric)
