"""Time to quality on embeddings, beside SuperKMeans and faiss. Keep the machine idle.

That is the time of the first `kmeans(X, k, tol=t)`, as t falls, whose centres are at least as good
as the specialist's. A ratio is the specialist's time over it.
"""

import argparse
import subprocess
import sys
import time
from functools import cache
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import numpy as np

import kmns

from . import specialists
from .__main__ import set_environment
from .cases import cached, fashion
from .glosses import glosses
from .task import Array

TOLERANCES = (1e-2, 3e-3, 1e-3, 3e-4, 1e-4, 0)
MANY = (256, 1024, 4096, 16_384)


def sub_space(first: int) -> Array:
    return np.ascontiguousarray(cached("glosses", glosses)[:, first : first + 8])


DATA = {
    "glosses": (lambda: cached("glosses", glosses), MANY),
    "fashion": (fashion, MANY),
    **{f"sub-space-{j}": (lambda j=j: sub_space(8 * j), (256,)) for j in (0, 16, 32)},
}


def inertia(X: Array, centers: Array) -> float:
    return float(np.square(kmns.Model(centers).nearest(X, 1)[1]).sum())


def train_specialist(python: str, name: str, X: Array, k: int) -> tuple[float, float]:
    with TemporaryDirectory() as folder:
        rows, centers = Path(folder, "rows.npy"), Path(folder, "centers.npy")
        np.save(rows, X)
        command = [python, specialists.__file__, name, rows, str(k), centers]
        seconds = float(subprocess.check_output(command).split()[-1])
        return seconds, inertia(X, np.load(centers))


def compare(X: Array, k: int, options: argparse.Namespace) -> dict[str, float]:
    @cache
    def ours(tol: float) -> tuple[float, float]:
        times = []
        while sum(times) < 1:
            began = time.perf_counter()
            fit = kmns.kmeans(X, k, tol=tol, rng=options.seed)
            times.append(time.perf_counter() - began)
        return min(times), inertia(X, fit.centers)

    ratios = {}
    for name in options.against:
        seconds, quality = train_specialist(options.python, name, X, k)
        line = f"  {name:14}{seconds:7.2f} s {quality:12.6g}  "
        tol = next((tol for tol in TOLERANCES if ours(tol)[1] <= quality), None)
        if tol is None:
            print(line + "not reached", flush=True)
            continue
        ratios[name] = seconds / ours(tol)[0]
        line += "kmns {:6.2f} s {:12.6g}".format(*ours(tol))
        print(f"{line}  tol={tol:<7g}{ratios[name]:5.2f}x", flush=True)
    if options.converge:
        print("  converged     {:7.2f} s {:12.6g}".format(*ours(0)), flush=True)
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.embeddings", description=__doc__)
    add, names = parser.add_argument, list(specialists.SPECIALISTS)
    add("--only", metavar="SUBSTRING", default="", help="of the data's name")
    add("--k", type=int, nargs="+", help="only these of each data set's numbers of centres")
    add("--against", nargs="+", default=names, choices=names)
    add("--python", default=sys.executable, help="one that has the dependency group `specialists`")
    add("--converge", action="store_true", help="also time the default call")
    add("--seed", type=int, default=0)
    options = parser.parse_args()
    set_environment(None)
    rows = []
    for name, (load, counts) in DATA.items():
        for k in counts:
            if options.only in name and k in (options.k or counts):
                print(f"{name}, k = {k}")
                rows.append(compare(load(), k, options))
    for name in options.against:
        if ratios := [row[name] for row in rows if name in row]:
            mean, worst = geometric_mean(ratios), min(ratios)
            print(f"{name}, {len(ratios)} of {len(rows)}: mean {mean:.2f}x, worst {worst:.2f}x")


if __name__ == "__main__":
    main()
