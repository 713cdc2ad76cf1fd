"""Anyone's numbers, as an answer to one of our own problems."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from convexlin.adapters.claims import Circumstances, Claim, Fit
from convexlin.adapters.tasks import Task
from convexlin.api import given_array, given_theta
from convexlin.frames import ColumnIndex
from convexlin.linalg import Array
from convexlin.linalg.threads import own_threads
from convexlin.model import Problem, require_problem
from convexlin.solvers.intercept import best_intercept
from convexlin.validation import refuse


@own_threads()
def read_numbers(problem: Problem, w: Any, b: Any, alpha: Any) -> Fit:
    """A ``w`` that is left out follows from ``alpha``, and a ``b`` is the best for ``w``."""
    shape = require_problem(problem).score_shape
    parts = {"w": w, "b": b if problem.intercept else 0, "alpha": alpha}
    derived = tuple(name for name, part in parts.items() if part is None)
    single = any(getattr(part, "dtype", None) == np.float32 for part in parts.values())
    theta = (
        None
        if alpha is None
        else given_theta(problem, given_array(problem, alpha, "alpha", (problem.n_samples, *shape)))
    )
    w = _recovered(problem, theta) if w is None else _coefficients(problem, w)
    if "b" in derived and problem.constraints is not None and problem.constraints.G[:, -problem.scores_per_row :].any():
        raise refuse("b", "is needed, since a side constraint involves it")
    b = best_intercept(problem, w) if b is None else given_array(problem, b, "b", shape)[()]
    claim = Claim(Task.on_all_rows(problem), w, b, theta, derived)
    run = Circumstances(tolerance="the solver's tolerance", single_precision=single, unrecorded="the data and options")
    return Fit("", (claim,), None, np.empty((0, 1)), circumstances=run)


def _coefficients(problem: Problem, w: Any) -> Array:
    if problem.kernel is not None:
        raise refuse("w", "does not exist under a non-linear kernel; give alpha and b")
    is_series = hasattr(w, "iloc") and w.ndim == 1
    if isinstance(w, Mapping) or (is_series and problem.feature_names):
        w = ColumnIndex(problem.n_features, problem.feature_names).spread(w, "w", absent=0.0)
    return given_array(problem, w, "w", (problem.n_features, *problem.score_shape))


def _recovered(problem: Problem, theta: Array | None) -> Array:
    """``w = Xᵀθ/l2``, which holds for a ridge penalty alone."""
    ridge = 1.0 if problem.loss.hard and problem.kernel is not None else problem.penalty.plain_ridge
    if theta is None:
        raise refuse(
            "w" if problem.kernel is None else "alpha", "is needed: a problem has no answer of its own to audit"
        )
    if not ridge or problem.is_constrained:
        raise refuse("w", "is needed: alpha determines it only under a ridge penalty alone, with no constraints")
    if problem.kernel is not None:
        return theta / ridge
    return np.asarray(problem.X[problem.kept].T @ theta / ridge)
