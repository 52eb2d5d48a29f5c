"""Writes pickles-0.1.0.pkl to the path given. Run it with that release, not a later one."""

import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import kmns
from kmns.sklearn import KMeans, XMeans

DIAMONDS = np.array([(2, 3), (3, 2), (3, 4), (4, 3), (8, 7), (9, 6), (9, 8), (10, 7)], float)
FRAME = pd.DataFrame(DIAMONDS, columns=["width", "height"])
START = DIAMONDS[[0, 7]]
CLOUDS = np.random.default_rng(0).normal(np.repeat([[0, 0], [30, 30]], 20, axis=0))

objects = {
    "result": kmns.kmeans(FRAME, init=START, weights=[1, 1, 1, 1, 2, 2, 2, 2]),
    "xmeans result": kmns.xmeans(CLOUDS, k_max=3, rng=0),
    "sweep": kmns.sweep(DIAMONDS, [1, 2], rng=0),
    "KMeans": KMeans(2, init=START).fit(FRAME.astype(np.float32)),
    "XMeans": XMeans(k_max=3, random_state=0).fit(CLOUDS),
} | {
    metric: kmns.Model([[3, 4], [12, 5]], metric, ["width", "height"])
    for metric in ("euclidean", "manhattan", "cosine")
}
Path(sys.argv[1]).write_bytes(pickle.dumps(objects, protocol=4))
