"""The estimators keep scikit-learn's conventions, and give the functions' answers."""

import inspect
import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.cluster
import sklearn.exceptions
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks
from support.checks import assert_same_partition, bits, cost_table
from support.probes import traced_peak
from support.workloads import blobs, every_metric, groups, noise, weights_of
from threadpoolctl import threadpool_limits

import kmns
from kmns.sklearn import KMeans, XMeans

X = blobs(300, 3, 6)
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])
SEPARATE, TRUTH = groups([[0, 0], [10, 0], [0, 10]], 40, 0.5)

# scikit-learn's KMeans declares the same: seeding draws differently from repeated rows.
EXPECTED_FAILURES = {
    f"check_sample_weight_equivalence_on_{kind}_data": "the seeds differ"
    for kind in ("dense", "sparse")
}


@pytest.mark.filterwarnings("ignore::kmns.KMaxWarning", "ignore::kmns.FewDistinctRowsWarning")
@pytest.mark.parametrize("estimator", [KMeans(), KMeans(2, n_init=2), XMeans()], ids=repr)
def test_scikit_learns_checks_pass(estimator):
    outcomes = estimator_checks.check_estimator(
        estimator, expected_failed_checks=EXPECTED_FAILURES, on_skip=None, on_fail=None
    )
    assert {o["check_name"]: o["exception"] for o in outcomes if o["status"] == "failed"} == {}
    assert sum(outcome["status"] == "passed" for outcome in outcomes) > 45


def test_every_parameter_of_scikit_learns_is_taken():
    theirs = list(inspect.signature(sklearn.cluster.KMeans).parameters)
    assert list(inspect.signature(KMeans).parameters)[: len(theirs)] == theirs


@pytest.mark.parametrize("algorithm", ["lloyd", "elkan"])
def test_lloyd_from_given_centres_agrees_with_scikit_learn(algorithm):
    options = {"init": X[:5], "algorithm": algorithm, "tol": 0}
    weights = weights_of("fractions", len(X))
    ours = KMeans(5, **options).fit(X, sample_weight=weights)
    theirs = sklearn.cluster.KMeans(5, **options).fit(X, sample_weight=weights)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert ours.n_iter_ == theirs.n_iter_
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)
    assert_allclose(ours.inertia_, theirs.inertia_)
    assert_allclose(ours.transform(X), theirs.transform(X))
    assert_allclose(ours.score(X, None, weights), theirs.score(X, None, weights))
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())


@pytest.mark.parametrize(
    "options",
    [{}, {"n_init": 3}, {"refine": True}, {"metric": "cosine"}, {"tol": 0.1, "algorithm": "lloyd"}],
    ids=str,
)
def test_kmeans_estimator_equals_the_function(options):
    fitted = KMeans(9, random_state=4, **options).fit(X)
    assert bits(fitted.result_) == bits(kmns.kmeans(X, 9, rng=4, **options))


def test_xmeans_estimator_equals_the_function():
    weights = weights_of("counts", len(SEPARATE))
    fitted = XMeans(2, 6, random_state=4).fit(SEPARATE, sample_weight=weights)
    assert bits(fitted.result_) == bits(kmns.xmeans(SEPARATE, 2, 6, weights=weights, rng=4))
    assert XMeans(random_state=0).fit(SEPARATE).n_clusters_ == 3


@every_metric
def test_score_is_minus_the_weighted_cost(metric):
    fitted = KMeans(4, metric=metric, random_state=0).fit(X, sample_weight=2)
    assert_allclose(fitted.score(X, sample_weight=2), -fitted.inertia_)
    assert_allclose(fitted.score(X), -cost_table(X, fitted.cluster_centers_, metric).min(1).sum())


def test_auto_makes_ten_random_starts():
    fitted = KMeans(9, init="random", random_state=0).fit(X)
    assert bits(fitted.result_) == bits(kmns.kmeans(X, 9, init="random", n_init=10, rng=0))


def test_callable_init_is_called_for_each_start_and_the_best_wins():
    starts = []

    def init(rows, k, random_state):
        assert not rows.flags.writeable
        starts.append(rows[random_state.randint(200) + np.arange(k)])
        return starts[-1]

    fitted = KMeans(9, init=init, random_state=0).fit(FRAME)
    inertias = [kmns.kmeans(X, init=start).inertia for start in starts]
    assert len(inertias) == 10
    assert fitted.inertia_ == min(inertias) < max(inertias)
    assert fitted.result_.model.feature_names == ("a", "b", "c")


