"""Compiled loops from scores to probabilities, which neither overflow nor lose small values."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from convexlin.linalg import TINY, Array
from convexlin.linalg.compiled import compiled, decay
from convexlin.linalg.threads import in_parts


def _by_rows(fill: Callable[..., object], cost: float, *arrays: Array) -> Array:
    """Fill the last of the arrays, in parallel. NumPy allocates it, since Numba's large arrays fault page by page."""
    in_parts(lambda a, b: fill(*(array[a:b] for array in arrays)), len(arrays[0]), cost * arrays[0].size)
    return arrays[-1]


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
    return _by_rows(fill_wrong_class, 10, f, y, np.empty(len(f)))


def softmax(f: Array) -> Array:
    """Each row's exponentials, scaled to sum to 1."""
    return _by_rows(fill_softmax, 20, f, np.empty(f.shape))


@compiled
def _fill_normalised(factors: Array, alpha: Array, target: Array, out: Array) -> None:
    for i in range(len(alpha)):
        total = TINY
        for k in range(alpha.shape[1]):
            out[i, k] = 0.0 if alpha[i, k] < 0 else alpha[i, k] * factors[k]
            total += out[i, k]
        out[i, target[i]] += TINY
        for k in range(alpha.shape[1]):
            out[i, k] /= total


def normalised(alpha: Array, factors: Array, target: Array) -> Array:
    """The positive part of ``alpha·factors``, each row scaled to sum to 1. An empty row goes to its ``target``."""
    return _by_rows(partial(_fill_normalised, factors), 8, alpha, target, np.empty(alpha.shape))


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
    return _by_rows(fill_misses, 8, alpha, target, factors, np.empty(alpha.shape))


@compiled
def _fill_spreads(alpha: Array, target: Array, weight: Array, diagonal: Array, coupling: Array) -> None:
    for i in range(len(alpha)):
        wrong, root = 0.0, np.sqrt(weight[i])
        for k in range(alpha.shape[1]):
            diagonal[i, k], coupling[i, k] = weight[i] * alpha[i, k] * (1 - alpha[i, k]), root * alpha[i, k]
            wrong += alpha[i, k] if k != target[i] else 0.0
        diagonal[i, target[i]] = weight[i] * alpha[i, target[i]] * wrong


def spreads(alpha: Array, target: Array, weight: Array) -> tuple[Array, Array]:
    """``weight·alpha·(1 − alpha)`` and ``√weight·alpha``."""
    diagonal, coupling = np.empty(alpha.shape), np.empty(alpha.shape)
    _by_rows(_fill_spreads, 8, alpha, target, weight, diagonal, coupling)
    return diagonal, coupling


@compiled
def _fill_coupled_product(diagonal: Array, q: Array, change: Array, out: Array) -> None:
    for i in range(len(change)):
        total = 0.0
        for k in range(change.shape[1]):
            total += q[i, k] * change[i, k]
        for k in range(change.shape[1]):
            out[i, k] = diagonal[i, k] * change[i, k] - q[i, k] * (total - q[i, k] * change[i, k])


def coupled_product(diagonal: Array, q: Array, change: Array) -> Array:
    """Each row of ``change`` times the matrix with that ``diagonal`` and ``−qₖqₗ`` off it."""
    return _by_rows(_fill_coupled_product, 6, diagonal, q, change, np.empty(change.shape))


@compiled
def row_maxima(values: Array) -> Array:
    """The largest magnitude in each row, which NumPy finds slowly when rows are short. NaN is kept."""
    out = np.zeros(len(values))
    for i in range(len(values)):
        for k in range(values.shape[1]):
            size = abs(values[i, k])
            out[i] = size if size > out[i] or size != size else out[i]
    return out
