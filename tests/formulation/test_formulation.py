"""Pages as CVXPY objects: solvers by name, and side constraints."""

import cvxpy as cp
import numpy as np
import pytest
import scipy.optimize
import scipy.sparse
from models import LINEAR, MODELS, build, data_for, failed
from numpy.testing import assert_allclose

import convexlin as cl


@pytest.mark.parametrize("solver", ["OSQP", "ECOS", "clarabel", "SCS"])
@pytest.mark.parametrize("side", ["primal", "dual"])
@pytest.mark.parametrize("name", ["LeastSquares-elastic", "hard", "soft", "soft-rbf"])
def test_named_solver(name, side, solver):
    if solver.upper() not in cp.installed_solvers():
        pytest.skip(f"{solver} is not installed")
    fit = getattr(cl, side).formulate(build(name)).solve(solver)
    assert solver.upper() in fit.solver
    assert fit.objective == pytest.approx(cl.solve(build(name)).objective, rel=1e-9)


def test_refusals():
    logistic = cl.primal.formulate(build("Logistic-plain"))
    with pytest.raises(
        cl.InvalidProblemError, match="OSQP cannot solve this problem, which needs the exponential cone"
    ):
        logistic.solve("OSQP")
    with pytest.raises(cl.InvalidProblemError, match="'NOPE' is not installed"):
        logistic.solve("NOPE")
    with pytest.raises(cl.InvalidProblemError, match=r"past the limit of 5,000 .* convexlin.solve takes more"):
        cl.dual.formulate(build("soft-rbf", *data_for("soft-rbf", n=5001)))
    with pytest.raises(cl.InvalidProblemError, match="2,001 rows under a kernel, past the limit of 2,000"):
        cl.primal.formulate(build("perceptron-rbf", *data_for("perceptron-rbf", n=2001)))


def test_unpolished_answer_may_fail_its_certificate():
    assert not cl.primal.formulate(build("soft")).solve("OSQP", polish=False, polishing=False).certificate.ok


@pytest.mark.parametrize("name", LINEAR)
def test_variables_are_in_the_users_units(name):
    X, y = data_for(name)
    problem = build(name, 300 * X + 4000, y)
    formulation, optimum = cl.primal.formulate(problem), cl.solve(problem)
    assert formulation.cvxpy.solve("CLARABEL") == pytest.approx(optimum.objective, rel=1e-4)
    scores = problem.X @ formulation.variables["w"].value + formulation.variables["b"].value
    expected = optimum.decision_function(problem.X)
    assert_allclose(np.diff(scores - expected) if scores.ndim == 2 else scores - expected, 0, atol=0.02)


@pytest.mark.parametrize("name", [name for name in LINEAR if name != "hard"])
def test_prices_are_the_slopes_of_the_optimum(name):
    formulation = cl.primal.formulate(build(name, data_for(name)[0] + 50))
    w = formulation.variables["w"]
    first, last = (w[0, 2] - w[0, 0], w[2, 2] - w[2, 0]) if "Softmax" in name else (w[0], w[2])

    def solved(cap, level):
        return formulation.subject_to(first <= cap, last == level, first >= -5).solve()

    fit, step = solved(0.2, 0.3), 1e-5
    assert fit.certificate.ok
    slopes = [(fit.objective - solved(*moved).objective) / step for moved in ((0.2 + step, 0.3), (0.2, 0.3 + step))]
    assert fit.prices == pytest.approx((*slopes, 0), rel=2e-3)
    assert fit.prices[0] > 0
    assert cl.solve(fit.problem).objective == pytest.approx(fit.objective, rel=1e-9)


def test_non_negative_least_squares():
    X, y = data_for("LeastSquares-plain", d=8)
    formulation = cl.primal.formulate(cl.LeastSquares(X, y, intercept=False))
    fit = formulation.subject_to(formulation.variables["w"] >= 0).solve()
    assert_allclose(fit.w, scipy.optimize.nnls(X, y)[0], atol=1e-12)
    assert fit.w.min() == 0
    assert ((fit.prices[0] > 0) == (fit.w == 0)).all()


def test_verifier_checks_side_constraints():
    formulation = cl.primal.formulate(build("soft"))
    fit, free = formulation.subject_to(formulation.variables["w"] >= 0).solve(), formulation.solve()
    cl.verify(fit.problem, w=fit.w, b=fit.b, alpha=fit.alpha, prices=fit.prices).require()
    assert "primal_feasibility" in failed(cl.verify(fit.problem, w=free.w, b=free.b))
    assert "stationarity" in failed(cl.verify(fit.problem, w=fit.w, b=fit.b, alpha=fit.alpha, prices=[np.zeros(3)]))
    assert "dual_feasibility" in failed(cl.verify(fit.problem, primal=fit, alpha=fit.alpha, prices=[-fit.prices[0]]))


