"""Guarantee 3: threads, CPU level and float32 storage never change a bit of the answer."""

import os

import numpy as np
import pytest
from support.checks import bits, digest
from support.isolation import isolated
from support.workloads import (
    FITS,
    METRICS,
    THREADED,
    TYPICAL,
    WORKLOADS,
    blobs,
    every_fit,
    every_metric,
    fitted,
    load,
    tie_heavy_inputs,
    weights_of,
)

import kmns

FLOAT32 = [name for name in WORKLOADS if WORKLOADS[name].dtype is np.float32]


def seeded_bits(X, k, table_types=(np.float64, np.float32), **options):
    result = kmns.kmeans(X, k, rng=7, **options)
    rows = X[:500]
    scores = digest(result.predict(rows), *result.model.nearest(rows, 2))
    tables = [result.transform(rows, dtype) for dtype in table_types]
    return bits(result) | {"scores": scores, "tables": digest(*tables)}


@every_fit
@pytest.mark.parametrize("name", THREADED)
def test_threads_do_not_change_a_fit(name, fit):
    for threads in 1, 3:
        assert bits(FITS[fit](*load(name), threads=threads)) == bits(fitted(name, fit))


def test_one_to_eight_threads_agree_from_one_seed():
    X = blobs(20_000, 8, 12).astype(np.float32)
    first, *others = (seeded_bits(X, 12, threads=threads) for threads in range(1, 9))
    assert others == [first] * 7


@every_metric
def test_threads_do_not_change_a_weighted_fit(metric):
    X, _ = load("threaded-wide")
    options = {"metric": metric, "weights": weights_of("zeros", len(X))}
    assert seeded_bits(X, 6, threads=1, **options) == seeded_bits(X, 6, threads=3, **options)


def test_threads_do_not_change_the_winning_start():
    X, _ = load("plane")
    assert seeded_bits(X, 12, n_init=8, threads=1) == seeded_bits(X, 12, n_init=8, threads=3)


@every_fit
@pytest.mark.parametrize("name", FLOAT32)
def test_float32_fits_as_its_float64_copy(name, fit):
    X, start = load(name)
    assert bits(FITS[fit](X.astype(float), start.astype(float))) == bits(fitted(name, fit))


@every_metric
@pytest.mark.parametrize("name", ["plane", "d9-k17", "d67-k10", "heavy-tails", "offset-wide"])
def test_float32_is_seeded_and_scored_as_its_float64_copy(name, metric):
    X, start = load(name)
    single = seeded_bits(X, len(start), metric=metric)
    assert single == seeded_bits(X.astype(float), len(start), metric=metric)


def answers():
    """All but `transform`, whose last digits may depend on the CPU."""
    found = {
        (name, fit): bits(fitted(name, fit)) for name in WORKLOADS for fit in ("as136", "auto")
    }
    for name in WORKLOADS:
        X, start = load(name)
        found[name, "seeded"] = seeded_bits(X, len(start), ())
    for name in TYPICAL[:4]:
        X, start = load(name)
        weights = weights_of("fractions", len(X))
        for metric in METRICS:
            found[name, metric] = seeded_bits(X, len(start), (), metric=metric, weights=weights)
    # These reach momentum, the early handover, the tree start and, with VNNI, 8 bits.
    for shape, k in [((12_000, 9), 12), ((10_000, 3), 200), ((1600, 64), 520)]:
        X = blobs(*shape, 30)
        for metric in ["euclidean", "cosine"]:
            found[shape, metric] = seeded_bits(X, k, (), metric=metric)
    for name in TYPICAL[:4]:
        X, start = load(name)
        found[name, "refined"] = seeded_bits(X, len(start), (), refine=20)
    for number, (X, start) in enumerate(tie_heavy_inputs(300, seed=3)):
        if len(np.unique(X, axis=0)) >= len(start):
            found[number] = bits(FITS["hartigan-wong"](X, start)), seeded_bits(X, len(start), ())
    return kmns.build_info()["cpu"], found


def test_cpu_level_does_not_change_an_answer():
    in_use, expected = answers()
    others = [level for level in kmns.build_info()["cpu_levels"] if level != in_use]
    if not others:
        pytest.skip("this machine has one CPU level")
    for level in others:
        assert isolated(answers, env={"KMNS_CPU": level}) == (level, expected)


def test_build_info_describes_the_build():
    info = kmns.build_info()
    assert info["version"] == kmns.__version__
    assert info["compiler"]
    assert info["cpu"] in info["cpu_levels"]
    assert "baseline" in info["cpu_levels"]
    assert 1 <= info["threads"] <= os.cpu_count()


def test_cpu_level_above_the_machine_is_only_a_cap():
    info = isolated(kmns.build_info, env={"KMNS_CPU": "avx512"})
    assert info["cpu"] in info["cpu_levels"]


def test_default_threads_obey_the_openmp_variable():
    assert isolated(kmns.build_info, env={"OMP_NUM_THREADS": "1"})["threads"] == 1


def test_default_threads_obey_threadpoolctl():
    threadpoolctl = pytest.importorskip("threadpoolctl")
    before = kmns.build_info()["threads"]
    with threadpoolctl.threadpool_limits(1):
        assert kmns.build_info()["threads"] == 1
    assert kmns.build_info()["threads"] == before
