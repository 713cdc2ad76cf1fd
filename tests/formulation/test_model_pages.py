"""The general pages without the polish, against the definition of each loss and penalty."""

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse
from definitions import LOSSES, PENALTIES, data_for_loss
from kkt import solved_on_the_relaxed_page
from models import LINEAR, build
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import rbf_kernel

import convexlin as cl

ROWS = 40
WEIGHTS = np.random.default_rng(1).choice([0, 0.3, 1, 4.5], ROWS, p=[0.1, 0.3, 0.3, 0.3])
LOWER = np.array([-np.inf, -0.1, -np.inf, -2])
UPPER = np.array([0.25, np.inf, np.inf, 2])
TIGHT = {"tol_gap_abs": 1e-11, "tol_gap_rel": 1e-11, "tol_feas": 1e-10}
SIDES = pytest.mark.parametrize("side", [cl.primal, cl.dual], ids=["primal", "dual"])


def offset_for(name):
    return 0.3 * np.random.default_rng(2).standard_normal((ROWS, 3) if name == "softmax" else ROWS)


def side_terms(w, b):
    """One expression that must not be positive and one that must be 0, in NumPy or in CVXPY."""
    if w.ndim == 2:
        return w[2, 2] - w[2, 0] + 0.5, w[3, 1] - w[3, 0] + b[1] - b[2] - 0.3
    return w[2] - w[0] + 0.9, w[0] + 2 * w[3] + b - 0.3


def side_constraints(cap=0.0, level=0.0):
    def written(w, b):
        inequality, equality = side_terms(w, b)
        return [inequality <= cap, equality == level]

    return written


def unpolished(side, problem):
    formulation = side.formulate(problem)
    fit = formulation.solve("CLARABEL", polish=False, tol=1e-3, **TIGHT)
    return fit, formulation


@pytest.mark.parametrize("case", ["plain", "everything", "no intercept"])
@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("loss", LOSSES)
def test_every_pair_on_both_sides(loss, penalty, case):
    """Both sides reach one value, which is the definition's at their feasible points, and no feasible move gains."""
    X, y = data_for_loss(loss)
    weights = None if case == "plain" else WEIGHTS
    offset = None if case == "plain" else offset_for(loss)
    bounds = None if case == "plain" else (LOWER, UPPER)
    problem = cl.Model(
        X, y, loss=LOSSES[loss][0], penalty=PENALTIES[penalty][0],
        sample_weight=weights, offset=offset, bounds=bounds, intercept=case != "no intercept",
    )  # fmt: skip
    if case != "plain":
        problem = problem.subject_to(side_constraints())

    def objective(w, b):
        f = X @ w + b + (0 if offset is None else offset)
        return np.average(LOSSES[loss][1](y, f), weights=weights) + PENALTIES[penalty][1](w)

    values = []
    for side in (cl.primal, cl.dual):
        fit, formulation = unpolished(side, problem)
        w, b = fit.w, fit.b
        values += [objective(w, b), formulation.cvxpy.objective.value]
        assert fit.certificate.ok, fit.certificate
        assert problem.intercept or not np.any(b)
        if case != "plain":
            inequality, equality = side_terms(w, b)
            assert max(inequality, abs(equality), (w.T - UPPER).max(), (LOWER - w.T).max()) < 1e-6
    assert values == pytest.approx([values[0]] * 4, rel=2e-6)

    # Along directions that keep every constraint, the definition has its minimum here.
    moves = 1e-2 * np.random.default_rng(3).standard_normal((20, *w.shape))
    if case != "plain":
        moves[:, [0, 3]] = 0
        moves[:, 1] = np.abs(moves[:, 1])
        moves[:, 2] = 0 if w.ndim == 2 else -np.abs(moves[:, 2])
    assert min(objective(w + move, b) for move in moves) > values[0] - 1e-6


