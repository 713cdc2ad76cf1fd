"""Non-negative least squares, by Lawson and Hanson's active-set method."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse
from scipy.optimize import nnls

from convexlin import watch
from convexlin.linalg import EPS, Array, norm

_CANDIDATES = 5  # columns for each row
_QUICK = 5e8  # multiply-adds; SciPy's routine cannot be interrupted, so it gets only what takes a moment


def least_squares(A: Any, goal: Array) -> Array:
    """``x ≥ 0`` with the dense or sparse ``Ax`` nearest to ``goal``. Of many columns, the promising ones are tried."""
    height, width = A.shape
    if width <= _CANDIDATES * height:
        return _dense(A.toarray() if scipy.sparse.issparse(A) else A, goal)
    A = A.tocsc() if scipy.sparse.issparse(A) else A
    x, residual = np.zeros(width), goal
    while not watch.current().expired:
        gradient = residual @ A
        gradient[x > 0] = np.inf
        chosen = np.argpartition(gradient, -_CANDIDATES * height)[-_CANDIDATES * height :]
        found = least_squares(A[:, chosen], goal)
        closer = goal - A[:, chosen] @ found
        if not norm(closer) < norm(residual) * (1 - 1e-12):
            break
        x = np.zeros(width)
        x[chosen], residual = found, closer
    return x


def _dense(A: Array, goal: Array) -> Array:
    """It gives zeros if the method goes round in circles."""
    most_steps = 30 * sum(A.shape)
    if A.size * min(A.shape) > _QUICK:
        return _by_steps(np.asfortranarray(A), goal, most_steps)
    try:
        return np.asarray(nnls(A, goal, maxiter=most_steps)[0])
    except RuntimeError:
        return np.zeros(A.shape[1])


def _by_steps(A: Array, goal: Array, most_steps: int) -> Array:
    """``QR`` factors the columns in ``used``, and is updated as they come and go."""
    used: list[int] = []
    Q, R, x = np.empty((len(goal), 0)), np.empty((0, 0)), np.empty(0)
    refused = np.zeros(A.shape[1], bool)
    for _ in range(most_steps):
        residual = goal - Q @ (goal @ Q)
        gradient = np.where(refused, 0.0, (residual - Q @ (residual @ Q)) @ A)
        gradient[used] = 0
        new = int(gradient.argmax())
        is_done = len(used) == len(goal) or norm(residual) <= 4 * EPS * norm(goal)
        if is_done or gradient[new] <= 0 or watch.current().expired:
            break
        refused[new] = True  # until it proves to be of use
        try:
            Q, R = scipy.linalg.qr_insert(Q, R, A[:, new], len(used), "col", rcond=100 * EPS, check_finite=False)
        except np.linalg.LinAlgError:
            continue
        used.append(new)
        x = np.append(x, 0.0)
        while (best := scipy.linalg.solve_triangular(R, goal @ Q, check_finite=False)).min(initial=1.0) <= 0:
            shares = np.where(best <= 0, x / np.maximum(x - best, 1e-300), np.inf)
            leaving = int(shares.argmin())
            x = np.delete(x + shares[leaving] * (best - x), leaving)
            del used[leaving]
            Q, R = scipy.linalg.qr_delete(Q, R, leaving, 1, "col", overwrite_qr=True, check_finite=False)
            Q, R = Q[:, : len(used)], R[: len(used)]
        x = best
        if new in used:
            refused[:] = False
    found = np.zeros(A.shape[1])
    found[used] = x
    return found
