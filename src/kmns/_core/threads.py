"""How many threads to use, and Python threads for work that releases the GIL."""

import ctypes
import os
from collections.abc import Callable, Sequence
from typing import TypeVar

from kmns import _tuning
from kmns._core.rows import Rows
from kmns._core.variants import ANY_FORTRAN

Item = TypeVar("Item")
Answer = TypeVar("Answer")

# Far more threads than cores gain nothing, and failing to start one would end the interpreter.
_THREADS_ALWAYS_ALLOWED = 8

_may_use_threads = True


def _give_up_threads() -> None:
    global _may_use_threads
    _may_use_threads = False


os.register_at_fork(before=ANY_FORTRAN.end_threads)
# An OpenMP runtime loaded with RTLD_GLOBAL, as PyTorch's is, takes over the kernels' threads. It
# may have no way to end them, and a forked child would then wait for them for ever.
if hasattr(ctypes.CDLL(None), "GOMP_parallel"):
    os.register_at_fork(after_in_child=_give_up_threads)


def thread_count(requested: int | None = None) -> int:
    """Return how many threads to use, given the caller's wish."""
    if not _may_use_threads:
        return 1
    cores, limit = ANY_FORTRAN.count_threads()
    if requested is None:
        return int(min(cores, limit))
    return int(min(requested, max(cores, _THREADS_ALWAYS_ALLOWED)))


def threads_for(rows: Rows, centers: int, count: int | None = None) -> int:
    """Return the threads worth using to compare `count` rows, or all, with so many centres."""
    length, columns = rows.values.shape
    work_a_row = (columns + _tuning.OVERHEAD_COLUMNS) * (centers + _tuning.OVERHEAD_CENTERS)
    work = (length if count is None else count) * work_a_row
    return 1 if work < _tuning.WORK_FOR_THREADS else thread_count(rows.threads)


def map_on_threads(
    function: Callable[[Item], Answer], items: Sequence[Item], threads: int
) -> list[Answer]:
    """Return the function's answers in order. An error or Ctrl-C drops the items not yet begun."""
    if min(threads, len(items)) <= 1:
        return [function(item) for item in items]
    from concurrent.futures import ThreadPoolExecutor  # Imports logging, which is slow

    pool = ThreadPoolExecutor(threads)
    try:
        answers = list(pool.map(function, items))
    except BaseException:
        pool.shutdown(wait=False, cancel_futures=True)
        raise
    pool.shutdown()
    return answers
