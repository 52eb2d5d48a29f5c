"""`kmns.dask` works on the arrays that Dask makes when its query planning is on.

Dask reads that setting once, on import, so each check runs in an interpreter of its own.
"""

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal
from support.checks import digest
from support.isolation import isolated
from support.workloads import blobs, weights_of

import kmns
import kmns.dask

X = blobs(600, 4, 5)
COUNTS = weights_of("counts", len(X))
PLANNING = {"DASK_ARRAY__QUERY_PLANNING": "True"}

pytestmark = pytest.mark.skipif(
    not hasattr(da, "array_expr_enabled"), reason="this Dask cannot say whether it plans queries"
)


def assert_gives_local_lloyd(values, weights, rows=X):
    assert da.array_expr_enabled()
    local = kmns.kmeans(rows, init=rows[:5], algorithm="lloyd", weights=COUNTS)
    result = kmns.dask.kmeans(values, init=rows[:5], weights=weights)
    assert_array_equal(result.centers, local.centers)
    for labels in result.labels, kmns.dask.predict(local.model, values):
        assert isinstance(labels, da.Array)
        assert_array_equal(labels.compute(), local.labels, strict=True)
        assert_array_equal((labels[240:260] + 1).compute(), local.labels[240:260] + 1)


def fit_every_layout():
    uneven = da.from_array(X, chunks=((1, 0, 257, 342), -1))
    by_column = da.from_array(X, chunks=(250, 3))
    computed = (da.from_array(X.T, chunks=(4, 170)).T.rechunk((90, 3)) * 1)[:, :4]
    for values in da.from_array(X), uneven, by_column, by_column.persist(), computed:
        for weights in COUNTS, da.from_array(COUNTS, chunks=77) * 1:
            assert_gives_local_lloyd(values, weights)
    assert_gives_local_lloyd(by_column[:, 0], COUNTS, X[:, 0])


def fit_on_a_cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, **options) as cluster, Client(cluster):
        values = da.from_array(X, chunks=(250, 3))
        assert_gives_local_lloyd(values, COUNTS)
        assert_gives_local_lloyd((values * 1).persist(), da.from_array(COUNTS, chunks=77))


def predict_a_nan():
    values = np.where(np.arange(len(X))[:, np.newaxis] == 410, np.nan, X)
    labels = kmns.dask.predict(kmns.Model(X[:5]), da.from_array(values, chunks=(200, -1)))
    with pytest.raises(kmns.InputError, match=r"(?s)NaN.* row 10, column 0.*starts at row 400"):
        labels.compute()


def seeded_fit():
    result = kmns.dask.kmeans(da.from_array(X, chunks=(70, -1)), 7, rng=3)
    return digest(result.labels.compute(), result.centers)


@pytest.mark.parametrize("check", [fit_every_layout, fit_on_a_cluster, predict_a_nan])
def test_planned_arrays_give_the_usual_answers(check):
    isolated(check, env=PLANNING)


def test_planning_does_not_change_a_seeded_fit():
    assert isolated(seeded_fit, env=PLANNING) == seeded_fit()
