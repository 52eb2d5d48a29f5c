"""Runs a function on each chunk of a Dask array. Only this module builds task graphs.

Tasks are passed to one another as separate arguments. Given a list of them, Dask would optimise
each one's graph, which is slow and lets go of persisted chunks.
"""

import bisect
import dataclasses
import functools
import itertools
import math
import uuid
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.base import compute, persist
from dask.core import flatten
from dask.delayed import Delayed, delayed
from dask.highlevelgraph import HighLevelGraph

from kmns import _tuning
from kmns._core import ONES, Rows
from kmns._errors import InputError, InputTypeError, KmnsError
from kmns._input.arrays import as_matrix, too_many_dimensions
from kmns._input.dtypes import holds_reals
from kmns._input.frames import is_a
from kmns._input.sparse import refuse_sparse
from kmns._types import Floats, Labels, Table

#: A ``dask.delayed.Delayed``, whose operators are not typed.
type Task = Any


class Place(NamedTuple):
    """Where a chunk lies in its array."""

    argument: str
    number: int
    #: NaN if the sizes of earlier chunks are unknown.
    first_row: float


#: Is given a chunk that has rows, and that chunk's number.
type Job[Answer] = Callable[[Rows, int], Answer]


@dataclasses.dataclass(frozen=True)
class Chunks:
    """An array as runs of whole rows. Every pass computes each block of the array once."""

    argument: str
    #: The lengths that the array declares, which are NaN where it does not know them.
    lengths: tuple[Any, ...]
    #: For each chunk, its blocks from left to right.
    blocks: Sequence[Sequence[Task]]
    #: For each chunk, the runs of weights that cover it.
    weights: Sequence[Sequence[Task]]

    @classmethod
    def of(cls, array: Table, argument: str) -> Chunks:
        """Check what can be checked of an array without computing it."""
        if is_a(array, "xarray", "DataArray", "Variable") and array.chunks is not None:
            array = array.data
        if not isinstance(array, da.Array):
            raise InputTypeError(
                f"{argument} is a {type(array).__name__}, not a Dask array. Convert a Dask frame "
                "with .astype(float).to_dask_array(), and data in memory with "
                "dask.array.from_array."
            )
        refuse_sparse(array._meta, "kmns.dask", "Pass X.compute() to kmns.kmeans or Model.predict.")
        if array.ndim > 2:
            raise too_many_dimensions(argument, array.shape, f"da.asarray({argument})")
        if array.ndim == 0:
            raise InputTypeError(
                f"{argument} has shape (). Pass a table with one row for each point."
            )
        if array.dtype == object:  # What Dask makes of nullable columns, or booleans beside numbers
            raise InputTypeError(
                f"{argument} has dtype object. Convert it, or the frame that it came from, with "
                ".astype(float)."
            )
        if not holds_reals(array.dtype):
            raise InputTypeError(f"{argument} has dtype {array.dtype}. Convert it to real numbers.")
        blocks = _blocks_of(array)
        return cls(argument, array.chunks[0], blocks, [()] * len(blocks))

    def weighted(self, weights: Sequence[Sequence[Task]]) -> Chunks:
        """Return these chunks with weights from `recut` or `placed`."""
        return dataclasses.replace(self, weights=weights)

    def recut(self, lengths: Sequence[int], wanted: Sequence[int]) -> list[list[Task]]:
        """Return, for each wanted length in turn, the pieces of these chunks that make it up."""
        starts = first_rows(lengths)
        pieces = []
        for first, end in itertools.pairwise(first_rows(wanted)):
            numbers = range(bisect.bisect_right(starts, first) - 1, bisect.bisect_left(starts, end))
            pieces.append(
                [
                    block[max(first - starts[number], 0) : end - starts[number]]
                    for number in numbers
                    for block in self.blocks[number]
                ]
            )
        return pieces

    def each[Answer](self, job: Job[Answer]) -> list[Answer | None]:
        """Return the answer for each chunk, or None for a chunk without rows."""
        return list(compute(*self._tasks(job)))

    def one[Answer](self, job: Job[Answer], number: int) -> Answer:
        """Return the answer for one chunk, which must have rows."""
        answer: Answer = self._tasks(job)[number].compute()
        return answer

    def reduce[Answer](self, job: Job[Answer], merge: Callable[[list[Answer]], Answer]) -> Answer:
        """Merge the answers on the workers, in an order that only the chunks decide."""
        tasks, fan_in = self._tasks(job), _tuning.ANSWERS_A_MERGE
        while len(tasks) > 1:
            tasks = [
                delayed(_merge_answers)(merge, *tasks[first : first + fan_in])
                for first in range(0, len(tasks), fan_in)
            ]
        answer: Answer = tasks[0].compute()
        return answer

    def lazy_labels(self, job: Job[Labels]) -> da.Array:
        """Return the answers end to end, as an array that is yet to be computed."""
        return _joined(self._tasks(job, np.empty(0, np.int32)), self.lengths)

    def _tasks[Answer](self, job: Job[Answer], if_empty: Answer | None = None) -> list[Task]:
        # As a node of its own, the job and its centres travel once to a worker, not once a task.
        shared = delayed(job, pure=False, traverse=False)
        starts, tasks = first_rows(self.lengths), []
        for number, (blocks, weights) in enumerate(zip(self.blocks, self.weights, strict=True)):
            place = Place(self.argument, number, starts[number])
            # Bound here, because Dask 2025.1 replaces an argument that equals some task's key.
            visit = functools.partial(_visit, place, if_empty, len(blocks))
            tasks.append(delayed(visit, pure=False)(shared, *blocks, *weights))
        return tasks


