"""Search simulated vectors through a codebook: look only in the cells nearest to the query."""

import numpy as np

import kmns

rng = np.random.default_rng(0)
mixing = rng.standard_normal((8, 32))  # Like real embeddings, they vary in few directions
vectors = (rng.standard_normal((20_000, 8)) @ mixing).astype(np.float32)
queries = rng.standard_normal((200, 8)) @ mixing

index = kmns.kmeans(vectors, 128, tol=1e-3, rng=0)
cells = [index.members(j) for j in range(len(index.centers))]


def search(query, probed_cells):
    candidates = np.concatenate([cells[j] for j in probed_cells])
    return candidates[np.square(vectors[candidates] - query).sum(axis=1).argmin()]


# A model with every vector as a centre is an exact search.
truth = kmns.Model(vectors).predict(queries)

for probes in 1, 2, 4, 8:
    probed, _ = index.model.nearest(queries, probes)
    found = [search(query, near) for query, near in zip(queries, probed, strict=True)]
    share = index.sizes[probed].sum(axis=1).mean() / len(vectors)
    print(f"probes {probes}: recall {np.mean(found == truth):.0%}, reading {share:.1%} of vectors")
