"""A read-only memory-mapped file is clustered in place, to the same result as in memory."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.checks import assert_consistent, bits
from support.probes import traced_peak
from support.workloads import blobs, every_algorithm, groups, load, noise, typical_workloads

import kmns
from kmns import _core, _tuning
from kmns._input.rows import rows_to_fit


def mapped(X, folder):
    np.save(folder / "X.npy", X)
    return np.load(folder / "X.npy", mmap_mode="r")


@pytest.fixture
def memory_is_short(monkeypatch):
    """Small files then get the few bounds that a very long one would."""
    monkeypatch.setattr(_tuning, "BOUND_BYTES_ON_DISK", 0)


@pytest.fixture(scope="module", params=[np.float32, np.float64])
def wide_file(request, tmp_path_factory):
    X, _ = groups(noise(6, 256), 4000, 0.01)
    return mapped(X.astype(request.param), tmp_path_factory.mktemp("memmap"))


CALLS = {
    "default": lambda X: kmns.kmeans(X, 6, rng=0),
    "random": lambda X: kmns.kmeans(X, 6, init="random", tol=0.1, rng=0),
    "k-means++": lambda X: kmns.kmeans(X, 6, init="k-means++", rng=0),
    "refine": lambda X: kmns.kmeans(X, 6, refine=True, rng=0),
    "hartigan-wong": lambda X: kmns.kmeans(X, 6, algorithm="hartigan-wong", rng=0),
    "weights": lambda X: kmns.kmeans(X, 6, weights=np.arange(len(X)) % 3, rng=0),
    "cosine": lambda X: kmns.kmeans(X, 6, metric="cosine", rng=0),
    "repair": lambda X: kmns.kmeans(X, init=np.ones((6, 256))),
    "slice": lambda X: kmns.kmeans(X[1000:], 6, rng=0),
    "predict": lambda X: kmns.Model(X[:6]).predict(X),
    "nearest": lambda X: kmns.Model(X[:6], "cosine").nearest(X, 2),
}


@pytest.mark.parametrize("call", CALLS)
def test_the_file_is_never_copied(wide_file, call, tune):
    # Only a sample is, and that of a long file is as small a part of it as this.
    tune(MOST_SAMPLED_VALUES=wide_file.size // 32)
    # Under a byte a value, which rules out even a mask or a narrower copy.
    assert traced_peak(lambda: CALLS[call](wide_file)) < wide_file.size


def test_finding_a_nan_does_not_copy_the_file(tmp_path):
    X = np.zeros((20_000, 256), np.float32)
    X[19_000, 7] = np.nan
    X = mapped(X, tmp_path)

    def refuse():
        with pytest.raises(kmns.InputError, match=r"row 19000, column 7 \(1 in all\)"):
            kmns.kmeans(X, 3)

    assert traced_peak(refuse) < X.size


@pytest.mark.usefixtures("memory_is_short")
def test_a_long_file_gets_fewer_bounds(tmp_path):
    X = blobs(50_000, 32, 400).astype(np.float32)
    on_disk, in_memory = (
        traced_peak(lambda rows=rows: kmns.kmeans(rows, init=X[:400], tol=0.5))
        for rows in (mapped(X, tmp_path), X)
    )
    assert on_disk < in_memory - 32 * len(X)


@pytest.mark.usefixtures("memory_is_short")
@every_algorithm
@typical_workloads
def test_a_file_gives_the_same_bits_as_memory(name, algorithm, tmp_path):
    X, start = load(name)
    file = mapped(X, tmp_path)
    result, expected = (kmns.kmeans(rows, init=start, algorithm=algorithm) for rows in (file, X))
    assert bits(result) == bits(expected)
    assert_array_equal(result.predict(file), expected.predict(X))


@pytest.mark.usefixtures("memory_is_short")
@pytest.mark.parametrize("refine", [False, True])
def test_a_file_gets_the_same_default_start_as_memory(refine, tmp_path):
    X, _ = load("threaded-panels")
    results = [kmns.kmeans(rows, 20, rng=0, refine=refine) for rows in (mapped(X, tmp_path), X)]
    assert bits(results[0]) == bits(results[1])


def workspace_bytes(X, k):
    return _core.Workspace(rows_to_fit(X), np.array(X[:k]))._buffer.size


@pytest.mark.usefixtures("memory_is_short")
@pytest.mark.parametrize("algorithm", ["lloyd", "hartigan-wong"])
@pytest.mark.parametrize("k", [3, 16, 17, 48, 130, 300])
def test_every_layout_of_bounds_gives_the_same_labels(k, algorithm, tmp_path):
    # The number of columns selects the kernel and the kind of bounds, differently for a long file.
    widths, laid_out_differently = [*range(1, 19), 24, 31, 32, 33, 48, 56, 64, 65, 96, 144], 0
    for d in widths:
        X = noise(400, d)
        file = mapped(X, tmp_path)
        laid_out_differently += workspace_bytes(file, k) != workspace_bytes(X, k)
        result = kmns.kmeans(file, init=X[:k], algorithm=algorithm)
        assert bits(result) == bits(kmns.kmeans(X, init=X[:k], algorithm=algorithm)), d
        assert_consistent(X, result)
    assert laid_out_differently >= len(widths) // 3  # Short rows have one layout
