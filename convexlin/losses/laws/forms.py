"""Laws of the CVXPY forms, which must be the functions that NumPy computes."""

from __future__ import annotations

from typing import Any

import numpy as np

from convexlin.cvxpy_lock import alone_and_quiet
from convexlin.linalg import Array
from convexlin.losses.laws.probe import Probe

_ACCURACY = 1e-5  # well above Clarabel's


def primal_form(probe: Probe) -> None:
    value = probe.value()
    found = _evaluated(probe, "primal_form", probe.f)
    probe.require_close(found, value, _ACCURACY * (1 + np.abs(value)), "primal_form", "it is {}, but value is {}")


def dual_form(probe: Probe) -> None:
    g = probe.attained_slopes()
    conjugate = probe.loss.conjugate(probe.y, g)
    found = _evaluated(probe, "dual_form", g)
    complaint = "it is {}, but the conjugate is {}, for the slope g = {}"
    probe.require_close(found, conjugate, _ACCURACY * (1 + np.abs(conjugate)), "dual_form", complaint, g)
    if probe.f.ndim == 1:
        for sign, end in zip((-1, 1), probe.loss.slopes(probe.y), strict=True):
            beyond = np.where(np.isfinite(end), end, g) + sign * 10
            expected = probe.loss.clip(probe.y, beyond)
            room = _ACCURACY * (1 + np.abs(expected))
            complaint = "its domain reaches the slope {}, where slopes reaches {}"
            probe.require_close(_nearest_slope(probe, beyond), expected, room, "dual_form", complaint)


def _evaluated(probe: Probe, name: str, at: Array) -> Any:
    """A form at these scores or slopes, with any variables of its own at their best."""
    import cvxpy as cp

    x = cp.Variable(at.shape)
    form, constraints = getattr(probe.loss, name)(probe.y, x)
    problem = cp.Problem(cp.Minimize(cp.sum(form)), [*constraints, x == at])
    probe.require(problem.is_dcp(), name, "it is not convex by CVXPY's rules")
    x.value = at
    if len(problem.variables()) > 1:
        _solve(probe, name, problem)
    with alone_and_quiet():
        for constraint in constraints:
            met = np.asarray(constraint.violation()) <= _ACCURACY
            by_sample = met.shape[:1] == probe.y.shape
            probe.require(met if by_sample else met.all(), name, "one of its constraints rules out a valid point")
        return form.value


def _nearest_slope(probe: Probe, wanted: Array) -> Any:
    import cvxpy as cp

    g = cp.Variable(wanted.shape)
    form, constraints = probe.loss.dual_form(probe.y, g)
    _solve(probe, "dual_form", cp.Problem(cp.Minimize(cp.norm1(g - wanted)), [*constraints, *form.domain]))
    return g.value


def _solve(probe: Probe, name: str, problem: Any) -> None:
    import cvxpy as cp

    try:
        with alone_and_quiet():
            problem.solve("CLARABEL", max_threads=1, accept_unknown=True, tol_gap_abs=1e-11, tol_gap_rel=1e-11)
    except cp.SolverError as error:
        probe.require(False, name, f"Clarabel failed to evaluate it ({type(error).__name__})")
    probe.require(problem.status in cp.settings.SOLUTION_PRESENT, name, f"Clarabel finds it {problem.status}")
