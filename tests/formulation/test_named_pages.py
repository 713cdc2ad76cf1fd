"""The pages of the regressions and the ν-models without the polish, against their definitions."""

import numpy as np
import pytest
import scipy.sparse
from definitions import LOSSES, data_for_loss
from kkt import assert_kkt, solved_on_the_relaxed_page
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import rbf_kernel

import convexlin as cl

WEIGHTS = np.random.default_rng(1).choice([0, 0.3, 1, 4.5], 40, p=[0.1, 0.3, 0.3, 0.3])
SHARES = WEIGHTS / WEIGHTS.sum()
EXPOSURE = 0.3 * np.random.default_rng(2).standard_normal(40)
TIGHT = {"tol_gap_abs": 1e-11, "tol_gap_rel": 1e-11, "tol_feas": 1e-10}
RBF = cl.kernels.RBF(0.3)
SIDES = pytest.mark.parametrize("side", [cl.primal, cl.dual], ids=["primal", "dual"])

#: page -> (the model, the name of its loss, its options)
PAGES = {
    "poisson": (cl.Poisson, "poisson", {"l1": 0.03, "l2": 0.1, "offset": EXPOSURE}),
    "quantile": (cl.Quantile, "quantile", {"q": 0.3, "l1": 0.03}),
    "huber": (cl.Huber, "huber", {"delta": 0.7, "l1": 0.03, "l2": 0.1}),
    "svr": (cl.SVR, "tube", {"C": 2.0, "epsilon": 0.2}),
    "nu_svm": (cl.NuSVM, "hinge", {"nu": 0.5}),
    "one_class": (cl.OneClassSVM, "hinge", {"nu": 0.3}),
    "kernel_svr": (cl.SVR, "tube", {"C": 2.0, "epsilon": 0.2, "kernel": RBF}),
    "kernel_ridge": (cl.LeastSquares, "squared", {"l2": 0.1, "kernel": RBF}),
    "kernel_logistic": (cl.Logistic, "logistic", {"l2": 0.1, "kernel": RBF}),
    "kernel_nu_svm": (cl.NuSVM, "hinge", {"nu": 0.4, "kernel": RBF}),
    "kernel_one_class": (cl.OneClassSVM, "hinge", {"nu": 0.3, "kernel": RBF}),
}
CASES = [(page, intercept) for page in PAGES for intercept in (True, False) if intercept or "one_class" not in page]


def data(page):
    X, y = data_for_loss(PAGES[page][1])
    return X + {"one_class": 2, "nu_svm": y[:, None] / 2}.get(page, 0), y


def problem_of(page, X=None, y=None, intercept=True, **changes):
    model, _, options = PAGES[page]
    X = data(page)[0] if X is None else X
    options = options | {"sample_weight": WEIGHTS} | changes
    if model is cl.OneClassSVM:
        return model(X, **options)
    return model(X, data(page)[1] if y is None else y, intercept=intercept, **options)


def objective(page, fit):
    """The model's definition, at a solution's scores."""
    model, loss, options = PAGES[page]
    X, y = data(page)
    f = fit.decision_function(X) + options.get("offset", 0)
    squares = (f - fit.b) @ np.linalg.solve(rbf_kernel(X, gamma=0.3), f - fit.b) if fit.w is None else fit.w @ fit.w
    if model is cl.NuSVM:
        return squares / 2 - options["nu"] * fit.rho + SHARES @ np.maximum(fit.rho - y * f, 0)
    if model is cl.OneClassSVM:
        return squares / 2 + fit.b + SHARES @ np.maximum(-f, 0) / options["nu"]
    if model is cl.SVR:
        return squares / 2 + options["C"] * WEIGHTS @ LOSSES[loss][1](y, f)
    lasso = options["l1"] * np.abs(fit.w).sum() if "l1" in options else 0
    return SHARES @ LOSSES[loss][1](y, f) + lasso + options.get("l2", 0) / 2 * squares


def unpolished(formulation):
    fit = formulation.solve("CLARABEL", polish=False, tol=1e-3, **TIGHT)
    fit.certificate.require()
    return fit


@SIDES
@pytest.mark.parametrize(("page", "intercept"), CASES)
def test_a_page_alone_finds_the_optimum(page, intercept, side):
    problem = problem_of(page, intercept=intercept)
    formulation, optimum = side.formulate(problem), cl.solve(problem)
    assert page.endswith(problem.page)
    assert abs(optimum.objective) > 1e-4
    assert formulation.cvxpy.solve("CLARABEL", **TIGHT) == pytest.approx(optimum.objective, rel=1e-6)
    fit = unpolished(formulation)
    assert objective(page, fit) == pytest.approx(optimum.objective, rel=1e-5)
    assert_allclose(fit.alpha, optimum.alpha, atol=1e-3 * np.abs(optimum.alpha).max())
    assert_kkt(formulation, formulation.solve().objective)


@SIDES
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("page", ["poisson", "quantile", "huber", "svr"])
def test_under_side_constraints(page, intercept, side):
    free = problem_of(page, scipy.sparse.csr_array(data(page)[0]), intercept=intercept)
    problem = free.subject_to(lambda w, b: [w[2] - w[0] <= -1.5, w[0] + 2 * w[3] + b == 0.3])
    formulation, optimum = side.formulate(problem), cl.solve(problem)
    fit = unpolished(formulation)
    assert optimum.objective > 1.001 * cl.solve(free).objective
    assert objective(page, fit) == pytest.approx(optimum.objective, rel=1e-6)
    assert fit.prices == pytest.approx(optimum.prices, rel=1e-3, abs=1e-6)
    assert_kkt(formulation, formulation.solve().objective)


@SIDES
@pytest.mark.parametrize("page", PAGES)
def test_in_extreme_units(page, side):
    X, y = data(page)
    options = PAGES[page][2]
    unit = 1 if PAGES[page][1] in ("hinge", "logistic") else 1e4
    changes = {name: unit * options[name] for name in options.keys() & {"delta", "epsilon"}}
    changes |= {"C": options["C"] * unit / 1e6} if "C" in options else {}
    changes |= {"l2": options["l2"] * 1e6} if "l2" in options else {}
    if "kernel" in options:
        problem = problem_of(page, 1e6 * RBF(X, X), unit * y, kernel=cl.kernels.Precomputed(), **changes)
    else:
        problem = problem_of(page, 1e3 * X + 2e4, unit * y, **changes)
    formulation, optimum = side.formulate(problem), cl.solve(problem)
    assert unpolished(formulation).objective == pytest.approx(optimum.objective, rel=1e-5)
    assert_kkt(formulation, formulation.solve().objective)


@SIDES
@pytest.mark.parametrize("page", PAGES)
def test_a_relaxed_page_gives_a_start(page, side, monkeypatch):
    fit = solved_on_the_relaxed_page(side.formulate(problem_of(page)), monkeypatch)
    assert "on a relaxed page" in fit.solver
    assert fit.objective == pytest.approx(cl.solve(fit.problem).objective, rel=1e-7)
