"""Reports of progress, to a bar or a callback."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from kmns._errors import InputTypeError, needs_extra


class Progress(NamedTuple):
    """What a `progress` callback is given after each iteration.

    Attributes
    ----------
    stage : str
        ``"lloyd"``, ``"hartigan-wong"``, ``"refine"`` or ``"xmeans"``.
    iteration : int
        From 1, over both stages of a start.
    moved : int
        Rows that changed cluster in this iteration.
    inertia : float
        The total weighted cost after it.
    """

    stage: str
    iteration: int
    moved: int
    inertia: float


type ProgressOption = bool | Callable[[Progress], object] | None
#: Takes a record, and says whether to stop.
type Reporter = Callable[[Progress], bool]


def reporting(progress: ProgressOption) -> contextlib.AbstractContextManager[Reporter | None]:
    """Check the `progress` argument; the context gives None if nobody is listening."""
    if callable(progress):
        return contextlib.nullcontext(lambda record: _is_true(progress(record)))
    if progress is None or isinstance(progress, bool | np.bool_):
        return _bar() if progress else contextlib.nullcontext()
    raise InputTypeError(f"progress is {progress!r:.60}. Pass True, False or a function.")


def _is_true(answer: Any) -> bool:
    # Callbacks such as file.write return other true values without meaning to stop the run.
    return answer is True or answer is np.True_


@contextlib.contextmanager
def _bar() -> Iterator[Reporter]:
    with needs_extra("progress"):
        from tqdm.auto import tqdm

    with tqdm(desc="k-means") as bar:

        def show(record: Progress) -> bool:
            bar.set_description(record.stage, refresh=False)
            bar.set_postfix(moved=record.moved, inertia=record.inertia, refresh=False)
            bar.update()
            return False

        yield show
