"""What a `Result` reports, and how it behaves as a value."""

import contextlib
import gc
import pickle
import re
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.checks import bits
from support.workloads import FITS, every_fit, every_metric, fitted, load, noise

import kmns

DIAMONDS = np.array([(2, 3), (3, 2), (3, 4), (4, 3), (8, 7), (9, 6), (9, 8), (10, 7)])
ARRAYS = ["centers", "labels", "costs", "sizes", "cluster_weights", "cluster_inertia", "variances"]


@pytest.fixture
def result():
    return kmns.kmeans(DIAMONDS, init=DIAMONDS[[0, 7]])


def test_known_clusters_give_known_figures(result):
    assert result.centers.dtype == np.float64
    assert result.centers.tolist() == [[3, 3], [9, 7]]
    assert result.labels.tolist() == [0] * 4 + [1] * 4
    assert result.costs.tolist() == [1] * 8
    assert result.sizes.tolist() == result.cluster_weights.tolist() == [4, 4]
    assert result.cluster_inertia.tolist() == [4, 4]
    assert_allclose(result.variances, 4 / 3)
    assert (result.inertia, result.between_ss, result.total_ss) == pytest.approx((8, 104, 112))


def test_members_are_the_rows_of_each_cluster():
    result = fitted("plane", "auto")
    for j in range(len(result.centers)):
        assert_array_equal(result.members(j), np.flatnonzero(result.labels == j))


@pytest.mark.parametrize("j", [2, 0.5, "0"])
def test_members_of_no_cluster_are_refused(j, result):
    with pytest.raises(kmns.KmnsError):
        result.members(j)


def test_single_row_has_no_variance():
    assert kmns.kmeans([0, 2, 50], init=[0, 50]).variances.tolist() == [2, 0]


@pytest.mark.parametrize(
    ("k", "shared", "per_cluster"), [(1, 82.778920, 82.778920), (2, 57.882682, 59.962124)]
)
def test_bic_has_its_known_values(k, shared, per_cluster):
    result = kmns.kmeans(DIAMONDS, k, rng=0)
    scores = result.bic(), result.bic("shared"), result.bic("per-cluster"), result.bic("auto")
    assert scores == pytest.approx((shared, shared, per_cluster, shared), abs=1e-6)


def test_automatic_bic_prefers_per_cluster_variances_for_unequal_spreads():
    result = kmns.kmeans(np.vstack([noise(50, 2), 10 * noise(50, 2) + 200]), 2, rng=0)
    assert result.bic("auto") == result.bic("per-cluster") < result.bic("shared")


def test_per_cluster_bic_does_not_reward_a_single_row():
    result = kmns.kmeans([0, 2, 50], init=[0, 50])
    assert result.bic("per-cluster") == np.inf
    assert result.bic("auto") == result.bic("shared")


def test_bic_refuses_other_variances_and_metrics(result):
    with pytest.raises(kmns.InputError, match="variance"):
        result.bic("full")
    with pytest.raises(kmns.KmnsError, match=r"(?i)euclidean"):
        kmns.kmeans(DIAMONDS, 2, metric="manhattan").bic()


def test_short_cuts_lead_to_the_model(result):
    assert isinstance(result.model, kmns.Model)
    assert_array_equal(result.centers, result.model.centers)
    assert_array_equal(result.predict(DIAMONDS), result.model.predict(DIAMONDS))
    assert_array_equal(result.transform(DIAMONDS), result.model.transform(DIAMONDS))


@pytest.mark.parametrize("pickled", [False, True])
def test_result_is_immutable(pickled, result):
    if pickled:
        result = pickle.loads(pickle.dumps(result))
    for field in *ARRAYS, "inertia", "n_iter", "converged", "model":
        with pytest.raises(AttributeError):
            setattr(result, field, 0)
    for field in ARRAYS:
        before = getattr(result, field).copy()
        with contextlib.suppress(ValueError):
            getattr(result, field)[0] = 99
        assert_array_equal(getattr(result, field), before, err_msg=field)


@every_metric
def test_result_survives_pickling(metric):
    X, start = load("plane")
    result = kmns.kmeans(X, init=start, metric=metric)
    copy = pickle.loads(pickle.dumps(result))
    assert (bits(copy), str(copy)) == (bits(result), str(result))
    assert_array_equal(copy.transform(X), result.transform(X))


@every_fit
def test_result_holds_no_reference_to_the_data(fit):
    X = noise(200, 50)
    result, reference, size = FITS[fit](X, X[:3]), weakref.ref(X), X.nbytes
    del X
    gc.collect()
    assert reference() is None
    assert len(pickle.dumps(result)) < size / 4


def test_model_holds_nothing_per_row():
    assert len(pickle.dumps(fitted("threaded-narrow", "auto").model)) < 3000


def test_result_prints_its_explained_share_in_per_cent(result):
    assert re.search(r"92\.(9|86) ?%", str(result))


@pytest.mark.parametrize("name", ["d3-k300", "d300-k5", "threaded-narrow"])
def test_large_result_prints_as_a_short_table(name):
    for text in str(fitted(name, "auto")), repr(fitted(name, "auto")):
        lines = text.splitlines()
        assert len(lines) <= 40
        assert max(map(len, lines)) <= 120


def test_result_without_spread_prints():
    assert "nan" not in str(kmns.kmeans([5, 5, 5], 1))
