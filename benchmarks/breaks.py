"""The exact fit of one column against ckwrap's: python -m benchmarks.breaks [--k 7 64]."""

import argparse
import time

import ckwrap
import numpy as np

import kmns


def mixture(rng, n):
    group = rng.integers(12, size=n)
    return rng.normal(rng.uniform(0, 50, 12)[group], rng.uniform(0.1, 3, 12)[group])


COLUMNS = {
    "log-normal": lambda rng, n: rng.lognormal(size=n),
    "uniform": lambda rng, n: rng.random(n),
    "mixture": mixture,
    "integers": lambda rng, n: rng.integers(100_000, size=n).astype(float),
    "student": lambda rng, n: rng.standard_t(2, n),
}


def measure(fit, x, k, repeats):
    """The least time, and the inertia of the labels."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        labels = fit(x, k).labels
        times.append(time.perf_counter() - start)
    means = np.bincount(labels, x) / np.bincount(labels)
    return min(times), np.square(x - means[labels]).sum()


def natural_breaks(x, k):
    return kmns.kmeans(x, k, refine=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--k", type=int, nargs="+", default=[7, 64])
    parser.add_argument("--only", nargs="+", choices=COLUMNS, default=COLUMNS)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print(f"{'':10}     k   kmns, ms  ckwrap, ms   ratio  excess inertia")
    for name in options.only:
        x = COLUMNS[name](np.random.default_rng(options.seed), options.rows)
        for k in options.k:
            ours, inertia = measure(natural_breaks, x, k, options.repeats)
            theirs, target = measure(ckwrap.ckmeans, x, k, options.repeats)
            times = f"{1e3 * ours:10.2f} {1e3 * theirs:11.2f} {theirs / ours:7.1f}"
            print(f"{name:10} {k:5} {times} {inertia / target - 1:15.1e}", flush=True)
