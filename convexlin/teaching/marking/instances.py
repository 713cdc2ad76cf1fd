"""Small seeded data sets for trying a student's solver, the degenerate kinds among them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from convexlin.linalg import Array
from convexlin.model import HardMarginSVM, LeastSquares, Problem, Softmax

_FRACTIONS = "fractions"


class Instance(NamedTuple):
    kind: str
    X: Array
    y: Array


def instances(model: type[Problem], seed: int, linear: bool = True) -> Iterator[Instance]:
    """Two classes are labelled ±1. Every number is exact in binary, so that a failure can be worked by hand."""
    rng = np.random.default_rng(seed)
    for kind, X, y in _two_classes(rng):
        if model is LeastSquares:
            y = y * rng.integers(0, 5, len(y)) / (4 if kind == _FRACTIONS else 1)
        elif model is Softmax:
            y = np.where((y > 0) & (np.cumsum(y > 0) % 2 == 0), 2, y > 0)
        yield Instance(kind, np.array(X, dtype=float), np.array(y, dtype=int if model is Softmax else float))
    if model is HardMarginSVM and linear:  # it takes a C of 3e7, about the most that general solvers manage
        X = np.array([[-1, 1], [0, 0], [0, 2], [1, 1], [2, 0]]) / 4096
        yield Instance("a narrow margin between tiny values", X, np.repeat([-1.0, 1.0], [3, 2]))


def _two_classes(rng: np.random.Generator) -> Iterator[tuple[str, Array, Array]]:
    def clouds(negatives: int, positives: int, d: int, apart: int) -> tuple[Array, Array]:
        y = rng.permutation(np.repeat([-1, 1], [negatives, positives]))
        return rng.integers(-3, 4, (len(y), d)) + apart * (y[:, None] > 0), y

    for apart in (7, 1):  # 7 always separates the classes
        word = "separate" if apart == 7 else "mingled"
        for size, d in ((2, 1), (4, 2), (10, 2), (15, 3)):
            yield f"{word} classes", *clouds(size, size, d, apart)
        yield f"{word} classes of unequal size", *clouds(12, 3, 2, apart)
        X, y = clouds(6, 6, 2, apart)
        yield "every row twice", np.tile(X, (2, 1)), np.tile(y, 2)
        yield "a repeated column", X[:, [0, 1, 0]], y
        yield "a column of zeros", X * [1, 0], y
        yield "far from the origin", X + 20, y
        yield "one point with both labels", np.vstack([X, X[0]]), np.append(y, -y[0])
    shift = rng.integers(-2, 3, 2)
    square, rails = np.array([[0, 0], [1, 1], [0, 1], [1, 0]]), np.array([[a, b] for a in (0, 2) for b in range(3)])
    yield "one sample of each class", square[:2] + shift, np.array([-1, 1])
    yield "many points on the margin", rails + shift, np.repeat([-1, 1], 3)
    yield "XOR", square + shift, np.repeat([-1, 1], 2)
    yield "more features than samples", *clouds(2, 2, 6, 1)
    for apart in (7, 1):
        for parts in (4, 16):
            X, y = clouds(6, 6, 2, apart)
            yield _FRACTIONS, X / parts, y
    # A gap g takes multipliers of 2/g², and a perceptron some 1/g² updates.
    yield "a narrow margin", np.array([[-1, 1], [0, 0], [0, 2], [1 / 64, 1], [1, 0]]), np.repeat([-1, 1], [3, 2])
