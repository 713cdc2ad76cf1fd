"""Convex constraints, terms and losses in CVXPY: against the tuned route where it can say the same, or else CVXPY."""

import pickle

import cvxpy as cp
import numpy as np
import pytest
from definitions import data_for_loss
from models import ROUTES, build, data_for, failed
from numpy.testing import assert_allclose

import convexlin as cl

WEIGHTS = np.arange(40) % 4
EVERY_ROUTE = pytest.mark.parametrize("route", ROUTES)
X, Y = data_for_loss("squared")


def assert_same_fit(fit, expected, data=X):
    assert fit.certificate.ok
    assert fit.objective == pytest.approx(expected.objective, rel=1e-6)
    assert_allclose(fit.decision_function(data), expected.decision_function(data), atol=3e-3)
    assert_allclose(fit.alpha, expected.alpha, atol=3e-3 * np.abs(expected.alpha).max())


@EVERY_ROUTE
@pytest.mark.parametrize(
    ("model", "loss"),
    [(cl.LeastSquares, "squared"), (cl.Logistic, "logistic"), (cl.Softmax, "softmax"), (cl.Poisson, "poisson")],
)
def test_a_term_is_a_penalty(model, loss, route):
    data = data_for_loss(loss)
    problem = model(*data, sample_weight=WEIGHTS).plus(lambda w, b: 0.03 * cp.sum(cp.abs(w)) + cp.sum_squares(w) / 20)
    fit, expected = ROUTES[route](problem), cl.solve(model(*data, l1=0.03, l2=0.1, sample_weight=WEIGHTS))
    if model is cl.Softmax:
        assert_allclose(fit.predict_proba(X), expected.predict_proba(X), atol=1e-3)
        assert fit.objective == pytest.approx(expected.objective, rel=1e-6)
    else:
        assert_same_fit(fit, expected)
    cl.verify(problem, primal=fit, dual=fit).require()


@EVERY_ROUTE
@pytest.mark.parametrize("intercept", [True, False])
def test_the_price_of_a_ball_is_the_strength_of_a_ridge(intercept, route):
    ridge = cl.solve(cl.LeastSquares(X, Y, l2=0.8, intercept=intercept))
    problem = cl.LeastSquares(X, Y, intercept=intercept).subject_to(lambda w, b: w[0] <= 9)
    fit = ROUTES[route](problem.subject_to(lambda w, b: [cp.sum_squares(w) / 2 <= ridge.w @ ridge.w / 2]))
    assert_allclose([*fit.w, fit.b], [*ridge.w, ridge.b], atol=1e-3)
    assert fit.prices == pytest.approx((0, 0.8), abs=1e-3)


@EVERY_ROUTE
@pytest.mark.parametrize("kernel", [None, cl.kernels.RBF(0.3)])
def test_a_loss_in_cvxpy(kernel, route, tmp_path):
    options = {"penalty": cl.penalties.ElasticNet(l2=0.1), "sample_weight": WEIGHTS, "offset": X[:, 0] ** 2}
    options |= {"kernel": kernel} if kernel else {"bounds": (-0.1, None)}
    problem = cl.Model(X, Y, loss=lambda y, f: cp.huber(y - f, 0.7), **options)
    fit = ROUTES[route](problem)
    assert_same_fit(fit, cl.solve(cl.Model(X, Y, loss=cl.losses.Huber(0.7), **options)))
    cl.verify(problem, primal=fit, dual=fit).require()
    fit.save(tmp_path / "fit.cvl")
    assert_allclose(cl.load(tmp_path / "fit.cvl").predict(X), fit.predict(X))


@pytest.mark.parametrize("name", ["soft", "squared", "hard", "Logistic-lasso", "perceptron"])
def test_a_primal_shows_the_users_own_constraints_and_terms(name):
    primal = cl.primal.formulate(build(name))
    w = primal.variables["w"]
    t = cp.Variable(name="t")
    mine = [cp.SOC(t, w - 1), w[0] >= 0.1]
    opened = primal.plus(0.2 * t).subject_to(*mine).plus(0.05 * cp.tv(w))
    direct = cp.Problem(
        cp.Minimize(primal.cvxpy.objective.expr + 0.2 * cp.norm(w - 1) + 0.05 * cp.tv(w)),
        [*primal.cvxpy.constraints, w[0] >= 0.1],
    ).solve("CLARABEL")

    fit = opened.solve()
    assert [fit.objective, opened.cvxpy.value] == pytest.approx([direct] * 2, rel=1e-5)
    assert t.value == pytest.approx(np.linalg.norm(fit.w - 1), rel=1e-5, abs=1e-7)
    assert mine[0].dual_value[0] == pytest.approx(0.2, rel=1e-5)
    assert mine[1].dual_value == fit.prices[1]
    cl.verify(opened.cvxpy).require()
    cl.verify(fit.problem, primal=fit, dual=fit).require()
    assert cl.dual.formulate(pickle.loads(pickle.dumps(fit.problem))).solve().objective == pytest.approx(
        direct, rel=1e-5
    )


