"""The Tweedie loss, for amounts that are often exactly 0."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from convexlin.linalg import Array
from convexlin.losses.base import Constrained, Expression, SmoothLoss, x_log_x
from convexlin.losses.links import LOG
from convexlin.validation import as_number


@dataclass(frozen=True)
class Tweedie(SmoothLoss):
    """``exp(a·f)/a + y·exp(−c·f)/c − yᵃ/(a·c)``, with ``a = 2 − power`` and ``c = power − 1``.

    That is half the deviance under the log link. ``1 < power < 2``; the limits are ``Poisson`` and ``Gamma``.
    """

    power: float

    link = LOG
    targets = "amounts of at least 0"

    def __post_init__(self) -> None:
        object.__setattr__(self, "power", as_number(self.power, "power", above=1, below=2))

    def accepts(self, y: Array) -> Array:
        return y >= 0

    def value(self, y: Array, f: Array) -> Array:
        a, c = 2 - self.power, self.power - 1
        log_ratio = f - np.log(np.where(y > 0, y, 1))
        relative = np.expm1(a * log_ratio) / a + np.expm1(-c * log_ratio * (y > 0)) / c
        return np.where(y > 0, y**a * relative, np.exp(a * f) / a)

    def derivative(self, y: Array, f: Array) -> Array:
        a, c = 2 - self.power, self.power - 1
        return np.exp(a * f) - y * np.exp(-c * f * (y > 0))

    def curvature(self, y: Array, f: Array) -> Array:
        a, c = 2 - self.power, self.power - 1
        return a * np.exp(a * f) + c * y * np.exp(-c * f * (y > 0))

    def slopes(self, y: Array) -> tuple[Array, float]:
        return np.where(y > 0, -np.inf, 0.0), np.inf

    def conjugate(self, y: Array, g: Array) -> Array:
        """It has no closed form where ``y > 0``, so find the score that has this slope."""
        a, c = 2 - self.power, self.power - 1
        amount = np.where(y > 0, y, 1)
        f = np.log(amount) + np.sign(g) * _root(np.abs(g) / amount**a, np.where(g > 0, a, c))
        return np.where(y > 0, g * f - self.value(amount, f), (x_log_x(g) - g) / a)

    def in_units(self, unit: float) -> tuple[Tweedie, float]:
        return self, unit ** (2 - self.power)

    def primal_form(self, y: Array, f: Expression) -> Constrained:
        import cvxpy as cp

        a, c = 2 - self.power, self.power - 1
        amount = np.where(y > 0, y, 1)  # a cone that costs nothing would leave the solver's dual no interior
        falling = cp.exp(cp.multiply(-c * (y > 0), f)) - (y == 0)
        return cp.exp(a * f) / a + cp.multiply(amount / c, falling) - y**a / (a * c), []

    def dual_form(self, y: Array, g: Expression) -> Constrained:
        """The conjugate of a sum: split the slope between the two exponentials, as cheaply as possible."""
        import cvxpy as cp

        a, c = 2 - self.power, self.power - 1
        falling = cp.Variable(len(y), name="falling")
        rising = g + cp.multiply(y, falling)
        of_rising = -(cp.entr(rising) + rising) / a
        of_falling = cp.multiply(np.where(y > 0, y, 1) / c, (y == 0) - cp.entr(falling) - falling)  # 0 at best if y = 0
        return of_rising + of_falling + y**a / (a * c), []

    def dual_form_at(self, y: Array, f: Array, g: Array) -> tuple[dict[str, Array], list[Array]]:
        falling = np.exp((1 - self.power) * f * (y > 0))
        return {"falling": np.maximum(falling, -g / np.where(y > 0, y, 1) * (1 + 1e-15))}, []  # keeps rising ≥ 0


def _root(level: Array, rate: Array) -> Array:
    """The ``x ≥ 0`` with ``exp(rate·x) − exp((rate − 1)·x) = level``.

    Newton's method cannot overshoot on the concave form ``rate·x − log(level + exp((rate − 1)·x)) = 0``.
    """
    x = np.zeros(len(level))
    for _ in range(60):
        falling = np.expm1((rate - 1) * x)
        error = rate * x - np.log1p(level + falling)
        step = error / (rate + (1 - rate) * (1 + falling) / (1 + level + falling))
        x -= step
        if not (np.abs(step) > 1e-10 * x).any():
            break
    return x
