"""The linear systems of an active set, solved exactly."""

from __future__ import annotations

import numpy as np
from flint import fmpq, fmpq_mat

from convexlin.proofs.checker.arithmetic import ZERO, Matrix, Rational, Vector, cleared, vector, zeros


def _solve(matrix: Matrix, diagonal: Vector, right: Vector) -> Vector:
    """``(matrix + diag(diagonal)) x = right``."""
    system = fmpq_mat(matrix.flint)
    for place, value in enumerate(diagonal):
        system[place, place] += value * matrix.denominator
    numerators, denominator = cleared(right)  # a long denominator must not spread to the matrix
    return vector(system.solve(fmpq_mat(numerators)).entries()) * fmpq(matrix.denominator, denominator)


def solve_bordered(gram: Matrix, diagonal: Vector, right: Vector, balance: Rational | None) -> tuple[Vector, Rational]:
    """``θ`` and ``b`` with ``(gram + diag(diagonal)) θ + b = right`` and ``Σθ = balance``; or else ``b = 0``."""
    if balance is None:
        return _solve(gram, diagonal, right), ZERO
    bordered = gram.with_ones().T.with_ones()
    bordered.integers[0, 0] = 0
    solution = _solve(bordered, np.insert(diagonal, 0, ZERO), np.insert(right, 0, balance))
    return solution[1:], solution[0]


def solve_ridge(
    X: Matrix, weights: Vector, l2: Rational, targets: Vector, tilt: Vector, balance: Rational | None
) -> tuple[Vector, Rational]:
    """``w`` and ``b`` whose weighted residuals ``θ`` have ``Xᵀθ = l2·w + tilt`` and ``Σθ = balance``; or ``b = 0``.

    The unknowns are ``w`` or, if those are fewer and ``l2 > 0``, ``θ``.
    """
    n, d = X.shape
    if l2 != 0 and n < d:
        scaled_balance = None if balance is None else balance / l2
        scaled, b = solve_bordered(X.products(X), l2 / weights, targets + X.times(tilt) / l2, scaled_balance)
        return X.transposed_times(scaled) - tilt / l2, b

    intercept = balance is not None
    design, diagonal = X.with_ones(intercept), zeros(d) + l2
    if balance is not None:
        diagonal, tilt = np.insert(diagonal, 0, ZERO), np.insert(tilt, 0, balance)
    numerators, denominator = cleared(weights / weights[0])
    columns = weighted = design.T
    if (weights != weights[0]).any():
        weighted = Matrix(columns.integers * vector(map(int, numerators.entries())), columns.denominator * denominator)
    right = weighted.times(targets) - tilt / weights[0]
    solution = _solve(weighted.products(columns), diagonal / weights[0], right)
    return (solution[1:], solution[0]) if intercept else (solution, ZERO)
