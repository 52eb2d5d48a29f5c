"""Group documents by topic, and print each topic's top terms and most typical documents.

Usage: python topics.py [folder of .txt files [number of topics]]
"""

import sys
import textwrap
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

import kmns

NOTES = """\
Knead the dough, let it rise overnight, and bake the bread in a hot oven.
Rye flour makes a sticky dough and a dense, dark bread.
Steam in the oven gives bread a crisp crust.
Feed the starter with flour and water before you mix the dough.
A loaf with a pale crust needs a hotter oven.
The telescope showed Saturn's rings and two moons.
Jupiter is the brightest planet in the sky, and its moons show in a small telescope.
A dark sky reveals faint stars and the nearest galaxy.
The planet passes in front of its star once in each orbit.
Point the telescope at the galaxy, and let your eyes adjust to the faint stars.
The striker scored a late goal to win the match.
The keeper saved a penalty, and the match ended without a goal.
The team won the league with a match to spare.
The referee gave a penalty when the keeper tripped the striker.
A new coach has taken the team to the top of the league.
"""

if len(sys.argv) > 1:
    files = sorted(Path(sys.argv[1]).rglob("*.txt"))
    texts = [file.read_text(errors="replace") for file in files]
    if not texts:
        sys.exit(f"There are no .txt files in {sys.argv[1]}.")
else:
    texts = NOTES.splitlines()
k = int(sys.argv[2]) if len(sys.argv) > 2 else max(2, min(20, round(len(texts) ** 0.4)))

vectorizer = TfidfVectorizer(min_df=2, stop_words="english", sublinear_tf=True)
X = vectorizer.fit_transform(texts)
terms = vectorizer.get_feature_names_out()

# A document with no known term has no direction, so it can have no topic.
kept = np.flatnonzero(X.count_nonzero(axis=1))
result = kmns.kmeans(X[kept], k, metric="cosine", n_init=3, rng=0)

for topic in np.argsort(-result.sizes):
    center, members = result.centers[topic], result.members(topic)
    top = np.argsort(-center)[:6]
    print(f"{len(members)} documents: {', '.join(terms[top[center[top] > 0]])}")
    for row in members[np.argsort(result.costs[members])[:2]]:
        print("   ", textwrap.shorten(texts[kept[row]], 90))
