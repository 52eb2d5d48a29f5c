"""The median of each column of a cluster, afresh or after a few rows have moved."""

import math
from typing import Any

import numpy as np

from kmns import _tuning
from kmns._core import Rows
from kmns._indexing import row_blocks
from kmns._types import Floats, Integers

# A cluster's shares total about this power of two, which int64 holds when doubled.
_SHARE_BITS = 60
# More than the relative error of a cluster's weight.
_WEIGHT_ROUNDING = 1e-6


class Median:
    """A cluster's median, which can follow the rows that join and leave.

    It keeps a band of each column's sorted values around the middle, and the weight below that.
    A row that leaves is entered again, with negative weight. Weights are held as integer shares,
    which sum to the same in any order.
    """

    def __init__(self, rows: Rows, members: Integers) -> None:
        size, columns = len(members), rows.values.shape[1]
        self._rows = rows
        self._shift = _SHARE_BITS - math.frexp(self._weight_of(members))[1]
        shares = self._shares_of(members)
        self._total = int(shares.sum())
        has_band = size >= _tuning.FEWEST_ROWS_FOR_BAND
        # A band that ran past the cluster's ends would overflow the shares.
        half_width = min(math.isqrt(size) * _tuning.BAND_ROOTS, (size - 1) // 2)
        self._half_width = half_width if has_band else 0
        self._most_moves = int(size * _tuning.MOST_FOLLOWED_SHARE) if has_band else -1

        self._values = np.empty((columns, 2 * self._half_width + 2), rows.values.dtype)
        self._shares = np.empty(self._values.shape, np.int64)
        self._below = np.empty(columns, np.int64)
        for block in row_blocks(columns, size, _tuning.SORTED_BLOCK_VALUES):
            self._cut_band(block, np.ascontiguousarray(rows.values[members, block].T), shares)
        self._low, self._high = self._values[:, :1].copy(), self._values[:, -1:].copy()
        self.center = self._middle()

    def follow(self, left: Integers, joined: Integers) -> bool:
        """Update `center` if the band allows it, and say whether it did."""
        is_overgrown = self._values.shape[1] > _tuning.WIDEST_BAND * self._half_width
        if is_overgrown or len(left) + len(joined) > self._most_moves:
            return False
        # Weights are rounded to shares of the cluster's, so that must keep its power of two.
        weight = math.ldexp(self._total / 2, -self._shift)
        weight += self._weight_of(joined) - self._weight_of(left)
        mantissa = weight / math.ldexp(1, _SHARE_BITS - self._shift)
        if not 0.5 + _WEIGHT_ROUNDING < mantissa < 1 - _WEIGHT_ROUNDING:
            return False

        # Those that left come first among equal values, so that no running total overshoots.
        left_values, left_shares = self._sift(left, -1)
        joined_values, joined_shares = self._sift(joined, 1)
        values = np.hstack([left_values, self._values, joined_values])
        shares = np.hstack([left_shares, self._shares, joined_shares])
        order = values.argsort(axis=1, kind="stable")[:, : np.isfinite(values).sum(axis=1).max()]
        order += np.arange(0, values.size, values.shape[1])[:, np.newaxis]
        self._values, self._shares = values.take(order), shares.take(order)

        half = self._total // 2
        if not np.all((self._below < half) & (self._below + self._shares.sum(axis=1) > half)):
            return False
        self.center = self._middle()
        return True

    def _weight_of(self, members: Integers) -> float:
        return float(self._rows.weights[members].sum() if self._rows.weights.size else len(members))

    def _shares_of(self, members: Integers) -> Integers:
        weights = self._rows.weights_of(members)
        return 2 * np.ceil(np.ldexp(weights, self._shift)).astype(np.int64)

    def _cut_band(self, block: slice, values: Any, shares: Integers) -> None:
        """Fill the band for some columns, given their values as rows."""
        size, offsets = len(shares), np.arange(-self._half_width, self._half_width + 2)
        if not self._rows.weights.size:
            values.sort(axis=1)
            places = (size - 1) // 2 + offsets
            self._values[block] = values.take(places, axis=1, mode="clip")
            self._shares[block], self._below[block] = shares[0], shares[0] * places[0]
            return
        order = values.argsort(axis=1)
        passed = shares[order].cumsum(axis=1)
        # Values whose weight rounds to no share could lie between the two middle ones.
        places = (passed >= self._total // 2).argmax(axis=1, keepdims=True) + offsets
        after = (passed > self._total // 2).argmax(axis=1)
        places[:, -1] = np.maximum(places[:, -1], after)
        members = np.take_along_axis(order, places.clip(0, size - 1), axis=1)
        self._values[block] = np.take_along_axis(values, members, axis=1)
        self._shares[block] = shares[members] * ((places >= 0) & (places < size))
        self._below[block] = np.take_along_axis(passed, places[:, :1].clip(0), axis=1)[:, 0]
        self._below[block] -= shares[members[:, 0]]

    def _sift(self, movers: Integers, sign: int) -> tuple[Any, Integers]:
        """Count movers in the totals; return their entries for the band, or else blanks."""
        values, shares = self._rows.values[movers].T.copy(), sign * self._shares_of(movers)
        self._total += int(shares.sum())
        self._below += ((values < self._low) * shares).sum(axis=1)
        inside = (self._low <= values) & (values <= self._high)
        return np.where(inside, values, np.inf), inside * shares

    def _middle(self) -> Floats:
        """Return the mean of the values just before and after half the weight."""
        passed, half = self._shares.cumsum(axis=1), (self._total // 2 - self._below)[:, np.newaxis]
        each = np.arange(len(passed))
        lower, upper = (passed >= half).argmax(axis=1), (passed > half).argmax(axis=1)
        middle: Floats = np.add(self._values[each, lower], self._values[each, upper], dtype=float)
        return middle / 2
