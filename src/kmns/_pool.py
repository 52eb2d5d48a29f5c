"""Python threads, for work that NumPy or the kernels do with the GIL released."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Answer = TypeVar("Answer")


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
