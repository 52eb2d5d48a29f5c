"""Looks for a dip in the density of two sets of positions on a line.

If the density has one mode, no window is sparser than both a window to its left and one to its
right. Windows are compared by the likelihood ratio of their Poisson rates. They begin and end at
positions, and hold one count for each gap between them, so that a few close rows can be a peak.
"""

import math
from typing import NamedTuple

import numpy as np

from kmns import _tuning
from kmns._types import Floats

# A window has one gap fewer than positions. Its count stays positive, for the logarithm.
_NEARLY_ONE = 1 - 1e-9


class Dip(NamedTuple):
    """The most convincing valley."""

    #: In standard errors, less an allowance for having searched.
    significance: float
    #: The density half-way between the sets, as a share of the lower peak's.
    floor: float


NO_DIP = Dip(0.0, 1.0)


def deviance(count: Floats, width: Floats | float, other: Floats, other_width: Floats) -> Floats:
    """Return twice the log likelihood ratio, for two windows, of two rates against one."""
    rate = (count + other) / (width + other_width)
    terms = count * np.log(count / (width * rate)) + other * np.log(other / (other_width * rate))
    return np.asarray(2 * terms)


def deepest_dip(left: Floats, right: Floats, resolution: float, *others: Floats) -> Dip:
    """Find the dip between two sets. `others` add to the density, and have no peak of their own.

    Positions are uncertain by `resolution`, so peaks are widened by that and valleys narrowed.
    """
    left, right = np.sort(left), np.sort(right)
    positions = np.sort(np.concatenate([left, right, *others]))
    first, last = left[(len(left) - 1) // 2], right[len(right) // 2]
    if last - first <= resolution:
        return NO_DIP
    lows, highs = np.hstack([_peak_windows(left), _peak_windows(right)])
    peaks = np.maximum(positions.searchsorted(highs, "right") - positions.searchsorted(lows), 1)
    peaks, peak_widths = peaks - _NEARLY_ONE, highs - lows + resolution

    sides = len(_tuning.PEAK_QUANTILES)
    cuts = np.minimum(
        first + np.arange(_tuning.VALLEY_STEPS + 1) / _tuning.VALLEY_STEPS * (last - first), last
    )
    starts = np.concatenate([positions[positions.searchsorted(cuts, "right") - 1], highs[:sides]])
    ends = np.concatenate([positions[positions.searchsorted(cuts)], lows[sides:]])
    start_of, end_of = np.nonzero(ends - starts[:, np.newaxis] > resolution)
    if not start_of.size:
        return NO_DIP
    starts, ends = starts[start_of, np.newaxis], ends[end_of, np.newaxis]
    counts = positions.searchsorted(ends) - positions.searchsorted(starts, "right") + 1.0
    widths = ends - starts - resolution

    is_beside = np.hstack([highs[:sides] <= starts, lows[sides:] >= ends])
    is_beside &= counts / widths < _tuning.SHALLOWEST_VALLEY * peaks / peak_widths
    deviances = (deviance(peaks, peak_widths, counts, widths) * is_beside).reshape(-1, 2, sides)
    choices = np.maximum((last - first) / (ends - starts)[:, 0], 1)
    scores = deviances.max(axis=2).min(axis=1) - _tuning.PRICE_OF_CHOICE * np.log(choices)
    score = scores.max() - _price_of_tail(left, right)
    middle = cuts[[_tuning.VALLEY_STEPS // 2 - 1, _tuning.VALLEY_STEPS // 2 + 1]]
    half_way = np.diff(positions.searchsorted(middle)).item() / (middle[1] - middle[0])
    lower_peak = (peaks / peak_widths)[[0, sides]].min()
    return Dip(math.sqrt(max(score, 0)), float(half_way / lower_peak))


def _price_of_tail(left: Floats, right: Floats) -> float:
    """A few rows beside many may be one of many such sets in a tail, unless they lie far beyond."""
    if len(left) > len(right):
        tail = left[-1] - left[len(left) // 2]
    else:
        tail = right[len(right) // 2] - right[0]
    return abs(math.log(len(left) / len(right))) if right[0] - left[-1] < tail else 0.0


def _peak_windows(ordered: Floats) -> Floats:
    starts, ends = np.array(_tuning.PEAK_QUANTILES).T * (len(ordered) - 1)
    return ordered[np.array([starts, np.ceil(ends)], np.int64)]
