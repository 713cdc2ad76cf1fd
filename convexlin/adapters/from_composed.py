"""Our own ``ConvexRegressor`` and ``ConvexClassifier``."""

from __future__ import annotations

import numpy as np

from convexlin.adapters.case import Case
from convexlin.adapters.claims import Claim, Fit, highest_score
from convexlin.adapters.composed import composed_tasks
from convexlin.frames import header_of
from convexlin.model import require_problem


def read_composed(case: Case) -> Fit:
    estimator, X = case.estimator, case.matrix()
    classifies = hasattr(estimator, "classes_")
    y, weights = case.labelled() if classifies else (case.y, case.weights)
    y = np.asarray(y) if hasattr(y, "iloc") else y  # the estimator pairs rows by position
    # Bounds and constraints may list a frame's columns by name.
    tasks = list(composed_tasks(estimator, case.X if header_of(case.X).names else X, y, weights))
    problem = require_problem(tasks[0].problem)
    if problem.kernel is None:
        w, b = case.coefficients()
    else:
        w, b = np.atleast_2d(estimator._scorer.expansion_over(problem, "fitted").T), np.atleast_1d(estimator.intercept_)
    claims = (Claim.linear(tasks[0], w.T, b),) if problem.score_shape else tuple(map(Claim.linear, tasks, w, b))
    return Fit(case.tool, claims, X, case.scores(estimator._scores), highest_score if classifies else None)
