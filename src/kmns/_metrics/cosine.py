"""The metric of spherical k-means."""

import numpy as np

from kmns import _core
from kmns._core import Measure, Rows, SparseRows
from kmns._input.blocks import RowBlocks
from kmns._input.values import SHORTEST_ROW, check_range, no_direction
from kmns._metrics.compiled import Compiled
from kmns._metrics.repeats import merge_directions
from kmns._types import Floats, Labels


class Cosine(Compiled):
    """1 - cosine, as half the squared distance of unit vectors."""

    metric = name = "cosine"
    centers_are_means = is_spherical = reveals_bad_rows = True
    square_per_cost = 2.0
    _measure = Measure.HALF_SQUARE

    def prepare[AnyRows: Rows](self, rows: AnyRows, argument: str = "X") -> AnyRows:
        lengths = row_lengths(rows)
        if not np.isfinite(lengths.max()):
            check_range(rows.values, argument, rows.names)
        if lengths.min() < SHORTEST_ROW:
            short = lengths < SHORTEST_ROW
            raise no_direction(argument, int(short.argmax()), int(short.sum()))
        return rows.normalized(np.reciprocal(lengths, out=lengths))

    def check_blocks(self, blocks: RowBlocks) -> None:
        super().check_blocks(blocks)
        short = np.concatenate([row_lengths(rows) < SHORTEST_ROW for _, rows in blocks])
        if short.any():
            raise no_direction("X", int(short.argmax()), int(short.sum())) from None

    def prepare_centers(self, centers: Floats, argument: str) -> Floats:
        scales = self.prepare(Rows(centers, threads=1), argument).scales
        # Centres from a fit must keep their bits.
        scales[np.abs(scales - 1) < _unit_rounding(centers.shape[1])] = 1
        return centers * scales[:, np.newaxis]

    def costs(self, rows: Rows, centers: Floats, labels: Labels) -> Floats:
        return self._distances(_core.squares(rows, centers, labels))

    def rounding_cost(self, columns: int) -> float:
        return (2 * _unit_rounding(columns)) ** 2 / 2

    def merge_twins(self, centers: Floats) -> Floats:
        return merge_directions(centers, 2 * _unit_rounding(centers.shape[1]))

    def _distances(self, costs: Floats) -> Floats:
        return np.multiply(costs, 0.5, out=costs)


def row_lengths(rows: Rows) -> Floats:
    """Return each row's distance from the origin."""
    if isinstance(rows, SparseRows) and not rows.scales.size:
        return np.sqrt(rows.values.survey.squares)
    squares = _core.squares(rows, np.zeros((1, rows.values.shape[1])))
    return np.sqrt(squares, out=squares)


def _unit_rounding(columns: int) -> float:
    """Return how far a vector that passes for a unit one can be from its true direction."""
    return 4 * (columns + 4) * float(np.finfo(float).eps)
