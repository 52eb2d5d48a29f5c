"""How many threads to use, and Python threads for work that releases the GIL."""

import os
from collections.abc import Callable, Sequence

from kmns import _tuning
from kmns._core.cpu_quota import cpu_quota
from kmns._core.rows import Rows
from kmns._core.variants import ANY_FORTRAN, FORTRAN

# Far more threads than cores gain nothing.
_THREADS_ALWAYS_ALLOWED = 8

for _fortran in FORTRAN.values():
    os.register_at_fork(before=_fortran.before_fork, after_in_child=_fortran.after_fork_in_child)


def thread_count(requested: int | None = None) -> int:
    """Return how many threads to use, given the caller's wish."""
    if requested is not None and requested <= _THREADS_ALWAYS_ALLOWED:
        return requested
    cores = os.process_cpu_count() or 1
    if requested is not None:
        return min(requested, max(cores, _THREADS_ALWAYS_ALLOWED))
    return int(min(cores, ANY_FORTRAN.thread_limit(), cpu_quota()))


def shared_seconds() -> tuple[float, float]:
    """Return the time so far in loops that helpers could join, and that spent waiting there."""
    shared, waiting = zip(*(fortran.helper_times() for fortran in FORTRAN.values()), strict=True)
    return sum(shared) / 1e9, sum(waiting) / 1e9


def threads_for(rows: Rows, centers: int, count: int | None = None) -> int:
    """Return the threads worth using to compare `count` rows, or all, with so many centres."""
    length, columns = len(rows.values), rows.row_length
    work_a_row = (columns + _tuning.OVERHEAD_COLUMNS) * (centers + _tuning.OVERHEAD_CENTERS)
    work = (length if count is None else count) * work_a_row
    return 1 if work < _tuning.WORK_FOR_THREADS else thread_count(rows.threads)


def map_on_threads[Item, Answer](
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