@SIDES
@pytest.mark.parametrize("loss", LOSSES)
def test_prices_and_theta_are_slopes_of_the_optimum_in_the_users_units(loss, side):
    X, y = data_for_loss(loss)
    X = 300 * X + 4000
    unit = 1000 if LOSSES[loss][0].in_units(1.0) else 1
    score_unit = unit if LOSSES[loss][0].link.name == "identity" else 1
    offset = score_unit * offset_for(loss)

    def solved(cap=0.0, level=0.0, shift=0.0):
        penalty = cl.penalties.ElasticNet(l1=3, l2=2e4 / score_unit)
        problem = cl.Model(X, unit * y, loss=LOSSES[loss][0], penalty=penalty, offset=offset + shift)
        moved = side_constraints(cap, level)
        at_mean = np.full(4, 4000.0)
        problem = problem.subject_to(lambda w, b: moved(300 * w / score_unit, (b + at_mean @ w) / score_unit))
        fit, formulation = unpolished(side, problem)
        return fit, formulation.cvxpy.objective.value

    fit, value = solved()
    f = X @ fit.w + fit.b + offset
    expected = LOSSES[loss][1](unit * y, f).mean() + 3 * np.abs(fit.w).sum() + 1e4 / score_unit * (fit.w**2).sum()
    assert value == pytest.approx(expected, rel=1e-5)

    step = 2e-3
    direction = score_unit * np.random.default_rng(4).standard_normal(offset.shape)
    slopes = {
        "cap": (1, fit.prices[0]),
        "level": (1, fit.prices[1]),
        "shift": (direction, (fit.alpha * direction).sum()),
    }
    for name, (along, slope) in slopes.items():
        falls = (solved(**{name: -step * along})[1] - solved(**{name: step * along})[1]) / (2 * step)
        assert slope == pytest.approx(falls, rel=0.02, abs=2e-3 * value)


@SIDES
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("loss", LOSSES)
def test_any_loss_under_a_kernel(loss, intercept, side):
    """It is the linear model on a square root of the Gram matrix."""
    X, y = data_for_loss(loss)
    K = 1e4 * rbf_kernel(X, gamma=0.3)
    values, vectors = np.linalg.eigh(K)
    root = vectors * np.sqrt(values)
    options = {
        "loss": LOSSES[loss][0], "penalty": cl.penalties.ElasticNet(l2=300),
        "sample_weight": WEIGHTS, "offset": offset_for(loss), "intercept": intercept,
    }  # fmt: skip
    linear, _ = unpolished(cl.primal, cl.Model(root, y, **options))
    problem = cl.Model(K, y, kernel=cl.kernels.Precomputed(), **options)
    fit, formulation = unpolished(side, problem)
    error = fit.decision_function(K) - linear.decision_function(root)
    assert_allclose(np.diff(error) if error.ndim == 2 else error, 0, atol=3e-3)
    assert formulation.cvxpy.objective.value == pytest.approx(linear.objective, rel=1e-5)
    assert formulation.solve().objective == pytest.approx(linear.objective, rel=1e-5)


@pytest.mark.parametrize("scale", [1, 1000])
@pytest.mark.parametrize("name", LINEAR)
def test_a_named_dual_under_side_constraints_keeps_its_alpha(name, scale):
    free = build(name)
    free = build(name, scale * free.X)
    optimum = cl.solve(free).w
    w = (optimum[0, 0] - optimum[0, 1]) if optimum.ndim == 2 else optimum[0]
    problem = free.subject_to(lambda v, b: [(v[0, 0] - v[0, 1] if v.ndim == 2 else v[0]) >= w + abs(w) / 2])
    expected = cl.primal.formulate(problem).solve()
    fit, formulation = unpolished(cl.dual, problem)
    size = np.abs(expected.alpha).max()
    assert_allclose(formulation.variables["alpha"].value, expected.alpha, atol=2e-3 * size)
    assert_allclose(fit.alpha, expected.alpha, atol=2e-3 * size)
    assert fit.prices == pytest.approx(expected.prices, rel=2e-3)
    assert formulation.variables["mu"].value == pytest.approx(expected.prices, rel=2e-3)
    assert formulation.cvxpy.objective.value == pytest.approx(expected.objective, rel=1e-5)
    assert formulation.solve().certificate.ok


@pytest.mark.parametrize("model", [cl.HardMarginSVM, cl.Perceptron])
def test_a_dual_finds_a_constrained_separator_or_says_that_there_is_none(model):
    dual = cl.dual.formulate(model([[-2], [-1], [1], [2]], [0, 0, 1, 1]))
    assert dual.subject_to(lambda w, b: w >= 3).solve(polish=False).w[0] >= 3 - 1e-6
    with pytest.raises(cl.NotSeparableError, match="that meets the side constraints"):
        dual.subject_to(lambda w, b: w <= 0.5).solve()


@SIDES
@pytest.mark.parametrize("model", [cl.LeastSquares, cl.Logistic, cl.Softmax])
def test_a_preset_with_the_new_options(model, side):
    name = {cl.LeastSquares: "squared", cl.Logistic: "logistic", cl.Softmax: "softmax"}[model]
    X, y = data_for_loss(name)
    options = {"offset": offset_for(name), "bounds": (LOWER, UPPER), "sample_weight": WEIGHTS}
    problem = model(scipy.sparse.csr_array(X), y, l1=[0.05, 0, 0.02, 0], l2=[0, 0, 0.3, 0.1], **options)
    fit, formulation = unpolished(side, problem)
    f = X @ fit.w + fit.b + options["offset"]
    value = np.average(LOSSES[name][1](y, f), weights=WEIGHTS) + PENALTIES["by_column"][1](fit.w)
    polished = formulation.solve()
    assert [value, formulation.cvxpy.objective.value] == pytest.approx([polished.objective] * 2, rel=1e-6)
    assert polished.solver.startswith("CLARABEL, polished")
    assert_allclose(fit.alpha, polished.alpha, atol=1e-3)
    if side is cl.dual:
        assert_allclose(formulation.variables["alpha"].value[WEIGHTS > 0], polished.alpha[WEIGHTS > 0], atol=1e-3)


