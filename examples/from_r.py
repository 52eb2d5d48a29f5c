"""A k-means analysis ported from R. Each step has its R form in the comment above it."""

from pathlib import Path

import pandas as pd

import kmns

iris = pd.read_csv(Path(__file__).with_name("iris.csv"))
x = iris.drop(columns="species")

# set.seed(1); fit <- kmeans(x, 3, nstart = 25); fit
fit = kmns.kmeans(x, 3, n_init=25, algorithm="hartigan-wong", rng=1)
print(fit, end="\n\n")

# fit$totss; fit$tot.withinss; fit$betweenss
print(f"total {fit.total_ss:.4f} = within {fit.inertia:.4f} + between {fit.between_ss:.4f}\n")

# table(iris$Species, fit$cluster)
print(pd.crosstab(iris["species"], fit.labels, colnames=["cluster"]), end="\n\n")

# kmeans(x, x[c(1, 51, 101), ])
# From given centres the labels are R's, less one, and so is the iteration count.
same = kmns.as136(x, x.iloc[[0, 50, 100]])
print(f"From one flower of each species: sizes {same.sizes.tolist()}, iter {same.n_iter}\n")

# sapply(1:8, function(k) kmeans(x, k, nstart = 25)$tot.withinss), and cluster::silhouette
choices = kmns.sweep(x, range(1, 9), n_init=25, rng=1)
print(choices)
