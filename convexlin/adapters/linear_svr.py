"""The problems of LIBLINEAR's regressions, which are also scikit-learn's ``LinearSVR``."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from convexlin import losses
from convexlin.adapters.parameters import summed_penalty
from convexlin.linalg import Array
from convexlin.model import SVR, Model, Problem
from convexlin.penalties import ElasticNet


@dataclass(frozen=True)
class SquaredEpsilonInsensitive(losses.EpsilonInsensitive):
    """``max(|y − f| − epsilon, 0)²``."""

    def value(self, y: Array, f: Array) -> Array:
        return super().value(y, f) ** 2

    def pieces(self, y: Array) -> tuple[losses.Box, losses.Box]:
        above = losses.Box(y - self.epsilon, 0.0, float("inf"), ridge=1 / 2)
        return above, losses.Box(y + self.epsilon, -float("inf"), 0.0, ridge=1 / 2)

    def in_units(self, unit: float) -> tuple[losses.EpsilonInsensitive, float]:
        return super().in_units(unit)[0], unit**2

    def primal_form(self, y: Array, f: Any) -> tuple[Any, list[Any]]:
        return super().primal_form(y, f)[0] ** 2, []


def linear_svr_problem(
    X: Any, y: Any, weights: Array, C: float, epsilon: float, *, squared: bool, intercept: bool
) -> Problem:
    """``C·Σ s·loss + ‖w‖²/2``; under the squared loss, divided by ``CS``."""
    if not squared:
        return SVR(X, y, C=C, epsilon=epsilon, sample_weight=weights, intercept=intercept)
    penalty = ElasticNet(**summed_penalty(C, 0.0, weights))
    loss = SquaredEpsilonInsensitive(epsilon)
    return Model(X, y, loss=loss, penalty=penalty, sample_weight=weights, intercept=intercept)
