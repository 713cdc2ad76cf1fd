"""Problems without a solution, and the evidence for that."""

import numpy as np
import pytest
from models import ROUTES, data_for
from numpy.testing import assert_allclose
from sklearn.datasets import load_iris

import convexlin as cl
from convexlin.kernels import RBF, Polynomial, Precomputed, Sigmoid
from convexlin.verifier.witnesses import raise_if_overlapping, raise_if_separating

every_route = pytest.mark.parametrize("route", ROUTES)


@every_route
@pytest.mark.parametrize("model", [cl.HardMarginSVM, cl.Perceptron])
@pytest.mark.parametrize("kernel", [None, Polynomial(2)])
def test_overlap(kernel, model, route):
    X, y = data_for("soft")
    with pytest.raises(cl.NotSeparableError) as caught:
        ROUTES[route](model(X, y, kernel=kernel))
    weights = caught.value.witness
    assert weights.min() >= 0
    assert weights.sum() == pytest.approx(1)
    assert_allclose(
        (weights * y) @ np.column_stack([X if kernel is None else kernel(X, X), np.ones(60)]), 0, atol=1e-13
    )
    assert caught.value.margin_bound < 1e-6


@every_route
def test_only_identical_rows_overlap_under_rbf(route):
    X, y = data_for("soft")
    assert ROUTES[route](cl.HardMarginSVM(X, y, kernel=RBF(1))).certificate.ok
    with pytest.raises(cl.NotSeparableError) as caught:
        ROUTES[route](cl.HardMarginSVM(np.vstack([X, X[7]]), np.append(y, -y[7]), kernel=RBF(1)))
    assert np.flatnonzero(caught.value.witness).tolist() == [7, 60]


def test_rows_that_rbf_cannot_tell_apart_are_no_witness():
    with pytest.raises(cl.NotCertifiedError):
        cl.solve(cl.HardMarginSVM([[0], [1e-9], [1]], [0, 1, 1], kernel=RBF(1)))


@every_route
def test_softmax_with_one_separable_class(route):
    X, y = load_iris(return_X_y=True)
    with pytest.raises(cl.SeparationError) as caught:
        ROUTES[route](cl.Softmax(X, y))
    scores = X @ caught.value.witness.w + caught.value.witness.b
    leads = scores[np.arange(150), y][:, None] - scores
    assert caught.value.kind == "quasi"
    assert leads.min() > -1e-12
    assert leads[y == 0, 1:].min() > 1e-3


def test_false_witnesses_are_rejected():
    nearly = cl.HardMarginSVM([[-1], [0], [1e-10], [1]], [0, 0, 1, 1])
    assert raise_if_overlapping(nearly, np.array([0, 0.5, 0.5, 0])) is None
    overlapping = cl.Logistic([[-1], [1e-10], [0], [1]], [0, 0, 1, 1])
    assert raise_if_separating(overlapping, np.array([1.0, 0])) is None


@every_route
@pytest.mark.parametrize("kernel", [Sigmoid(1, 0), lambda A, B: -np.abs(A @ B.T), Polynomial(2, 1, -1)])
def test_indefinite_kernel(kernel, route):
    X, y = data_for("soft")
    with pytest.raises(cl.NotConvexError) as caught:
        ROUTES[route](cl.SoftMarginSVM(X, y, kernel=kernel))
    v = caught.value.witness
    assert v @ kernel(X, X) @ v < 0
    assert v.sum() == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rounding_in_a_valid_gram_matrix_passes(dtype, scale):
    X, y = data_for("soft")
    fit = cl.solve(cl.SoftMarginSVM((scale * X @ X.T).astype(dtype), y, C=1 / scale, kernel=Precomputed()))
    assert fit.objective * scale == pytest.approx(cl.solve(cl.SoftMarginSVM(X, y)).objective, rel=1e-5)
