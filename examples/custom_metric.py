"""Cluster simulated times of day, where 23:50 is near 00:10, with a metric of your own."""

import numpy as np

import kmns

RADIANS_AN_HOUR = 2 * np.pi / 24


class Clock:
    """1 - cos of the angle between two hours, and the circular mean, which minimises it."""

    def costs(self, X, centers):
        return 1 - np.cos((X - centers.T) * RADIANS_AN_HOUR)

    def center(self, X, weights):
        angles = X * RADIANS_AN_HOUR
        return np.arctan2(weights @ np.sin(angles), weights @ np.cos(angles)) / RADIANS_AN_HOUR % 24


peaks = np.repeat([8.0, 15.0, 23.5], 400)
hours = np.random.default_rng(0).normal(peaks, 0.8) % 24

for name, metric in ("Euclidean", "euclidean"), ("Clock", Clock()):
    result = kmns.kmeans(hours, 3, metric=metric, n_init=5, rng=0)
    found = ", ".join(f"{hour:.1f}" for hour in np.sort(result.centers[:, 0]))
    print(f"{name}: peaks at {found}")
