"""The same fits by scikit-learn and statsmodels, run to a tight tolerance."""

import numpy as np
import pytest
from definitions import LOSSES, data_for_loss
from numpy.testing import assert_allclose
from sklearn import linear_model, svm

import convexlin as cl
from convexlin.penalties import ElasticNet

N = 150
WEIGHTS = 1.0 + np.arange(N) % 3


@pytest.mark.parametrize("l2", [0, 0.2])
@pytest.mark.parametrize(("name", "power"), [("poisson", 1), ("tweedie", 1.4), ("gamma", 2)])
def test_penalised_glm(name, power, l2):
    X, y = data_for_loss(name, N)
    peer = linear_model.TweedieRegressor(power=power, link="log", alpha=l2, solver="newton-cholesky", tol=1e-12)
    peer.fit(X, y, WEIGHTS)
    fit = cl.solve(cl.Model(X, y, loss=LOSSES[name][0], penalty=ElasticNet(l2=l2), sample_weight=WEIGHTS))
    assert_allclose(fit.w, peer.coef_, atol=1e-7)
    assert_allclose(fit.predict(X), peer.predict(X), rtol=1e-6)


@pytest.mark.parametrize("name", ["poisson", "gamma", "tweedie", "binomial"])
def test_glm_with_an_offset(name):
    sm = pytest.importorskip("statsmodels.api")
    families = {
        "poisson": sm.families.Poisson(),
        "gamma": sm.families.Gamma(sm.families.links.Log()),
        "tweedie": sm.families.Tweedie(var_power=1.4),
        "binomial": sm.families.Binomial(),
    }
    X, y = data_for_loss(name, N)
    offset = np.sin(np.arange(N))
    peer = sm.GLM(y, sm.add_constant(X), families[name], offset=offset, var_weights=WEIGHTS)
    peer = peer.fit(tol=1e-12, tol_criterion="params")
    fit = cl.solve(cl.Model(X, y, loss=LOSSES[name][0], offset=offset, sample_weight=WEIGHTS))
    assert_allclose([fit.b, *fit.w], peer.params, atol=1e-8)
    assert_allclose(fit.predict(X, offset=offset), peer.fittedvalues, rtol=1e-7)


@pytest.mark.parametrize("l1", [0, 0.03])
@pytest.mark.parametrize("q", [0.11, 0.5, 0.93])
def test_quantile_regression(q, l1):
    X, y = data_for_loss("quantile", N)
    peer = linear_model.QuantileRegressor(quantile=q, alpha=l1).fit(X, y, WEIGHTS)
    problem = cl.Model(X, y, loss=cl.losses.Quantile(q), penalty=ElasticNet(l1=l1), sample_weight=WEIGHTS)
    assert_allclose(cl.solve(problem).w, peer.coef_, atol=1e-8)
    cl.verify(problem, w=peer.coef_, b=peer.intercept_).require()


@pytest.mark.parametrize(("kernel", "named"), [(None, "linear"), (cl.kernels.RBF(0.3), "rbf")])
def test_support_vector_regression(kernel, named):
    X, y = data_for_loss("tube", N)
    peer = svm.SVR(kernel=named, gamma=0.3, C=0.5, epsilon=0.2, tol=1e-10).fit(X, y)
    fit = cl.solve(cl.Model(X, y, loss=LOSSES["tube"][0], penalty=ElasticNet(l2=1 / (0.5 * N)), kernel=kernel))
    assert_allclose(fit.predict(X), peer.predict(X), atol=1e-4)