def first_rows(lengths: Sequence[int]) -> list[int]:
    """Return the row at which each chunk starts, and then the number of rows."""
    return list(itertools.accumulate(lengths, initial=0))


def placed(weights: Floats, lengths: Sequence[int]) -> list[list[Task]]:
    """Send weights from memory to the workers now, so that no later graph has to carry them."""
    runs = np.split(weights, first_rows(lengths)[1:-1])
    return [[run] for run in persist(*(delayed(np.asarray, pure=False)(run) for run in runs))]


# Under query planning, Dask has neither to_delayed nor from_delayed. These two do their work
# through the collection protocol, which every kind of array follows.


def _blocks_of(array: da.Array) -> list[list[Task]]:
    # Optimising would drop the graph's hold on persisted chunks, which lazy labels need.
    graph = array.__dask_graph__()
    tasks = [Delayed(key, graph, layer=key[0]) for key in flatten(array.__dask_keys__())]
    width = math.prod(array.numblocks[1:])
    return [tasks[first : first + width] for first in range(0, len(tasks), width)]


def _joined(labels: Sequence[Task], lengths: tuple[Any, ...]) -> da.Array:
    name, meta = f"labels-{uuid.uuid4().hex}", np.empty(0, np.int32)
    numbers = da.arange(len(labels), chunks=1)
    outline = da.blockwise(
        np.asarray, "i", numbers, "i", name=name, adjust_chunks={"i": lengths}, meta=meta
    )
    layer: dict[Any, Any] = {
        (name, number): (np.asarray, task.key) for number, task in enumerate(labels)
    }
    rebuild, arguments = outline.__dask_postpersist__()
    joined: da.Array = rebuild(HighLevelGraph.from_collections(name, layer, labels), *arguments)
    return joined


def _visit[Answer](
    place: Place, if_empty: Answer | None, width: int, job: Job[Answer], *parts: Any
) -> Answer | None:
    blocks, weights = [block for block in parts[:width] if block.size], parts[width:]
    if not blocks:
        return if_empty
    try:
        return job(_rows_of(blocks, weights, place.argument), place.number)
    except KmnsError as error:
        start = "" if math.isnan(place.first_row) else f", which starts at row {place.first_row}"
        error.add_note(f"This counts within chunk {place.number} of {place.argument}{start}.")
        raise


def _rows_of(blocks: Sequence[Any], weights: Sequence[Any], argument: str) -> Rows:
    matrices = [as_matrix(block, argument)[0] for block in blocks]
    values = matrices[0] if len(matrices) == 1 else np.hstack(matrices)
    column = np.concatenate([np.ravel(run) for run in weights], dtype=float) if weights else ONES
    if weights and len(column) != len(values):
        raise InputError(
            f"{argument} or weights changed length between two passes. Persist both, or build "
            "them so that they compute the same every time."
        )
    # Dask runs a task on each core, so further threads would only compete.
    return Rows(values, weights=column, threads=1)


def _merge_answers[Answer](
    merge: Callable[[list[Answer]], Answer], *answers: Answer | None
) -> Answer | None:
    found = [answer for answer in answers if answer is not None]
    return merge(found) if found else None
