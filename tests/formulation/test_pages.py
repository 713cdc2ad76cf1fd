"""Every page without the polish, against the model's definition as SciPy minimises it; and who gets the credit."""

import functools
import importlib
import re

import numpy as np
import pytest
import scipy.optimize
import scipy.special
from models import LINEAR, MODELS, OPTIMISING, WEIGHTED, build, data_for
from numpy.testing import assert_allclose
from sklearn.metrics import pairwise

import convexlin as cl

ROWS = 30
WEIGHTS = np.random.default_rng(1).choice([0, 0.3, 1, 4.5], ROWS, p=[0.1, 0.3, 0.3, 0.3])
GRAMS = {
    "rbf": lambda X: pairwise.rbf_kernel(X, gamma=0.5),
    "polynomial": lambda X: pairwise.polynomial_kernel(X, degree=2, gamma=0.5, coef0=1),
    "laplacian": lambda X: pairwise.laplacian_kernel(X, gamma=0.5),
}
SIDES = pytest.mark.parametrize("side", ["primal", "dual"])
INTERCEPTS = pytest.mark.parametrize("intercept", [True, False])


def data(name):
    X, y = data_for(name, n=ROWS)
    return X * [1, 0.5, 2], y


def problem_of(name, intercept=True):
    weighted = {"sample_weight": WEIGHTS} if name in WEIGHTED else {}
    return build(name, *data(name), intercept=intercept, **weighted)


def side_constraints(w, b):
    """Two expressions, in NumPy or in CVXPY: one that must not be positive, and one that must be 0."""
    if w.ndim == 2:
        return w[0, 2] - w[0, 0] - 0.2, w[1, 1] - w[1, 0] + (b[1] - b[2] if b.ndim else 0) - 0.3
    return w[0] - 0.2, w[1] + 2 * w[2] + b - 0.3


def mean_loss(model, scores, y):
    if model is cl.LeastSquares:
        losses = (y - scores) ** 2
    elif model is cl.Logistic:
        losses = np.logaddexp(0, -y * scores)
    else:
        losses = scipy.special.logsumexp(scores, axis=1) - scores[np.arange(ROWS), y]
    return np.average(losses, weights=WEIGHTS)


@functools.cache
def optimum(name, intercept, constrain=None):
    """The objective and the training scores. ``extra`` holds an SVM's slacks, or a regression's bounds on ``|w|``."""
    model, options = MODELS[name]
    X, y = data(name)
    if "kernel" in options:
        values, vectors = np.linalg.eigh(GRAMS[name.split("-")[1]](X))
        X = vectors * np.sqrt(values.clip(0))
    classes = (3,) if model is cl.Softmax else ()
    shape = (X.shape[1] + 1, *classes)
    is_svm = model in (cl.HardMarginSVM, cl.SoftMarginSVM)

    def parts(x):
        z = x[: np.prod(shape)].reshape(shape)
        return z[:-1], z[-1] * intercept, x[np.prod(shape) :]

    def objective(x):
        w, b, extra = parts(x)
        if is_svm:
            return w @ w / 2 + options.get("C", 0) * WEIGHTS @ (extra**2 if "loss" in options else extra)
        penalty = options.get("l1", 0) * extra.sum() + options.get("l2", 0) / 2 * (w**2).sum()
        return mean_loss(model, X @ w + b, y) + penalty

    def not_negative(x):
        w, b, extra = parts(x)
        if is_svm:
            return np.append(y * (X @ w + b) - 1 + (extra if "C" in options else 0), extra)
        return np.append(extra - w.ravel(), extra + w.ravel())

    constraints = [{"type": "ineq", "fun": not_negative}]
    if constrain:
        constraints.append({"type": "ineq", "fun": lambda x: -constrain(*parts(x)[:2])[0]})
        constraints.append({"type": "eq", "fun": lambda x: constrain(*parts(x)[:2])[1]})
    start = np.zeros(np.prod(shape) + (ROWS if is_svm else np.prod(shape) - np.prod(classes, dtype=int)))
    found = scipy.optimize.minimize(
        objective, start, method="SLSQP", jac="3-point", constraints=constraints, tol=1e-11, options={"maxiter": 500}
    )
    assert not_negative(found.x).min() > -1e-6
    w, b, _ = parts(found.x)
    return found.fun, X @ w + b


def assert_optimal(formulation, name, intercept, constrain=None):
    objective, scores = optimum(name, intercept, constrain)
    fit = formulation.solve("CLARABEL", polish=False, tol=1e-3)
    error = fit.decision_function(data(name)[0]) - scores
    assert_allclose(np.diff(error) if error.ndim == 2 else error, 0, atol=3e-3)
    assert formulation.cvxpy.objective.value == pytest.approx(objective, rel=1e-5)
    assert fit.certificate.ok
    assert fit.solver == "CLARABEL"


