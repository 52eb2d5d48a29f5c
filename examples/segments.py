"""Segment customers from a frame, save the pipeline, and score new customers with it.

Spend is in the hundreds and visits in ones, so unscaled distances would see only spend. With the
scaler in the pipeline, new rows are scaled exactly as the fitted ones were. The data is simulated.
"""

import pickle

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from kmns.sklearn import KMeans

columns = ["yearly_spend", "monthly_visits", "discount_share"]
habits = np.repeat([[300, 1, 0.1], [400, 6, 0.7], [1500, 7, 0.1]], [1500, 1000, 500], axis=0)
variation = np.random.default_rng(0).lognormal(sigma=0.12, size=habits.shape)
customers = pd.DataFrame(habits * variation, columns=columns)

pipeline = make_pipeline(StandardScaler(), KMeans(3, n_init=5, random_state=0)).fit(customers)

scaler, clusterer = pipeline
segments = pd.DataFrame(scaler.inverse_transform(clusterer.cluster_centers_), columns=columns)
segments["customers"] = clusterer.result_.sizes
print(segments.round(2).rename_axis("segment"), end="\n\n")

saved = pickle.dumps(pipeline)

newcomers = pd.DataFrame([[1400, 8, 0.1], [350, 5, 0.8], [9000, 1, 0.9]], columns=columns)
scorer = pickle.loads(saved)
# The distance shows that the last newcomer is like no segment, though one must be nearest.
scores = newcomers.assign(
    segment=scorer.predict(newcomers), distance=scorer.transform(newcomers).min(axis=1).round(1)
)
print(scores.to_string(index=False))
