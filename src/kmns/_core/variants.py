"""Loads the compiled variants that suit this CPU."""

import importlib
import os
from typing import Any

import numpy as np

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


#: The instruction set in use.
LEVEL = _chosen_level()
#: The Fortran entry points for each precision of data.
FORTRAN: dict[np.dtype[Any], Any] = {
    np.dtype(name): importlib.import_module(f"kmns._{LEVEL}_{name}").entry_points
    for name in ("float32", "float64")
}
#: For routines that do not read the data.
ANY_FORTRAN = FORTRAN[np.dtype("float64")]
