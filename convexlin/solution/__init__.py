"""The result of solving a problem: the same from every route."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from convexlin import losses
from convexlin.linalg import Array, read_only
from convexlin.model import Point, Problem
from convexlin.prediction import Scorer
from convexlin.solution.base import Attempt, NotSavedError, Saveable, Solution, require_saved
from convexlin.solution.kinds import (
    LeastSquaresSolution,
    LogisticSolution,
    SoftmaxSolution,
    SVMSolution,
    score_threshold,
)
from convexlin.verifier import Findings

if TYPE_CHECKING:
    from convexlin.data.span import Span

__all__ = [
    "Attempt",
    "LeastSquaresSolution",
    "LogisticSolution",
    "NotSavedError",
    "SVMSolution",
    "Saveable",
    "SoftmaxSolution",
    "Solution",
    "require_saved",
    "score_threshold",
    "solution_of",
]

_KINDS: dict[type[losses.Loss], type[Solution]] = {
    losses.Squared: LeastSquaresSolution,
    losses.Logistic: LogisticSolution,
    losses.Softmax: SoftmaxSolution,
}


def solution_of(findings: Findings, solver: str, trace: tuple[Attempt, ...] = (), span: Span | None = None) -> Solution:
    """The result for an examined pair, whether or not its certificate holds."""
    problem, point = findings.problem, findings.point
    scorer = Scorer.of(problem, point)
    shared: dict[str, Any] = {
        "scorer": scorer,
        "classes": problem.classes,
        "duals": read_only(_alpha_of_every_row(problem, point, scorer)),
        "certificate": findings.certificate,
        "solver": solver,
        "options": problem.options,
        "prices": ()
        if problem.constraints is None or point.prices is None
        else problem.constraints.split(point.prices),
        "training": problem,
        "point": point,
        "link": problem.loss.link,
        "had_offset": problem.offset is not None,
        "trace": trace,
    }
    if findings.b_interval is not None:
        rho = 1.0 if point.rho is None else point.rho
        margin = 2 * rho / findings.w_norm if findings.w_norm else rho and math.inf
        return SVMSolution(**shared, b_interval=findings.b_interval, margin=margin, rho=point.rho)
    return _KINDS.get(type(problem.loss), Solution)(**shared, _span=span)


def _alpha_of_every_row(problem: Problem, point: Point, scorer: Scorer) -> Array:
    """A row of weight 0 has no multiplier. In a named regression it still has a residual or a probability."""
    with np.errstate(all="ignore"):
        alpha = problem.scatter(problem.alpha_of(point.theta))
        if problem.has_alpha_without_weight and problem.left_out is not None:
            absent = np.flatnonzero(problem.sample_weight == 0)
            scores = scorer(problem.left_out.matrix) + (0.0 if problem.offset is None else problem.offset[absent])
            alpha[absent] = problem.alpha_without_weight(problem.y[absent], scores)
    return alpha
