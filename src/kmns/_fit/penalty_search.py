"""The best k clusters of points on a line, by a search over a penalty for each cluster.

The least inertia is convex in k, so some penalty makes k the best number, if only in a tie
(Aggarwal, Schieber and Tokuyama, 1994; Grønlund and others, arXiv:1701.07204).
"""

import math

import numpy as np

from kmns import _tuning
from kmns._core import Division, Line
from kmns._types import Integers

# A smaller share of an inertia is rounding.
_ROUNDING = 2.0**-48
# A penalty of more times the inertia would round away too many of its digits.
_LARGEST_PENALTY = 16


def best_division(line: Line, k: int, guess: float | None) -> tuple[Division, float]:
    """Return the best k clusters of more than k points, and a penalty that favours them."""
    fewer, more = line.undivided(), None
    # On smooth data the inertia falls as 1 / k², and the penalty is its slope.
    penalty = guess or 2 * fewer.inertia / k**3
    ceiling, sides_seen, guesses, on_chord = 2 * fewer.inertia, set(), 0, False
    while penalty > 0:
        found = line.divide(penalty)
        if found.k == k and penalty <= _LARGEST_PENALTY * found.inertia:
            return found, penalty
        gain = fewer.inertia - found.inertia - penalty * (found.k - fewer.k)
        if on_chord and gain <= _ROUNDING * fewer.inertia:
            break
        if found.k <= k:
            fewer, ceiling = found, 2 * found.inertia
        else:
            more = found
        sides_seen.add(found.k <= k)
        on_chord = found.k != k and (len(sides_seen) == 2 or guesses >= _tuning.PENALTY_GUESSES)
        if on_chord:
            more = more or _singletons(line)
            penalty = (fewer.inertia - more.inertia) / (more.k - fewer.k)
        else:
            # Each guess is bolder, until there is a division on either side of k.
            step = 3 * 2 ** min(guesses, _tuning.PENALTY_GUESSES) * math.log(found.k / k)
            penalty = min(penalty * math.exp(max(-20, min(step, 20))), ceiling)
            guesses += 1
    # The two tie at this penalty, and so does every number of clusters between them.
    penalty = max(penalty, 0.0)
    edges = _spliced(fewer.edges, (more or _singletons(line)).edges, k)
    return Division(edges, fewer.inertia - penalty * (k - fewer.k)), penalty


def _singletons(line: Line) -> Division:
    return Division(np.arange(len(line.gaps)), 0.0)


def _spliced(fewer: Integers, more: Integers, k: int) -> Integers:
    """Return the edges of k clusters that start as `more` does and end as `fewer` does.

    They cross over where a cluster of `more` lies within one of `fewer`. By the quadrangle
    inequality, exchanging the ends of those two cannot raise the sum of the two inertias.
    """
    extra = k + 1 - len(fewer)
    crossing = 1 + int(np.argmax(more[extra + 1 : k + 1] <= fewer[1:]))
    return np.concatenate([more[: crossing + extra], fewer[crossing:]])
