"""How often xmeans gives the true k on drawn sets: python -m benchmarks.choosing SEED COUNT."""

import argparse

import kmns

from .shapes import KINDS, draw_set


def share_right(seed: int, count: int, kind: str, single: bool) -> float:
    sets = (draw_set(seed, index, kind, single) for index in range(count))
    return sum(len(kmns.xmeans(X, rng=seed).centers) == k for X, k in sets) / count


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("count", type=int, help="sets of each kind")
    options = parser.parse_args()
    print(f"{'':12}  separate clusters  one cloud")
    for kind in KINDS:
        many, one = (share_right(options.seed, options.count, kind, s) for s in (False, True))
        print(f"{kind:12}  {many:17.1%}  {one:9.1%}", flush=True)
