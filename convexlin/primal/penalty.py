"""The penalty of the regressions:

    R(w) = l1·‖w‖₁ + (l2/2)·‖w‖²

``l2`` alone is ridge, which makes ``w`` unique and shrinks its length, though a single coefficient may grow or change
its sign. ``l1`` alone is the lasso, whose corners can set coefficients to exactly 0. Both together are the elastic net.
"""

import cvxpy as cp


def penalty(w: cp.Expression, l1: float, l2: float) -> cp.Expression:
    lasso = l1 * cp.sum(cp.abs(w)) if l1 else 0
    ridge = l2 / 2 * cp.sum_squares(w) if l2 else 0
    return lasso + ridge
