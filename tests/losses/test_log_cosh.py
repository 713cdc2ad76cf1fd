"""A loss from outside the package goes wherever ours do."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import scipy.optimize
from definitions import PENALTIES
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import rbf_kernel

import convexlin as cl

LogCosh = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "log_cosh.py"))["LogCosh"]


def data(n):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, 4)) + 1
    return X, X @ [2, -1, 0.5, 0] + rng.standard_t(2, n)


def mean_loss(y, f):
    return np.mean(np.logaddexp(y - f, f - y) - np.log(2))


def test_it_obeys_the_laws():
    assert cl.losses.check(LogCosh()) is None


@pytest.mark.parametrize("n", [60, 20_000])
@pytest.mark.parametrize("penalty", ["none", "lasso", "groups"])
def test_it_is_solved_and_verified(penalty, n):
    X, y = data(n)
    problem = cl.Model(X, y, loss=LogCosh(), penalty=PENALTIES[penalty][0])
    fit = cl.solve(problem)

    def objective(z):
        return mean_loss(y, X @ z[:-1] + z[-1]) + PENALTIES[penalty][1](z[:-1])

    z = np.append(fit.w, fit.b)
    assert fit.objective == pytest.approx(objective(z), rel=1e-12)
    assert scipy.optimize.minimize(objective, z, method="Powell").fun > fit.objective - 1e-9
    assert_allclose(fit.alpha, np.tanh(y - X @ fit.w - fit.b) / n, atol=1e-7 / n)
    assert cl.verify(problem, w=fit.w, b=fit.b).ok
    assert not cl.verify(problem, w=1.01 * fit.w, b=fit.b).ok


def test_on_many_rows_its_derivatives_are_compiled():
    problem = cl.Model(*data(20_000), loss=LogCosh())
    f = np.linspace(-800, 800, 20_000)
    for method in (problem.loss.derivative, problem.loss.curvature):
        compiled = problem.risk.compiled(method)
        assert_allclose(compiled.weighted(problem.target, f, np.ones(len(f)), 1.0), method(problem.y, f), atol=1e-14)


@pytest.mark.parametrize("side", [cl.primal, cl.dual], ids=["primal", "dual"])
@pytest.mark.parametrize(("penalty", "kernel"), [("lasso", None), ("groups", None), ("ridge", cl.kernels.RBF(0.3))])
def test_it_has_both_pages(penalty, kernel, side):
    X, y = data(60)
    problem = cl.Model(X, y, loss=LogCosh(), penalty=PENALTIES[penalty][0], kernel=kernel)
    formulation = side.formulate(problem)
    fit = formulation.solve("CLARABEL", polish=False)
    optimum = cl.solve(problem)
    assert formulation.cvxpy.objective.value == pytest.approx(optimum.objective, rel=1e-6)
    assert_allclose(fit.predict(X), optimum.predict(X), atol=2e-3)


def test_under_a_kernel_it_is_stationary():
    X, y = data(60)
    fit = cl.solve(cl.Model(X, y, loss=LogCosh(), penalty=PENALTIES["ridge"][0], kernel=cl.kernels.RBF(0.3)))
    f = fit.predict(X)
    theta = np.tanh(y - f) / len(y)
    assert_allclose(f, rbf_kernel(X, gamma=0.3) @ theta / 0.1 + fit.b, atol=1e-7)
    assert abs(theta.sum()) < 1e-8