@pytest.mark.parametrize("loss", LOSSES)
def test_constraints_on_a_formulation_are_those_on_its_problem(loss):
    X, y = data_for_loss(loss)
    problem = cl.Model(X + 50, y, loss=LOSSES[loss][0], penalty=PENALTIES["elastic"][0])
    primal = cl.primal.formulate(problem)
    written = side_constraints()
    constrained = [
        primal.subject_to(*written(primal.variables["w"], primal.variables["b"])),
        primal.subject_to(written),
        cl.dual.formulate(problem).subject_to(written),
    ]
    expected = cl.dual.formulate(problem.subject_to(written)).solve()
    assert expected.objective > 1.001 * primal.solve().objective
    for formulation in constrained:
        assert formulation.solve().objective == pytest.approx(expected.objective, rel=1e-7)


@SIDES
@pytest.mark.parametrize("loss", LOSSES)
def test_distant_bounds_change_nothing(loss, side):
    problems = [cl.Model(*data_for_loss(loss), loss=LOSSES[loss][0], bounds=bounds) for bounds in (None, (-1e9, 1e9))]
    free, bounded = (unpolished(side, problem)[0].objective for problem in problems)
    assert bounded == pytest.approx(free, rel=1e-6)


@SIDES
@pytest.mark.parametrize("unit", [1e-9, 1e9])
@pytest.mark.parametrize("loss", ["squared", "quantile", "poisson", "gamma", "tweedie"])
def test_the_targets_units_change_no_prediction(loss, unit, side):
    X, y = data_for_loss(loss)
    ordinary, _ = unpolished(side, cl.Model(X, y, loss=LOSSES[loss][0]))
    extreme, _ = unpolished(side, cl.Model(X, unit * y, loss=LOSSES[loss][0]))
    assert_allclose(extreme.predict(X) / unit, ordinary.predict(X), rtol=2e-3, atol=2e-3)


@SIDES
@pytest.mark.parametrize(
    ("loss", "penalty", "solver", "needs"),
    [
        ("squared", "groups", "OSQP", "the second-order cone"),
        ("poisson", "groups", "OSQP", "the exponential cone and the second-order cone"),
        ("poisson", "ridge", "OSQP", "the exponential cone"),
        ("huber", "none", "SCIPY", "a quadratic objective"),
    ],
)
def test_a_solver_that_lacks_a_cone_is_told_which(loss, penalty, solver, needs, side):
    problem = cl.Model(*data_for_loss(loss), loss=LOSSES[loss][0], penalty=PENALTIES[penalty][0])
    with pytest.raises(cl.InvalidProblemError, match=f"{solver} cannot solve this problem, which needs {needs}\\."):
        side.formulate(problem).solve(solver)


@SIDES
@pytest.mark.parametrize("solver", [name for name in ("ECOS", "OSQP", "SCS") if name in cp.installed_solvers()])
def test_other_solvers_sign_their_multipliers_alike(solver, side):
    X, y = data_for_loss("huber")
    problem = cl.Model(X, y, loss=LOSSES["huber"][0], penalty=PENALTIES["by_column"][0], bounds=(LOWER, UPPER))
    problem = problem.subject_to(side_constraints())
    fit = side.formulate(problem).solve(solver, polish=False)
    expected, _ = unpolished(side, problem)
    assert_allclose([*fit.w, fit.b, *fit.prices], [*expected.w, expected.b, *expected.prices], atol=5e-3)


@SIDES
@pytest.mark.parametrize("name", ["soft", "hard", "LeastSquares-lasso", "tweedie", "quantile"])
def test_a_relaxed_page_gives_a_start_for_the_polish(name, side, monkeypatch):
    if name in LOSSES:
        problem = cl.Model(*data_for_loss(name), loss=LOSSES[name][0], bounds=(-0.2, None))
    else:
        problem = build(name)
    problem = problem.subject_to(lambda w, b: [w[0] >= 2 * w[1]])
    expected = side.formulate(problem)
    optimum = expected.solve().objective
    fit = solved_on_the_relaxed_page(expected, monkeypatch)
    assert "on a relaxed page" in fit.solver
    assert fit.objective == pytest.approx(optimum, rel=1e-7)