def test_callback_that_stops_a_losing_start_is_the_reason_for_stopping():
    starts = [SEPARATE[[0, 1, 2]], SEPARATE[[0, 40, 80]]]
    estimator = KMeans(3, init=lambda *_, **__: starts.pop(), progress=lambda _: not starts)
    assert_same_partition(estimator.fit_predict(SEPARATE), TRUTH)
    assert estimator.result_.stop_reason == "callback"


def test_array_init_with_several_starts_warns_and_makes_one():
    with pytest.warns(RuntimeWarning, match="only one is made") as caught:
        fitted = KMeans(4, init=X[:4], n_init=10).fit(X)
    assert caught[0].filename == __file__
    assert bits(fitted.result_) == bits(kmns.kmeans(X, init=X[:4]))


@pytest.mark.parametrize("source", [np.random.RandomState, np.random.default_rng])
def test_generator_as_random_state_repeats_and_advances(source):
    shared = KMeans(20, random_state=source(0))
    first, second = shared.fit(X).inertia_, shared.fit(X).inertia_
    assert KMeans(20, random_state=source(0)).fit(X).inertia_ == first != second


def test_global_seed_governs_the_default_random_state():
    def inertia_after(seed):
        np.random.seed(seed)  # noqa: NPY002
        return KMeans(20).fit(X).inertia_

    assert inertia_after(0) == inertia_after(0) != inertia_after(1)


@pytest.mark.parametrize(
    ("options", "rows", "category"),
    [
        ({"max_iter": 1}, X, kmns.ConvergenceWarning),
        ({}, np.tile(X[:3], (5, 1)), kmns.FewDistinctRowsWarning),
    ],
)
def test_warning_comes_once_and_either_librarys_filter_silences_it(options, rows, category):
    estimator = KMeans(5, random_state=0, **options)
    with pytest.warns(category) as caught:
        estimator.fit(rows)
    assert [warning.filename for warning in caught] == [__file__]
    for silenced in category, sklearn.exceptions.ConvergenceWarning:
        with warnings.catch_warnings(record=True, action="always") as caught:
            warnings.simplefilter("ignore", silenced)
            estimator.fit(rows)
        assert caught == []


def test_verbose_prints_each_iteration(capsys):
    KMeans(4, random_state=0).fit(X)
    assert capsys.readouterr().out == ""
    fitted = KMeans(4, random_state=0, verbose=1).fit(X)
    assert len(capsys.readouterr().out.splitlines()) == fitted.n_iter_


def test_predictions_follow_changed_centres():
    fitted = KMeans(4, random_state=0).fit(X)
    fitted.cluster_centers_[:] = fitted.cluster_centers_[::-1]
    assert_array_equal(fitted.predict(X), 3 - fitted.labels_)
    fitted.cluster_centers_ = X[:2]
    assert_allclose(fitted.transform(X) ** 2, cost_table(X, X[:2]))
    assert len(fitted.get_feature_names_out()) == 2


def test_assigned_centres_need_no_fit():
    estimator = KMeans(4)
    estimator.cluster_centers_ = X[:4]
    assert estimator.predict(X[:4]).tolist() == [0, 1, 2, 3]


def test_writing_to_labels_leaves_the_result_alone():
    fitted = KMeans(4, random_state=0).fit(X)
    fitted.labels_ += 1
    assert_array_equal(fitted.labels_, fitted.result_.labels + 1)


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(("given", "returned"), [("f4", "f4"), ("f8", "f8"), ("i2", "f8")])
def test_only_float32_input_gives_float32_output(form, given, returned):
    rows = form((100 * X).astype(given))
    fitted = KMeans(4, random_state=0).fit(rows)
    assert fitted.cluster_centers_.dtype == fitted.transform(rows).dtype == returned


def test_float32_centres_do_not_coarsen_predictions():
    rows = (noise(2000, 2) + 1e6).astype(np.float32)
    fitted = KMeans(7, random_state=0).fit(rows)
    assert_array_equal(fitted.predict(rows), fitted.labels_)


