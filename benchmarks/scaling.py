"""How much of each stage of the default call only one thread can do. Keep the machine idle.

The serial share is the time outside loops that helpers may join, over the time on one thread.
Waiting is the caller's, at the ends of those loops. The speed-up at 16 cores is Amdahl's projection
from the serial share alone, and leaves out memory bandwidth.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from kmns._core import Workspace
from kmns._core.threads import shared_seconds
from kmns._fit.auto_start import auto_start
from kmns._fit.tails import quick_tail
from kmns._input.rows import rows_to_fit
from kmns._metrics.euclidean import EUCLIDEAN
from kmns._result import summarize

from .cases import MILLION, WORKLOADS
from .task import Array

STAGES = ("checks", "start", "lloyd", "hartigan-wong", "result")
NO_LIMIT = 2**62


def stage_times(X: Array, k: int, threads: int, seed: int) -> Array:
    """Return, for each stage, its whole time, that in shared loops, and that spent waiting."""
    marks = [(time.perf_counter(), *shared_seconds())]

    def stage(step: Callable):
        answer = step()
        marks.append((time.perf_counter(), *shared_seconds()))
        return answer

    rows = stage(partial(rows_to_fit, X, threads=threads))
    rng, tail = np.random.default_rng(seed), quick_tail(rows, k)
    start = partial(auto_start, rows, EUCLIDEAN, k, rng)
    run = stage(lambda: Workspace(rows, start(), tail.momentum, tail.batch_transfers))
    stage(partial(run.advance, False, tail.lloyd_steps))
    stage(partial(run.advance, True, NO_LIMIT))
    stage(lambda: summarize(rows, EUCLIDEAN, *run.partition(), run.iteration, "converged"))
    return np.diff(marks, axis=0)


def best_times(X: Array, k: int, seed: int, repeats: int) -> Array:
    """Return the times of the quickest runs on one thread and on two, which take turns."""
    runs = np.array([[stage_times(X, k, t, seed) for t in (1, 2)] for _ in range(repeats)])
    return runs[runs[..., 0].sum(axis=2).argmin(axis=0), [0, 1]]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.scaling", description=__doc__)
    parser.add_argument("--only", metavar="SUBSTRING", default="")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print(f"{'':14}one thread  speed-up  serial  waiting  16 cores  serial share of: {STAGES}")
    for case in (*WORKLOADS[:6], *MILLION):
        if options.only not in case.name:
            continue
        X = case.load()
        one, two = sum(best_times(X, case.k, s, options.repeats) for s in range(options.seeds))
        alone = one[:, 0].sum()
        shares = (two[:, 0] - two[:, 1]) / alone
        print(
            f"{case.name:14}{alone / options.seeds:8.3f} s {alone / two[:, 0].sum():9.2f} "
            f"{shares.sum():7.1%} {two[:, 2].sum() / two[:, 0].sum():8.1%} "
            f"{1 / (shares.sum() + (1 - shares.sum()) / 16):9.1f} ",
            *(f"{share:6.1%}" for share in shares),
            flush=True,
        )


if __name__ == "__main__":
    main()
