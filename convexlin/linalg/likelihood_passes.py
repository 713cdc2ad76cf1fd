"""Scores, probabilities and gradient of a logistic or softmax loss, in one reading of the rows."""

from __future__ import annotations

from typing import Any

import numpy as np

from convexlin.linalg import Array, lanes
from convexlin.linalg.compiled import compiled, row_add, row_dot
from convexlin.linalg.probabilities import fill_misses, fill_softmax, fill_wrong_class
from convexlin.linalg.rows import Rows
from convexlin.linalg.threads import in_parts

_BLOCK = 64  # rows, which are still in the cache when their probabilities are known


@compiled
def _logistic(
    X: Any, start: int, stop: int, z: Array, y: Array, weight: Array, scores: Array, alpha: Array, pull: Array
) -> float:
    b, total, square = z[-1], 0.0, 0.0
    for first in range(start, stop, _BLOCK):
        last = min(first + _BLOCK, stop)
        for i in range(first, last):
            scores[i] = row_dot(X, i, z) + b
        fill_wrong_class(scores[first:last], y[first:last], alpha[first:last])
        for i in range(first, last):
            theta = weight[i] * y[i] * alpha[i]
            row_add(X, i, theta, pull)
            total, square = total + theta, square + theta * y[i] * alpha[i]
    pull[-1] = total
    return square


@compiled
def _softmax(
    X: Any, start: int, stop: int, z: Array, y: Array, weight: Array, scores: Array, alpha: Array, pull: Array
) -> float:
    theta, square = np.empty((_BLOCK, alpha.shape[1])), 0.0
    for first in range(start, stop, _BLOCK):
        last = min(first + _BLOCK, stop)
        lanes.scores(X, first, last, z, scores)
        fill_softmax(scores[first:last], alpha[first:last])
        square += fill_misses(alpha[first:last], y[first:last], weight[first:last], theta)
        lanes.pull(X, first, last, theta, pull)
    return square


def evaluate(rows: Rows, z: Array, y: Array, weight: Array) -> tuple[Array, Array, Array, float]:
    """The scores, ``alpha``, ``X̃ᵀθ`` and ``Σ θ²/weight``."""
    scores, alpha = np.empty((rows.n, *z.shape[1:])), np.empty((rows.n, *z.shape[1:]))
    loop, held = (_logistic, z) if z.ndim == 1 else (_softmax, lanes.padded(z))

    def task(start: int, stop: int) -> tuple[Array, float]:
        pull = np.zeros(len(z)) if z.ndim == 1 else lanes.zeros(*z.shape)
        return pull, loop(rows.data, start, stop, held, y, weight, scores, alpha, pull)

    pulls, squares = zip(*in_parts(task, rows.n, (2 * rows.work + 10 * rows.n) * z[0].size), strict=True)
    pull = sum(pulls[1:], pulls[0])
    return scores, alpha, pull if z.ndim == 1 else pull[:, : z.shape[1]].copy(), sum(squares)
