"""Reading a user's CVXPY constraints into arrays, and their parameters."""

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose

import convexlin as cl
from convexlin.model.affine import read_constraints

M = np.arange(12.0).reshape(4, 3) - 5
OF_A_VECTOR = {
    "power": lambda w, b: w**1 + b,
    "zeroth power": lambda w, b: w**0 + w,
    "cumsum": lambda w, b: cp.cumsum(2 * w + b + 1),
    "cumsum twice": lambda w, b: cp.cumsum(cp.cumsum(w - 3))[1:] - w[0],
    "diff": lambda w, b: cp.diff(w) / 3,
    "convolve": lambda w, b: cp.convolve([1.0, -2.0], w),
    "sparse": lambda w, b: scipy.sparse.csr_array(M) @ w - b,
    "outer": lambda w, b: cp.outer(w, [1.0, 2.0]) + 7,
    "diag": lambda w, b: cp.diag(w) + scipy.sparse.eye_array(3),
    "curved times zero": lambda w, b: 0 * cp.abs(w) + w,
    "curved in a constant": lambda w, b: cp.sqrt(cp.Parameter(value=4.0, nonneg=True)) * w + cp.norm(M[0]),
    "product of parameters": lambda w, b: cp.Parameter(value=2.0) * (cp.Parameter((4, 3), value=M) @ w),
    "intercept alone": lambda w, b: 2 * b,
    "huge constant": lambda w, b: 1e-9 * w + 1e12,
    "constant": lambda w, b: cp.Constant(M),
}
OF_A_MATRIX = {
    "whole": lambda w, b: w,
    "transposed": lambda w, b: (M @ w).T + 1,
    "cumsum": lambda w, b: cp.cumsum(w, axis=1),
    "rows": lambda w, b: cp.sum(w, axis=0) + b,
    "kron": lambda w, b: cp.kron(M, w),
    "three axes": lambda w, b: cp.reshape(w, (3, 1, 2), order="F"),
}


@pytest.mark.parametrize(
    ("shape", "write"),
    [pytest.param((3,), write, id=name) for name, write in OF_A_VECTOR.items()]
    + [pytest.param((3, 2), write, id=f"matrix {name}") for name, write in OF_A_MATRIX.items()],
)
def test_the_arrays_agree_with_the_expression_everywhere(shape, write):
    w = cp.Variable(shape)
    b = cp.Variable(shape[1:])
    expression = write(w, b)
    read = read_constraints([expression <= 0, cp.sum(w) == 1, cp.NonNeg(expression)], w, b)
    assert read.shapes == (expression.shape, (), expression.shape)
    assert np.flatnonzero(read.equal).tolist() == [expression.size]
    for z in np.random.default_rng(0).normal(size=(10, 4, *shape[1:])) * 1e3:
        w.value = z[:-1]
        b.value = z[-1]
        value = expression.value
        value = np.ravel(value.toarray() if scipy.sparse.issparse(value) else value)
        assert_allclose(read.G @ z.ravel() - read.h, [*value, z[:-1].sum() - 1, *-value], rtol=1e-14, atol=1e-9)


@pytest.fixture
def primal():
    """The objective is ((w₀ − 4)² + (w₁ − 6)²)/2."""
    return cl.primal.formulate(cl.LeastSquares(np.eye(2), [4, 6], intercept=False))


def test_a_constraint_with_no_gradient_at_zero_binds(primal):
    assert_allclose(primal.subject_to(cp.power(primal.variables["w"], 1) <= 5).solve().w, [4, 5])


def test_infinite_bounds_say_nothing_and_others_are_refused(primal):
    w = primal.variables["w"]
    assert_allclose(primal.subject_to(w <= [np.inf, 2], w >= -np.inf, cp.cumsum(w) <= [np.inf, 5]).solve().w, [3, 2])
    for bad in (w >= np.inf, w == np.inf, w <= np.nan, np.array([np.nan, 1]) @ w <= 1, np.inf * w <= 1):
        with pytest.raises(cl.InvalidProblemError, match="constraint 1 has NaN or infinity"):
            primal.subject_to(w >= 0, bad)


def test_parameters_are_read_at_each_solve_and_solutions_keep_theirs(primal):
    w = primal.variables["w"]
    cap = cp.Parameter(value=3.0)
    slope = cp.Parameter(value=1.0)
    bound = primal.subject_to(slope * w[0] <= cap).subject_to(w[1] <= 5)
    whole = bound.cvxpy
    first = bound.solve()
    cap.value = 2.0
    slope.value = 4.0
    for fit in (bound.solve(), bound.solve(polish=False), cl.solve(bound.problem)):
        assert_allclose(fit.w, [0.5, 5], atol=1e-6)
        assert_allclose(fit.prices, [3.5 / 4, 1], atol=1e-6)
    assert whole.solve() == pytest.approx((3.5**2 + 1) / 2)
    assert_allclose(cl.solve(first.problem).w, [3, 5])
    assert_allclose(primal.solve().w, [4, 6])


def test_a_solution_does_not_share_a_parameters_array(primal):
    caps = cp.Parameter(2, value=np.array([1.0, 2.0]))
    fit = primal.subject_to(primal.variables["w"] <= caps).solve()
    caps.value[:] = 0
    assert_allclose(cl.solve(fit.problem).w, [1, 2])


def test_a_parameter_needs_a_feasible_value_only_when_it_is_read(primal):
    w = primal.variables["w"]
    cap = cp.Parameter(name="cap")
    bound = primal.subject_to(w >= 1, w <= cap)
    assert "primal" in repr(bound)
    with pytest.raises(cl.InvalidProblemError, match="constraint 1 has the parameter cap, which has no value"):
        bound.solve()
    cap.value = 0
    with pytest.raises(cl.InfeasibleConstraintsError, match="constraints 0, 1 together"):
        bound.solve()
    cap.value = 2
    assert_allclose(bound.solve().w, [2, 2])
