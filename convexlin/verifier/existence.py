"""When an optimum exists whatever ``X`` is. Otherwise a dual point strictly inside the domain must show it."""

from __future__ import annotations

import numpy as np

from convexlin.model import Model


def must_exist(problem: Model) -> bool:
    """It does unless a free coefficient can run off in a way that no sample resists."""
    loss = problem.loss
    if loss.quadratic or not loss.strictly_convex:
        return True
    if not loss.most_classes:  # otherwise every class is present, and they hold the intercept between them
        lowest, highest = loss.slopes(problem.target)
        if np.all((lowest < 0) & (highest > 0)):
            return True
        if problem.intercept and not (np.any(lowest < 0) and np.any(highest > 0)):
            return False
    free = problem.penalty.free(problem.rows.d)
    if not free.any():
        return True
    confined = np.zeros((2, problem.rows.d + 1, *problem.score_shape), bool)
    if problem.constraints is not None:
        confined = problem.constraints.confined().reshape(confined.shape)
    if problem.bounds is not None:
        confined[:, :-1] |= np.isfinite(problem.bounds)
    return bool(confined[:, :-1][:, free].all())
