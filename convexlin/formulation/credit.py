"""Who found an answer: the CVXPY solver, or the method that was only meant to polish its point."""

from __future__ import annotations

import dataclasses

import numpy as np

from convexlin.linalg import Array
from convexlin.model import Point
from convexlin.solution import Solution, SVMSolution

#: The loosest solvers stop within about 1e-3 of the optimum. A longer move is more than a polish.
LONGEST_POLISH = 1e-2


def credited(fit: Solution, start: Point, solver: str) -> Solution:
    """``fit``, which its own method reached from the ``start`` that ``solver`` gave, with both parts stated."""
    with np.errstate(all="ignore"):  # a solver that failed may have left huge numbers
        moved = _distance(fit, start)
    if moved <= LONGEST_POLISH:
        return dataclasses.replace(fit, solver=f"{solver}, polished by {moved:.0e}")
    return dataclasses.replace(fit, solver=f"{fit.solver}, which took over from {solver} and moved by {moved:.0e}")


def _distance(fit: Solution, start: Point) -> float:
    """The change in the training scores, relative to their unit. Unlike ``w``, they have no column's units.

    A choice among equally good intercepts is no move.
    """
    problem, risk = fit.problem, fit.problem.risk
    assert fit.point is not None
    weights = risk.weight / risk.total_weight

    def size(values: Array) -> float:
        return float(np.sqrt(np.mean(weights @ values**2)))

    scores = problem.scores(fit.point.w, fit.point.b)
    change = problem.scores(start.w, start.b) - scores
    if isinstance(fit, SVMSolution):
        change -= np.clip(start.b, *fit.b_interval) - fit.b
    if problem.score_shape:
        change -= change.mean(axis=1, keepdims=True)
    if risk.in_units_of_y:
        return size(change) / risk.unit
    return size(change) / max(size(scores - weights @ scores), risk.unit)
