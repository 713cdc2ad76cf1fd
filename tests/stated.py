"""Each model stated afresh in CVXPY, without convexlin, for the value of its optimum."""

import cvxpy as cp
import numpy as np
import scipy.special

#: The losses of ``definitions.py``.
_LOSSES = {
    "squared": lambda y, f: cp.square(y - f),
    "logistic": lambda y, f: cp.logistic(cp.multiply(-y, f)),
    "softmax": lambda y, f: cp.log_sum_exp(f, axis=1) - cp.sum(cp.multiply(np.eye(3)[y], f), axis=1),
    "hinge": lambda y, f: cp.pos(1 - cp.multiply(y, f)),
    "squared_hinge": lambda y, f: cp.square(cp.pos(1 - cp.multiply(y, f))),
    "huber": lambda y, f: cp.huber(y - f, 0.7),
    "quantile": lambda y, f: 0.3 * cp.pos(y - f) + 0.7 * cp.pos(f - y),
    "tube": lambda y, f: cp.pos(cp.abs(y - f) - 0.2),
    "poisson": lambda y, f: cp.exp(f) - cp.multiply(y, f) + scipy.special.xlogy(y, y) - y,
    "gamma": lambda y, f: cp.multiply(y, cp.exp(-f)) + f - np.log(y) - 1,
    "tweedie": lambda y, f: cp.exp(0.6 * f) / 0.6 + cp.multiply(y / 0.4, cp.exp(cp.multiply(-0.4 * (y > 0), f))),
    "binomial": lambda y, f: cp.logistic(f) - cp.multiply(y, f),
}


def optimum(name, X, y, *, l1=0.0, l2=0.0, groups=(), strength=0.0, weights=None, offset=0, constraints=None):
    d, classes = X.shape[1], (3,) if name == "softmax" else ()
    w, b = cp.Variable((d, *classes)), cp.Variable((1, *classes))
    losses = _LOSSES[name](y, X @ w + np.ones((len(y), 1)) @ b + offset)
    if name == "tweedie":
        losses -= y**0.6 / 0.24
    weights = np.ones(len(y)) if weights is None else weights
    objective = weights / weights.sum() @ losses
    if np.any(l1):
        objective += cp.sum(np.full(d, l1) @ cp.abs(w))
    if np.any(l2):
        objective += cp.sum(np.full(d, l2) @ cp.square(w)) / 2
    for group in groups:
        objective += strength * cp.norm(cp.vec(w[list(group)], order="C"))
    problem = cp.Problem(cp.Minimize(objective), constraints(w, b) if constraints else [])
    return problem.solve("CLARABEL", canon_backend="SCIPY", tol_gap_abs=1e-10, tol_gap_rel=1e-10, tol_feas=1e-10)
