"""What a contender is given and what it hands back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
SWEPT = range(2, 11)


class Skip(Exception):
    """A data set or a contender cannot take part; the message says why."""


@dataclass(frozen=True)
class Task:
    X: Any  # an array or a frame
    k: int
    start: Any  # float64 centres, if the table shares a start
    weights: Array | None
    threads: int
    folder: Path


def in_dask_chunks(X: Array) -> Any:
    """The rows in memory, in chunks of the size that Dask would choose."""
    import dask.array as da

    return da.from_array(X, chunks=("auto", -1), name=False).persist()


@dataclass(slots=True)
class Outcome:
    labels: Array | Callable[[], Array] | None = None  # a callable runs after the clock stops
    n_iter: int | None = None
    converged: bool = True
    centers: Array | None = None  # scored when there are no labels
    seconds: float | None = None  # set by a contender that keeps its own clock
    figures: dict[str, float] = field(default_factory=dict)

    @classmethod
    def of_distances(cls, distances: Array) -> Outcome:
        return cls(lambda: distances.argmin(axis=1))


Call = Callable[[int], Outcome]  # the timed part, given a seed
