"""What the teaching tools read from a problem or a solution."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse

from convexlin.linalg import EPS, Array
from convexlin.model import Problem
from convexlin.model.risk import PiecewiseRisk
from convexlin.solution import Solution
from convexlin.validation import refuse

_MARGIN_PAGES = ("hard_margin", "soft_margin", "squared_hinge", "kernel_svm", "perceptron")


def is_margin_model(problem: Problem) -> bool:
    """Whether this is a named SVM or the perceptron, whose ``α ≥ 0`` prices ``y·f ≥ 1``."""
    return problem.page in _MARGIN_PAGES


def caps(problem: Problem) -> Array:
    """The upper bound of each ``α`` of a margin model, for the rows kept."""
    assert isinstance(problem.risk, PiecewiseRisk)
    return np.asarray(problem.risk.box.upper - problem.risk.box.lower)


def require_solution(solution: Any, argument: str = "solution") -> Solution:
    """The argument, if it is a ``Solution``."""
    if not isinstance(solution, Solution):
        hint = "; solve it first, with convexlin.solve" * isinstance(solution, Problem)
        raise refuse(argument, f"must be a Solution, not {type(solution).__name__}{hint}")
    return solution


def coordinates(problem: Problem) -> Array:
    """The rows of positive weight, dense. For problems with few columns."""
    X = problem.X[problem.kept]
    return np.asarray(X.toarray() if scipy.sparse.issparse(X) else X)


def signs(problem: Problem) -> Array:
    """``y = ±1`` for every row, those of weight 0 included."""
    return np.where(problem.y == np.asarray(problem.classes)[-1], 1.0, -1.0)


def score_rounding(X: Any, w: Array, b: float) -> Array:
    """How far from 0 a score ``Xw + b`` can come out that is 0 in the decimals as they were typed."""
    return np.asarray(8 * EPS * (abs(X) @ np.abs(w) + abs(b)))


def leads(problem: Problem, scores: Array, rows: Array | slice = slice(None)) -> Array:
    """From the scores of some rows, their margins ``y·f``; for softmax, the true class's lead over the best other."""
    own = problem.y[rows, None] == problem.classes
    if scores.ndim == 1:
        return np.where(own[:, 1], scores, -scores)
    return np.asarray((scores * own).sum(axis=1) - np.where(own, -np.inf, scores).max(axis=1))
