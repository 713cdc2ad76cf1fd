"""Exact numbers. A scalar is a FLINT rational, and a vector is a NumPy array of them."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from flint import fmpq, fmpq_mat, fmpz_mat, nmod_mat

from convexlin.linalg import Array
from convexlin.proofs.result import NoProofError

Rational: TypeAlias = Any
Vector: TypeAlias = Any

ZERO, ONE = fmpq(0), fmpq(1)
_PRIME = 3_141_592_653_589_793_239
_FINEST = 1280  # binary places kept of a ball's end, which could otherwise have trillions


def require(condition: Any, statement: str) -> None:
    """Refuse the proof unless ``condition``, which ``statement`` puts in words, holds."""
    if not condition:
        raise NoProofError(f"No proof: the point that was found fails the exact check that {statement}.")


def rational(value: float) -> Rational:
    """The number that a float is."""
    return fmpq(*float(value).as_integer_ratio())


def vector(values: Iterable[Any]) -> Vector:
    return np.fromiter(values, dtype=object)


def rationals(values: Array) -> Vector:
    return vector(map(rational, values.tolist()))


def zeros(count: int) -> Vector:
    return np.full(count, ZERO, dtype=object)


def cleared(values: Vector) -> tuple[Any, Any]:
    """A column of integers and their common denominator, which spare a reduction at every step of a sum."""
    return tuple(fmpq_mat(len(values), 1, values.tolist()).numer_denom())


def total(values: Vector) -> Rational:
    numerators, denominator = cleared(values)
    return fmpq(sum(numerators.entries()), denominator)


def dot(left: Vector, right: Vector) -> Rational:
    (a, a_denominator), (b, b_denominator) = cleared(left), cleared(right)
    return fmpq((a.transpose() * b)[0, 0], a_denominator * b_denominator)


def below(ball: Any) -> Rational:
    """A rational that is at most every number in a ball."""
    mantissa, exponent = map(int, ball.lower().man_exp())
    dropped = max(-exponent - _FINEST, 0)
    return (mantissa >> dropped) * fmpq(2) ** (exponent + dropped)


def above(ball: Any) -> Rational:
    """A rational that is at least every number in a ball."""
    return -below(-ball)


class Matrix:
    """An array of ``integers`` over one ``denominator``."""

    def __init__(self, integers: Array, denominator: Any) -> None:
        self.integers, self.denominator = integers, denominator
        self.shape: tuple[int, ...] = integers.shape

    @classmethod
    def of(cls, floats: Array) -> Matrix:
        """The exact values of some floats."""
        stored = floats != 0
        ratios = [value.as_integer_ratio() for value in floats[stored].tolist()]
        denominator = max((power for _, power in ratios), default=1)  # all are powers of two
        integers = np.zeros(floats.shape, dtype=object)
        integers[stored] = vector(numerator * (denominator // power) for numerator, power in ratios)
        return cls(integers, denominator)

    @cached_property
    def flint(self) -> Any:
        """The integers as a FLINT matrix."""
        matrix, (rows, columns) = fmpz_mat(*self.shape), np.nonzero(self.integers)
        for row, column, value in zip(rows.tolist(), columns.tolist(), self.integers[rows, columns], strict=True):
            matrix[row, column] = value
        return matrix

    def __getitem__(self, index: Any) -> Matrix:
        return Matrix(self.integers[index], self.denominator)

    @property
    def T(self) -> Matrix:
        return Matrix(self.integers.T, self.denominator)

    def with_ones(self, wanted: bool = True) -> Matrix:
        """With a first column of ones, for an intercept."""
        return Matrix(np.insert(self.integers, 0, self.denominator, axis=1), self.denominator) if wanted else self

    def times(self, values: Vector) -> Vector:
        return self._product(self.flint, values)

    def transposed_times(self, values: Vector) -> Vector:
        return self._product(self.flint.transpose(), values)

    def _product(self, integers: Any, values: Vector) -> Vector:
        numerators, denominator = cleared(values)
        return vector((integers * numerators).entries()) * fmpq(1, denominator * self.denominator)

    def products(self, other: Matrix) -> Matrix:
        """The inner product of each row with each row of ``other``."""
        integers = vector((self.flint * other.flint.transpose()).entries())
        return Matrix(integers.reshape(self.shape[0], other.shape[0]), self.denominator * other.denominator)

    def independent_columns(self) -> Array:
        """The first columns that are independent modulo a large prime, and so over the rationals too."""
        echelon, rank = nmod_mat(self.flint, _PRIME).rref()
        pivots: list[int] = []
        for column in range(self.shape[1]):
            if len(pivots) < rank and echelon[len(pivots), column] != 0:
                pivots.append(column)
        return np.array(pivots, dtype=np.intp)
