"""Compiled loops from scores to probabilities, which neither overflow nor lose small values."""

from __future__ import annotations

import numpy as np

from convexlin.linalg import Array
from convexlin.linalg.compiled import compiled, decay
from convexlin.linalg.threads import in_parts


@compiled
def _wrong_class(f: Array, y: Array, out: Array) -> None:
    for i in range(len(f)):
        margin = y[i] * f[i]
        odds = decay(abs(margin))
        out[i] = (odds if margin > 0 else 1.0) / (1 + odds)


@compiled
def _softmax(f: Array, out: Array, flat: Array) -> None:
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
    in_parts(lambda a, b: _wrong_class(f[a:b], y[a:b], out[a:b]), len(f), 4 * len(f))
    return out


def softmax(f: Array) -> Array:
    """Each row's exponentials, scaled to sum to 1."""
    out = np.empty(f.shape)
    in_parts(lambda a, b: _softmax(f[a:b], out[a:b], out[a:b].reshape(-1)), len(f), 6 * f.size)
    return out


def both_classes(f: Array) -> Array:
    """The logistic probabilities of the classes −1 and +1, side by side."""
    ones = np.ones(len(f))
    return np.column_stack([wrong_class(f, ones), wrong_class(f, -ones)])
