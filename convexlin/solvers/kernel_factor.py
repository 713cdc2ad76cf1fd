"""A smooth loss under a kernel. With ``K = FFᵀ``, it is the linear model on the rows of ``F``."""

from __future__ import annotations

import numpy as np

from convexlin.data.rows import Rows
from convexlin.linalg.factor import double_centred, gram_factor
from convexlin.model import Model, Point
from convexlin.solvers.newton import descent
from convexlin.solvers.workspace import Candidate, Candidates, Workspace


def candidates(problem: Model, start: Point | None, tol: float, workspace: Workspace) -> Candidates:
    assert problem.gram is not None
    K, ridge = problem.gram.whole(), problem.penalty.plain_ridge
    # With an intercept, only the centred matrix matters, and only it is sure to be semidefinite.
    means = K.mean(axis=0) * problem.intercept
    factor = Rows(gram_factor(double_centred(K) if problem.intercept else K))
    del K
    linear = problem.on_rows(factor)
    if start is not None:
        start = Point(factor.adjoint(start.w)[:-1], start.b + means @ start.w, start.theta)
    # The answer is read from θ, whose error the scores magnify by about this much.
    magnification = 1 + problem.radius**2 * problem.risk.total_weight / ridge
    for method, point in descent.candidates(linear, start, max(tol / magnification, 1e-14), Workspace(linear)):
        theta = point.theta
        if problem.intercept:  # rounding in Σθ would move every score
            theta = theta - np.abs(theta) * theta.sum(axis=0) / (np.abs(theta).sum(axis=0) + 1e-300)
        beta = theta / ridge
        yield Candidate(f"{method} on a factor of the kernel", Point(beta, point.b - means @ beta, theta))
