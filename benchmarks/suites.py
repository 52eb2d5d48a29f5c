"""The suites. Each is one or more tables of cases by contenders."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from . import cases, ours, peers, transforming
from .cases import Case
from .task import Call


class Contender:
    def __init__(self, name: str, prepare: Callable[..., Call], copies: int = 1, **options: Any):
        self.name, self.copies = name, copies
        self.prepare = partial(prepare, **options)
        self.is_kmns = prepare.__module__ == ours.__name__
        self.key = f"{name}: {prepare.__name__} {options}"


@dataclass(frozen=True)
class Table:
    title: str
    ours: Sequence[Contender]
    peers: Sequence[Contender] = ()  # the likely fastest first, since it sets the others' limit
    yardsticks: Sequence[Contender] = ()  # never cut off early, and given a ratio of their own
    cases: Sequence[Case] = cases.WORKLOADS
    labelled: bool = False  # runs on sets with known clusters instead
    shared_start: bool = False
    to_convergence: bool = False
    takes_weights: bool = False
    metric: str = "euclidean"
    seeds: int = 0  # 0 where the seed plays no part
    budget: float = 1.0
    cut_off: bool = True
    serial_share: bool = False
    mapped: bool = False  # contenders get a read-only memory-mapped file


C = Contender
R = C("R", peers.r_kmeans)
SKLEARN = C("scikit-learn", peers.sklearn)
INTELEX = C("intelex", peers.sklearn, package="sklearnex")
DEFAULT = C("kmeans", ours.kmeans)
ESTIMATOR = C("KMeans", ours.estimator)
REFINE = C("refine", ours.kmeans, refine=True)
LLOYD = C("lloyd", ours.kmeans, algorithm="lloyd")
CONVERGING = (
    SKLEARN,
    C("scikit-learn elkan", peers.sklearn, algorithm="elkan"),
    INTELEX,
    C("faiss", peers.faiss_kmeans),
    # mlpack's naive and dual-tree variants do the same steps, far more slowly.
    *(C(f"mlpack {a}", peers.mlpack, algorithm=a) for a in ("hamerly", "elkan", "pelleg-moore")),
    R,
)

same_start = partial(Table, shared_start=True, to_convergence=True)
new_rows = partial(Table, shared_start=True)
own_start = partial(Table, seeds=3, takes_weights=True, cut_off=False)


def thread_table(title: str, **options: Any) -> Table:
    one, two = (C(f"threads={n}", ours.kmeans, threads=n, **options) for n in (1, 2))
    both = C("two processes at once", ours.kmeans, copies=2, threads=2, **options)
    large = (*cases.WORKLOADS[1:6], *cases.MILLION)
    return Table(title, [two, both], [one], cases=large, budget=3, serial_share=True)


SUITES: dict[str, list[Table]] = {
    "as136": [
        same_start(
            "as136, from the same centres to convergence",
            [C("as136", ours.as136)],
            CONVERGING,
            yardsticks=[R, C("pure-Python port", ours.port)],
        )
    ],
    "lloyd": [
        same_start(
            "Lloyd, from the same centres to convergence", [LLOYD], CONVERGING, takes_weights=True
        )
    ],
    "default": [own_start("The default call", [DEFAULT, ESTIMATOR], [SKLEARN, INTELEX], [SKLEARN])],
    "seeding": [
        Table(
            "Greedy k-means++",
            [C("kmns", ours.seeding)],
            [C("scikit-learn", peers.sklearn_seeding)],
            seeds=5,
        )
    ],
    "refine": [
        own_start(
            "refine=True against ten starts",
            [REFINE],
            [C("scikit-learn n_init=10", peers.sklearn, n_init=10)],
            seeds=1,
        )
    ],
    "predict": [
        new_rows(
            "predict",
            [C("kmns", ours.predict), C("KMeans", ours.predict, as_estimator=True)],
            [C("scikit-learn", peers.sklearn_predict), C("faiss", peers.faiss_nearest, n=1)],
        )
    ],
    "transform": [
        new_rows(
            f"transform in {dtype}",
            [
                C("kmns", transforming.model, dtype=dtype),
                C("KMeans", transforming.estimator, dtype=dtype),
            ],
            [C("scikit-learn", transforming.sklearn, dtype=dtype), *others],
        )
        for dtype, others in [("float32", [C("faiss", transforming.faiss)]), ("float64", [])]
    ],
    "nearest": [
        new_rows(
            "The five nearest centres",
            [C("kmns", ours.nearest, n=5)],
            [
                C("faiss", peers.faiss_nearest, n=5),
                C("scikit-learn brute", peers.sklearn_nearest, n=5, algorithm="brute"),
                C("scikit-learn auto", peers.sklearn_nearest, n=5, algorithm="auto"),
            ],
        )
    ],
    "cosine": [
        same_start(
            "Cosine, from the same centres to convergence",
            [C("kmns", ours.kmeans, metric="cosine", algorithm="lloyd")],
            [C("faiss spherical", peers.faiss_kmeans, spherical=True)],
            metric="cosine",
            takes_weights=True,
        )
    ],
    "manhattan": [
        Table(
            "Manhattan, from given centres to convergence",
            [C("kmns", ours.kmeans, metric="manhattan")],
            shared_start=True,
            metric="manhattan",
        )
    ],
    "fill-values": [
        Table("The default call beside fill values", [DEFAULT], cases=cases.FILL_VALUES, seeds=3)
    ],
    "sweep": [
        Table(
            "sweep over k from 2 to 10, with silhouettes",
            [C("kmns", ours.sweep)],
            [C("scikit-learn", peers.sklearn_sweep)],
            cases=(*cases.WORKLOADS[:4], cases.WORKLOADS[7]),
            seeds=1,
        )
    ],
    "kernel": [
        new_rows(
            "One whole Lloyd step, against BLAS's float32 product of the same shape",
            [C("kmns", ours.kmeans, algorithm="lloyd", max_iter=1)],
            [C("BLAS", peers.matrix_product)],
            cases=cases.DENSE,
            budget=5,
        )
    ],
    "tiny": [
        own_start("A tiny fit", [DEFAULT, ESTIMATOR], [SKLEARN], cases=cases.TINY),
        new_rows(
            "predict of one row",
            [C("kmns", ours.predict, rows=1), C("KMeans", ours.predict, rows=1, as_estimator=True)],
            [C("scikit-learn", peers.sklearn_predict, rows=1)],
            cases=cases.TINY,
        ),
    ],
    "threads": [
        replace(thread_table("Lloyd, against one thread", algorithm="lloyd"), shared_start=True),
        thread_table("The default call, against one thread"),
    ],
    "large": [
        own_start("A large default call", [DEFAULT], [SKLEARN], cases=cases.TEN_MILLION, seeds=1)
    ],
    "memory": [
        Table(
            "Peak memory, against 4 n d + 96 n bytes",
            [C(a, ours.peak_memory, algorithm=a) for a in ("auto", "lloyd", "hartigan-wong")],
            cases=cases.MEMORY,
            budget=0,  # a repeat would reuse the pages that the first call left behind
        )
    ],
    "dask": [
        Table(
            "10 Lloyd iterations from the first k rows, on Dask's threads",
            [C("kmns.dask", ours.dask_kmeans, iterations=10)],
            [C("dask-ml", peers.dask_ml, iterations=10)],
            cases=cases.TEN_MILLION,
        )
    ],
    "memmap": [
        Table(
            "The default call on a memory-mapped file",
            [C("kmeans", ours.mapped_kmeans)],
            cases=cases.FOUR_GIGABYTES,
            mapped=True,
            budget=0,
        ),
        Table(
            "Growth of 10 Lloyd iterations on a memory-mapped file",
            [
                C("kmeans", ours.mapped_iterations, iterations=10),
                C("kmns.dask", ours.mapped_iterations, iterations=10, on_dask=True),
            ],
            cases=cases.GROWING,
            mapped=True,
            budget=0,
        ),
    ],
    "quality": [
        own_start(
            "Share of seeds that find the true clusters",
            [DEFAULT, REFINE],
            [SKLEARN],
            labelled=True,
            seeds=20,
        ),
        own_start(
            "Choosing k",
            [C(f"xmeans {c}", ours.xmeans, criterion=c) for c in ("valleys", "bic")],
            [C("scikit-learn at every k", peers.sklearn_every_k)],
            labelled=True,
            seeds=1,
        ),
    ],
}
HEADLINE = ("as136", "lloyd", "default")
