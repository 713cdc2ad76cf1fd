import cvxpy as cp
import numpy as np
import pytest

import convexlin as cl
from convexlin.programs.compilation import Compiled
from convexlin.programs.witnesses import shows_descent, shows_infeasible

pytestmark = pytest.mark.filterwarnings("ignore")

x, y, t = (cp.Variable(name=name) for name in "xyt")
v, X = cp.Variable(2, name="v"), cp.Variable((2, 2), symmetric=True, name="X")

INFEASIBLE = {
    "linear": [x >= 1, x <= 0, y >= x],
    "tiny": [x >= 2e-9, x <= 1e-9],
    "equalities": [np.array([[1, 2], [3, 4], [5, 7]]) @ v == 1],
    "second-order": [cp.norm(v) <= 1, v[0] >= 2],
    "square": [x**2 + 1 <= 0],
    "exponential": [cp.exp(x) + cp.exp(y) <= 1, x + y >= 0],
    "semidefinite": [X >> np.eye(2), cp.trace(X) <= 1],
    "power": [cp.PowCone3D(x, y, t, 0.3), x + y <= 1, t >= 2],
}


def weighted(constraint, multiplier):
    """It is at most 0 wherever the constraint holds, if the multiplier is in the dual cone."""
    if isinstance(constraint, cp.PowCone3D):
        assert (multiplier[0] / 0.3) ** 0.3 * (multiplier[1] / 0.7) ** 0.7 >= abs(multiplier[2])
        return -sum(part * side for part, side in zip(multiplier, constraint.args, strict=True))
    if isinstance(constraint, cp.PSD):
        assert np.linalg.eigvalsh(multiplier)[0] >= -1e-12
        return -cp.trace(multiplier @ constraint.expr)
    assert isinstance(constraint, cp.constraints.Equality) or np.all(multiplier >= 0)
    return cp.sum(cp.multiply(multiplier, constraint.expr))


@pytest.mark.parametrize("name", INFEASIBLE)
def test_farkas_multipliers(name):
    constraints = INFEASIBLE[name]
    with pytest.raises(cl.InfeasibleError, match="constraint 0") as caught:
        cl.solve(cp.Problem(cp.Minimize(cp.exp(t) - y), constraints))
    total = sum(map(weighted, constraints, caught.value.witness))
    box = [cp.abs(variable) <= 100 for variable in total.variables()]
    assert cp.Problem(cp.Minimize(total * (1e9 if name == "tiny" else 1)), box).solve(solver="CLARABEL") > 1e-3


UNBOUNDED = {
    "free": (-x, []),
    "linear": (x + y, [x <= 1, y >= 0]),
    "faint": (x - 1e-9 * y, [x >= 1, y >= 0]),
    "quadratic": (cp.square(x - y) - x, [x >= 0]),
    "second-order": (cp.norm(v) - 2 * v[0], [cp.square(t) <= 1]),
    "exponential": (x, [cp.exp(x) <= y, y <= 1]),
    "semidefinite": (-X[0, 0], [X >> 0, X[1, 1] <= 1]),
    "power": (-t, [cp.PowCone3D(x, y, t, 0.3)]),
}


@pytest.mark.parametrize("name", UNBOUNDED)
def test_rays(name):
    objective, constraints = UNBOUNDED[name]
    with pytest.raises(cl.UnboundedError, match="rises without end") as caught:
        cl.solve(cp.Problem(cp.Maximize(-objective), constraints))
    values = []
    for step in (0, 1e3, 1e6):
        for variable, direction in caught.value.witness.items():
            variable.value = caught.value.point[variable] + step * direction
        assert all(np.max(constraint.violation()) <= 1e-6 * (1 + step) for constraint in constraints)
        values.append(objective.value)
    assert values[0] > values[1] > values[2]


def test_a_witness_that_is_only_near_is_rejected():
    def program(slope):
        return Compiled(cp.Problem(cp.Minimize(-x), [x - y >= 1, x - slope * y <= 0])).program

    assert shows_infeasible(program(1), np.ones(2))
    assert not shows_infeasible(program(1 + 1e-9), np.ones(2))
    assert not shows_infeasible(program(1), -np.ones(2))
    assert shows_descent(program(1), np.ones(2))
    assert not shows_descent(program(1 - 1e-9), np.ones(2))
    assert not shows_descent(program(1), -np.ones(2))


def test_constraints_are_quoted_as_they_were_written():
    S = cp.Variable((2, 2), symmetric=True, name="S")
    constraints = [S >> 0, cp.sum_squares(S + 2) <= 1]
    with pytest.raises(cl.InfeasibleError, match=r"\(S >> 0\) and constraint 1 \(sum_squares\(S \+ 2.0\) <= 1.0\)"):
        cl.solve(cp.Problem(cp.Minimize(0), constraints))
