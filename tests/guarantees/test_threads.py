"""Helper threads: how many there are, and that nothing depends on their getting a core."""

import os
import resource
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.checks import bits
from support.isolation import isolated
from support.workloads import blobs, fitted, load

import kmns
from kmns._core import threads
from kmns._core.cpu_quota import cpu_quota
from kmns.sklearn import KMeans

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="looks at threads through /proc")

QUERIES = {
    "predict": lambda model, X, **options: model.predict(X, **options),
    "transform": lambda model, X, **options: model.transform(X, **options),
    "nearest": lambda model, X, **options: model.nearest(X, 3, **options)[1],
}


def thread_ids():
    return set(os.listdir("/proc/self/task"))


def threads_started_by(query, count):
    X = blobs(40_000, 16, 20)
    before = thread_ids()
    if query == "estimator":
        KMeans(20, threads=count, random_state=0).fit(X).predict(X)
    else:
        QUERIES[query](kmns.Model(X[:20]), X, threads=count)
    return len(thread_ids() - before)


@on_linux
@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("query", [*QUERIES, "estimator"])
def test_queries_use_the_threads_asked_for(query, count):
    assert isolated(threads_started_by, query, count) == count - 1


@pytest.mark.parametrize("query", QUERIES)
def test_queries_check_threads_and_do_not_depend_on_them(query):
    X, start = load("threaded-groups")
    model = kmns.Model(start)
    assert_array_equal(QUERIES[query](model, X, threads=1), QUERIES[query](model, X, threads=5))
    with pytest.raises(kmns.InputError, match="threads is 0"):
        QUERIES[query](model, X, threads=0)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("columns", [128, 261])
def test_sums_divided_by_column_keep_their_bits(columns, weighted):
    X = blobs(3000, columns, 3)
    options = {"init": X[:2], "weights": 1 + X[:, 0] ** 2 if weighted else None}
    assert bits(kmns.kmeans(X, threads=8, **options)) == bits(kmns.kmeans(X, threads=1, **options))


def fit_on_one_core():
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    X, start = load("threaded-groups")
    return kmns.build_info()["threads"], bits(kmns.kmeans(X, init=start, threads=8))


@on_linux
def test_eight_threads_on_one_core_give_the_same_bits():
    assert isolated(fit_on_one_core) == (1, bits(fitted("threaded-groups", "auto")))


def fit_with_no_room_for_threads():
    X, start = load("threaded-groups")
    before = thread_ids()
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (mapped + (7 << 20), resource.RLIM_INFINITY))
    result = kmns.kmeans(X, init=start, threads=4)
    return len(thread_ids() - before), bits(result)


@on_linux
@pytest.mark.skipif(resource.getrlimit(resource.RLIMIT_STACK)[0] < 8 << 20, reason="small stacks")
def test_fit_goes_on_when_no_thread_can_start():
    assert isolated(fit_with_no_room_for_threads) == (0, bits(fitted("threaded-groups", "auto")))


def fork_while_another_thread_fits():
    X, start = load("threaded-panels")
    expected, done = bits(kmns.kmeans(X, init=start, threads=1)), threading.Event()
    agreed = []

    def fit():
        return bits(kmns.kmeans(X, init=start, threads=3)) == expected

    def keep_fitting():
        while not done.is_set():
            agreed.append(fit())

    (fitter := threading.Thread(target=keep_fitting)).start()
    for delay in np.linspace(0, 0.01, 12):
        time.sleep(delay)
        if (child := os.fork()) == 0:
            signal.alarm(60)
            os._exit(0 if fit() else 1)
        agreed.append(os.waitpid(child, 0)[1] == 0)
    done.set()
    fitter.join()
    return len(agreed) > 12 and all(agreed)


def test_fork_is_safe_at_any_moment_of_a_fit():
    assert isolated(fork_while_another_thread_fits, env={"PYTHONWARNINGS": "ignore"})


def test_import_leaves_the_environment_alone():
    script = (
        "import os, numpy\n"
        "os.putenv = os.unsetenv = None\n"
        "import kmns; kmns.kmeans(numpy.arange(1e5), 4)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.parametrize(
    ("group", "files", "cores"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, np.inf),
        ("0::/a/b", {"a/cpu.max": "50000 100000", "a/b/cpu.max": "400000 100000"}, 1),
        ("0::/hidden/from/the/container", {"cpu.max": "300000 100000"}, 3),
        ("2:cpu,cpuacct:/a", {"cpu/a/cpu.cfs_quota_us": "40", "cpu/a/cpu.cfs_period_us": "10"}, 4),
        ("2:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, np.inf),
        ("3:cpuset:/", {}, np.inf),
        (None, {}, np.inf),
    ],
)
def test_quota_is_read_from_either_version_of_control_groups(group, files, cores, tmp_path):
    named = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (named | ({"proc/self/cgroup": group} if group else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert cpu_quota(tmp_path) == cores


def test_quota_caps_the_default_but_not_a_request(monkeypatch):
    monkeypatch.setattr(threads, "cpu_quota", lambda: 1)
    assert (kmns.build_info()["threads"], threads.thread_count(2)) == (1, 2)
