"""Divides row numbers into blocks, or by label."""

import itertools
from collections.abc import Iterator

import numpy as np

from kmns import _tuning
from kmns._types import Integers, Labels


def row_blocks(rows: int, width: int, values: int | None = None) -> Iterator[slice]:
    """Cut rows of the given width into blocks of about so many values; by default, a cacheful."""
    step = max(1, (values or _tuning.CACHED_VALUES) // max(1, width))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def positions_by_label(labels: Labels, k: int) -> list[Integers]:
    """Return where each label from 0 to k - 1 is. Label k marks a position to leave out."""
    narrow = labels.astype(np.min_scalar_type(k))  # NumPy sorts narrow integers by radix
    order, ends = narrow.argsort(kind="stable"), np.bincount(narrow, minlength=k)[:k].cumsum()
    return [order[start:end] for start, end in itertools.pairwise([0, *ends.tolist()])]