@EVERY_ROUTE
def test_a_constraint_on_a_pages_slacks(route):
    """With no slack, a soft margin is a hard one."""
    data = data_for("hard")
    primal = cl.primal.formulate(cl.SoftMarginSVM(*data, C=0.1))
    problem = primal.subject_to(primal.variables["xi"] <= 0).problem
    fit, hard = ROUTES[route](problem), cl.solve(cl.HardMarginSVM(*data))
    assert_allclose(fit.w, hard.w, rtol=1e-4)
    cl.verify(problem, w=hard.w, b=hard.b).require()


@EVERY_ROUTE
@pytest.mark.parametrize("intercept", [True, False])
def test_a_nu_svm_under_side_constraints(intercept, route):
    """A coefficient that is held at 0 is a column left out."""
    data, labels = data_for_loss("hinge")
    data = data + labels[:, None]
    options = {"nu": 0.4, "sample_weight": WEIGHTS, "intercept": intercept}
    problem = cl.NuSVM(data, labels, **options).subject_to(lambda w, b: [w[0] == 0])
    fit, expected = ROUTES[route](problem), cl.solve(cl.NuSVM(data[:, 1:], labels, **options))
    assert_allclose([*fit.w, fit.b, fit.rho], [0, *expected.w, expected.b, expected.rho], atol=1e-5)
    cl.verify(problem, primal=fit, dual=fit).require()


@EVERY_ROUTE
def test_one_class_under_side_constraints(route):
    fit = ROUTES[route](cl.OneClassSVM(X + 2, nu=0.33).subject_to(lambda w, b: [w[0] == 0]))
    expected = cl.solve(cl.OneClassSVM(X[:, 1:] + 2, nu=0.33))
    assert_allclose([*fit.w, fit.b, fit.rho], [0, *expected.w, expected.b, expected.rho], atol=1e-5)


def test_a_term_in_the_residuals_leaves_alpha_a_multiplier():
    primal = cl.primal.formulate(cl.LeastSquares(X, Y))
    fit = primal.plus(cp.sum_squares(primal.variables["r"]) / len(Y)).solve()
    assert_allclose(fit.alpha, 2 * cl.solve(primal.problem).alpha, atol=1e-6)


def test_the_dual_has_the_models_alpha():
    dual = cl.dual.formulate(build("soft")).subject_to(lambda w, b: cp.norm(w) <= 0.5)
    fit = dual.solve()
    assert isinstance(dual.cvxpy.objective, cp.Maximize)
    assert dual.cvxpy.value == pytest.approx(fit.objective, rel=1e-6)
    assert_allclose(dual.variables["alpha"].value, fit.alpha, atol=1e-12)
    assert dual.variables["side_0"].value == pytest.approx(fit.prices[0])


def test_verify_rejects_what_is_not_optimal():
    problem = cl.LeastSquares(X, Y).subject_to(lambda w, b: [cp.norm1(w) <= 0.5])
    fit, free = cl.solve(problem), cl.solve(cl.LeastSquares(X, Y))
    for given in ({"w": fit.w}, {"w": fit.w, "b": fit.b}, {"alpha": fit.alpha}, {"primal": fit, "prices": fit.prices}):
        cl.verify(problem, **given).require()
    assert "primal_feasibility" in failed(cl.verify(problem, w=free.w, b=free.b))
    assert not cl.verify(problem, w=0.9 * fit.w)
    assert not cl.verify(problem, w=fit.w, b=fit.b + 0.01)
    assert not cl.verify(problem, w=np.nan * fit.w, b=fit.b)
    assert not cl.verify(problem, alpha=free.alpha)
    assert not cl.verify(problem, primal=fit, alpha=fit.alpha, prices=[2 * fit.prices[0]])
    with pytest.raises(cl.InvalidProblemError, match="prices must have an entry for each"):
        cl.verify(problem, primal=fit, prices=[1, 2])


def test_parameters_are_read_at_each_solve():
    primal = cl.primal.formulate(cl.LeastSquares(X, Y))
    radius = cp.Parameter(nonneg=True)
    ball = primal.subject_to(cp.norm(primal.variables["w"]) <= radius)
    fits = []
    for radius.value in (0.2, 0.4):
        fits.append(ball.solve())
    assert [np.linalg.norm(cl.solve(fit.problem).w) for fit in fits] == pytest.approx([0.2, 0.4], rel=1e-5)


@pytest.mark.parametrize("side", [cl.primal, cl.dual])
def test_a_named_solver(side):
    formulation = side.formulate(build("soft")).plus(lambda w, b: cp.norm(w))
    assert not formulation.solve("SCS", polish=False, max_iters=5).certificate.ok
    fit = formulation.solve("SCS", max_iters=5)
    assert fit.certificate.ok
    assert "took over from SCS" in fit.solver
    with pytest.raises(cl.InvalidProblemError, match="OSQP cannot solve this problem"):
        formulation.solve("OSQP")


