"""Loads the compiled variants that suit this CPU."""

import importlib
import os
from types import SimpleNamespace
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


def _entry_points(precision: str) -> SimpleNamespace:
    variant = importlib.import_module(f"kmns._{LEVEL}_{precision}")
    modules = [module for name, module in vars(variant).items() if name.endswith("_entries")]
    return SimpleNamespace(**{name: getattr(part, name) for part in modules for name in vars(part)})


#: The instruction set in use.
LEVEL = _chosen_level()
#: The Fortran entry points for each precision of data.
FORTRAN: dict[np.dtype[Any], Any] = {
    np.dtype(name): _entry_points(name) for name in ("float32", "float64")
}
#: For routines that do not read the data.
ANY_FORTRAN = FORTRAN[np.dtype("float64")]
