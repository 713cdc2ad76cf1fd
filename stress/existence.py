"""Whether a smooth loss can fall for ever, decided by a linear program that shares nothing with the package."""

from __future__ import annotations

import numpy as np
import scipy.sparse
from scipy.optimize import linprog

import convexlin as cl


def can_run_off(problem: cl.Problem) -> bool:
    """Only a direction that holds far beyond the program's own tolerance counts."""
    if problem.loss.link is cl.losses.IDENTITY:
        return False
    present, classes = problem.sample_weight > 0, problem.scores_per_row
    X, y = problem.X[present], problem.y[present]
    X = np.column_stack([X.toarray() if scipy.sparse.issparse(X) else X, np.ones(len(y))])
    if classes > 1:
        own = y[:, None] == problem.classes
        gains = np.vstack([np.kron(x, mine - np.eye(classes)[~mine]) for x, mine in zip(X, own, strict=True)])
        level = gains[:0]
    else:
        y = y if problem.classes is None else y == problem.classes[-1]
        ways = 1.0 * ((y == 1) & (problem.loss.link is cl.losses.LOGIT)) - (y == 0)
        gains, level = (ways[:, None] * X)[ways != 0], X[ways == 0]
    kept = [gains, level, -level]
    if problem.constraints is not None:
        kept += [-problem.constraints.G, problem.constraints.G[problem.constraints.equal]]
    sizes = np.repeat(np.where(X.any(axis=0), np.abs(X).max(axis=0), 1.0), classes)
    A = np.vstack(kept) / sizes
    A /= np.maximum(np.abs(A).max(axis=1, keepdims=True), 1e-300)

    free = np.append(problem.penalty.free(problem.n_features), problem.intercept)
    room = np.array([free, free]) * 1.0
    if problem.bounds is not None:
        room[:, :-1] *= np.isinf(problem.bounds).reshape(2, -1)
    if not len(gains) or not room.any():
        return False
    limits = np.repeat(room.T * [-1, 1], classes, axis=0)
    direction = linprog(-A[: len(gains)].sum(axis=0), A_ub=-A, b_ub=np.zeros(len(A)), bounds=limits).x
    return direction is not None and (A @ direction).min() > -1e-14 and (A[: len(gains)] @ direction).max() > 1e-3
