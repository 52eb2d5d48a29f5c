"""The default threads against threads=1, in the programs that users write.

A figure is the median time on one thread over that of the default; above 1, threads help.
"""

import argparse
import multiprocessing
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import kmns

from .cases import blobs, noise
from .task import Array

# Rows, columns and k, for fits of about 1 ms to 10 s on one thread.
SHAPES = {
    "2k": (2000, 16, 16),
    "10k": (10_000, 16, 24),
    "60k": (60_000, 16, 48),
    "noise": (30_000, 32, 48),
    "huge": (600_000, 64, 400),
}
CALLS = ("kmeans", "as136", "predict", "transform")
# A query is far quicker than a fit of the same rows.
QUERIED_SHAPES = ("60k", "huge")
Timer = Callable[[str, str, int | None], float]

FIRST_CALL = """
import sys, time, numpy as np, kmns
X, k, threads = np.load(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]) or None
began = time.perf_counter()
{}
print(time.perf_counter() - began)
"""
STATEMENTS = {
    "kmeans": "kmns.kmeans(X, k, rng=0, threads=threads)",
    "as136": "kmns.as136(X, X[:k], threads=threads)",
    "predict": "kmns.Model(X[:k]).predict(X, threads=threads)",
    "transform": "kmns.Model(X[:k]).transform(X[:100_000], threads=threads)",
}


@cache
def rows_of(shape: str) -> Array:
    n, d, k = SHAPES[shape]
    return noise(n, d) if shape == "noise" else blobs(n, d, k, spread=1).astype(np.float32)


def time_call(shape: str, call: str, threads: int | None) -> float:
    names = {"kmns": kmns, "X": rows_of(shape), "k": SHAPES[shape][2], "threads": threads}
    statement = compile(STATEMENTS[call], call, "exec")
    began = time.perf_counter()
    exec(statement, names)
    return time.perf_counter() - began


@contextmanager
def rested() -> Iterator[Timer]:
    def after_rest(*job: str | int | None) -> float:
        time.sleep(0.02)
        return time_call(*job)

    time.sleep(0.3)
    yield after_rest


@contextmanager
def first_call() -> Iterator[Timer]:
    def in_new_process(shape: str, call: str, threads: int | None) -> float:
        if not (path := Path(folder, f"{shape}.npy")).exists():
            np.save(path, rows_of(shape))
        arguments = path, str(SHAPES[shape][2]), str(threads or 0)
        script = FIRST_CALL.format(STATEMENTS[call])
        return float(subprocess.check_output([sys.executable, "-c", script, *arguments]))

    with TemporaryDirectory() as folder:
        yield in_new_process


@contextmanager
def after_product() -> Iterator[Timer]:
    def multiply_first(*job: str | int | None) -> float:
        matrix @ matrix
        return time_call(*job)

    matrix = noise(400, 400)
    yield multiply_first


@contextmanager
def beside_busy(count: int) -> Iterator[Timer]:
    busy = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(count)]
    try:
        yield time_call
    finally:
        for process in busy:
            process.kill()
            process.wait()


@contextmanager
def in_pool(workers: int) -> Iterator[Timer]:
    def on_every_worker(*job: str | int | None) -> float:
        repeats = 1 if job[0] in ("noise", "huge") else 8
        return sum(pool.starmap(time_call, [job] * (workers * repeats), chunksize=repeats))

    for shape in SHAPES:
        rows_of(shape)
    with multiprocessing.get_context("fork").Pool(workers) as pool:
        yield on_every_worker


CORES = os.process_cpu_count() or 1
SETTINGS = {
    "rested": rested,
    "first-call": first_call,
    "after-product": after_product,
    "half-busy": partial(beside_busy, max(1, CORES // 2)),
    "all-busy": partial(beside_busy, CORES),
    "pool": partial(in_pool, CORES),
}


def speed_up(timer: Timer, shape: str, call: str, seconds: float) -> tuple[float, float]:
    """Return the time on one thread, and that over the default's. The two take turns."""
    alone, shared = [], []
    deadline = time.perf_counter() + seconds
    while not alone or time.perf_counter() < deadline:
        alone.append(timer(shape, call, 1))
        shared.append(timer(shape, call, None))
    return statistics.median(alone), statistics.median(alone) / statistics.median(shared)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.crowding", description=__doc__)
    parser.add_argument("settings", nargs="*", default=SETTINGS, help=", ".join(SETTINGS))
    parser.add_argument("--shapes", nargs="+", default=SHAPES, choices=SHAPES)
    parser.add_argument("--seconds", type=float, default=2, help="of repeats for each figure")
    options = parser.parse_args()
    for setting in options.settings:
        print(setting)
        ratios = []
        with SETTINGS[setting]() as timer:
            for shape in options.shapes:
                line = f"  {shape:6}"
                for call in CALLS if shape in QUERIED_SHAPES else CALLS[:2]:
                    seconds, ratio = speed_up(timer, shape, call, options.seconds)
                    line += f"  {call} {1000 * seconds:7.1f} ms {ratio:4.2f}"
                    ratios.append(ratio)
                print(line, flush=True)
        print(f"  mean {statistics.geometric_mean(ratios):.2f}, worst {min(ratios):.2f}")


if __name__ == "__main__":
    main()
