"""A kernel's feature space: in rationals for the linear and polynomial kernels, in balls for the radial ones."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from flint import arb, arb_mat, fmpq

from convexlin import kernels
from convexlin.linalg import Array
from convexlin.proofs.checker.arithmetic import (
    ZERO,
    Matrix,
    Rational,
    Vector,
    above,
    below,
    cleared,
    dot,
    rational,
    total,
    vector,
)
from convexlin.proofs.checker.data import Data

_BLOCK = 250_000  # kernel values held at once
_LIMB = 32  # bits


class Function(NamedTuple):
    """For some ``w``: each ``wᵀφ(xᵢ)`` to within ``error``, and a number that is at least ``‖w‖²``."""

    scores: Vector
    square: Rational
    error: Rational = ZERO


def _parts(rows: Array, columns: Array) -> Iterator[Array]:
    step = max(_BLOCK // max(len(columns), 1), 1)
    return (rows[start : start + step] for start in range(0, len(rows), step))


def linear_function(X: Matrix, w: Vector) -> Function:
    """The function of an explicit ``w``."""
    return Function(X.times(w), dot(w, w))


class Features(ABC):
    """The rows as points ``φ(xᵢ)``."""

    def __init__(self, data: Data) -> None:
        self.X = data.X

    @abstractmethod
    def expansions(self, *coefficients: Vector) -> list[Function]:
        """``w = Σ βᵢφ(xᵢ)`` for each ``β`` given."""


class RationalFeatures(Features):
    """Features whose Gram matrix is known exactly."""

    @abstractmethod
    def block(self, rows: Array, columns: Array) -> Matrix:
        """Part of the Gram matrix."""

    def times(self, rows: Array, columns: Array, values: Vector) -> Vector:
        """``block(rows, columns) @ values``, a few rows at a time."""
        return np.concatenate([self.block(part, columns).times(values) for part in _parts(rows, columns)])

    def expansions(self, *coefficients: Vector) -> list[Function]:
        functions = []
        for beta in coefficients:
            support = np.flatnonzero(beta != 0)
            scores = self.times(np.arange(len(beta)), support, beta[support])
            functions.append(Function(scores, dot(beta[support], scores[support])))
        return functions


class Linear(RationalFeatures):
    """``φ(x) = x``."""

    def block(self, rows: Array, columns: Array) -> Matrix:
        return self.X[rows].products(self.X[columns])

    def times(self, rows: Array, columns: Array, values: Vector) -> Vector:
        numerators, denominator = cleared(values)  # w is never reduced: on wide data that would be most of the work
        scores = self.X[rows].flint * (self.X[columns].flint.transpose() * numerators)
        return vector(scores.entries()) * fmpq(1, denominator * self.X.denominator**2)


class Polynomial(RationalFeatures):
    """``(gamma·xᵀz + coef0) ** degree``."""

    def __init__(self, data: Data, kernel: kernels.Polynomial) -> None:
        super().__init__(data)
        self.degree, self.gamma, self.coef0 = kernel.degree, rational(kernel.gamma), rational(kernel.coef0)

    def block(self, rows: Array, columns: Array) -> Matrix:
        products = self.X[rows].products(self.X[columns])
        slope = self.gamma / products.denominator
        denominator = max(slope.q, self.coef0.q)  # both are powers of two
        base = products.integers * (slope * denominator).p + (self.coef0 * denominator).p
        return Matrix(base**self.degree, denominator**self.degree)


class Radial(Features):
    """``exp(−gamma·distance)``. The distance is exact, so that only the exponential needs a ball."""

    def __init__(self, data: Data, gamma: float) -> None:
        super().__init__(data)
        self.gamma, self.floats = rational(gamma), data.given.X[data.given.rows]

    @abstractmethod
    def distances(self, rows: Array, columns: Array) -> Matrix: ...

    def balls(self, rows: Array, columns: Array) -> list[arb]:
        """Part of the Gram matrix, row after row."""
        distances = self.distances(rows, columns)
        rate = arb(-self.gamma / distances.denominator)
        return [(rate * distance).exp() for distance in distances.integers.flat]

    def expansions(self, *coefficients: Vector) -> list[Function]:
        betas = np.column_stack(coefficients)
        support = np.flatnonzero((betas != 0).any(axis=1))
        right = arb_mat(len(support), len(coefficients), betas[support].ravel().tolist())
        balls = []
        for part in _parts(np.arange(len(betas)), support):
            balls += (arb_mat(len(part), len(support), self.balls(part, support)) * right).entries()
        functions = []
        for beta, scores in zip(coefficients, vector(balls).reshape(betas.shape).T, strict=True):
            low, high = vector(map(below, scores)), vector(map(above, scores))
            error = max(high - low)
            functions.append(Function(low, dot(beta, low) + error * total(abs(beta)), error))
        return functions


class Gaussian(Radial):
    """The distance is ``‖x − z‖²``."""

    @cached_property
    def _squares(self) -> Vector:
        return (self.X.integers**2).sum(axis=1)

    def distances(self, rows: Array, columns: Array) -> Matrix:
        products = self.X[rows].products(self.X[columns])
        return Matrix(self._squares[rows, None] + self._squares[columns] - 2 * products.integers, products.denominator)


class Laplacian(Radial):
    """The distance is ``‖x − z‖₁``."""

    @cached_property
    def _limbs(self) -> Array:
        """Signed digits of ``X``'s integers, lowest first, short enough that machine integers sum them exactly."""
        sizes: Array = abs(self.X.integers)
        shifts = range(0, int(sizes.max(initial=1)).bit_length(), _LIMB)
        digits = np.array([(sizes >> shift) % 2**_LIMB for shift in shifts], dtype=np.int64)
        return np.asarray(digits * np.sign(self.floats).astype(np.int64))

    def distances(self, rows: Array, columns: Array) -> Matrix:
        floats, limbs = self.floats[columns], self._limbs[:, columns]
        sums = np.empty((len(limbs), len(rows), len(columns)), dtype=np.int64)
        for place, row in enumerate(rows):
            signs = np.where(floats > self.floats[row], 1, -1)  # comparing floats is exact
            sums[:, place] = np.einsum("jk,ljk->lj", signs, limbs) - self._limbs[:, row] @ signs.T
        places = vector(1 << _LIMB * place for place in range(len(sums)))
        return Matrix(np.tensordot(places, sums.astype(object), axes=1), self.X.denominator)


def features_of(data: Data) -> Features:
    """The features of the problem's kernel."""
    kernel = data.given.problem.kernel
    if kernel is None:
        return Linear(data)
    if isinstance(kernel, kernels.Polynomial):
        return Polynomial(data, kernel)
    assert isinstance(kernel, kernels.RBF | kernels.Laplacian)
    return (Gaussian if isinstance(kernel, kernels.RBF) else Laplacian)(data, kernel.gamma)
