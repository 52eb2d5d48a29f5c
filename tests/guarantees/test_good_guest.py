"""Guarantee 7: kmns leaves its input, its process and the process's other threads alone."""

import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.checks import bits
from support.isolation import isolated
from support.workloads import FITS, TYPICAL, every_metric, fitted, load, noise

import kmns


@every_metric
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_input_is_neither_changed_nor_shared(dtype, metric):
    X, start, weights = noise(300, 4).astype(dtype), noise(5, 4, seed=1), np.arange(300.0)
    before = [array.copy() for array in (X, start, weights)]
    results = [kmns.kmeans(X, init=start, metric=metric, weights=weights), kmns.as136(X, start)]
    for result in results:
        result.predict(X), result.transform(X), result.model.nearest(X, 2)
        assert not np.shares_memory(result.centers, start)
    for array, copy in zip((X, start, weights), before, strict=True):
        assert_array_equal(array, copy)
        assert array.flags.writeable


def test_global_random_state_is_left_alone():
    before = np.random.get_state()[1:3]  # noqa: NPY002
    kmns.kmeans(noise(50, 2), 3)
    np.testing.assert_equal(np.random.get_state()[1:3], before)  # noqa: NPY002


def test_nothing_is_printed_unasked(capfd):
    X, start = load("plane")
    for fit in FITS.values():
        fit(X, start).predict(X)
    kmns.kmeans(X, 3, n_init=2, metric="manhattan")
    assert capfd.readouterr() == ("", "")


def test_python_threads_can_fit_at_once():
    jobs = [(name, fit) for name in TYPICAL for fit in FITS]
    expected = [bits(fitted(*job)) for job in jobs]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda job: bits(FITS[job[1]](*load(job[0]))), jobs)) == expected


@pytest.mark.parametrize("fit", ["as136", "lloyd"])
def test_gil_is_released(fit):
    """Compares CPU time, not wall time, so that a busy machine cannot fail it."""
    X, done = noise(10_000, 64), threading.Event()

    def spin():
        while not done.is_set():
            pass
        return time.thread_time()

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)  # so that a kernel which holds the GIL starves the spinner
    try:
        with ThreadPoolExecutor(1) as pool:
            spinner, started = pool.submit(spin), time.thread_time()
            try:
                FITS[fit](X, X[:40], threads=1)
            finally:
                done.set()
            assert spinner.result() > 0.2 * (time.thread_time() - started)
    finally:
        sys.setswitchinterval(interval)


def fit_around_a_fork():
    def fit():
        X, _ = load("threaded-panels")
        return bits(kmns.kmeans(X, 20, rng=0, threads=2)), bits(
            kmns.kmeans(X[:300], 4, n_init=4, rng=0)
        )

    before = fit()
    warnings.simplefilter("ignore", DeprecationWarning)  # Python 3.12 warns of fork with threads
    if (child := os.fork()) == 0:
        signal.alarm(60)
        os._exit(0 if fit() == before else 1)
    return os.waitpid(child, 0)[1], fit() == before


def test_parent_and_child_both_fit_after_fork():
    assert isolated(fit_around_a_fork) == (0, True)


@pytest.mark.skipif(sys.platform != "linux", reason="finds libgomp through /proc")
def test_child_fits_after_fork_when_an_older_openmp_runtime_came_first(tmp_path):
    """As PyTorch's does. The stand-in is our libgomp, renamed and with no way to end threads."""
    mapped = Path("/proc/self/maps").read_text().split()
    library = Path(next(word for word in mapped if "/libgomp" in word)).read_bytes()
    stand_in = tmp_path / "libolder.so"
    stand_in.write_bytes(
        library.replace(b"libgomp", b"libgold").replace(b"omp_pause_res", b"omp_never_res")
    )
    assert not hasattr(ctypes.CDLL(str(stand_in)), "omp_pause_resource_all")
    script = (
        f"import ctypes; ctypes.CDLL({str(stand_in)!r}, ctypes.RTLD_GLOBAL)\n"
        "from guarantees.test_good_guest import fit_around_a_fork; print(fit_around_a_fork())"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parents[1])
    assert printed.strip() == b"(0, True)"


def interrupt_then_fit(stage):
    """Each call would take many minutes, so only an answered signal gets past it."""
    X = np.random.default_rng(0).random((1_000_000, 16), dtype=np.float32)
    start = X[:100_000]
    calls = {
        "default": lambda: kmns.kmeans(X, len(start)),
        "seeding": lambda: kmns.kmeans(X, len(start), init="k-means++"),
        "lloyd": lambda: kmns.kmeans(X, init=start, algorithm="lloyd"),
        "as136": lambda: kmns.as136(X, start),
        "manhattan": lambda: kmns.kmeans(X, init=start, metric="manhattan"),
        "starts": lambda: kmns.kmeans(X[:2000], 50, n_init=100_000),
    }
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        calls[stage]()
    except KeyboardInterrupt:
        return bits(fitted("threaded-narrow", "auto"))
    return "not interrupted"


@pytest.mark.parametrize("stage", ["default", "seeding", "lloyd", "as136", "manhattan", "starts"])
def test_ctrl_c_is_answered_and_the_next_fit_works(stage):
    expected = bits(fitted("threaded-narrow", "auto"))
    assert isolated(interrupt_then_fit, stage, seconds=60) == expected
