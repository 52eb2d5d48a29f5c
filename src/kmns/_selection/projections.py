"""Projects two groups of rows on a line between them, where a dip in density can show.

Any cloud with few rows and many columns has a gap along some line. So each row is placed as if
the line had been fitted without it, and the size of that correction limits the resolution.
Positions run from 0 at one group's mean to 1 at the other's.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kmns import _tuning
from kmns._core import Rows
from kmns._indexing import row_blocks
from kmns._selection.dips import NO_DIP, Dip, deepest_dip, deviance
from kmns._selection.resolution import Resolution
from kmns._types import Floats, Integers

# Keeps a window's width above the rounding of its ends.
_FINEST_RESOLUTION = 1e-9
# Keeps the correction finite for a group of one row.
_NEARLY_ONE = 0.999


class Group(NamedTuple):
    """Some observations, taken as one cluster."""

    rows: Integers
    mean: Floats
    #: The rows' squared deviations from the mean, summed for each column.
    squares: Floats

    def joined(self, other: Group) -> Group:
        """Return the union with another group."""
        share = len(other.rows) / (len(self.rows) + len(other.rows))
        step = other.mean - self.mean
        squares = self.squares + other.squares + len(self.rows) * share * step**2
        return Group(np.concatenate([self.rows, other.rows]), self.mean + share * step, squares)


class Projector:
    """Measures dips between groups of one data set."""

    def __init__(self, rows: Rows, resolution: Resolution) -> None:
        self._rows, self._resolution = rows, resolution

    def sample(self, numbers: Integers, origin: Floats) -> Floats:
        """Return some rows less a point."""
        return self._rows.points(numbers) - origin

    def group(self, numbers: Integers, near: Floats) -> Group:
        """Summarise some rows, given a point among them."""
        total, squares = np.zeros((2, len(near)))
        for block in self._deviations(numbers, near):
            total += np.einsum("ij->j", block)
            squares += np.einsum("ij,ij->j", block, block)
        shift = total / len(numbers)
        return Group(numbers, near + shift, np.maximum(squares - total * shift, 0))

    def quick_dips(self, groups: Sequence[Group], pairs: Integers) -> list[Dip]:
        """Compare fixed windows at the means and half-way, for many pairs at once.

        This finds the plain valleys. For the rest, it says less than `along_means` would.
        """
        own, other = np.concatenate([pairs, pairs[:, ::-1]]).T
        sizes = np.array([len(group.rows) for group in groups])
        corrections = (
            np.array([group.squares.sum() for group in groups]) / (sizes - _NEARLY_ONE) ** 2
        )
        means = np.array([group.mean for group in groups])
        steps = self._resolution.steps + self._resolution.binary_gaps
        order, ends = own.argsort(stable=True), np.bincount(own, minlength=len(groups)).cumsum()
        facts, width = np.zeros((4, len(own))), _tuning.QUICK_WIDTH
        for group, start, end in zip(groups, [0, *ends.tolist()], ends.tolist(), strict=False):
            lines = means[other[order[start:end]]] - group.mean
            squares = np.einsum("ij,ij->i", lines, lines)[:, np.newaxis]
            facts[:2, start:end] = squares[:, 0], np.abs(lines) @ steps
            for block in self._deviations(group.rows, group.mean):
                products = lines @ block.T
                facts[2, start:end] += (np.abs(products) < width / 2 * squares).sum(axis=1)
                facts[3, start:end] += (products > (1 - width) / 2 * squares).sum(axis=1)
        facts[:, order] = facts.copy()
        squares, roundings, peaks, valleys = facts.reshape(4, 2, -1)

        peak, valley = np.maximum(peaks.min(axis=0) - 1, 1), valleys.sum(axis=0) + 1
        is_plain = (roundings + corrections[pairs.T] < _tuning.QUICK_RESOLUTION * squares).all(
            axis=0
        )
        is_plain &= valley < _tuning.QUICK_FLOOR * peak
        are_alike = sizes[pairs].max(axis=1) < _tuning.QUICK_IMBALANCE * sizes[pairs].min(axis=1)
        is_plain &= are_alike | ~valleys.any(axis=0)
        scores = deviance(peak, 1, valley, np.ones(1)) * is_plain
        return list(
            map(Dip, np.sqrt(np.abs(scores)).tolist(), ((valley - 1) / peak).tolist(), strict=True)
        )

    def along_means(self, left: Group, right: Group) -> Dip:
        """Find the dip on the line between two means."""
        return self._dip(left, right, None)

    def along_discriminant(self, left: Group, right: Group) -> Dip:
        """Find the dip along Fisher's direction, which parts long clusters lying side by side."""
        count, columns = len(left.rows) + len(right.rows), len(left.mean)
        fewest = min(len(left.rows), len(right.rows), int(count * _tuning.FISHER_GROUP_SHARE))
        if (
            not 1 < columns <= min(_tuning.FISHER_COLUMNS, count / _tuning.FISHER_ROWS_A_COLUMN)
            or fewest < _tuning.FISHER_ROWS
        ):
            return NO_DIP
        scatter = np.diag(count * self._steps(left, right) ** 2 / 12)
        for group in left, right:
            for block in self._deviations(group.rows, group.mean):
                scatter += block.T @ block
        if not (size := float(scatter.trace()) / columns) > 0:
            return NO_DIP
        ridge = max(columns / count, _tuning.LEAST_RIDGE) * np.eye(columns)
        return self._dip(left, right, (np.linalg.inv(scatter / size + ridge), size))

    def _dip(self, left: Group, right: Group, inverse: tuple[Floats, float] | None) -> Dip:
        """Measure by the inverse of a scatter matrix, given as a matrix and a divisor, if any."""
        line = right.mean - left.mean
        direction = line if inverse is None else inverse[0] @ line
        if min(len(left.rows), len(right.rows)) < 2 or not (length := line @ direction) > 0:
            return NO_DIP
        direction = direction / length
        resolution = max(np.abs(direction * self._steps(left, right)).max(), _FINEST_RESOLUTION)

        sides = []
        for origin, group in enumerate((left, right)):
            parts = []
            for block in self._deviations(group.rows, group.mean):
                mapped = block if inverse is None else block @ inverse[0]
                parts.append((block @ direction, np.einsum("ij,ij->i", mapped, block)))
            positions, squares = np.hstack(parts)
            # Without the row, its mean would lie further from it, and the scatter would be less.
            corrections = squares / ((len(squares) - 1) * length)
            positions += corrections * (1 - 2 * origin)
            if inverse is not None:
                positions /= np.maximum(1 - squares / inverse[1], _tuning.LEAST_SCATTER_LEFT)
            sides.append(positions + origin)
            middle = len(corrections) // 2
            resolution = max(
                resolution,
                np.partition(corrections, middle)[middle] * _tuning.CORRECTION_UNCERTAINTY,
            )
        return deepest_dip(sides[0], sides[1], resolution)

    def _steps(self, left: Group, right: Group) -> Floats:
        """Return the columns' steps. A yes/no column has one unless it dwarfs their spread."""
        _, _, steps, binary_gaps = self._resolution
        if not binary_gaps.any():
            return steps
        variance = (left.squares + right.squares).max() / (len(left.rows) + len(right.rows))
        return steps + binary_gaps * (binary_gaps < _tuning.BINARY_DEVIATIONS * math.sqrt(variance))

    def _deviations(self, numbers: Integers, origin: Floats) -> Iterator[Floats]:
        for block in row_blocks(len(numbers), len(origin)):
            yield self.sample(numbers[block], origin)
