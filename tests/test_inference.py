"""Least squares and logistic regression as statisticians read them."""

import numpy as np
import pytest
import statsmodels.api as sm
from models import ROUTES, data_for
from numpy.testing import assert_allclose

import convexlin as cl


@pytest.mark.parametrize("name", ["LeastSquares-plain", "Logistic-plain"])
def test_weights_count_as_observations(name):
    (X, y), weights = data_for(name), np.arange(60) % 3
    ours, theirs, y = (cl.LeastSquares, sm.OLS, y) if "Least" in name else (cl.Logistic, sm.Logit, 1 * (y > 0))
    fit = cl.solve(ours(X + 100, y, sample_weight=weights))
    reference = theirs(y.repeat(weights), sm.add_constant(X.repeat(weights, axis=0) + 100)).fit(disp=False)
    errors = fit.standard_errors()
    assert_allclose([errors.b, *errors.w], reference.bse, rtol=1e-6)
    assert fit.log_likelihood == pytest.approx(reference.llf)
    if ours is cl.LeastSquares:
        assert fit.noise_variance == pytest.approx(reference.ssr / weights.sum())


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(("n", "d"), [(30, 8), (5, 8), (20, 400)])
def test_least_norm_solution(n, d, route):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((n, d)), rng.standard_normal(n)
    X[:, -1] = 4 * X[:, 0]
    fit = ROUTES[route](cl.LeastSquares(X, y))
    assert_allclose(fit.w, np.linalg.pinv(X - X.mean(axis=0), rcond=1e-12) @ y, atol=1e-10)
    assert fit.rank == min(n - 1, d - 1)
    assert_allclose(fit.singular_values, np.linalg.svdvals(X - X.mean(axis=0)), atol=1e-10)
    assert fit.unique.w is False
    if n > d:
        assert np.flatnonzero(np.isnan(fit.standard_errors().w)).tolist() == [0, d - 1]
    else:
        with pytest.raises(cl.InvalidProblemError, match="no more observations"):
            fit.standard_errors()


def test_no_standard_errors_under_a_penalty():
    with pytest.raises(cl.InvalidProblemError, match="has a penalty"):
        cl.solve(cl.LeastSquares(*data_for("LeastSquares-plain"), l2=1)).standard_errors()
