"""Cluster 150 iris flowers by size alone, then see how well that recovers their species.

The measurements, in centimetres, are Edgar Anderson's, as published by R. A. Fisher in 1936.
"""

from pathlib import Path

import numpy as np

import kmns

table = np.loadtxt(Path(__file__).with_name("iris.csv"), delimiter=",", dtype=str)
columns, X, species = table[0, :-1], table[1:, :-1].astype(float), table[1:, -1]

result = kmns.kmeans(X, 3, n_init=10, rng=0)

print(f"Iris flowers: {', '.join(columns)}\n")
print(result, end="\n\n")
for cluster in range(3):
    names, counts = np.unique(species[result.members(cluster)], return_counts=True)
    found = ", ".join(f"{count} {name}" for name, count in zip(names, counts, strict=True))
    print(f"Cluster {cluster} holds {found}.")

flower = [5.0, 3.4, 1.5, 0.2]
print(f"\nA new flower measuring {flower} belongs to cluster {result.predict([flower])[0]}.")
