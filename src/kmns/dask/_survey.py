"""Checks chunked data in one pass, and raises the errors that the same data would get whole."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from dask.base import is_dask_collection

from kmns import _core
from kmns._core import Rows
from kmns._errors import InputError
from kmns._input.values import (
    SHORTEST_ROW,
    Cell,
    check_spread,
    count_alike,
    distant_row,
    first_beyond,
    largest_allowed,
    no_direction,
    out_of_range,
)
from kmns._input.weights import (
    check_heaviest,
    check_weights,
    first_negative,
    misshapen_weights,
    negative_weight,
)
from kmns._metrics import Geometry, row_lengths
from kmns._types import Floats, Matrix, Table
from kmns.dask._chunks import Chunks, first_rows, placed


def chunks_to_fit(X: Table, weights: Table, geometry: Geometry) -> tuple[Chunks, tuple[int, int]]:
    """Check data for clustering; return it with its weights, and its shape."""
    chunks = Chunks.of(X, "X")
    survey = _Survey(chunks, spherical=geometry.is_spherical)
    total_weight: float = survey.shape[0]
    if is_dask_collection(weights):
        weight_survey = _survey_weights(weights, survey.shape[0])
        total_weight = weight_survey.total
        chunks = chunks.weighted(weight_survey.chunks.recut(weight_survey.lengths, survey.lengths))
    elif weights is not None:
        checked = check_weights(weights, survey.shape[0])
        total_weight = checked.sum()
        chunks = chunks.weighted(placed(checked, survey.lengths))
    survey.check_range(total_weight)
    survey.check_spread()
    survey.check_directions()
    return chunks, survey.shape


def _survey_weights(weights: Table, rows: int) -> _Survey:
    survey = _Survey(Chunks.of(weights, "weights"), summed=True)
    if survey.shape != (rows, 1):
        raise misshapen_weights(survey.shape[: weights.ndim], rows)
    survey.check_range()
    if cell := survey.first_fault(lambda facts: facts.low < 0, first_negative):
        raise negative_weight(cell)
    check_heaviest(max(facts.high for facts in survey.facts.values()))
    return survey


class _Facts(NamedTuple):
    """What the checks need to know of one chunk."""

    length: int
    low: float
    high: float
    total: float
    #: The first row and one far from it, which stand for the chunk's spread.
    witnesses: Floats
    #: Of rows too short to have a direction.
    first_short: int
    short_count: int


class _Survey:
    """The facts about every chunk that has rows. Only a fault costs a further pass."""

    def __init__(self, chunks: Chunks, spherical: bool = False, summed: bool = False) -> None:
        found = chunks.each(functools.partial(_facts_of, spherical, summed))
        self.chunks = chunks
        self.lengths = [facts.length if facts else 0 for facts in found]
        self.facts = {number: facts for number, facts in enumerate(found) if facts}
        if not self.facts:
            raise InputError(f"{chunks.argument} is empty. It needs a row and a column.")
        self.total = sum(facts.total for facts in self.facts.values())
        self._first_rows = first_rows(self.lengths)
        self._witnesses = np.vstack([facts.witnesses for facts in self.facts.values()])
        self.shape = self._first_rows[-1], self._witnesses.shape[1]

    def first_fault(
        self, has_fault: Callable[[_Facts], bool], locate: Callable[[Matrix], Cell]
    ) -> Cell | None:
        """Return the fault in the first chunk that has one, with its row in the whole array."""
        for number, facts in self.facts.items():
            if has_fault(facts):
                cell = self.chunks.one(functools.partial(_on_values, locate), number)
                return cell._replace(row=self._first_rows[number] + cell.row)
        return None

    def check_range(self, total_weight: float = 1.0) -> None:
        """Refuse values that are not finite, or not safe to square and sum."""
        largest = largest_allowed(self.shape[1], total_weight)
        if cell := self.first_fault(
            lambda facts: not (-largest <= facts.low and facts.high <= largest),
            functools.partial(first_beyond, largest),
        ):
            counter = functools.partial(count_alike, cell.value)
            count = sum(filter(None, self.chunks.each(functools.partial(_on_values, counter))))
            raise out_of_range(self.chunks.argument, None, cell, count, largest)

    def check_spread(self) -> None:
        """Refuse rows whose squared distances all underflow."""
        check_spread(self._witnesses, self.chunks.argument)

    def check_directions(self) -> None:
        """Refuse rows that the cosine metric cannot scale, if it is in use."""
        count = sum(facts.short_count for facts in self.facts.values())
        for number, facts in self.facts.items():
            if facts.short_count:
                row = self._first_rows[number] + facts.first_short
                raise no_direction(self.chunks.argument, row, count)


def _facts_of(spherical: bool, summed: bool, rows: Rows, _: int) -> _Facts:
    values = rows.values
    low, high = _core.extremes(values, threads=1)
    short = row_lengths(rows) < SHORTEST_ROW if spherical else np.zeros(1, bool)
    with np.errstate(over="ignore", invalid="ignore"):  # The check of range reports such values
        total = float(values.sum(dtype=float)) if summed else math.nan
        witnesses = rows.points([0, distant_row(values)[0]])
    return _Facts(len(values), low, high, total, witnesses, int(short.argmax()), int(short.sum()))


def _on_values[Answer](function: Callable[[Matrix], Answer], rows: Rows, _: int) -> Answer:
    return function(rows.values)
