import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse

import convexlin as cl
from convexlin.programs.admission import require_program

x = cp.Variable(2, name="x")
least = cp.Minimize(cp.sum(x))


@pytest.mark.parametrize(
    ("objective", "constraints", "message"),
    [
        (least, [x >= cp.Variable(name="k", integer=True)], "Constraint 0 has the integer variable k"),
        (cp.Minimize(cp.abs(cp.Variable(name="z", complex=True))), [], "complex variable z"),
        (cp.Minimize(cp.norm(x - 1j)), [], "complex constant"),
        (least, [x >= 0, x <= cp.Parameter(name="cap")], "Constraint 1 has the parameter cap, which has no value"),
        (cp.Minimize(cp.Variable(bounds=[cp.Parameter(name="low"), 1])), [], "parameter low"),
        (least, [scipy.sparse.csr_array([[np.nan, 1]]) @ x >= 0], "NaN"),
        (least, [np.array([np.inf, 1]) @ x >= 0], "infinite"),
        (least, [x == np.inf], "infinite"),
        (cp.Minimize(cp.norm(x) + cp.exp(x[0] * x[1])), [], r"rules, x\[0\] . x\[1\] is neither"),
        (cp.Maximize(cp.norm1(x)), [], r"maximised, but norm1\(x\) is convex"),
        (least, [cp.norm1(x) == 1], r"Constraint 0 is not DCP.*norm1\(x\) is convex"),
        (least, [cp.FiniteSet(x, [0, 1])], "finite set"),
    ],
)
def test_refusals_name_the_term(objective, constraints, message):
    with pytest.raises(cl.InvalidProblemError, match=message):
        require_program(cp.Problem(objective, constraints))


def test_an_infinite_side_is_no_bound():
    problem = cp.Problem(least, [x <= np.array([1, np.inf]), x >= -np.inf])
    assert require_program(problem) is problem
