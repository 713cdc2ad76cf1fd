import sys

import numpy as np
import pytest
from test_teaching_grade import dual

import convexlin as cl
from convexlin.kernels import RBF
from convexlin.teaching import grade, grade_solver


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (cl.LeastSquares, {"l1": 0.1}),
        (cl.Logistic, {}),
        (cl.Softmax, {"l2": 0.1}),
        (cl.Perceptron, {}),
        (cl.HardMarginSVM, {}),
        (cl.SoftMarginSVM, {"kernel": RBF(0.1), "C": 2}),
    ],
)
def test_a_right_solver_passes(model, options):
    result = grade_solver(lambda X, y, **given: cl.solve(model(X, y, **given)), model, **options).require()
    assert result.passed == result.tried >= 8


def test_a_student_s_dual_in_cvxpy_passes():
    grade_solver(lambda X, y, C: dual(X, y, C), cl.SoftMarginSVM, returns=["w", "alpha"]).require()


def test_the_normal_equations_fail_on_a_degenerate_instance():
    def normal_equations(X, y):
        A = np.column_stack([X, np.ones(len(X))])
        z = np.linalg.solve(A.T @ A, A.T @ y)
        return z[:-1], z[-1]

    result = grade_solver(normal_equations, cl.LeastSquares)
    assert 0 < result.passed < result.tried
    assert "in normal_equations: numpy.linalg.LinAlgError" in result.feedback
    assert result.problem.X.size <= 4


def test_assuming_a_free_support_vector_fails_on_two_points():
    def solver(X, y, C):
        fit = cl.solve(cl.SoftMarginSVM(X, y, C=C))
        j = np.flatnonzero((fit.alpha > 0) & (fit.alpha < C))[0]
        return fit.w, y[j] - X[j] @ fit.w

    result = grade_solver(solver, cl.SoftMarginSVM)
    assert "IndexError" in result.feedback
    assert result.problem.X.shape == (2, 1)


def test_a_usual_mistake_is_named_on_a_small_instance_that_really_fails():
    def solver(X, y, C):
        return cl.solve(cl.SoftMarginSVM(X, y, C=C / len(y)))

    result = grade_solver(solver, cl.SoftMarginSVM, C=1)
    assert result.mistakes == ("c_over_n",)
    assert result.problem.n_samples <= 4
    fit = solver(result.problem.X, result.problem.y, 1)
    assert not grade(result.problem, w=fit.w, b=fit.b)
    assert grade_solver(solver, cl.SoftMarginSVM, C=1).feedback == result.feedback


def vandal(X, y):
    X[:], y[:] = 0, 0
    return np.zeros(X.shape[1]), 0


@pytest.mark.parametrize(
    ("solver", "words"),
    [
        (lambda X, y: 1 / 0, "ZeroDivisionError"),
        (lambda X, y: sys.exit(3), "SystemExit"),
        (lambda X: 0, "TypeError"),
        (None, "TypeError"),
        (lambda X, y: None, "must return w, b"),
        (lambda X, y: {"w": X[0]}, "b is blank"),
        (lambda X, y: ("w", "b"), "not a number"),
        (lambda X, y: (X[0] * np.nan, 0), "NaN"),
        (vandal, "Not correct"),
    ],
)
def test_a_broken_solver_gets_feedback(solver, words):
    result = grade_solver(solver, cl.HardMarginSVM)
    assert not result.ok
    assert words in result.feedback
    assert result.problem.y.any()


@pytest.mark.parametrize(
    ("model", "options"),
    [("svm", {}), (cl.Logistic, {"C": 1}), (cl.Logistic, {"returns": ["v"]}), (cl.SoftMarginSVM, {"C": -1})],
)
def test_the_instructor_s_slips_are_errors(model, options):
    with pytest.raises(cl.InvalidProblemError):
        grade_solver(vandal, model, **options)


@pytest.mark.parametrize("model", [cl.LeastSquares, cl.HardMarginSVM, cl.Perceptron])
def test_truncating_the_data_is_caught(model):
    assert not grade_solver(lambda X, y: cl.solve(model(X.astype(int), y)), model)


def test_truncating_the_targets_is_caught():
    assert not grade_solver(lambda X, y: cl.solve(cl.LeastSquares(X, y.astype(int))), cl.LeastSquares)


@pytest.mark.parametrize("C", [100, 1e7])
def test_a_large_C_is_not_a_hard_margin(C):
    assert not grade_solver(lambda X, y: cl.solve(cl.SoftMarginSVM(X, y, C=C)), cl.HardMarginSVM)


def counts(X, y, passes):
    K, alpha = X @ X.T + 1, np.zeros(len(y))
    for _ in range(passes):
        before = alpha.sum()
        for i in range(len(y)):
            alpha[i] += y[i] * K[i] @ (alpha * y) <= 0
        if alpha.sum() == before:
            break
    return alpha


@pytest.mark.parametrize(("passes", "ok"), [(0, False), (3000, False), (10**6, True)])
def test_a_perceptron_must_run_until_it_is_done(passes, ok):
    assert grade_solver(lambda X, y: counts(X, y, passes), cl.Perceptron, returns="alpha").ok == ok
