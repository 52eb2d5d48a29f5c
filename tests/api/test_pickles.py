"""What release 0.1.0 pickled opens whole. data/record_pickles.py says how each was made."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import kmns
from kmns.sklearn import KMeans, XMeans

PICKLES = Path(__file__).parents[1] / "data" / "pickles-0.1.0.pkl"
NAMES = ("width", "height")
NEW_ROWS = pd.DataFrame([[3.0, 4.0], [12.0, 5.0]], columns=NAMES)
CLOUD_LABELS = [1] * 20 + [0] * 20
CLOUD_INERTIA = 69.4989744580288
CLOUD_BICS = {1: 673.6110498793792, 2: 292.204991460618, 3: 303.8407031427276}


@pytest.fixture
def old():
    # scikit-learn stamps its version only on its own classes, so no later one warns of these.
    return pickle.loads(PICKLES.read_bytes())


@pytest.fixture(params=["opened", "pickled again"])
def kept(request, old):
    return old if request.param == "opened" else pickle.loads(pickle.dumps(old))


def test_result_is_whole(kept):
    result = kept["result"]
    assert type(result) is kmns.Result
    assert result.centers.tolist() == [[3, 3], [9, 7]]
    assert result.model.feature_names == NAMES
    assert result.labels.tolist() == [0] * 4 + [1] * 4
    assert result.costs.tolist() == [1] * 8
    assert result.sizes.tolist() == [4, 4]
    assert result.cluster_weights.tolist() == result.cluster_inertia.tolist() == [4, 8]
    assert_allclose(result.variances, [4 / 3, 8 / 7])
    assert_allclose([result.total_ss, result.bic()], [12 + 416 / 3, 81.65929719818911])
    assert (result.n_iter, result.stop_reason) == (3, "converged")
    assert result.predict(NEW_ROWS[["height", "width"]]).tolist() == [0, 1]
    assert "8 rows in 2 clusters" in str(result)


def test_xmeans_result_is_whole(kept):
    result = kept["xmeans result"]
    assert result.bic_by_k == CLOUD_BICS
    assert result.labels.tolist() == CLOUD_LABELS
    assert_allclose([result.inertia, result.costs.sum()], CLOUD_INERTIA)
    assert_allclose(19 * result.variances.sum(), CLOUD_INERTIA)
    assert result.predict([[0, 0], [30, 30]]).tolist() == [1, 0]
    assert "40 rows in 2 clusters" in str(result)


@pytest.mark.parametrize(
    ("metric", "gap"), [("euclidean", 82**0.5), ("manhattan", 10), ("cosine", 9 / 65)]
)
def test_model_is_whole(metric, gap, kept):
    model = kept[metric]
    assert (model.metric, model.feature_names) == (metric, NAMES)
    assert_allclose(model.transform(NEW_ROWS), [[0, gap], [gap, 0]], atol=1e-15)
    assert model.predict(NEW_ROWS).tolist() == [0, 1]
    assert metric in str(model)


def test_sweep_is_whole(kept):
    table = kept["sweep"]
    assert (table.k.tolist(), table.inertia.tolist()) == ([1, 2], [112, 8])
    assert_allclose(table.bic, [82.9683, 60.3491], rtol=1e-5)
    assert_allclose(table.silhouette, [np.nan, 0.77687296])
    assert [len(set(model.predict(NEW_ROWS.to_numpy()))) for model in table.models] == [1, 2]
    assert "0.7769" in str(table)


def test_kmeans_estimator_is_whole(kept):
    fitted = kept["KMeans"]
    assert fitted.cluster_centers_.dtype == np.float32
    assert fitted.cluster_centers_.tolist() == fitted.result_.centers.tolist() == [[3, 3], [9, 7]]
    assert fitted.labels_.tolist() == fitted.result_.labels.tolist() == [0] * 4 + [1] * 4
    assert (fitted.inertia_, fitted.n_iter_, tuple(fitted.feature_names_in_)) == (8, 3, NAMES)
    assert fitted.predict(NEW_ROWS).tolist() == [0, 1]
    assert_allclose(fitted.score(NEW_ROWS), -14)
    assert "n_clusters=2" in repr(fitted)
    assert clone(fitted).get_params().keys() == KMeans().get_params().keys()


def test_xmeans_estimator_is_whole(kept):
    fitted = kept["XMeans"]
    assert (fitted.n_clusters_, fitted.inertia_) == (2, CLOUD_INERTIA)
    assert fitted.result_.bic_by_k == CLOUD_BICS
    assert_array_equal(fitted.labels_, CLOUD_LABELS)
    assert fitted.predict([[0, 0], [30, 30]]).tolist() == [1, 0]
    assert repr(fitted) == "XMeans(k_max=3, random_state=0)"
    assert clone(fitted).get_params() == XMeans(k_max=3, random_state=0).get_params()


def test_estimators_open_with_each_rows_cost(old):
    assert old["KMeans"].result_.costs.tolist() == [1] * 8
    assert_allclose(old["XMeans"].result_.costs.sum(), CLOUD_INERTIA)
