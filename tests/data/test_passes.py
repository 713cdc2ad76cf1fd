"""Every pass over the rows against NumPy's plain statement of it, at sizes that reach each of its loops."""

import numpy as np
import pytest
import scipy.sparse
import scipy.special
from numpy.testing import assert_allclose, assert_array_equal

from convexlin import losses, watch
from convexlin.data.hessian import hessian
from convexlin.data.loss_passes import CompiledMethod, evaluate_softmax
from convexlin.data.rows import Rows
from convexlin.linalg.curvature import Curvature

SHAPES = [(7, 3), (9001, 41), (20_003, 5), (301, 1203)]


@pytest.fixture(params=[(shape, sparse) for shape in SHAPES for sparse in (False, True)], ids=str)
def data(request):
    """``Rows``, the same matrix with its column of ones, and a generator. Columns range from full to nearly empty."""
    (n, d), sparse = request.param
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, d)) * (rng.random((n, d)) < 1 / np.arange(1, d + 1))
    X[n // 2] = 0
    return Rows.copy_of(scipy.sparse.csr_array(X) if sparse else X), np.column_stack([X, np.ones(n)]), rng


@pytest.mark.parametrize("classes", [(), (3,), (8,), (11,), (40,)])
def test_scores_and_correlations(data, classes):
    rows, ones, rng = data
    z, theta = rng.standard_normal((rows.d + 1, *classes)), rng.standard_normal((rows.n, *classes))
    sweep = rows.sweep(z, theta)
    for scores in (rows.scores(z), sweep.scores):
        assert_allclose(scores, ones @ z, atol=1e-12)
    for correlations in (rows.adjoint(theta), rows.adjoint(theta, exact=True), sweep.correlations):
        assert_allclose(correlations, ones.T @ theta, atol=1e-10)
    assert np.all(sweep.correlation_sizes * (1 + 1e-12) >= np.abs(ones.T) @ np.abs(theta))
    assert np.all(sweep.score_sizes * (1 + 1e-12) >= (np.abs(ones) @ np.abs(z)).T)


def test_second_moments(data):
    rows, ones, rng = data
    z = rng.standard_normal(rows.d + 1)
    for weights in (rng.random(rows.n), rng.standard_normal(rows.n) * (rng.random(rows.n) < 0.5)):
        gram = ones.T * weights @ ones
        assert_allclose(rows.gram(weights), gram, atol=1e-9)
        assert_allclose(rows.gram(weights, rough=True), gram, atol=1e-6 * rows.n)
        assert_allclose(rows.gram_times(weights, z), gram @ z, atol=1e-9)
        assert_allclose(rows.column_squares(weights), gram.diagonal(), atol=1e-9)


def test_softmax_hessian(data):
    rows, ones, rng = data
    p = scipy.special.softmax(rng.standard_normal((rows.n, 3)), axis=1)
    entries = np.unique(rng.integers(3 * (rows.d + 1), size=30))
    columns, classes = np.divmod(entries, 3)
    features = ones[:, columns]
    expected = (features * p[:, classes]).T @ features * np.equal.outer(classes, classes)
    expected -= (features * p[:, classes]).T @ (features * p[:, classes])
    curvature = Curvature(p * (1 - p), p)
    assert_allclose(hessian(rows, curvature, entries), expected, atol=1e-9)
    if rows.d < 100:
        assert_allclose(hessian(rows, curvature)[np.ix_(entries, entries)], expected, atol=1e-9)
        assert_allclose(hessian(rows, curvature, entries, rough=True), expected, atol=1e-6 * rows.n)


def test_copy_survey_and_transpose(data):
    rows, ones, _ = data
    X = ones[:, :-1]
    low, high, total, squares = rows.columns
    assert_array_equal(rows.dense(), X)
    assert_array_equal([np.minimum(low, 0), np.maximum(high, 0)], [X.min(axis=0), X.max(axis=0)])
    assert_allclose([total, squares], [X.sum(axis=0), (X**2).sum(axis=0)], atol=1e-10)
    assert_array_equal(rows.columns_with_ones().dense(), ones.T)


@pytest.mark.parametrize("other_sparse", [False, True])
def test_inner_products_of_slices(data, other_sparse):
    rows, ones, _ = data
    X, part = ones[:, :-1], rows.take(slice(2, 205))
    other = Rows.copy_of(scipy.sparse.csr_array(X[:300]) if other_sparse else X[:300])
    assert_allclose(part.products(other), X[2:205] @ X[:300].T, atol=1e-12)
    assert_allclose(other.products(part), X[:300] @ X[2:205].T, atol=1e-12)
    assert_allclose(part.squares, (X[2:205] ** 2).sum(axis=1))


@pytest.mark.parametrize("classes", [2, 3, 11])
def test_one_pass_gives_scores_multipliers_and_gradient(data, classes):
    rows, ones, rng = data
    y, weight = rng.integers(classes, size=rows.n), rng.random(rows.n)
    z = rng.standard_normal((rows.d + 1, classes))
    if classes == 2:
        y, z = 2.0 * y - 1, z[:, 0].copy()
        miss = y * scipy.special.expit(-y * (ones @ z))
        evaluation = CompiledMethod.of(losses.Logistic().derivative).evaluate(rows, z, y, weight, None)
    else:
        miss = np.eye(classes)[y] - scipy.special.softmax(ones @ z, axis=1)
        evaluation = evaluate_softmax(rows, z, y, weight)
    expected = ones @ z, (miss.T * weight).T, ones.T * weight @ miss, np.sum(weight @ miss**2)
    for found, wanted in zip(evaluation, expected, strict=True):
        assert_allclose(found, wanted, rtol=1e-12, atol=1e-10)


#: name -> a call that reads every row once
PASSES = {
    "scores": lambda rows: rows.scores(np.ones(rows.d + 1)),
    "scores by class": lambda rows: rows.scores(np.ones((rows.d + 1, 3))),
    "scores of many classes": lambda rows: rows.scores(np.ones((rows.d + 1, 40))),
    "adjoint": lambda rows: rows.adjoint(np.ones(rows.n)),
    "adjoint by class": lambda rows: rows.adjoint(np.ones((rows.n, 3))),
    "exact adjoint": lambda rows: rows.adjoint(np.ones(rows.n), exact=True),
    "exact misfit": lambda rows: rows.exact_misfit(np.ones(rows.d + 1), np.ones(rows.n), np.ones(rows.n)),
    "sweep": lambda rows: rows.sweep(np.ones(rows.d + 1), np.ones(rows.n)),
    "gram times": lambda rows: rows.gram_times(np.ones(rows.n), np.ones(rows.d + 1)),
    "column squares": lambda rows: rows.column_squares(np.ones(rows.n)),
    "gram": lambda rows: rows.gram(np.ones(rows.n)),
    "survey": lambda rows: Rows(rows.matrix).columns,
    "products": lambda rows: rows.products(rows.take(np.arange(5))),
    "softmax": lambda rows: evaluate_softmax(rows, np.ones((rows.d + 1, 3)), np.arange(rows.n) % 3, np.ones(rows.n)),
}


@pytest.mark.parametrize("storage", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("name", PASSES)
def test_a_pass_is_counted_once(name, storage):
    """Only ``Storage.reduce`` counts rows, so this shows that the pass goes through it."""
    rows = Rows.copy_of(storage(np.random.default_rng(0).standard_normal((9001, 41))))
    clock = watch.Watch()
    clock.run(lambda: PASSES[name](rows), long_steps=False)
    assert clock.rows_read == rows.n