def test_constraint_on_the_intercept():
    formulation = cl.primal.formulate(build("soft", data_for("soft")[0] + 1000))
    assert formulation.subject_to(formulation.variables["b"] == 3).solve().b == pytest.approx(3, abs=1e-8)


def test_separating_direction_respects_the_constraints():
    formulation = cl.primal.formulate(cl.Logistic([[-2], [-1], [1], [2]], [0, 0, 1, 1]))
    w = formulation.variables["w"]
    assert formulation.subject_to(w <= 3).solve().w == pytest.approx([3])
    with pytest.raises(cl.SeparationError):
        formulation.subject_to(w >= 0).solve()


@pytest.mark.parametrize("model", [cl.HardMarginSVM, cl.Perceptron])
def test_constraints_can_rule_out_every_separator(model):
    formulation = cl.primal.formulate(model([[-2], [-1], [1], [2]], [0, 0, 1, 1]))
    w = formulation.variables["w"]
    assert formulation.subject_to(w >= 3).solve().w[0] >= 3 - 1e-9
    with pytest.raises(cl.NotSeparableError, match="that meets the side constraints"):
        formulation.subject_to(w <= 0.5).solve()


def test_bad_constraints():
    formulation = cl.primal.formulate(build("soft"))
    w = formulation.variables["w"]
    with pytest.raises(cl.InvalidProblemError, match="constraint 1 must be a CVXPY constraint"):
        formulation.subject_to(w >= 0, True)
    with pytest.raises(cl.InfeasibleConstraintsError, match="constraints 0, 2 together"):
        formulation.subject_to(w >= 1, formulation.variables["b"] <= 7, cp.sum(w) == 1)


@pytest.mark.parametrize("side", ["primal", "dual"])
@pytest.mark.parametrize("name", MODELS)
def test_pages_are_convex_and_named(name, side):
    formulation = getattr(cl, side).formulate(build(name))
    assert formulation.cvxpy.is_dcp()
    assert ("b" if side == "primal" else "alpha") in formulation.variables
    assert len(formulation.constraints) == len(formulation.cvxpy.constraints)


def test_too_many_coefficients_to_constrain():
    formulation = cl.primal.formulate(cl.Logistic(scipy.sparse.eye_array(60, 60_000), np.arange(60) % 2, l2=1))
    with pytest.raises(cl.InvalidProblemError, match="past the limit of 10,000 under side constraints"):
        formulation.subject_to(formulation.variables["w"] >= 0)


@pytest.mark.parametrize(
    ("shape", "classes", "message"),
    [
        ((500_001, 2), 2, "500,001 rows, past the limit of 500,000"),
        ((4, 500_001), 2, "500,001 columns, past the limit of 500,000"),
        ((200_000, 2), 3, "200,000 rows, times 3 classes, past the limit of 500,000"),
        ((10_001, 20_000), 2, "10,001 or more of both rows and columns, past the limit of 10,000"),
    ],
)
def test_few_entries_can_still_be_too_large(shape, classes, message):
    model = cl.Logistic if classes == 2 else cl.Softmax
    with pytest.raises(cl.InvalidProblemError, match=message):
        cl.primal.formulate(model(scipy.sparse.eye_array(*shape), np.arange(shape[0]) % classes, l2=1))


def test_multipliers_are_what_the_derivations_say():
    def multiplier(side, name, constraint):
        formulation = side.formulate(build(name))
        formulation.solve()
        return formulation.constraints[constraint].dual_value

    residuals, soft = cl.solve(build("LeastSquares-ridge")).alpha, cl.solve(build("soft"))
    slacks = np.maximum(0, 1 - soft.problem.y * soft.decision_function(soft.problem.X))
    assert_allclose(multiplier(cl.primal, "LeastSquares-ridge", "residual"), 2 * residuals / len(residuals), atol=1e-6)
    assert_allclose(multiplier(cl.primal, "soft", "slack"), soft.problem.C - soft.alpha, atol=1e-4)
    assert_allclose(multiplier(cl.dual, "soft", "upper"), slacks, atol=1e-4)


def test_a_constraint_on_no_coefficients_says_nothing():
    formulation = cl.primal.formulate(build("soft"))
    w = formulation.variables["w"]
    nothing = w[np.zeros(3, dtype=bool)] >= 0
    assert formulation.subject_to(nothing).solve().objective == pytest.approx(formulation.solve().objective)
    fit = formulation.subject_to(nothing, w >= 0).solve()
    assert [price.shape for price in fit.prices] == [(0,), (3,)]


def test_likelihoods_take_fewer_entries():
    X, y = np.ones((10_001, 1000)), np.arange(10_001) % 2
    with pytest.raises(cl.InvalidProblemError, match="10,001,000 stored entries, past the limit of 10,000,000"):
        cl.dual.formulate(cl.Logistic(X, y, l2=1))
