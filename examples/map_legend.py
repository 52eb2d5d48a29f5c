"""Class breaks for a map's legend: Jenks' natural breaks of districts' population densities."""

import numpy as np

import kmns

# People per square kilometre in 400 made-up districts: farmland, towns, suburbs and a city.
rng = np.random.default_rng(0)
density = rng.lognormal(np.log(np.repeat([40, 400, 1500, 5000], [220, 100, 60, 20])), 0.3).round()

# With one column, refine gives the exact optimum, and numbers the classes from low to high.
result = kmns.kmeans(density, 5, refine=True)

for j, size in enumerate(result.sizes):
    members = density[result.labels == j]
    print(f"{members.min():5,.0f} to {members.max():5,.0f} per km²  ({size} districts)")
print(f"Goodness of variance fit: {1 - result.inertia / result.total_ss:.1%}")
