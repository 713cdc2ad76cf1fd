"""The optimality conditions of a formulation, from the values and multipliers that its CVXPY objects hold."""

import cvxpy as cp
import numpy as np

from convexlin.programs import backends


def assert_kkt(formulation, objective, tol=1e-6):
    """The point is feasible and has this objective, and no move of one variable lowers the Lagrangian."""
    problem = formulation.cvxpy
    size = abs(objective) or 1.0
    assert abs(problem.objective.value - objective) <= tol * size

    lagrangian = problem.objective.expr * (1 if isinstance(problem.objective, cp.Minimize) else -1)
    for name, constraint in formulation.constraints.items():
        multiplier, excess = np.asarray(constraint.dual_value, dtype=float), constraint.expr.value
        assert multiplier.shape == constraint.shape, name
        assert np.max(constraint.violation()) <= tol * max(1, *(np.abs(side.value).max() for side in constraint.args))
        assert np.abs(multiplier * excess).max() <= tol * size, name
        assert isinstance(constraint, cp.constraints.Equality) or multiplier.min() >= -1e-9, name
        lagrangian += cp.sum(cp.multiply(multiplier, constraint.expr))

    least, rng = lagrangian.value, np.random.default_rng(0)
    for variable in problem.variables():
        value = variable.value
        for _ in range(2):
            step = 1e-4 * rng.standard_normal(variable.shape) * (np.abs(value).max() or 1.0)
            for moved in (value + step, value - step):
                variable.save_value(np.asarray(np.abs(moved) if variable.is_nonneg() else moved))
                with np.errstate(all="ignore"):
                    assert not lagrangian.value < least - 1e-3 * tol * size, variable.name()
        variable.save_value(value)


def solved_on_the_relaxed_page(formulation, monkeypatch):
    """The first run of a solver gives no point."""
    run, calls = backends.run, []

    def failing_once(*arguments):
        calls.append(arguments)
        if len(calls) == 1:
            raise backends.NoPoint("stalled")
        return run(*arguments)

    monkeypatch.setattr(backends, "run", failing_once)
    return formulation.solve("CLARABEL")
