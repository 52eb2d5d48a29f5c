"""Other libraries' calls. Each function does its imports and set-up, then returns the part to time.

All get the same input as kmns, so a conversion that a library needs is part of its time. R is the
exception: it is timed from its own matrix. Labels that cost a peer an extra pass are not timed.
"""

import math
import shutil
import subprocess
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from .task import SWEPT, Array, Call, Outcome, Skip, Task, in_dask_chunks

MAX_ITER = 100_000


def single(X: Any) -> Array:
    return np.ascontiguousarray(X, np.float32)


def start_like_data(task: Task) -> Array:
    return single(task.start) if np.asarray(task.X).dtype == np.float32 else task.start


def refuse_weights(task: Task) -> None:
    if task.weights is not None:
        raise Skip("takes no weights")


def sklearn(task: Task, package: str = "sklearn", **options: Any) -> Call:
    """To convergence from a shared start, if there is one; otherwise with its own defaults."""
    estimator = import_module(f"{package}.cluster").KMeans
    if task.start is not None:
        options |= {"init": start_like_data(task), "tol": 0, "max_iter": MAX_ITER}
    if package == "sklearnex":
        options["n_jobs"] = task.threads  # its TBB ignores OMP_NUM_THREADS

    def call(seed: int) -> Outcome:
        fit = estimator(task.k, random_state=seed, **options)
        fit.fit(task.X, sample_weight=task.weights)
        return Outcome(fit.labels_, fit.n_iter_, fit.n_iter_ < MAX_ITER)

    return call


def sklearn_every_k(task: Task) -> Call:
    from sklearn.cluster import KMeans

    def call(seed: int) -> Outcome:
        for k in range(1, min(256, math.isqrt(len(task.X))) + 1):  # xmeans' default range
            KMeans(k, random_state=seed).fit(task.X)
        return Outcome()

    return call


def sklearn_sweep(task: Task) -> Call:
    from sklearn.cluster import KMeans
    from sklearn.metrics import silhouette_score

    def call(seed: int) -> Outcome:
        for k in SWEPT:
            labels = KMeans(k, random_state=seed).fit_predict(task.X)
            silhouette_score(task.X, labels, sample_size=5000, random_state=seed)
        return Outcome()

    return call


def matrix_product(task: Task) -> Call:
    X, centers = single(task.X), single(task.start)
    products = np.empty((len(X), task.k), np.float32)

    def call(_: int) -> Outcome:
        np.matmul(X, centers.T, out=products)
        return Outcome()

    return call


def sklearn_seeding(task: Task) -> Call:
    from sklearn.cluster import kmeans_plusplus

    return lambda seed: Outcome(centers=kmeans_plusplus(task.X, task.k, random_state=seed)[0])


def sklearn_model(task: Task) -> Any:
    from sklearn.cluster import KMeans

    centers = start_like_data(task)
    model = KMeans(task.k, init=centers, max_iter=1).fit(centers)
    model.cluster_centers_ = centers
    return model


def sklearn_predict(task: Task, rows: int | None = None) -> Call:
    model, X = sklearn_model(task), task.X[:rows]
    return lambda _: Outcome(model.predict(X))


def sklearn_transform(task: Task) -> Call:
    model = sklearn_model(task)
    return lambda _: Outcome.of_distances(model.transform(task.X))


def sklearn_nearest(task: Task, n: int, algorithm: str) -> Call:
    from sklearn.neighbors import NearestNeighbors

    index = NearestNeighbors(n_neighbors=min(n, task.k), algorithm=algorithm, n_jobs=task.threads)
    index.fit(start_like_data(task))
    return lambda _: Outcome(index.kneighbors(task.X)[1][:, 0])


def faiss_kmeans(task: Task, spherical: bool = False) -> Call:
    import faiss

    if not hasattr(faiss.ClusteringParameters, "early_stop_threshold"):
        raise Skip("upgrade faiss to a version that stops at convergence")
    n, d = task.X.shape
    weights = None if task.weights is None else single(task.weights)

    def call(_: int) -> Outcome:
        X = np.array(task.X, np.float32, order="C") if spherical else single(task.X)
        if spherical:
            faiss.normalize_L2(X)
        limits = {"min_points_per_centroid": 1, "max_points_per_centroid": n}  # no sampling
        fit = faiss.Kmeans(d, task.k, niter=MAX_ITER, spherical=spherical, **limits)
        fit.train(X, weights, single(task.start))
        n_iter = len(np.asarray(fit.obj))
        return Outcome(lambda: fit.assign(X)[1], n_iter, n_iter < MAX_ITER)

    return call


def faiss_nearest(task: Task, n: int) -> Call:
    import faiss

    index = faiss.IndexFlatL2(task.X.shape[1])
    index.add(single(task.start))
    return lambda _: Outcome(index.search(single(task.X), min(n, task.k))[1][:, 0])


def faiss_transform(task: Task) -> Call:
    import faiss

    centers = single(task.start)

    def call(_: int) -> Outcome:
        squares = faiss.pairwise_distances(single(task.X), centers)
        # Rounding leaves some squares just below zero.
        return Outcome.of_distances(np.sqrt(np.abs(squares, out=squares), out=squares))

    return call


def mlpack(task: Task, algorithm: str) -> Call:
    from mlpack import kmeans

    refuse_weights(task)
    if algorithm == "pelleg-moore" and task.X.shape[1] > 16:
        raise Skip("its kd-tree prunes little in this many columns")

    def call(_: int) -> Outcome:
        fit = kmeans(
            clusters=task.k,
            input_=np.ascontiguousarray(task.X, float),
            initial_centroids=task.start.copy(),  # it overwrites them
            algorithm=algorithm,
            max_iterations=0,  # no limit
            labels_only=True,
            allow_empty_clusters=True,  # its faster setting
        )
        return Outcome(fit["output"])

    return call


def dask_ml(task: Task, iterations: int) -> Call:
    from dask_ml.cluster import KMeans

    X, start = in_dask_chunks(task.X), task.X[: task.k]

    def call(_: int) -> Outcome:
        fit = KMeans(task.k, init=start, max_iter=iterations, tol=0).fit(X)
        return Outcome(centers=fit.cluster_centers_, n_iter=fit.n_iter_)

    return call


def r_kmeans(task: Task) -> Call:
    refuse_weights(task)
    if not shutil.which("Rscript"):
        raise Skip("Rscript is not installed")
    exchange = task.folder / "r.bin"
    with exchange.open("wb") as file:
        for matrix in task.X, task.start:
            file.write(np.asarray(matrix, float).tobytes(order="F"))
    arguments = [Path(__file__).with_name("kmeans.R"), exchange, *task.X.shape, task.k, MAX_ITER]
    pipe = subprocess.PIPE
    r = subprocess.Popen(["Rscript", *map(str, arguments)], stdin=pipe, stdout=pipe, text=True)

    def ask() -> list[str]:
        assert r.stdout
        if not (reply := r.stdout.readline().split()):
            raise RuntimeError("R stopped with an error")
        return reply

    def call(_: int) -> Outcome:
        print(file=r.stdin, flush=True)
        seconds, n_iter, ifault = ask()
        labels = np.fromfile(exchange, np.int32)
        return Outcome(labels, int(n_iter), ifault == "0", seconds=float(seconds))

    ask()  # waits until R has loaded the data
    return call
