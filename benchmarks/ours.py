"""kmns's calls. Each function does its imports and set-up, then returns the part to time."""

import re
import threading
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from .task import SWEPT, Call, Outcome, Skip, Task, in_dask_chunks

PORT_LIMIT = 2_000_000  # terms a pass; digits has about half as many


def outcome(result: Any, **figures: float) -> Outcome:
    return Outcome(result.labels, result.n_iter, result.converged, figures=figures)


def as136(task: Task) -> Call:
    import kmns

    return lambda _: outcome(kmns.as136(task.X, task.start))


def port(task: Task) -> Call:
    if task.X.size * task.k > PORT_LIMIT:
        raise Skip("too large for pure Python")
    reference = import_module("kmns.reference")
    return lambda _: outcome(reference.as136(task.X, task.start))


def kmeans(task: Task, **options: Any) -> Call:
    import kmns

    options |= {"k": task.k} if task.start is None else {"init": task.start}
    return lambda seed: outcome(kmns.kmeans(task.X, weights=task.weights, rng=seed, **options))


def estimator(task: Task) -> Call:
    from kmns.sklearn import KMeans

    return lambda seed: outcome(
        KMeans(task.k, random_state=seed).fit(task.X, sample_weight=task.weights).result_
    )


def seeding(task: Task) -> Call:
    from kmns._fit.seeding import greedy_seeds
    from kmns._input.rows import rows_to_fit

    return lambda seed: Outcome(
        centers=greedy_seeds(rows_to_fit(task.X), task.k, np.random.default_rng(seed))
    )


def xmeans(task: Task, criterion: str) -> Call:
    import kmns

    def call(seed: int) -> Outcome:
        result = kmns.xmeans(task.X, criterion=criterion, rng=seed)
        return outcome(result, k=len(result.centers))

    return call


def sweep(task: Task) -> Call:
    import kmns

    def call(seed: int) -> Outcome:
        kmns.sweep(task.X, SWEPT, rng=seed)
        return Outcome()

    return call


def model_at_start(task: Task, as_estimator: bool) -> Any:
    import kmns

    if not as_estimator:
        return kmns.Model(task.start)
    from kmns.sklearn import KMeans

    return KMeans(task.k, init=task.start).fit(task.start)


def predict(task: Task, rows: int | None = None, as_estimator: bool = False) -> Call:
    model, X = model_at_start(task, as_estimator), task.X[:rows]
    return lambda _: Outcome(model.predict(X))


def transform(task: Task, as_estimator: bool = False) -> Call:
    model = model_at_start(task, as_estimator)
    return lambda _: Outcome.of_distances(model.transform(task.X))


def nearest(task: Task, n: int) -> Call:
    import kmns

    model = kmns.Model(task.start)
    return lambda _: Outcome(model.nearest(task.X, min(n, task.k))[0][:, 0])


def resident_megabytes(field: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) * 1024 / 1e6


def peak_memory(task: Task, **options: Any) -> Call:
    """The rise in resident memory over a fit, which also sees what Fortran allocates."""
    fit, peak_reset = kmeans(task, **options), Path("/proc/self/clear_refs")
    if not peak_reset.exists():
        raise Skip("needs Linux")
    n, d = np.shape(task.X)

    def call(seed: int) -> Outcome:
        peak_reset.write_text("5")
        before = resident_megabytes("VmRSS")
        result = fit(seed)
        result.figures["peak extra MB"] = resident_megabytes("VmHWM") - before
        result.figures["MB allowed before terms in k"] = (4 * n * d + 96 * n) / 1e6
        return result

    return call


def dask_kmeans(task: Task, iterations: int) -> Call:
    import kmns.dask

    X, start = in_dask_chunks(task.X), task.X[: task.k]

    def call(_: int) -> Outcome:
        result = kmns.dask.kmeans(X, init=start, max_iter=iterations)
        return Outcome(centers=result.centers, n_iter=result.n_iter)

    return call


def mapped_kmeans(task: Task, **options: Any) -> Call:
    import kmns

    return watch_anonymous_memory(
        task, lambda seed: kmns.kmeans(task.X, task.k, rng=seed, **options)
    )


def mapped_iterations(task: Task, iterations: int, on_dask: bool = False) -> Call:
    import kmns

    options = {"init": np.array(task.X[: task.k]), "max_iter": iterations}
    if not on_dask:
        return watch_anonymous_memory(
            task, lambda _: kmns.kmeans(task.X, algorithm="lloyd", **options)
        )

    import dask.array as da

    import kmns.dask

    def read(block_info: Any) -> Any:  # from_array would copy the file into memory
        return task.X[slice(*block_info[None]["array-location"][0])]

    chunks = da.core.normalize_chunks((500_000, -1), task.X.shape)
    X = da.map_blocks(read, chunks=chunks, meta=np.asarray(task.X[:0]), name="read")
    return watch_anonymous_memory(task, lambda _: kmns.dask.kmeans(X, **options))


def watch_anonymous_memory(task: Task, fit: Callable[[int], Any]) -> Call:
    """Samples the memory that no file backs, since Linux keeps no peak of that alone."""
    if not Path("/proc/self/status").exists():
        raise Skip("needs Linux")

    def call(seed: int) -> Outcome:
        samples, done = [resident_megabytes("RssAnon")], threading.Event()

        def sample() -> None:
            while not done.wait(0.005):
                samples.append(resident_megabytes("RssAnon"))

        threading.Thread(target=sample, daemon=True).start()
        began = time.perf_counter()
        result = fit(seed)
        seconds = time.perf_counter() - began
        done.set()
        figures = {
            "ns a row and iteration": 1e9 * seconds / (len(task.X) * result.n_iter),
            "peak anonymous MB": max(samples),
            "added bytes a row": 1e6 * (max(samples) - samples[0]) / len(task.X),
        }
        return Outcome(n_iter=result.n_iter, figures=figures)

    return call
