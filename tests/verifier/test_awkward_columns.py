"""No verdict depends on a column's units, on its last bits, or on how nearly the others determine it."""

import numpy as np
import pytest
import scipy.optimize
import scipy.special
from definitions import LOSSES, PENALTIES, data_for_loss
from models import LINEAR, build, data_for, failed
from numpy.testing import assert_allclose
from stated import optimum

import convexlin as cl
from convexlin.kernels import Polynomial
from convexlin.penalties import ElasticNet

SOME_LOSSES = ["squared", "logistic", "hinge", "quantile", "poisson"]


@pytest.mark.parametrize("written", ["bounds", "subject_to"])
@pytest.mark.parametrize("share", [0.0, 0.99])
@pytest.mark.parametrize("unit", [1e-13, 1e-6, 1e6, 1e13])
@pytest.mark.parametrize("name", SOME_LOSSES)
def test_a_broken_limit_is_seen_in_any_unit(name, unit, share, written):
    X, y = data_for_loss(name)
    units = np.array([unit, 1, 1, 1])
    free = cl.Model(X * units, y, loss=LOSSES[name][0])
    unlimited = cl.solve(free)
    cap = share * unlimited.w[0]
    assert unlimited.w[0] > 0
    if written == "bounds":
        problem = cl.Model(X * units, y, loss=LOSSES[name][0], bounds={0: (None, cap)})
    else:
        problem = free.subject_to(lambda w, b: [w[0] <= cap])
    assert "primal_feasibility" in failed(cl.verify(problem, w=unlimited.w, b=unlimited.b))
    expected = optimum(name, X, y, constraints=lambda w, b: [w[0] <= cap * unit])
    assert cl.solve(problem).objective == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("name", ["squared", "quantile"])
def test_a_large_level_hides_no_breach(name):
    X, y = data_for_loss(name)
    free = cl.Model(X, y + 1e9, loss=LOSSES[name][0])
    unlimited = cl.solve(free)
    problem = free.subject_to(lambda w, b: [w[0] + b <= unlimited.w[0] + unlimited.b - 1])
    assert "primal_feasibility" in failed(cl.verify(problem, w=unlimited.w, b=unlimited.b))
    fit = cl.solve(problem)
    assert fit.w[0] + fit.b == pytest.approx(unlimited.w[0] + unlimited.b - 1, abs=1e-5)


