"""LIBSVM's ν-SVR, which minimises ``½‖w‖² + C Σ sᵢ (νε + max(|rᵢ| − ε, 0))`` over ``ε ≥ 0`` as well.

At its optimal ``ε`` that is ``SVR``. A model does not record ``ε``, and one that is off would suggest a wrong one. So
it is found from the problem alone: the optimum's slope in ``ε`` is ``CνS − Σ|alpha|``, which never falls.
"""

from __future__ import annotations

import functools

import numpy as np
from scipy.optimize import brentq

from convexlin.api import solve
from convexlin.linalg import Array
from convexlin.losses import Box
from convexlin.model import Problem
from convexlin.model.intercepts import between_kinks

_PRECISION = 1e-11  # of the spread of y

DEPARTURE = "The tube's width is a variable, set by nu. The fit is judged as an SVR at the optimal epsilon."


def at_optimal_width(svr: Problem, nu: float, b: float) -> Problem:
    """The ``SVR`` with an ``epsilon`` that this ``nu`` chooses; of several, one that suits the intercept ``b``."""
    caps, budget = svr.risk.weight, nu * svr.risk.total_weight
    best = solve(svr.replace(epsilon=_some_width(svr, budget))).point
    assert best is not None

    def edges(residuals: Array, outside: float) -> Array:
        """The range of the level that leaves this much weight above it."""
        return np.array(between_kinks(Box(residuals, np.zeros(len(caps)), caps), outside))

    residuals = svr.target - svr.scores(best.w, 0.0)
    lowest, highest = (edges(residuals, budget / 2) - edges(-residuals, budget / 2)[::-1]) / 2
    narrowest = edges(np.abs(residuals - np.clip(b, lowest, highest)), budget)[0]
    return svr.replace(epsilon=max(float(narrowest), 0.0))


def _some_width(svr: Problem, budget: float) -> float:
    last = None
    widest = float(np.ptp(svr.target)) / 2  # a constant then keeps every row in the tube

    @functools.cache
    def slope(epsilon: float) -> float:
        nonlocal last
        if epsilon >= widest:
            return budget
        last = solve(svr.replace(epsilon=epsilon), start=last)
        return budget - float(np.abs(last.alpha).sum())

    return 0.0 if slope(0.0) >= 0 else float(brentq(slope, 0.0, widest, xtol=_PRECISION * svr.risk.unit, maxiter=300))
