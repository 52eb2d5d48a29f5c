"""Reads pandas and polars frames, without importing either library."""

import abc
import sys
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from kmns._errors import InputError, InputTypeError
from kmns._input.dtypes import holds_reals
from kmns._types import Names, Table

_REAL, _OBJECT = np.dtype(np.float64), np.dtype(object)
# How polars and Arrow spell them.
_VECTOR_TYPES = ("array", "list", "large_list", "fixed_size_list")


class Frame(abc.ABC):
    """Numeric columns of a frame: those `wanted`, in that order, or else all of them."""

    #: None if the columns are merely numbered from 0.
    names: Names
    #: For each column, the NumPy type that holds its values.
    types: list[np.dtype[Any]]

    def __init__(self, frame: Any, argument: str, wanted: Names) -> None:
        self._frame = frame
        self.names, self._places = _choose_columns(self._labels(), wanted, argument)
        dtypes = self._dtypes()
        if self._places is not None:
            dtypes = [dtypes[place] for place in self._places]
        self.shape = len(frame), len(dtypes)
        self._distinct = {dtype: self._numpy_type(dtype) for dtype in set(dtypes)}
        self.types = []
        for column, dtype in enumerate(dtypes):
            if (numpy_type := self._distinct[dtype]) is None:
                raise InputTypeError(
                    f"{argument} has column {self.names[column] if self.names else column!r} of "
                    f"type {dtype}, which is not numeric. "
                    + remedy_for_column(str(dtype).lower().startswith(_VECTOR_TYPES))
                )
            self.types.append(numpy_type)

    @abc.abstractmethod
    def read(self, rows: slice, precision: type) -> np.ndarray[Any, Any]:
        """Return some rows in any layout, with NaN for missing values; objects stay objects."""

    @abc.abstractmethod
    def _labels(self) -> list[Any]: ...

    @abc.abstractmethod
    def _dtypes(self) -> list[Any]: ...

    @abc.abstractmethod
    def _numpy_type(self, dtype: Any) -> np.dtype[Any] | None: ...


class _Pandas(Frame):
    def read(self, rows: slice, precision: type) -> np.ndarray[Any, Any]:
        # Rows first, because pandas copies the columns that it picks.
        part = self._frame if rows.stop - rows.start == self.shape[0] else self._frame.iloc[rows]
        if self._places is not None:
            part = part.take(self._places, axis=1)
        if _OBJECT in self._distinct:
            values = part.astype(object).to_numpy()
            return np.asarray(np.where(sys.modules["pandas"].isna(values), np.nan, values))
        if all(isinstance(dtype, np.dtype) for dtype in self._distinct):
            return np.asarray(part.to_numpy(precision))  # With na_value, it would always copy
        return np.asarray(part.to_numpy(precision, na_value=np.nan))

    def _labels(self) -> list[Any]:
        return list(self._frame.columns.tolist())

    def _dtypes(self) -> list[Any]:
        return list(self._frame.dtypes.tolist())

    def _numpy_type(self, dtype: Any) -> np.dtype[Any] | None:
        if isinstance(dtype, np.dtype):
            return dtype if holds_reals(dtype) or dtype == _OBJECT else None
        if dtype.kind in "biuf":
            # Nullable and Arrow types name their NumPy twin; sparse ones do not.
            return getattr(dtype, "numpy_dtype", _REAL)
        return _REAL if str(dtype).startswith(("decimal", "null")) else None


class _Polars(Frame):
    def read(self, rows: slice, precision: type) -> np.ndarray[Any, Any]:
        part = self._frame.slice(rows.start, rows.stop - rows.start)
        if self._places is not None:
            part = part[:, self._places]
        if not all(dtype.is_float() for dtype in self._distinct):
            polars = sys.modules["polars"]
            part = part.cast(polars.Float32 if precision is np.float32 else polars.Float64)
        return np.asarray(part.to_numpy())

    def _labels(self) -> list[Any]:
        return list(self._frame.columns)

    def _dtypes(self) -> list[Any]:
        return list(self._frame.dtypes)

    def _numpy_type(self, dtype: Any) -> np.dtype[Any] | None:
        return polars_numpy_type(dtype)


_READERS: dict[str, type[Frame]] = {"pandas": _Pandas, "polars": _Polars}


def is_frame(table: Table) -> bool:
    """Say whether a table is a pandas or polars DataFrame."""
    return any(is_a(table, library, "DataFrame") for library in _READERS)


def open_frame(table: Table, argument: str, wanted: Names) -> Frame | None:
    """Return a reader for a DataFrame or a Series, or None for any other table."""
    for library, reader in _READERS.items():
        if is_a(table, library, "DataFrame"):
            return reader(table, argument, wanted)
        if is_a(table, library, "Series"):
            column = reader(table.to_frame(), argument, None)
            column.names = None  # Like any 1-D input, it is not matched by name
            return column
    if is_a(table, "polars", "LazyFrame"):
        raise InputTypeError(f"{argument} is a LazyFrame. Pass {argument}.collect() instead.")
    return None


def is_a(value: Any, library: str, *kinds: str) -> bool:
    """Say whether a value is of one of a library's classes, without importing the library."""
    # A library that has not been imported cannot have made the value.
    module = sys.modules.get(library)
    return isinstance(value, tuple(getattr(module, kind, ()) for kind in kinds))


def polars_numpy_type(dtype: Any) -> np.dtype[Any] | None:
    """Return the NumPy type that holds a polars type's values, or None if they are not numbers."""
    name = str(dtype).lower()
    if dtype.is_numeric():
        return np.dtype(np.sctypeDict.get(name, _REAL))
    return {"boolean": np.dtype(bool), "null": _REAL}.get(name)


def remedy_for_column(of_vectors: bool) -> str:
    """Say what to do about a column that does not hold numbers."""
    if of_vectors:
        return "Drop that column or, if it holds a vector of numbers for each row, pass it alone."
    return "Drop that column or encode it as numbers."


def _choose_columns(
    labels: Sequence[Any], wanted: Names, argument: str
) -> tuple[Names, list[int] | None]:
    """Return the names of the columns to read, and their places unless that is all in order."""
    names = tuple(map(str, labels))
    counts = Counter(names)
    if labels == list(range(len(labels))) and not (wanted and set(wanted) <= counts.keys()):
        return None, None
    wanted = wanted or names
    for name in wanted:
        if counts[name] == 0:
            raise InputError(f"{argument} has no column {name!r}. It needs {list(wanted)!r:.400}.")
        if counts[name] > 1:
            raise InputError(f"{argument} has {counts[name]} columns named {name!r}. Rename them.")
    if wanted == names:
        return names, None
    place_of = {name: place for place, name in enumerate(names)}
    return wanted, [place_of[name] for name in wanted]
