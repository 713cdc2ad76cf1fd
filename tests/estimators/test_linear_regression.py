"""What ``LinearRegression`` reports of ``X``, and its bound at any width."""

import numpy as np
import pytest
import scipy.optimize
from sklearn import linear_model

from convexlin.data.span import Span
from convexlin.estimators import Lasso, LinearRegression


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("shape", [(400, 12), (20, 400)])
def test_the_rank_and_the_singular_values_take_no_factorisation_of_their_own(shape, intercept, monkeypatch):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=shape) + 3) * np.geomspace(1, 1e3, shape[1])
    X[-1] = X[0]
    X[:, -1] = X[:, 0]
    weights = rng.uniform(0.5, 2, len(X))
    centred = X - np.average(X, axis=0, weights=weights) if intercept else X
    expected = np.linalg.svd(np.sqrt(weights)[:, None] * centred, compute_uv=False)

    factored = []
    factor = Span.__init__
    monkeypatch.setattr(Span, "__init__", lambda *given, **named: factored.append(factor(*given, **named)))
    estimator = LinearRegression(fit_intercept=intercept)
    y = rng.normal(size=len(X))
    estimator.fit(X, y, weights)
    with_the_report = len(factored)
    np.testing.assert_allclose(estimator.singular_, expected, rtol=1e-8, atol=1e-13 * expected[0])
    assert estimator.rank_ == np.count_nonzero(expected > 1e-13 * expected[0])

    factored.clear()
    monkeypatch.setattr(LinearRegression, "_describe", lambda *_: None)
    estimator.fit(X, y, weights)
    assert with_the_report == len(factored)


def test_positive_coefficients_are_exactly_0_on_their_bound():
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(50, 12)), rng.normal(size=50)
    expected = scipy.optimize.nnls(X, y)[0]
    w = LinearRegression(positive=True, fit_intercept=False).fit(X, y).coef_
    np.testing.assert_allclose(w, expected, atol=1e-9)
    np.testing.assert_array_equal(w == 0, expected == 0)


def test_positive_takes_thousands_of_columns():
    X = np.random.default_rng(2).normal(size=(40, 6000))
    y = 3 * X[:, 7] - 3 * X[:, 8]
    expected = linear_model.Lasso(1, positive=True, tol=1e-12, max_iter=10_000).fit(X, y).coef_
    w = Lasso(1, positive=True).fit(X, y).coef_
    np.testing.assert_allclose(w, expected, atol=1e-7)
    assert w.min() == 0