@SIDES
@INTERCEPTS
@pytest.mark.parametrize("name", OPTIMISING)
def test_a_page_alone_finds_the_optimum(name, intercept, side):
    assert_optimal(getattr(cl, side).formulate(problem_of(name, intercept)), name, intercept)


def separable_constraints(w, b):
    return 30 - w[0], w[1] - w[0] / 2 + b - 0.1


@INTERCEPTS
@pytest.mark.parametrize("name", LINEAR)
def test_a_page_alone_finds_the_optimum_under_side_constraints(name, intercept):
    constrain = separable_constraints if name == "hard" else side_constraints
    primal = cl.primal.formulate(problem_of(name, intercept))
    inequality, equality = constrain(primal.variables["w"], primal.variables["b"])
    assert optimum(name, intercept, constrain)[0] > 1.001 * optimum(name, intercept)[0]
    assert_optimal(primal.subject_to(inequality <= 0, equality == 0), name, intercept, constrain)


@SIDES
@INTERCEPTS
@pytest.mark.parametrize("name", ["perceptron", "perceptron-rbf"])
def test_a_perceptron_page_alone_separates(name, intercept, side):
    X, y = data(name)
    fit = getattr(cl, side).formulate(problem_of(name, intercept)).solve("CLARABEL", polish=False)
    assert (y * fit.decision_function(X)).min() > 1 - 1e-6
    assert intercept or fit.b == 0


@INTERCEPTS
def test_the_perceptron_page_alone_meets_side_constraints(intercept):
    X, y = data("perceptron")
    primal = cl.primal.formulate(problem_of("perceptron", intercept))
    fit = primal.subject_to(primal.variables["w"][0] == 500).solve("CLARABEL", polish=False)
    assert (y * (X @ fit.w + fit.b)).min() > 1 - 1e-6
    assert fit.w[0] == pytest.approx(500)


@SIDES
@pytest.mark.parametrize(
    ("page", "name"),
    [
        ("least_squares", "LeastSquares-ridge"),
        ("logistic", "Logistic-ridge"),
        ("softmax", "Softmax-ridge"),
        ("soft_margin", "soft"),
        ("squared_hinge", "squared"),
        ("kernel_svm", "soft-rbf"),
    ],
)
def test_a_page_that_ignores_its_weights_is_caught_and_gets_no_credit(page, name, side, monkeypatch):
    module = importlib.import_module(f"convexlin.{side}.{page}")
    write = getattr(module, page)

    @functools.wraps(write)
    def unweighted(**symbols):
        letter = "p" if "p" in symbols else "s"
        return write(**symbols | {letter: np.full_like(symbols[letter], symbols[letter].mean())})

    monkeypatch.setattr(module, page, unweighted)
    formulation = getattr(cl, side).formulate(problem_of(name))
    with pytest.raises(AssertionError, match="Not equal to tolerance"):
        assert_optimal(formulation, name, True)
    fit = formulation.solve()
    assert fit.objective == pytest.approx(optimum(name, True)[0], rel=1e-6)
    assert fit.solver.startswith(f"{cl.solve(fit.problem).solver}, which took over from CLARABEL and moved by ")


def moved(fit):
    return float(fit.solver.rpartition(" by ")[2])


@SIDES
@pytest.mark.parametrize("name", OPTIMISING)
def test_a_solver_that_finds_the_answer_gets_the_credit(name, side):
    fit = getattr(cl, side).formulate(problem_of(name)).solve()
    assert re.fullmatch(r"CLARABEL, polished by \de[-+]\d\d", fit.solver)
    assert moved(fit) < 1e-3


def test_a_choice_among_equal_intercepts_is_no_move():
    fit = cl.primal.formulate(cl.SoftMarginSVM([[0], [1], [5], [9]], [0, 1, 0, 1], C=1e-3)).solve()
    assert fit.b_interval[1] - fit.b_interval[0] > 1
    assert moved(fit) < 1e-4


@pytest.mark.parametrize(("columns", "target"), [([1, 1, 1], 1), ([1e9, 1, 1e-7], 1), ([1, 1, 1], 1e-9)])
def test_the_distance_has_no_units(columns, target, monkeypatch):
    from convexlin.primal import least_squares as module

    write = module.least_squares
    halved = functools.wraps(write)(lambda y, **symbols: write(y=y / 2, **symbols))
    monkeypatch.setattr(module, "least_squares", halved)
    X, y = data("LeastSquares-plain")
    fitted = np.column_stack([X, np.ones(ROWS)]) @ np.linalg.lstsq(np.column_stack([X, np.ones(ROWS)]), y)[0]
    fit = cl.primal.formulate(cl.LeastSquares(X * columns, y * target)).solve()
    assert moved(fit) == float(f"{fitted.std() / 2 / y.std():.0e}")


def test_a_solver_that_is_stopped_early_gets_no_credit():
    fit = cl.primal.formulate(problem_of("Logistic-ridge")).solve("CLARABEL", max_iter=1)
    assert fit.solver.startswith("Newton, which took over from CLARABEL")
