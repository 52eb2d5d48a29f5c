"""How a run gets through Lloyd's slow last steps."""

from typing import NamedTuple

from kmns import _tuning
from kmns._core import Rows
from kmns._input.arguments import NO_LIMIT


class Tail(NamedTuple):
    """By default, Lloyd's plain steps to convergence."""

    #: Whether centres go on beyond their means while many rows move.
    momentum: bool = False
    #: Whether steps also make Hartigan's transfers, in batches, if Hartigan-Wong is to follow.
    batch_transfers: bool = False
    #: The steps after which Hartigan-Wong takes over, if it is to follow.
    lloyd_steps: int = NO_LIMIT


PLAIN = Tail()


def quick_tail(rows: Rows, k: int) -> Tail:
    """Return the quickest way to convergence, for a run that need not take the plain steps."""
    length, columns = rows.values.shape
    if length < _tuning.ROWS_FOR_A_QUICK_TAIL:
        return PLAIN
    if length < _tuning.ROWS_PER_CENTER_FOR_MOMENTUM * k:
        return Tail(lloyd_steps=_tuning.STEPS_BEFORE_TRANSFERS)
    return Tail(momentum=k * columns <= _tuning.MOST_MOMENTUM_VALUES, batch_transfers=True)