@EVERY_ROUTE
def test_no_optimum(route):
    with pytest.raises(cl.InfeasibleError) as caught:
        ROUTES[route](cl.LeastSquares(X, Y).subject_to(lambda w, b: [cp.norm(w) <= 1, w[0] >= 2]))
    assert caught.value.witness["side_1"] > 0
    with pytest.raises(cl.UnboundedError) as caught:
        ROUTES[route](cl.Quantile(X, Y).plus(lambda w, b: 100 * w[0]))
    assert caught.value.witness["w"][0] < 0
    separable = cl.Logistic([[-2, 1], [-1, 0], [1, 1], [2, 0]], [0, 0, 1, 1])
    with pytest.raises(cl.SeparationError) as caught:
        ROUTES[route](separable.plus(lambda w, b: cp.abs(w[1])))
    assert caught.value.infinite == (0,)
    assert ROUTES[route](separable.subject_to(lambda w, b: cp.norm(w) <= 3)).w[0] == pytest.approx(3, rel=0.1)


@pytest.mark.parametrize(
    ("model", "y"),
    [(cl.Poisson, [2, 3, 1, 0, 0, 0]), (cl.Logistic, [0, 1, 0, 1, 1, 1]), (cl.Softmax, [0, 1, 2, 2, 2, 2])],
)
def test_a_category_that_runs_off_unless_an_addition_holds_it(model, y):
    problem = model([[0, 1], [0, 1], [0, 1], [1, 2], [1, 0], [1, 1]], y)
    with pytest.raises(cl.SeparationError, match="moves column 0") as caught:
        cl.solve(problem.subject_to(lambda w, b: cp.sum_squares(w[1]) <= 1))
    assert caught.value.kind == "quasi"
    assert cl.solve(problem.plus(lambda w, b: 0.1 * cp.norm(w, "fro"))).certificate.ok


def test_bad_additions():
    primal = cl.primal.formulate(build("soft"))
    w, other = primal.variables["w"], cl.primal.formulate(build("soft")).variables["w"]
    refusals = {
        "constraint 1 is not convex": lambda: primal.subject_to(w >= 0, cp.norm(w) >= 1),
        "term must be real and convex": lambda: primal.plus(-cp.norm(w)),
        "term must be one number": lambda: primal.plus(cp.abs(w)),
        "which is not this formulation's": lambda: primal.subject_to(other >= 0).solve(),
        "Constraint 0 has the integer variable": lambda: primal.subject_to(w == cp.Variable(3, integer=True)).solve(),
        "on a dual takes a function": lambda: cl.dual.formulate(build("soft")).plus(cp.norm(w)),
        "plus needs explicit coefficients": lambda: build("soft-rbf").plus(lambda w, b: cp.norm(w)),
        "one entry per sample": lambda: cl.Model(X, Y, loss=lambda y, f: cp.norm(y - f)),
        "loss must be real and convex": lambda: cl.Model(X, Y, loss=lambda y, f: cp.sqrt(y - f)),
        "loss failed on an array": lambda: cl.Model(X, Y, loss=lambda y, f: np.abs(y - f)),
    }
    for message, attempt in refusals.items():
        with pytest.raises(cl.InvalidProblemError, match=message):
            attempt()


def test_nothing_else_ignores_an_addition():
    problem = build("soft").subject_to(lambda w, b: cp.norm(w) <= 0.5)
    fit = cl.solve(problem)
    assert set(fit.unique.values()) <= {None}
    attempts = [lambda: cl.audit(problem, w=fit.w), lambda: cl.prove(fit), lambda: cl.teaching.derive(problem)]
    for attempt in (*attempts, fit.standard_errors, lambda: cl.teaching.sample_table(fit)):
        with pytest.raises(cl.ConvexlinError, match="in CVXPY"):
            attempt()


def test_columns_go_by_name():
    problem = cl.LeastSquares(X, Y).named("abcd")
    primal = cl.primal.formulate(problem)
    fits = [
        cl.solve(problem.subject_to(lambda w, b: cp.norm(w[["a", "c"]]) <= 0.1)),
        primal.subject_to(cp.norm(primal.variables["w"][["a", "c"]]) <= 0.1).solve(),
    ]
    assert [np.hypot(fit.w[0], fit.w[2]) for fit in fits] == pytest.approx([0.1, 0.1], rel=1e-5)


def test_errors_speak_of_what_the_user_wrote():
    model = cl.LeastSquares(np.eye(3), [1.0, 2.0, 3.0])
    with pytest.raises(cl.InfeasibleError, match=r"\(side_0\) and constraint 2 \(floor\)"):
        cl.solve(model.subject_to(lambda w, b: [cp.norm(w) <= 1, (cp.min(w) >= 2).set_label("floor")]))
    with pytest.raises(cl.InvalidProblemError, match="plus was given a function that failed"):
        model.plus(lambda w: cp.norm(w))
