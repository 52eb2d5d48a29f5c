"""Trains one specialist, and prints the seconds: specialists.py NAME ROWS.npy K CENTRES.npy

It needs only NumPy and that library, so it can run under another Python than kmns.
"""

import sys
import time
from functools import partial

import numpy as np


def superkmeans(n, d, k, all_rows=False, **options):
    from superkmeans import SuperKMeans

    if all_rows:
        options |= {"sampling_fraction": 1.0, "max_points_per_cluster": n}
    return lambda X: SuperKMeans(k, d, **options).train(X)


def faiss(n, d, k):
    from faiss import Kmeans

    def train(X):
        fit = Kmeans(d, k)
        fit.train(X)
        return fit.centroids

    return train


#: Each has its own defaults but for what is named. The first sets the headline figure.
SPECIALISTS = {
    "flat-all-rows": partial(superkmeans, hierarchical=False, all_rows=True),
    "flat": partial(superkmeans, hierarchical=False),
    "hierarchical": partial(superkmeans, hierarchical=True),
    "quantised": partial(superkmeans, hierarchical=False, quantizer="sq8"),
    "faiss": faiss,
}

if __name__ == "__main__":
    name, rows, k, centers = sys.argv[1:]
    X = np.load(rows)
    train, times = SPECIALISTS[name](*X.shape, int(k)), []
    while sum(times) < 1:
        began = time.perf_counter()
        found = train(X)
        times.append(time.perf_counter() - began)
    np.save(centers, found)
    print(min(times))
