"""Gradient descent for a sigmoid classifier, under either of two losses.

With the margin ``m = yf``, the model gives the wrong class the probability ``α = σ(−m)``.

    loss                            slope in m
    cross-entropy   −log(1 − α)     −α
    squared error   α²              −2α²(1 − α)

A confident mistake has ``α`` near 1. The cross-entropy is then at its steepest, and the squared error almost flat.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any, Literal

import numpy as np
from scipy.special import expit

from convexlin.api import verify
from convexlin.linalg import Array, norm
from convexlin.model import Logistic
from convexlin.teaching.algorithms.steps import Step, limited, require_model
from convexlin.teaching.inputs import signs
from convexlin.validation import as_number, as_numbers, as_tolerance, refuse, require_finite

#: Each loss and its slope, as functions of the margins.
LOSSES: dict[str, Callable[[Array], tuple[Array, Array]]] = {
    "cross_entropy": lambda m: (np.logaddexp(0, -m), -expit(-m)),
    "squared_error": lambda m: (expit(-m) ** 2, -2 * expit(-m) ** 2 * expit(m)),
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class GradientStep(Step):
    """``loss`` is what is being descended, with the penalty. ``primal_value`` is the problem's own objective, the
    cross-entropy, under either loss, so that two runs can be compared.
    """

    loss: float
    rate: float
    gradient_norm: float

    def __repr__(self) -> str:
        return self._describe(f"rate {self.rate:.3g}, loss {self.loss:.6g}, gradient {self.gradient_norm:.2g}")


def gradient_descent_steps(
    problem: Logistic,
    loss: Literal["cross_entropy", "squared_error"] = "cross_entropy",
    *,
    rate: float | None = None,
    start: Any = None,
    tol: float = 1e-6,
    max_steps: int | None = None,
) -> Iterator[GradientStep]:
    """Step against the gradient, from ``start`` (the entries of ``w``, then ``b``) or from 0.

    The cross-entropy ends at an optimum certified to ``tol``. The squared error is another problem, and not
    convex: it ends where its gradient is shorter than ``tol``. With no ``rate``, each step searches for its own.

    >>> import convexlin as cl
    >>> *_, last = gradient_descent_steps(cl.Logistic([[0], [1], [2], [3]], [0, 1, 0, 1]))
    >>> last.w.round(3).tolist(), round(last.b, 3), last.done
    ([0.908], -1.362, True)
    """
    require_model(problem, Logistic)
    if not isinstance(loss, str) or loss not in LOSSES:
        raise refuse("loss", f"must be 'cross_entropy' or 'squared_error', not {loss!r}")
    if problem.l1:
        raise refuse("l1", "must be 0 for gradient descent, since |w| has no gradient at 0")
    z = np.zeros(problem.n_features + 1) if start is None else as_numbers(start, "start").astype(float)
    if z.shape != (problem.n_features + 1,) or (z[-1] and not problem.intercept):
        raise refuse("start", f"must list the {problem.n_features} entries of w and then b (0 without an intercept)")
    require_finite(z, "start")
    rate = None if rate is None else as_number(rate, "rate", above=0)
    if rate is not None and rate * problem.l2 >= 2:
        raise refuse("rate", f"must be below 2/l2 = {2 / problem.l2:g}, or the steps grow without bound")
    return limited(_updates(problem, loss, z, rate, as_tolerance(tol)), problem, max_steps)


def _updates(problem: Logistic, loss: str, z: Array, fixed_rate: float | None, tol: float) -> Iterator[GradientStep]:
    X, rows = problem.X, tuple(problem.kept.tolist())
    y = signs(problem)
    p = problem.sample_weight / problem.sample_weight.sum()

    def objective(z: Array) -> tuple[float, Array]:
        w, b = z[:-1], z[-1]
        losses, slopes = LOSSES[loss](y * (X @ w + b))
        weighted = p * y * slopes
        gradient = np.append(X.T @ weighted + problem.l2 * w, weighted.sum() * problem.intercept)
        return float(p @ losses + problem.l2 / 2 * w @ w), gradient

    value, gradient = objective(z)
    rate = fixed_rate or 1.0
    for number in count(1):
        if not fixed_rate:
            rate = _backtrack(objective, z, rate)
        move, previous = -rate * gradient, gradient
        z = z + move
        value, gradient = objective(z)

        w, b = z[:-1], float(z[-1])
        alpha = expit(-y * (X @ w + b))
        certificate = verify(problem, w=w, b=b, alpha=alpha, tol=tol)
        convex = loss == "cross_entropy"
        done = certificate.ok if convex else norm(gradient) <= tol
        yield GradientStep(
            number=number,
            rows=rows,
            w=w,
            b=b,
            alpha=alpha,
            primal_value=certificate.primal_value,
            dual_value=certificate.dual_value if convex else None,
            done=done,
            loss=value,
            rate=rate,
            gradient_norm=norm(gradient),
        )
        if done or not move.any():
            return
        if not fixed_rate:  # first try the inverse of the curvature just met (Barzilai and Borwein)
            change = gradient - previous
            rate = float(move @ change / (change @ change)) if move @ change > 0 else 2 * rate


def _backtrack(objective: Callable[[Array], tuple[float, Array]], z: Array, rate: float) -> float:
    """Halve the rate until the step gains a share of what the gradient promises (Armijo's rule)."""
    value, gradient = objective(z)
    ceiling = value * (1 + 1e-15)  # near the optimum, rounding hides the gain
    while objective(z - rate * gradient)[0] > ceiling - rate * norm(gradient) ** 2 / 1e4:
        rate /= 2
    return rate
