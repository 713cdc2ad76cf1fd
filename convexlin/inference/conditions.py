"""When a fit has standard errors, and what its weights stand for.

The fit is the same whatever the sample weights ``s`` stand for, but its uncertainty is not:

    frequency    row i was observed sᵢ times                  there are Σs observations
    precision    row i has the variance σ²/sᵢ                 each row is one observation
    sampling     row i was drawn with a chance of about 1/sᵢ  each row is one observation
"""

from __future__ import annotations

from typing import Any, Literal, get_args

import numpy as np

from convexlin.inference.families import family_of
from convexlin.losses import SmoothLoss
from convexlin.model import Point, Problem
from convexlin.validation import printable, refuse

Weights = Literal["frequency", "precision", "sampling"]
Errors = Literal["classical", "sandwich"]

_TOUCHING = 1e-6  # a constraint binds if a change of score this small, in the score's own unit, would reach it


def require_choice(value: Any, argument: str, choices: Any) -> None:
    """``value`` must be ``None`` or one of a ``Literal``'s ``choices``."""
    *others, last = get_args(choices)
    if not isinstance(value, str | None) or value not in (None, *others, last):
        raise refuse(argument, f"must be {', '.join(map(repr, others))} or {last!r}, not {value!r}")


def implied_weights(problem: Problem) -> Weights | None:
    """Whole numbers are counts of rows, except that a share or a rate is a mean over its weight."""
    family = family_of(problem.loss)
    if family is not None and not family.dispersed and (problem.target % 1).any():
        return "precision"
    return None if (problem.weight % 1).any() else "frequency"


def obstacle(problem: Problem, point: Point, tol: float) -> str | None:
    """What the problem has that would make standard errors mislead, if anything."""
    if problem.is_open:
        return "a constraint, a term or a loss in CVXPY"
    if problem.kernel is not None:
        return "a kernel, under which there is no w"
    if not isinstance(problem.loss, SmoothLoss):
        return "a loss that is neither a likelihood nor smooth"
    if problem.penalty:
        return "a penalty, which biases the estimates"
    leeway = max(tol, _TOUCHING) * problem.risk.unit / problem.column_units.repeat(problem.scores_per_row)
    if problem.bounds is not None:
        slack = np.minimum(point.w - problem.bounds.lower, problem.bounds.upper - point.w).ravel()
        for entry in np.flatnonzero(slack <= leeway[: len(slack)])[:1]:
            name = printable(problem.column_name(entry // problem.scores_per_row))
            return f"an active bound, on {name}, which holds the estimates away from their free values"
    if (side := problem.centred_constraints) is not None:
        slack = side.slack(problem.coefficients(point.w, point.b))
        if (side.equal | (slack <= np.abs(side.G) @ leeway)).any():
            return "an active side constraint, which holds the estimates away from their free values"
    return None