@pytest.mark.parametrize(("library", "kind"), [("pandas", pd.DataFrame), ("polars", pl.DataFrame)])
def test_set_output_gives_named_frames(library, kind):
    distances = KMeans(2, random_state=0).set_output(transform=library).fit_transform(FRAME)
    assert isinstance(distances, kind)
    assert list(distances.columns) == ["kmeans0", "kmeans1"]


def test_feature_names_are_checked_as_in_scikit_learn():
    fitted = KMeans(4, random_state=0).fit(FRAME)
    with pytest.raises(ValueError, match="same order"):
        fitted.predict(FRAME[["c", "b", "a"]])
    with pytest.warns(UserWarning, match="feature names"):
        fitted.predict(X)
    assert not hasattr(fitted.fit(X), "feature_names_in_")


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("columns", [[5, 6, 7], ["5", "6", "7"], ["a", "b", "c"]], ids=repr)
def test_numbered_columns_go_by_position(columns):
    fitted = KMeans(4, random_state=0).fit(pd.DataFrame(X, columns=columns))
    assert_array_equal(fitted.predict(pd.DataFrame(X, columns=[7, 6, 5])), fitted.labels_)


@pytest.mark.parametrize("columns", ["cba", "xyz"])
def test_frame_as_init_goes_by_position_as_in_scikit_learn(columns):
    options = {"init": pd.DataFrame(X[:5], columns=list(columns)), "algorithm": "lloyd", "tol": 0}
    ours, theirs = KMeans(5, **options), sklearn.cluster.KMeans(5, **options)
    assert_array_equal(ours.fit_predict(FRAME), theirs.fit_predict(FRAME))


def test_pipeline_survives_clone_and_pickle():
    pipeline = make_pipeline(StandardScaler(), KMeans(3, random_state=0))
    labels = clone(pipeline).fit_predict(SEPARATE)
    assert_same_partition(labels, TRUTH)
    copy = pickle.loads(pickle.dumps(pipeline.fit(SEPARATE)))
    assert_array_equal(copy.predict(SEPARATE), labels)


def test_grid_search_runs_in_two_processes():
    grid, order = {"n_clusters": [2, 3, 6]}, np.random.default_rng(0).permutation(len(TRUTH))
    search = GridSearchCV(KMeans(random_state=0), grid, scoring="adjusted_rand_score", n_jobs=2)
    assert search.fit(SEPARATE[order], TRUTH[order]).best_params_ == {"n_clusters": 3}


def test_threadpoolctl_limit_reaches_the_kernels(monkeypatch):
    counts, count_threads = [], kmns._core.threads.thread_count

    def counting(requested):
        counts.append(count_threads(requested))
        return counts[-1]

    monkeypatch.setattr(kmns._core.threads, "thread_count", counting)
    rows = blobs(20_000, 8, 4)
    with threadpool_limits(1):
        KMeans(4, random_state=0).fit(rows).predict(rows)
    assert set(counts) == {1}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_array_is_not_copied(dtype):
    rows = noise(5000, 200).astype(dtype)
    fitted = KMeans(2, tol=0.1, random_state=0).fit(rows)

    plain = traced_peak(lambda: kmns.kmeans(rows, 2, tol=0.1, rng=0))
    assert traced_peak(lambda: clone(fitted).fit(rows)) < plain + rows.nbytes / 100
    plain = traced_peak(lambda: fitted.result_.predict(rows))
    assert traced_peak(lambda: fitted.predict(rows)) < plain + rows.nbytes / 100


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 301}, "n_clusters is 301, but X has 300 rows"),
        ({"n_clusters": 2.5}, "n_clusters is 2.5"),
        ({"init": X[:3]}, r"shape \(3, 3\), but n_clusters is 8"),
        ({"init": None}, r"init gives centres of shape \(\)"),
        ({"n_init": "many"}, "n_init is 'many'"),
        ({"n_init": 0}, "n_init is 0"),
        ({"algorithm": "full"}, "algorithm is 'full'.*'elkan'"),
        ({"random_state": -1}, "random_state is -1"),
        ({"random_state": "seed"}, "random_state is 'seed'"),
    ],
)
def test_bad_parameter_is_named_at_fit(options, message):
    estimator = KMeans(**options)
    with pytest.raises(ValueError, match=message):
        estimator.fit(X)
