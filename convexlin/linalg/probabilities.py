"""Compiled loops from scores to probabilities, which neither overflow nor lose small values."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from convexlin import costs
from convexlin.linalg import Array
from convexlin.linalg.compiled import compiled, decay
from convexlin.linalg.threads import in_parts

_LIKELY = 0.6  # a probability that only one class can exceed


def _by_rows(fill: Callable[..., object], cost: float, *arrays: Array) -> Array:
    """Fill the last of the arrays, in parallel. NumPy allocates it, since Numba's large arrays fault page by page."""
    in_parts(lambda a, b: fill(*(array[a:b] for array in arrays)), len(arrays[0]), cost * arrays[0].size)
    return arrays[-1]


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


def softmax(f: Array) -> Array:
    """Each row's exponentials, scaled to sum to 1."""
    return _by_rows(fill_softmax, 2 * costs.EXPONENTIAL, f, np.empty(f.shape))


@compiled
def _fill_both_classes(f: Array, out: Array) -> None:
    for i in range(len(f)):
        odds = decay(abs(f[i]))
        out[i, 0] = (odds if f[i] > 0 else 1.0) / (1 + odds)
        out[i, 1] = (1.0 if f[i] > 0 else odds) / (1 + odds)


def both_classes(f: Array) -> Array:
    """The logistic probabilities of the classes −1 and +1, side by side."""
    return _by_rows(_fill_both_classes, costs.EXPONENTIAL, f, np.empty((len(f), 2)))


@compiled
def fill_misses(probabilities: Array, target: Array, factors: Array, out: Array) -> float:
    """Returns ``Σ out²/factors``."""
    total = 0.0
    for i in range(len(probabilities)):
        wrong, square = 0.0, 0.0
        factor = factors[i]
        for k in range(probabilities.shape[1]):
            share = probabilities[i, k] if k != target[i] else 0.0
            out[i, k] = -factor * share
            wrong += share
            square += share * share
        out[i, target[i]] = factor * wrong
        total += factor * (square + wrong * wrong)
    return total


def misses(probabilities: Array, target: Array, factors: Array) -> Array:
    """``factors·(indicator − probabilities)``, with the own class's entry summed from the others'."""
    return _by_rows(fill_misses, costs.PROBABILITY, probabilities, target, factors, np.empty(probabilities.shape))


@compiled
def _fill_variances(probabilities: Array, out: Array) -> None:
    for i in range(len(out)):
        rest, likeliest = 0.0, -1
        for k in range(out.shape[1]):
            p = probabilities[i, k]
            out[i, k] = p * (1 - p)
            likeliest = k if p > _LIKELY else likeliest
            rest += 0.0 if p > _LIKELY else p
        if likeliest >= 0:
            out[i, likeliest] = probabilities[i, likeliest] * rest


def variances(probabilities: Array) -> Array:
    """``p·(1 − p)``, where near certainty ``1 − p`` is summed from the other classes."""
    return _by_rows(_fill_variances, costs.PROBABILITY, probabilities, np.empty(probabilities.shape))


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
    return _by_rows(_fill_coupled_product, costs.COUPLED_SCORE, diagonal, q, change, np.empty(change.shape))


@compiled
def row_maxima(values: Array) -> Array:
    """The largest magnitude in each row, which NumPy finds slowly when rows are short. NaN is kept."""
    out = np.zeros(len(values))
    for i in range(len(values)):
        for k in range(values.shape[1]):
            size = abs(values[i, k])
            out[i] = size if size > out[i] or size != size else out[i]
    return out
