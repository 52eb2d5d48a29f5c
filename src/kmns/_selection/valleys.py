"""Joins proposed clusters until every two neighbours have a valley in the density between them."""

import math
from collections import defaultdict
from collections.abc import Iterator
from statistics import geometric_mean

import numpy as np

from kmns import _core, _tuning
from kmns._core import Rows
from kmns._selection.dips import Dip
from kmns._selection.projections import Group, Projector
from kmns._selection.single_cloud import is_single_cloud
from kmns._types import Floats, Integers

type Pair = tuple[int, int]

_EMPTY_VALLEY = Dip(math.inf, 0.0)


class Valleys:
    """Groups, numbered as the proposals were and then as they are made, and the dips between."""

    def __init__(self, projector: Projector, members: list[Integers], centers: Floats) -> None:
        self._projector = projector
        self._proposed = self._made = len(centers)
        self._groups = {
            number: projector.group(rows, center)
            for number, (rows, center) in enumerate(zip(members, centers, strict=True))
            if rows.size
        }
        self._proposals = {number: [number] for number in self._groups}
        self._dips: dict[Pair, Dip] = {}
        self._overlapping = False

    def join(self, fewest: int) -> list[list[int]]:
        """Return the proposals that make up each remaining cluster, of which `fewest` must stay."""
        pairs = self._neighbors()
        self._note_plain_dips(pairs)
        self._overlapping = self._overlap_is_common(pairs)
        while self._join_dipless(pairs, fewest) or self._join_single_clouds(pairs, fewest):
            pairs = self._neighbors()
        return list(self._proposals.values())

    def _neighbors(self) -> list[Pair]:
        """List the pairs of nearby groups, the cheapest to join by Ward's criterion first."""
        numbers, count = np.array(list(self._groups)), len(self._groups)
        if count < 2:
            return []
        means = np.array([group.mean for group in self._groups.values()])
        sizes = np.array([len(group.rows) for group in self._groups.values()])
        nearest, squares = _core.rank(
            Rows(means, threads=1), means, min(count, _tuning.VALLEY_NEIGHBORS + 1)
        )
        own, other = np.arange(count).repeat(nearest.shape[1]), nearest.ravel()
        costs = squares.ravel() * (sizes[own] * sizes[other] / (sizes[own] + sizes[other]))
        can_show_dip = sizes >= _tuning.FEWEST_TESTED_ROWS
        closest = np.where(nearest[:, 0] == np.arange(count), nearest[:, 1], nearest[:, 0])
        is_tried = can_show_dip[own] | (closest[own] == other)
        is_tried &= (can_show_dip[other] | (closest[other] == own)) & (own != other)
        pairs = np.sort(numbers[np.c_[own, other][is_tried]], axis=1)
        return list(dict.fromkeys(map(tuple, pairs[costs[is_tried].argsort(stable=True)].tolist())))

    def _note_plain_dips(self, pairs: list[Pair]) -> None:
        if pairs:
            places = np.searchsorted(list(self._groups), pairs)
            dips = self._projector.quick_dips(list(self._groups.values()), places)
            self._dips = {
                p: dip
                for p, dip in zip(pairs, dips, strict=True)
                if dip.significance >= _tuning.CLEAR_DIP
            }

    def _dip(self, pair: Pair) -> Dip:
        if pair not in self._dips:
            left, right = self._groups[pair[0]], self._groups[pair[1]]
            dip = _EMPTY_VALLEY
            if not _are_outliers(*sorted((left, right), key=lambda group: len(group.rows))):
                dip = self._projector.along_means(left, right)
            if dip.significance < _tuning.CLEAR_DIP:
                dip = max(dip, self._projector.along_discriminant(left, right))
            self._dips[pair] = dip
        return self._dips[pair]

    def _overlap_is_common(self, pairs: list[Pair]) -> bool:
        """Say whether the BIC's round, overlapping clusters are borne out nearly everywhere."""
        faint: set[int] = set()
        touching: set[int] = set()
        for pair in pairs:
            if (dip := self._dip(pair)).significance < _tuning.CLEAR_DIP:
                faint.update(pair)
            elif dip.floor > _tuning.TOUCHING_FLOOR:
                touching.update(pair)
            if len(faint) > _tuning.SHARE_FAINT * len(self._groups):
                return False
        return len(touching) >= _tuning.SHARE_TOUCHING * len(self._groups)

    def _has_valley(self, pair: Pair, pairs: list[Pair]) -> bool:
        if (significance := self._dip(pair).significance) >= _tuning.CLEAR_DIP:
            return True
        sizes = [len(self._groups[number].rows) for number in pair]
        needed = _tuning.DIP_PER_ROOT_OF_ROWS * math.sqrt(geometric_mean(sizes))
        # Two lesser groups may meet no others, and so would stand on chance alone.
        if significance >= needed and max(sizes) >= _tuning.FEWEST_TESTED_ROWS:
            return True
        if self._overlapping and max(pair) < self._proposed:
            return significance >= _tuning.FAINT_DIP
        if significance < _tuning.LIKELY_DIP:
            return False
        beside = (self._dip(other) for other in pairs if self._shares_a_group(other, pair))
        return min(sizes) < _tuning.FEW_ROWS or any(
            dip.significance >= _tuning.CLEAR_DIP and dip.floor > _tuning.TOUCHING_FLOOR
            for dip in beside
        )

    def _shares_a_group(self, other: Pair, pair: Pair) -> bool:
        return not set(pair).isdisjoint(other) and self._groups.keys() >= set(other)

    def _join_dipless(self, pairs: list[Pair], fewest: int) -> bool:
        """Make those joins that need not wait for a cheaper one, and say if there were any."""
        waiting: set[int] = set()
        for pair in pairs:
            if len(self._groups) <= fewest:
                break
            if not waiting.isdisjoint(pair):
                waiting.update(pair)
            elif not self._has_valley(pair, pairs):
                self._join(list(pair))
                waiting.update(pair)
        return bool(waiting)

    def _join_single_clouds(self, pairs: list[Pair], fewest: int) -> bool:
        """Join each set of touching groups whose dips come only from the shapes of their cells."""
        if len(self._groups) <= fewest:
            return False
        touching = [pair for pair in pairs if self._may_be_cells(pair)]
        before = len(self._groups)
        for numbers in _connected(touching):
            groups = [self._groups[number] for number in numbers]
            if len(groups) >= _tuning.SEVERAL_GROUPS and is_single_cloud(groups, self._projector):
                self._join(numbers[: len(self._groups) - fewest + 1])
        return len(self._groups) < before

    def _may_be_cells(self, pair: Pair) -> bool:
        """The cells of one cloud touch, and are of like size."""
        fewer, more = sorted(len(self._groups[number].rows) for number in pair)
        return self._dip(pair).floor > _tuning.TOUCHING_FLOOR and fewer > _tuning.SMALL_SHARE * more

    def _join(self, numbers: list[int]) -> None:
        group, proposals = self._groups.pop(numbers[0]), self._proposals.pop(numbers[0])
        for number in numbers[1:]:
            group = group.joined(self._groups.pop(number))
            proposals += self._proposals.pop(number)
        self._groups[self._made], self._proposals[self._made] = group, proposals
        self._made += 1


def _are_outliers(few: Group, many: Group) -> bool:
    """Say whether a few rows are so remote that no k-means fit would leave them with a group."""
    if len(few.rows) > _tuning.OUTLIER_ROWS or len(many.rows) < _tuning.FEWEST_TESTED_ROWS:
        return False
    radius = math.sqrt(many.squares.sum() / len(many.rows))
    distance = math.sqrt(np.square(few.mean - many.mean).sum())
    drag = distance * len(few.rows) / (len(few.rows) + len(many.rows))
    return (
        radius > 0
        and distance > _tuning.OUTLIER_RADII * radius
        and drag > _tuning.OUTLIER_DRAG * radius
    )


def _connected(pairs: list[Pair]) -> Iterator[list[int]]:
    """Yield each set of groups that the pairs connect."""
    pairs_of = defaultdict(list)
    for pair in pairs:
        for number in pair:
            pairs_of[number].append(pair)
    unseen = dict.fromkeys(pairs_of, True)
    while unseen:
        numbers = [unseen.popitem()[0]]
        for number in numbers:
            numbers += [n for pair in pairs_of[number] for n in pair if unseen.pop(n, False)]
        yield numbers
