"""Find a photograph's 16 main colours, and repaint it with them in palette.png.

Usage: python palette.py [PHOTO]. The default is the portrait that comes with matplotlib.
"""

import sys

import numpy as np
from matplotlib.cbook import get_sample_data
from PIL import Image

import kmns

path = sys.argv[1] if len(sys.argv) > 1 else get_sample_data("grace_hopper.jpg", asfileobj=False)
with Image.open(path) as photo:
    image = np.asarray(photo.convert("RGB"))
pixels = image.reshape(-1, 3)

# The eye cannot see the last small gains, so tol ends the run before them.
result = kmns.kmeans(pixels, 16, tol=1e-4, rng=0)
palette = result.centers.round().astype(np.uint8)

for j in np.argsort(-result.sizes):
    print(f"#{palette[j].tobytes().hex()} {result.sizes[j] / len(pixels):6.1%}")
Image.fromarray(palette[result.labels].reshape(image.shape)).save("palette.png")
print("Wrote palette.png")
