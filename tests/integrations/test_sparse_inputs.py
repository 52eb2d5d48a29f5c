"""Every form of sparse matrix is read, bad ones are refused, and the integrations take them."""

import dask.array as da
import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from support.checks import bits
from support.documents import documents

import kmns
import kmns.dask
import kmns.plot
from kmns.sklearn import KMeans, XMeans

X = documents(80, 60).ceil()
EXPECTED = bits(kmns.kmeans(X, 5, rng=0))


def untidy(X):
    """Each value in two halves, with the columns falling and a zero between."""
    rows = [X[[row]] for row in range(X.shape[0])]
    data = [np.r_[row.data[::-1] / 2, 0, row.data / 2] for row in rows]
    indices = [np.r_[row.indices[::-1], 59, row.indices] for row in rows]
    indptr = np.cumsum([0, *map(len, data)])
    return sparse.csr_array((np.concatenate(data), np.concatenate(indices), indptr), X.shape)


def changed(X, **arrays):
    X = X.copy()
    for name, change in arrays.items():
        setattr(X, name, change(getattr(X, name)))
    return X


def with_item(place, value):
    return lambda array: np.concatenate([array[:place], [value], array[place + 1 :]])


FORMS = {
    **{form: X.asformat(form) for form in ["csc", "coo", "lil", "dok"]},
    **{str(np.dtype(kind)): X.astype(kind) for kind in ["u1", "i8", "f4", np.longdouble]},
    "bsr": X.tobsr((2, 3)),
    "matrix": sparse.csr_matrix(X),
    "untidy": untidy(X),
    "untidy coo": untidy(X).tocoo(),
    "wide indices": changed(X, indices=np.int64, indptr=np.int64),
    "narrow indices": changed(X, indices=np.int32, indptr=np.int32),
    "strided": changed(X, data=lambda data: np.repeat(data, 2)[::2]),
}


@pytest.mark.parametrize("table", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_bits_and_is_left_unchanged(table):
    arrays = {
        name: array.copy() for name, array in vars(table).items() if type(array) is np.ndarray
    }
    assert bits(kmns.kmeans(table, 5, rng=0)) == EXPECTED
    for name, array in arrays.items():
        assert_array_equal(getattr(table, name), array, strict=True)


def test_diagonals_booleans_and_single_columns():
    assert kmns.kmeans(sparse.eye_array(4), 4).inertia == 0
    assert bits(kmns.kmeans(X > 0, 3, rng=0)) == bits(kmns.kmeans((X > 0) * 1.0, 3, rng=0))
    column = np.array([0, 0, 1, 9, 10.0])
    for table in sparse.coo_array(column), sparse.csr_array(column[:, None]):
        assert kmns.kmeans(table, 2, refine=True).labels.tolist() == [0, 0, 0, 1, 1]


DAMAGED = {
    "index 60 is": changed(X, indices=with_item(5, 60)),
    "index -1 is": changed(X, indices=with_item(5, -1)),
    "index 4294967296 is": changed(X, indices=with_item(5, 2**32)),
    "index 80 is": changed(X.tocsc(), indices=with_item(5, 80)),
    "index 99 is": changed(X.tocoo(), col=with_item(5, 99)),
    "should rise": changed(X, indptr=with_item(5, 0)),
    "to at most": changed(X, data=lambda data: data[:-1]),
    "be 81 integers": changed(X, indptr=lambda starts: starts[:-1]),
    "as many integer": changed(X, indices=lambda indices: indices[:-1]),
}


@pytest.mark.parametrize("message", DAMAGED)
def test_damaged_indices_are_refused(message):
    for call in KMeans(2).fit, kmns.Model(X[:2]).predict, kmns.Model:
        with pytest.raises(kmns.InputError, match=message):
            call(DAMAGED[message])


@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (np.inf, "inf"), (1e200, "large")])
def test_a_bad_value_is_named_by_its_place(value, name):
    table = X.tolil()
    table[41, 17] = value
    for call in KMeans(2).fit, kmns.Model(X[:2]).transform:
        with pytest.raises(kmns.InputError, match=name) as caught:
            call(table)
        assert "row 41, column 17" in str(caught.value)


def test_an_empty_row_has_no_direction():
    table = sparse.vstack([X[:9], sparse.csr_array((1, 60)), X[9:]])
    assert kmns.kmeans(table, 3).sizes.sum() == 81
    for call in KMeans(2, metric="cosine").fit, kmns.Model(X[:2], "cosine").predict:
        with pytest.raises(kmns.InputError, match=r"row 9 \(1 in all.*drop them"):
            call(table)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kmns.kmeans(X, 2, metric="manhattan"), "sparse.*manhattan"),
        (lambda: kmns.Model(X[:2], "manhattan").predict(X), "sparse.*manhattan"),
        (lambda: kmns.xmeans(X), "sparse.*xmeans.*sweep"),
        (lambda: XMeans().fit(X), "sparse.*xmeans"),
        (lambda: kmns.as136(X, X[:2]), "sparse.*as136.*kmeans"),
        (lambda: kmns.dask.kmeans(da.from_array(X, asarray=False), 2), "sparse.*dask"),
        (lambda: kmns.kmeans(X, 2, weights=X[:, [0]]), "weights is a sparse"),
        (lambda: kmns.kmeans(X * 1j, 2), "complex"),
        (lambda: kmns.kmeans(X[:0], 1), "needs a row"),
        (lambda: kmns.kmeans(X * 1e-170, 2), "too little"),
        (lambda: kmns.Model(X[:2]).predict(X[:, :9]), "9 columns"),
    ],
)
def test_what_cannot_be_done_is_refused(call, message):
    with pytest.raises((kmns.InputError, kmns.InputTypeError), match=message):
        call()


def test_a_pipeline_with_one_hot_columns():
    categories = np.arange(90)[:, None] % 3 * [1, 1, 1]
    pipeline = make_pipeline(OneHotEncoder(dtype=np.float32), KMeans(3, random_state=0))
    assert pipeline.fit_transform(categories).dtype == np.float32
    assert pipeline.score(categories) == 0
    assert_array_equal(pipeline.predict(categories), pipeline[-1].labels_)


def test_a_callable_start_gets_sparse_rows():
    estimator = KMeans(4, init=lambda rows, k, random_state: rows[:k].toarray(), n_init=1)
    assert_array_equal(estimator.fit(X).labels_, KMeans(4, init=X[:4]).fit(X).labels_)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("columns", [2, 3, 60])
def test_the_picture_is_that_of_the_dense_rows(columns, metric):
    table = X[:, :columns]
    table = table[np.diff(table.indptr) > 0]
    result = kmns.kmeans(table, 2, metric=metric, rng=0)
    found, expected = (
        kmns.plot.clusters(rows, result, Figure().subplots()) for rows in (table, table.toarray())
    )
    assert found.get_xlabel() == expected.get_xlabel()
    for one, other in zip(found.collections, expected.collections, strict=True):
        assert_allclose(one.get_offsets(), other.get_offsets(), atol=1e-3)
