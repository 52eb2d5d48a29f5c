"""Index vectors by an inverted file and a product quantiser (Jégou, Douze and Schmid, 2011).

Usage: python vector_index.py [vectors.npy]. Without a file, the vectors are simulated.
"""

import sys

import numpy as np

import kmns

try:
    import faiss
except ImportError:
    faiss = None

PARTS, WORDS = 8, 256  # Each vector is stored as 8 bytes
QUERIES, SHORTLIST = 300, 10

rng = np.random.default_rng(0)
if len(sys.argv) > 1:
    data = rng.permutation(np.load(sys.argv[1]))
else:  # Like real embeddings, they vary in fewer directions than they have columns
    data = rng.standard_normal((20_000, 12)) @ rng.standard_normal((12, 64))
if data.shape[1] % PARTS:
    sys.exit(f"The vectors have {data.shape[1]} columns. Set PARTS to a divisor of that.")
queries, vectors = np.split(data.astype(np.float32), [QUERIES])

# Each vector goes in a cell. Each part of its offset from the centre is coded as the nearest word.
cells = kmns.kmeans(vectors, int(len(vectors) ** 0.5), tol=1e-3, rng=0)
members = [cells.members(cell) for cell in range(len(cells.centers))]
offsets = vectors - cells.centers.astype(np.float32)[cells.labels]
codebooks = [kmns.kmeans(part, WORDS, tol=1e-3, rng=0) for part in np.hsplit(offsets, PARTS)]


def search(query, probed):
    """List the vectors in some cells whose codes are nearest to the query."""
    found = np.concatenate([members[cell] for cell in probed])
    visit = np.repeat(np.arange(len(probed)), cells.sizes[probed])
    parts = np.hsplit(query - cells.centers[probed], PARTS)
    squares = sum(
        codebook.transform(part, np.float32)[visit, codebook.labels[found]] ** 2
        for codebook, part in zip(codebooks, parts, strict=True)
    )
    return found[squares.argsort()[:SHORTLIST]]


# A model with every vector as a centre is an exact search.
truth = kmns.Model(vectors).predict(queries)


def recall(shortlists):
    return np.mean([best in listed for best, listed in zip(truth, shortlists, strict=True)])


if faiss:
    columns = vectors.shape[1]
    index = faiss.IndexIVFPQ(faiss.IndexFlatL2(columns), columns, len(members), PARTS, 8)
    index.train(vectors)
    index.add(vectors)

print(f"How often the nearest of {len(vectors):,} vectors is among the {SHORTLIST} found:")
for probes in 1, 4, 16:
    probed, _ = cells.model.nearest(queries, probes)
    found = map(search, queries, probed, strict=True)
    line = f"{probes:2} of {len(members)} cells: kmns {recall(found):.1%}"
    if faiss:
        index.nprobe = probes
        line += f", faiss {recall(index.search(queries, SHORTLIST)[1]):.1%}"
    print(line)
