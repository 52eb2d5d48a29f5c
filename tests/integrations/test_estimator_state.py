"""A fitted estimator agrees with itself: when stopped short, changed by its user, or pickled."""

import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from support.checks import bits
from support.workloads import blobs, every_metric, noise, weights_of

import kmns
from kmns.sklearn import KMeans, XMeans

pytestmark = pytest.mark.filterwarnings("ignore::kmns.ConvergenceWarning")

X = blobs(300, 3, 6)
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])
ORDER = [2, 0, 3, 1]
both_precisions = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def pickled(value):
    return pickle.loads(pickle.dumps(value))


@every_metric
@both_precisions
@pytest.mark.parametrize("stop", [{"tol": 0.02}, {"max_iter": 2}, {"progress": lambda _: True}])
def test_stopped_estimator_assigns_once_more(stop, dtype, metric):
    rows, weights = (noise(2000, 4) + 1e4).astype(dtype), weights_of("zeros", 2000)
    fitted = KMeans(12, metric=metric, random_state=0, **stop).fit(rows, sample_weight=weights)
    assert_array_equal(fitted.labels_, fitted.predict(rows))
    assert -fitted.score(rows, sample_weight=weights) == fitted.inertia_ < fitted.result_.inertia


def test_stopped_estimator_agrees_with_scikit_learn():
    rows = noise(2000, 4)
    options = {"init": rows[:12], "algorithm": "lloyd", "max_iter": 3, "tol": 0}
    ours, theirs = KMeans(12, **options).fit(rows), sklearn.cluster.KMeans(12, **options).fit(rows)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_allclose(ours.inertia_, theirs.inertia_)


@every_metric
@both_precisions
@pytest.mark.parametrize(
    "change",
    [lambda c: c[ORDER], lambda c: c + 1, lambda c: c[:2], lambda c: [*c.tolist(), [1, 2, 3]]],
    ids=["reordered", "moved", "fewer", "more"],
)
def test_saved_model_predicts_as_the_changed_estimator(change, dtype, metric, tmp_path):
    fitted = KMeans(4, metric=metric, random_state=0).fit(FRAME.astype(dtype))
    total_ss = fitted.result_.total_ss
    fitted.cluster_centers_ = change(fitted.cluster_centers_)
    for estimator in fitted, pickled(fitted):
        estimator.result_.model.save(tmp_path / "model.npz")
        model = kmns.Model.load(tmp_path / "model.npz")
        assert_array_equal(model.transform(FRAME[["c", "a", "b"]]), fitted.transform(FRAME))
        assert_allclose(estimator.result_.total_ss, total_ss)
        assert "300 rows in 4 clusters" in str(estimator.result_)


@both_precisions
def test_result_is_renumbered_with_centres_reordered_in_place(dtype):
    fitted = KMeans(4, random_state=0).fit(X.astype(dtype), None, weights_of("fractions", len(X)))
    before = fitted.result_
    fitted.cluster_centers_[:] = fitted.cluster_centers_[ORDER]
    assert_array_equal(fitted.result_.labels, fitted.predict(X))
    assert_array_equal(fitted.result_.sizes, before.sizes[ORDER])
    assert_array_equal(fitted.result_.variances, before.variances[ORDER])


@pytest.mark.parametrize(
    ("shape", "k", "max_iter"), [((30_000, 2), 3, None), ((30_000, 2), 9, 1), ((200, 300), 50, 9)]
)
def test_pickle_is_about_the_size_of_scikit_learns(shape, k, max_iter):
    rows = noise(*shape)
    ours = KMeans(k, max_iter=max_iter, random_state=0).fit(rows)
    theirs = sklearn.cluster.KMeans(k, max_iter=1, random_state=0).fit(rows)
    assert len(pickle.dumps(ours)) < 1.1 * len(pickle.dumps(theirs))


@both_precisions
@pytest.mark.parametrize(
    "estimator", [KMeans(200, random_state=0), KMeans(9, max_iter=1, random_state=0)], ids=repr
)
def test_pickle_keeps_all_but_the_costs(estimator, dtype):
    fitted = estimator.fit(X.astype(dtype), sample_weight=weights_of("fractions", len(X)))
    copy = pickled(pickled(fitted))
    assert_array_equal(copy.cluster_centers_, fitted.cluster_centers_, strict=True)
    assert_array_equal(copy.labels_, fitted.labels_, strict=True)
    assert_array_equal(copy.transform(X), fitted.transform(X))
    assert_array_equal(copy.result_.variances, fitted.result_.variances)
    assert bits(copy.result_._replace(costs=fitted.result_.costs)) == bits(fitted.result_)
    with pytest.raises(AttributeError, match="does not keep each row's cost"):
        _ = pickled(copy.result_).costs


@pytest.mark.parametrize("labels", [None, np.arange(300), np.full(300, "a"), np.arange(3)])
def test_pickle_keeps_the_results_labels_whatever_replaced_the_estimators(labels):
    fitted = KMeans(4, random_state=0).fit(X)
    fitted.labels_ = labels
    copy = pickled(fitted)
    assert_array_equal(copy.labels_, labels)
    assert_array_equal(copy.result_.labels, fitted.result_.labels)


def test_joblib_maps_an_estimator_with_its_scores(tmp_path):
    fitted = XMeans(random_state=0).fit(X)
    joblib.dump(fitted, tmp_path / "estimator")
    copy = joblib.load(tmp_path / "estimator", mmap_mode="r")
    assert copy.result_.bic_by_k == fitted.result_.bic_by_k
    assert_array_equal(copy.predict(X), fitted.result_.labels)


@every_metric
def test_predictions_need_no_result(metric):
    fitted = KMeans(4, metric=metric, random_state=0).fit(FRAME)
    distances = fitted.transform(FRAME)
    del fitted.result_
    copy = pickled(fitted)
    assert not hasattr(copy, "result_")
    assert_array_equal(copy.predict(FRAME), fitted.labels_)
    assert_array_equal(copy.transform(FRAME), distances)
    assert_allclose(copy.score(FRAME), -fitted.inertia_)
