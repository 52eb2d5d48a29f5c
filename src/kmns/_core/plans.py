"""Keeps the buffers in which kernels have converted a set of centres."""

import collections
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from kmns import _tuning
from kmns._core.rows import Rows


class _Plan:
    __slots__ = "buffer", "key"

    def __init__(self, key: Hashable, size: int) -> None:
        self.key, self.buffer = key, np.empty(size, np.int8)


class Plans:
    """Idle plans. A call takes one out while it runs, because a plan holds scratch too.

    There is no lock, which a fork could leave held: each step on a deque is atomic. A plan whose
    call is interrupted is not put back.
    """

    def __init__(self) -> None:
        self._idle: collections.deque[_Plan] = collections.deque(maxlen=_tuning.KEPT_PLANS)
        #: Whether any call has been made.
        self.used = False

    def run(
        self, rows: Rows, kernel: Callable[..., int], task: Hashable, size: int, *arguments: Any
    ) -> None:
        """Pass rows to a kernel, with the plan of an earlier call for the same task if possible."""
        key = kernel, task, size
        kept = self._take(key)
        plan = kept or _Plan(key, size)
        rows.pass_to(kernel, *arguments, plan.buffer, kept is not None)
        self._idle.append(plan)
        self.used = True

    def _take(self, key: Hashable) -> _Plan | None:
        for plan in self._idle.copy():
            if plan.key == key:
                try:
                    self._idle.remove(plan)
                except ValueError, IndexError:  # Another thread was quicker
                    continue
                return plan
        return None
