"""Loads the compiled variants that suit this CPU."""

import importlib
import os
from typing import Any

import numpy as np

from kmns import _tuning
from kmns._errors import InputError

_LEVELS = ("baseline", "avx2", "avx512")


def usable_levels() -> tuple[str, ...]:
    """Return the instruction sets that this machine can run, lowest first."""
    return _LEVELS[: _LEVELS.index(importlib.import_module("kmns._cpu").level()) + 1]


def _chosen_level() -> str:
    cap = os.environ.get("KMNS_CPU") or _LEVELS[-1]
    if cap not in _LEVELS:
        raise InputError(
            f"KMNS_CPU is {cap!r}. Set it to one of {', '.join(_LEVELS)}, or unset it."
        )
    return usable_levels()[: _LEVELS.index(cap) + 1][-1]


def _load(level: str) -> dict[np.dtype[Any], Any]:
    # A waiting libgomp thread spins for milliseconds, which on a busy machine starves the thread
    # that it waits for and slows a fit fifty-fold. libgomp reads this setting once, as it loads.
    chosen_by_user = os.environ.keys() & {"GOMP_SPINCOUNT", "OMP_WAIT_POLICY"}
    if not chosen_by_user:
        os.environ["GOMP_SPINCOUNT"] = str(_tuning.SPINS_BEFORE_SLEEP)
    try:
        return {
            np.dtype(name): importlib.import_module(f"kmns._{level}_{name}").entry_points
            for name in ("float32", "float64")
        }
    finally:
        if not chosen_by_user:
            del os.environ["GOMP_SPINCOUNT"]


#: The instruction set in use.
LEVEL = _chosen_level()
#: The Fortran entry points for each precision of data.
FORTRAN = _load(LEVEL)
#: For routines that do not read the data.
ANY_FORTRAN = FORTRAN[np.dtype("float64")]