def overlapping_peaks(columns, width):
    """A spectrum, and peaks so broad that each is nearly a mixture of its neighbours."""
    grid = np.linspace(0, 1, 150)
    X = np.exp(-(((grid[:, None] - np.linspace(0, 1, columns)) / width) ** 2))
    noise = 0.01 * np.random.default_rng(columns).standard_normal(150)
    return X, 2 * X[:, columns // 4] + X[:, -3] + noise


@pytest.mark.parametrize("written", ["bounds", "subject_to", "monotone"])
@pytest.mark.parametrize("width", [0.1, 0.4])
@pytest.mark.parametrize("columns", [12, 35, 90])
def test_non_negative_fit_on_nearly_dependent_columns(columns, width, written):
    X, y = overlapping_peaks(columns, width)
    problem = cl.LeastSquares(X, y, intercept=False, bounds=(0, None) if written == "bounds" else None)
    steps = np.eye(columns)
    if written == "subject_to":
        problem = problem.subject_to(lambda w, b: [w >= 0])
    elif written == "monotone":
        problem = problem.subject_to(lambda w, b: [w[0] >= 0, w[:-1] <= w[1:]])
        steps = np.tri(columns)
    amounts, distance = scipy.optimize.nnls(X @ steps, y, maxiter=10_000)
    assert cl.solve(problem).objective == pytest.approx(distance**2 / 150, rel=1e-8)
    cl.verify(problem, w=steps @ amounts).require()
    assert not cl.verify(problem, w=1.001 * steps @ amounts).ok


def sum_of_shares(n, level):
    """Shares of a whole, added up again."""
    shares = np.random.default_rng(3).dirichlet(np.ones(7), n)
    totals = (level * shares).sum(axis=1)
    assert 0 < np.ptp(totals) < 1e-15 * abs(level)
    return totals


@pytest.mark.parametrize("level", [1e-5, 100.0, -3e9])
@pytest.mark.parametrize("name", LINEAR)
def test_a_column_constant_but_for_rounding_adds_nothing(name, level):
    X, y = data_for(name)
    fit = cl.solve(build(name, np.column_stack([X, sum_of_shares(60, level)]), y))
    assert fit.objective == pytest.approx(cl.solve(build(name)).objective, rel=1e-8)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("name", LOSSES)
def test_such_a_column_is_an_intercept_under_every_loss(name, intercept):
    X, y = data_for_loss(name)
    problem = cl.Model(np.column_stack([X, sum_of_shares(40, 100.0)]), y, loss=LOSSES[name][0], intercept=intercept)
    assert cl.solve(problem).objective == pytest.approx(optimum(name, X, y), rel=1e-7)


@pytest.mark.parametrize("penalty", ["none", "elastic", "lasso", "groups"])
@pytest.mark.parametrize("level", [0.7, 3e9])
@pytest.mark.parametrize("name", ["squared", "huber", "quantile", "tube", "poisson", "gamma", "tweedie"])
def test_a_target_constant_but_for_rounding(name, level, penalty):
    X = data_for_loss(name)[0]
    fit = cl.solve(cl.Model(X, sum_of_shares(40, level), loss=LOSSES[name][0], penalty=PENALTIES[penalty][0]))
    assert_allclose(fit.predict(X), level, rtol=1e-9, atol=0.2 + 1e-9 if name == "tube" else 0)


def firms(determined):
    """Revenue in dollars beside indicators of the sector, which may determine it."""
    rng = np.random.default_rng(8)
    sector = rng.integers(6, size=200)
    revenue = rng.lognormal(size=6)[sector] if determined else rng.lognormal(size=200)
    X = np.column_stack([revenue, np.eye(6)[sector], rng.random(200) < 0.3])
    return X, X @ rng.standard_normal(8) / 2 + rng.standard_normal(200)


WITH_L1 = [("squared", 0.02, 0), ("squared", 0.02, 0.05), ("logistic", 0.01, 0), ("hinge", 0.01, 0)]


@pytest.mark.parametrize(
    ("name", "l1", "l2", "determined"),
    [(*model, determined) for model in [("hinge", 0, 0.005), *WITH_L1] for determined in (False, True)],
)
def test_dollars_beside_indicators(name, l1, l2, determined):
    X, y = firms(determined)
    y = y if name == "squared" else np.where(y > np.median(y), 1, -1)
    units = np.append(1e11, np.ones(7))
    expected = optimum(name, X, y, l1=l1 / units, l2=l2 / units**2)
    problem = cl.Model(X * units, y, loss=LOSSES[name][0], penalty=ElasticNet(l1, l2))
    fit = cl.solve(problem)
    assert fit.objective == pytest.approx(expected, rel=1e-7)
    assert not cl.verify(problem, w=fit.w * np.append(1, np.full(7, 0.98)), b=fit.b).ok
    assert not cl.verify(problem, w=fit.w * np.append(0.98, np.ones(7)), b=fit.b).ok
    if name == "hinge" and l2:
        svm = cl.SoftMarginSVM(X * units, y, C=1 / (200 * l2))
        assert cl.solve(svm).objective == pytest.approx(expected / l2, rel=1e-7)


@pytest.mark.parametrize("degree", [5, 7, 9])
@pytest.mark.parametrize("name", ["hinge", "squared_hinge"])
def test_polynomial_kernel_of_high_degree(name, degree):
    rng = np.random.default_rng(degree)
    x = rng.uniform(-1.5, 1.5, 70)
    y = np.where(np.sin(4 * x) + 0.5 * rng.standard_normal(70) > 0, 1, -1)
    powers = np.arange(degree + 1)
    features = np.sqrt(scipy.special.comb(degree, powers)) * x[:, None] ** powers
    fit = cl.solve(cl.SoftMarginSVM(x[:, None], y, loss=name, kernel=Polynomial(degree, 1, 1)))
    assert fit.objective == pytest.approx(70 * optimum(name, features, y, l2=1 / 70), rel=1e-6)
