"""Compiled loops from scores to probabilities, which neither overflow nor lose small values."""

from __future__ import annotations

import numpy as np

from convexlin.linalg import Array
from convexlin.linalg.compiled import compiled, decay
from convexlin.linalg.threads import in_parts


@compiled
def fill_wrong_class(f: Array, y: Array, out: Array) -> None:
    for i in range(len(f)):
        margin = y[i] * f[i]
        odds = decay(abs(margin))
        out[i] = (odds if margin > 0 else 1.0) / (1 + odds)


@compiled
def fill_softmax(f: Array, out: Array) -> None:
    flat = out.reshape(out.size)
    for i in range(len(f)):
        top = f[i, 0]
        for k in range(f.shape[1]):
            top = f[i, k] if f[i, k] > top else top
        for k in range(f.shape[1]):
            out[i, k] = top - f[i, k]
    for m in range(len(flat)):
        flat[m] = decay(flat[m])
    for i in range(len(f)):
        total = 0.0
        for k in range(f.shape[1]):
            total += out[i, k]
        for k in range(f.shape[1]):
            out[i, k] *= 1 / total


def wrong_class(f: Array, y: Array) -> Array:
    """``1/(1 + exp(y·f))``."""
    out = np.empty(len(f))
    in_parts(lambda a, b: fill_wrong_class(f[a:b], y[a:b], out[a:b]), len(f), 10 * len(f))
    return out


def softmax(f: Array) -> Array:
    """Each row's exponentials, scaled to sum to 1."""
    out = np.empty(f.shape)
    in_parts(lambda a, b: fill_softmax(f[a:b], out[a:b]), len(f), 20 * f.size)
    return out


def both_classes(f: Array) -> Array:
    """The logistic probabilities of the classes −1 and +1, side by side."""
    ones = np.ones(len(f))
    return np.column_stack([wrong_class(f, ones), wrong_class(f, -ones)])


@compiled
def fill_misses(alpha: Array, target: Array, factors: Array, out: Array) -> float:
    """Returns ``Σ out²/factors``."""
    total = 0.0
    for i in range(len(alpha)):
        wrong, square, factor = 0.0, 0.0, factors[i]
        for k in range(alpha.shape[1]):
            share = alpha[i, k] if k != target[i] else 0.0
            out[i, k], wrong, square = -factor * share, wrong + share, square + share * share
        out[i, target[i]] = factor * wrong
        total += factor * (square + wrong * wrong)
    return total


def misses(alpha: Array, target: Array, factors: Array) -> Array:
    """``factors·(indicator − alpha)``, with the own class's entry summed from the others'."""
    out = np.empty(alpha.shape)
    in_parts(lambda a, b: fill_misses(alpha[a:b], target[a:b], factors[a:b], out[a:b]), len(out), 6 * out.size)
    return out


@compiled
def spreads(alpha: Array, target: Array, weight: Array) -> tuple[Array, Array]:
    """``weight·alpha·(1 − alpha)`` and ``√weight·alpha``."""
    diagonal, coupling = np.empty(alpha.shape), np.empty(alpha.shape)
    for i in range(len(alpha)):
        wrong, root = 0.0, np.sqrt(weight[i])
        for k in range(alpha.shape[1]):
            diagonal[i, k], coupling[i, k] = weight[i] * alpha[i, k] * (1 - alpha[i, k]), root * alpha[i, k]
            wrong += alpha[i, k] if k != target[i] else 0.0
        diagonal[i, target[i]] = weight[i] * alpha[i, target[i]] * wrong
    return diagonal, coupling


@compiled
def coupled_product(diagonal: Array, q: Array, change: Array) -> Array:
    """Each row of ``change`` times the matrix with that ``diagonal`` and ``−qₖqₗ`` off it."""
    out = np.empty(change.shape)
    for i in range(len(change)):
        total = 0.0
        for k in range(change.shape[1]):
            total += q[i, k] * change[i, k]
        for k in range(change.shape[1]):
            out[i, k] = diagonal[i, k] * change[i, k] - q[i, k] * (total - q[i, k] * change[i, k])
    return out


@compiled
def row_maxima(values: Array) -> Array:
    """The largest magnitude in each row, which NumPy finds slowly when rows are short. NaN is kept."""
    out = np.zeros(len(values))
    for i in range(len(values)):
        for k in range(values.shape[1]):
            size = abs(values[i, k])
            out[i] = size if size > out[i] or size != size else out[i]
    return out
