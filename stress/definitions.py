"""Each loss and penalty once more, from its definition and in extended precision."""

from __future__ import annotations

from typing import Any

import numpy as np

import convexlin as cl
from convexlin.linalg import Array


def losses(loss: Any, y: Array, f: Array) -> Array:
    """For targets as numbers, ±1, or under softmax an indicator."""
    r = y - f
    match loss.name:
        case "Squared":
            return r**2
        case "Logistic":
            return np.logaddexp(0, -y * f)
        case "Softmax":
            return np.logaddexp.reduce(f - (f * y).sum(axis=1, keepdims=True), axis=1)
        case "HardMargin":
            return 0 * f
        case "Hinge":
            return np.maximum(1 - y * f, 0)
        case "SquaredHinge":
            return np.maximum(1 - y * f, 0) ** 2
        case "Huber":
            return np.where(np.abs(r) <= loss.delta, r**2, 2 * loss.delta * np.abs(r) - loss.delta**2)
        case "Quantile":
            return np.maximum(loss.q * r, (loss.q - 1) * r)
        case "EpsilonInsensitive":
            return np.maximum(np.abs(r) - loss.epsilon, 0)
        case "Poisson":
            return np.exp(f) - y * f + y * np.log(np.where(y > 0, y, 1)) - y
        case "Gamma":
            return y * np.exp(-f) + f - np.log(y) - 1
        case "Binomial":
            return y * np.logaddexp(0, -f) + (1 - y) * np.logaddexp(0, f)
    a, c = 2 - np.longdouble(loss.power), np.longdouble(loss.power) - 1
    return np.exp(a * f) / a + y * np.exp(-c * f * (y > 0)) / c - y**a / (a * c)


def penalty(problem: cl.Problem, w: Array) -> Any:
    given = problem.options.get("penalty", problem.penalty)
    by_column = w.reshape(len(w), -1).T
    if isinstance(given, cl.penalties.GroupLasso):
        return given.strength * sum(np.sqrt((by_column[:, list(group)] ** 2).sum()) for group in given.groups)
    return (np.ravel(given.l1) * np.abs(by_column) + np.ravel(given.l2) / 2 * by_column**2).sum()
